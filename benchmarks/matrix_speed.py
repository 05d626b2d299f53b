"""A Docker matrix of 40 jobs, against the same loops as bare processes and against an image for each cell.

    python -m benchmarks.matrix_speed --base IMAGE [--offline]

It needs a GPU, Docker, g++, and compute-sanitizer on PATH. IMAGE has Python and g++.
"""

import argparse
import io
import json
import os
import shlex
import shutil
import subprocess
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import docker

from benchmarks.profile import print_profile, recording
from benchmarks.running import INCLUDE, LOOPS, compile_command, run_matrix
from benchmarks.tables import print_table
from leakmatrix.engines.api import BaseImageSpec
from leakmatrix.engines.docker.passthrough import ways
from leakmatrix.engines.driver_keepalive import driver_kept_loaded
from leakmatrix.engines.gpus import discover
from leakmatrix.execute.host import Host
from leakmatrix.execute.options import RunOptions
from leakmatrix.plan.jobs import make_plan
from leakmatrix.probe import kit
from leakmatrix.spec.reader import read_matrix

SOURCE = LOOPS.parents[1] / "tests/gpu/cases/planted.cpp"
CASES = [
    {"name": kind + suffix, "path": str(SOURCE), "env": {"KIND": kind, **env}}
    for kind in ("small_device", "pooled", "stream", "event", "graph")
    for suffix, env in (("", {}), ("_tidy", {"TIDY": "1"}))
]
ENOUGH = 5.1
"""The script is stopped once it has taken this many times as long."""


def loops_of(run, scratch):
    """For each CUDA, each case's environment and all the iterations that leakmatrix gave it."""
    loops = {}
    for result in run["results"]:
        traced = recording(run, result, scratch).get("trace", {}).get("iterations", [])
        env = next(case["env"] for case in CASES if case["name"] == result["case"])
        loops.setdefault(result["cell"]["cuda"], []).append((env, max([result["iterations"], *traced])))
    return loops


def cuda_files(folders):
    includes = [path for folder in folders for path in folder.glob("nvidia/*/include")]
    return includes, next(path for folder in folders for path in folder.glob("nvidia/*/lib/libcudart.so.*"))


def bare_seconds(loops, stacks, driver, scratch):
    """Compiling is not counted."""
    total = 0
    for cuda, cases in loops.items():
        includes, runtime = cuda_files(stacks[cuda])
        program, libraries = (
            Path(scratch, "bare"),
            [runtime, driver / "libcuda.so.1", f"-Wl,-rpath,{runtime.parent}"],
        )
        subprocess.run(
            compile_command([SOURCE, LOOPS / "bare_main.cpp"], program, [INCLUDE, *includes], libraries),
            check=True,
        )
        for env, iterations in cases:
            started = time.monotonic()
            subprocess.run([program, str(iterations)], env=os.environ | env, check=True)
            total += time.monotonic() - started
    return total


def empty_process_seconds(program, at_once):
    """How long a process takes that only starts CUDA and ends, when so many run side by side."""
    command, env, count = [program, "0"], os.environ | CASES[0]["env"], 12
    started = time.monotonic()
    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(lambda _: subprocess.run(command, env=env, check=True), range(count)))
    return (time.monotonic() - started) / count


def build_image(client, base, folders, driver):
    includes, runtime = cuda_files(folders)
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w", dereference=True) as tar:
        for path in (*includes, INCLUDE):
            tar.add(path, "cell/include")
        for path in (runtime, SOURCE, LOOPS / "bare_main.cpp"):
            tar.add(path, f"cell/{path.name}")
        build = compile_command(["planted.cpp", "bare_main.cpp"], "case", ["include"], [runtime.name])
        tar.add(driver, "cell/libcuda.so.1")
        build += ["libcuda.so.1", "-Wl,-rpath,/cell"]
        text = f"FROM {base}\nCOPY cell /cell\nWORKDIR /cell\nRUN {shlex.join(build)}\n".encode()
        info = tarfile.TarInfo("Dockerfile")
        info.size = len(text)
        tar.addfile(info, io.BytesIO(text))
    context.seek(0)
    return client.images.build(
        fileobj=context, custom_context=True, nocache=True, rm=True, network_mode="none"
    )[0]


