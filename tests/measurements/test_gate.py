"""The upgrade gate through the real runner: output, memory and stalls, from `run` to `compare`."""

import json
import platform
import textwrap

import pytest

MIB = 1 << 20


@pytest.fixture
def upgrade(run, write, cli):
    """Runs a case against two versions of a module `mylib`, and compares them."""

    def run_and_compare(old, new, case="import mylib\ndef step(_): return mylib.infer()\n", **settings):
        for version, source in (("1", old), ("2", new)):
            write(f"lib-{version}/mylib.py", textwrap.dedent(source))
        write(settings.setdefault("path", "case.py"), case)
        axes = {"mylib": {"path": "lib-{version}", "versions": ["1", "2"]}}
        ran = run({"axes": axes, "cases": [{"gpu": False, **settings}]})
        return ran, cli("compare", "--from", "mylib=1", "--to", "mylib=2", env={"COLUMNS": "400"})

    return run_and_compare


@pytest.mark.index
def test_numpy_2_changes_the_result_and_needs_more_memory(run, write, cli):
    write(
        "scale.py",
        "import numpy as np\n"
        "def setup(): return np.full((4, 720, 1280, 3), 200, np.uint8)\n"
        "def step(frames): return frames.astype(np.float32) * np.float64(0.5), int(frames.flat[0] + 100)\n",
    )
    case = {"path": "scale.py", "gpu": False, "measure": ["memory", "output"]}
    ran = run({"axes": {"numpy": {"pip": "numpy", "versions": ["1.26.4", "2.2.6"]}}, "cases": [case]})
    old, new = ran.results
    assert (old["regressions"], ran.code) == ([], 1)
    memory, output = new["regressions"]
    assert "numpy float64[4, 720, 1280, 3] instead of numpy float32" in output["text"]
    assert "44 instead of 300 as output[1]" in output["text"] and "of resident memory" in memory["text"]
    assert new["memory"]["peak_resident"] - old["memory"]["peak_resident"] > 30 * MIB
    assert cli("compare", "--from", "numpy=1.26.4", "--to", "numpy=2.2.6").returncode == 1


@pytest.mark.slow
def test_a_stack_passes_against_itself_on_all_four_measurements(upgrade):
    library = """
        import random, time
        def infer():
            time.sleep(0.002)
            return {"scores": [n + random.gauss(0, 1e-9) for n in range(20)], "label": "cat"}
    """
    ran, compared = upgrade(library, library, measure=["leak", "timing", "memory", "output"], rounds=5)
    assert (ran.code, compared.returncode) == (0, 0), compared.stdout
    assert "returns the same (str, list of float[20]), within tolerance" in compared.stdout


def test_a_stall_in_every_eighth_step_fails_though_the_median_is_the_same(upgrade):
    library = "import time\nn = iter(range(10**9))\ndef infer(): time.sleep(0.002 + {} * (next(n) % 8 == 7))"
    ran, compared = upgrade(library.format(0), library.format(0.03), measure="timing", rounds=6)
    old, new = (result["timing"] for result in ran.results)
    assert new["median_s"] == pytest.approx(old["median_s"], rel=0.2)
    assert new["steps_per_s"] == pytest.approx(1 / (old["median_s"] + 0.03 / 8), rel=0.2)
    assert (ran.code, compared.returncode) == (1, 1) and "it stalls now and then" in compared.stdout


def test_a_dependency_outside_the_axes_is_named(run, write, cli):
    write("case.py", "import helper\ndef step(_): return helper.ANSWER\n")
    matrix = {
        "cases": [{"path": "case.py", "gpu": False, "measure": "output", "env": {"PYTHONPATH": "deps"}}]
    }
    write("deps/helper.py", "ANSWER = 1\n")
    old = write("deps/Some_Helper-1.0.dist-info/METADATA", "").parent
    first = run(matrix, "--fail-on", "new")
    assert first.code == 0 and first.one()["packages"]["some-helper"] == "1.0"
    assert first.one()["packages"]["python"] == platform.python_version()
    write("deps/helper.py", "ANSWER = 2\n")
    old.rename(old.with_name("Some_Helper-1.1.dist-info"))
    second = run(None, "--fail-on", "new")
    assert (second.code, run(None, "--fail-on", "new").code) == (1, 0)
    for command in (["history"], ["compare", first.folder, second.folder]):
        shown = cli(*command, env={"COLUMNS": "400"}).stdout
        assert "some-helper went from 1.0 to 1.1" in shown and "returns 2 instead of 1" in shown


@pytest.mark.slow
def test_bisect_finds_the_version_that_changes_the_output(write, cli):
    write("empty/README", "")
    write("case.py", "import os\ndef step(_): return int(os.environ['LEAKMATRIX_VERSION_MYLIB']) > 3\n")
    axes = {"mylib": {"path": "empty", "versions": list("12345")}}
    write("matrix.yaml", {"axes": axes, "cases": [{"path": "case.py", "gpu": False}]})
    found = json.loads(cli("bisect", "mylib", "--find", "output", "--engine", "local", "--json").stdout)
    assert [(each["last"], each["first"]) for each in found["boundaries"]] == [("3", "4")]


def test_a_short_spike_of_memory_fails(upgrade):
    library = (
        "import itertools\nn = itertools.count()\ndef infer(): len(b'x' * ({} << 20 if next(n) == 9 else 1))"
    )
    ran, compared = upgrade(library.format(20), library.format(120), measure="memory")
    old, new = (result["memory"]["peak_resident"] for result in ran.results)
    assert new - old == pytest.approx(100 * MIB, rel=0.02)
    assert (ran.code, compared.returncode) == (
        1,
        1,
    ) and "Not checked: leaks, timing and output" in compared.stdout


def test_the_peak_of_a_program_counts_its_children_and_shared_pages_once(run, write):
    program = textwrap.dedent("""
        import os, sys, time
        shared = b"x" * (100 << 20)
        for _ in range(int(sys.argv[1])):
            if not os.fork():
                own = b"y" * (50 << 20)
                time.sleep(1)
                os._exit(0)
        time.sleep(1.2)
    """)
    write("forks.py", program)
    cases = [
        {"name": f"c{n}", "command": f"python3 forks.py {n}", "gpu": False, "measure": "memory"}
        for n in (0, 2)
    ]
    alone, with_two = (result["memory"]["peak_resident"] for result in run({"cases": cases}).results)
    assert 100 * MIB < alone < 125 * MIB and with_two - alone == pytest.approx(100 * MIB, rel=0.1)


@pytest.mark.slow
def test_a_cpp_case_hands_over_a_buffer(upgrade):
    case = """
        #include "leakmatrix.h"
        #include <vector>
        void step(void *) {
          std::vector<float> scores(100000, 0.5f);
          if (atoi(getenv("LEAKMATRIX_VERSION_MYLIB")) == 2) scores[77777] += 0.05f;
          leakmatrix_output("the \\"scores\\"", scores.data(), scores.size(), LEAKMATRIX_FLOAT32);
        }
    """
    ran, compared = upgrade("", "", case, path="case.cpp", measure=["leak", "memory", "output"])
    assert [result["status"] for result in ran.results] == ["clean", "clean"] and compared.returncode == 1
    assert [each["text"] for each in ran.results[1]["regressions"]] == [
        'returns the "scores"[77777] higher by 0.05'
    ]


def test_a_users_tolerance_is_kept_with_an_asynchronous_steps_result(upgrade):
    case = "import mylib\nasync def step(_): return mylib.infer()\n"
    sides = "def infer(): return 1.0", "def infer(): return 1.05"
    ran, compared = upgrade(*sides, case, measure="output", output_tolerance={"rtol": 0.1})
    assert (ran.code, compared.returncode) == (0, 0) and "within tolerance" in compared.stdout


def test_a_step_that_returns_nothing_is_never_said_to_be_checked(upgrade):
    ran, compared = upgrade("def infer(): pass", "def infer(): pass", measure=["leak", "output"])
    assert "no output to compare" in ran.results[0]["reason"]
    assert "Not checked: timing, memory and output" in compared.stdout


def test_a_secret_in_the_output_is_not_stored_and_too_much_is_refused(run, write):
    write("key.py", "import os\ndef step(_): return os.environ['API_TOKEN']\n")
    write("huge.py", "def step(_): return bytes(300 << 20)\n")
    settings = {"gpu": False, "measure": "output", "env": {"API_TOKEN": "s3cr3t-value-123"}}
    ran = run({"cases": [{"path": "key.py", **settings}, {"path": "huge.py", **settings}]})
    assert ran.one("key")["output"]["summary"] == "str" and "s3cr3t" not in json.dumps(ran.run)
    assert ran.one("huge")["status"] == "error" and "more than 256 MiB" in ran.one("huge")["reason"]


def test_a_cases_own_search_path_does_not_hide_the_axis(upgrade, write):
    write("deps/helper.py", "")
    write("deps/mylib.py", "def infer(): return 0")
    case = "import helper, mylib\ndef step(_): return mylib.infer()\n"
    sides = "def infer(): return 1", "def infer(): return 2"
    _, compared = upgrade(*sides, case, measure="output", env={"PYTHONPATH": "deps"})
    assert "returns 2 instead of 1" in compared.stdout