def script_seconds(loops, stacks, base, access, limit):
    """The seconds taken and the jobs done. The sanitizer is mounted, not copied, which favours the script."""
    client, done, started = docker.from_env(timeout=600), 0, time.monotonic()
    launcher = Path(shutil.which("compute-sanitizer")).resolve()
    tool = next(
        path for path in (launcher.parents[1] / "compute-sanitizer", launcher.parent) if path.is_dir()
    )
    volumes = [f"{access.driver}:/driver:ro", f"{tool}:/tool:ro"]
    for cuda, cases in loops.items():
        image = build_image(client, base, stacks[cuda], access.driver / "libcuda.so.1")
        try:
            for env, iterations in cases:
                if time.monotonic() - started > limit:
                    return time.monotonic() - started, done
                command = f"/tool/compute-sanitizer --leak-check full --print-limit 1 ./case {iterations}"
                env = env | {"LD_LIBRARY_PATH": "/driver"}
                options = {"environment": env, "volumes": volumes, "network_mode": "none", "remove": True}
                said = client.containers.run(image, command, **options, **access.settings)
                assert b"LEAK SUMMARY" in said, said
                done += 1
        finally:
            client.images.remove(image.id, force=True)
    return time.monotonic() - started, done


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", required=True)
    parser.add_argument("--offline", action="store_true")
    parser.add_argument("--bare-only", action="store_true", help="leave out the script, which is slow")
    options = parser.parse_args()
    matrix = {"base": options.base, "axes": {"cuda": ["11.8", "12.4", "12.9", "13.0"]}, "cases": CASES}
    flags = ["--engine", "docker", "--gpus", "0", *["--offline"] * options.offline]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "matrix.yaml").write_text(json.dumps(matrix))
        host = Host(RunOptions(engine="docker", offline=options.offline), {}, BaseImageSpec(options.base))
        jobs = make_plan(read_matrix(Path(scratch, "matrix.yaml")), [CASES[0]["name"]]).jobs
        stacks = {job.cell["cuda"]: [f.path for f in host.prepare(job).stack.folders] for job in jobs}
        access = ways(discover()[0][0], {}, host.cache)["device nodes"]()
        kit.probe_folder(host.cache)  # a wheel brings it compiled
        # leakmatrix builds no image for a cell, so one run stands for both an empty and a full image cache.
        run, ours = run_matrix(scratch, matrix, *flags, env=os.environ | {"LEAKMATRIX_DEBUG": "1"})
        print_profile(run, ours, scratch)
        loops = loops_of(run, scratch)
        bare = bare_seconds(loops, stacks, access.driver, scratch)
        with driver_kept_loaded(discover()[0][0]):
            awake = bare_seconds(loops, stacks, access.driver, scratch)
            alone, shared = (empty_process_seconds(Path(scratch, "bare"), at_once) for at_once in (1, 4))
        print(f"A process with no iterations takes {alone:.3f} s, and {shared:.3f} s with four at once.")
        print(f"leakmatrix: {ours:.1f} s for {len(run['results'])} jobs; bare: {bare:.1f} s", flush=True)
        rows = [["Bare processes", f"{bare:.1f} s", f"leakmatrix takes {ours / bare:.2f}x"]]
        rows += [["The same, with the driver kept set up", f"{awake:.1f} s", f"{ours / awake:.2f}x"]]
        if not options.bare_only:
            script, done = script_seconds(loops, stacks, options.base, access, ENOUGH * ours)
            rows.append(
                [
                    f"An image for each cell, {done} jobs done",
                    f"{script:.1f} s",
                    f"{script / ours:.1f}x as long",
                ]
            )
        print_table(["Against", "Time", "Ratio"], rows)


if __name__ == "__main__":
    main()
