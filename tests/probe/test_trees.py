"""Every process of a tree is judged as what it is, or the result says that it was not watched."""

import pytest

from tests.probe.building import assert_leaks, assert_passes, compile_to, run_commands


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    return (
        f"{compile_to(tmp_path_factory.mktemp('plain') / 'plain', 'blocks.cpp')} {{iterations}} malloc keep"
    )


def test_a_child_with_an_emptied_environment(run, leaky):
    python = "python3 -S -c 'import os, subprocess, sys; CODE' " + leaky
    commands = {
        "env": f"env -i {leaky}",
        "subprocess": python.replace("CODE", "subprocess.run(sys.argv[1:], env=dict())"),
        "spawn": python.replace("CODE", "os.waitpid(os.posix_spawn(sys.argv[1], sys.argv[1:], dict()), 0)"),
        "system": python.replace("CODE", 'os.environ.clear(); os.system(" ".join(sys.argv[1:]))'),
    }
    for result in run_commands(run, commands, iterations=256).results:
        assert_leaks(result, "heap", 4096)


def test_a_late_process_counts(run, write, leaky, tmp_path):
    source = "#include <unistd.h>\nmain() { for (int i = 0; i < 5000; i++) fork() ? wait(0) : _exit(0); }"
    compile_to(tmp_path / "crowd", write("crowd.c", source))
    late = f"test {{iterations}} -lt 256 || ./crowd; {leaky}; /bin/true; /bin/true"
    assert_leaks(run_commands(run, {"late": late}, iterations=256).one(), "heap", 4096)


def test_a_static_program_is_named_but_a_system_helper_is_not(run, tmp_path):
    compile_to(tmp_path / "alone", "blocks.cpp", "-static", "-DSTATIC")
    commands = {
        "wrapped": "timeout 60 ./alone {iterations} malloc keep",
        "helper": ": {iterations}; /sbin/ldconfig -p",
    }
    ran = run_commands(run, commands, iterations=64)
    assert ran.one("wrapped")["status"] == "error" and "Not watched: ./alone." in ran.one("wrapped")["reason"]
    assert_passes(ran.one("helper"))


def test_a_daemon_is_waited_for(run, tmp_path):
    compile_to(tmp_path / "daemon", "daemon.c")
    keeps, crashes = run_commands(run, {"keeps": "./daemon", "crashes": "./daemon crash"}).results
    assert keeps["status"] == "leak", keeps["reason"]
    assert keeps["leaks"][0]["site"] == "daemon: main"
    assert (crashes["status"], crashes["reason"]) == ("failed", "daemon crashed with SIGABRT.")


def test_a_crash_is_seen_in_a_pipe_but_not_if_the_program_handles_it(run, write, tmp_path):
    compile_to(tmp_path / "app", write("app.c", "int main(void) { return *(volatile int *)0; }"))
    commands = {
        "sh": "./app | tee log",
        "bash": "bash -c './app | cat' 2>/dev/null",
        "handled": """python3 -c 'import subprocess; subprocess.run("./app")'""",
    }
    *piped, handled = run_commands(run, commands).results
    for result in piped:  # On a busy machine, the name may be gone by the time that the shell waits for it.
        assert result["status"] == "failed"
        assert result["reason"] in [
            f"{name} crashed with SIGSEGV." for name in ("app", "One of its processes")
        ]
    assert handled["status"] not in ("failed", "error"), handled["reason"]


SWAPPING = """
import subprocess, sys, tempfile
count, kept = int(sys.argv[1]), int(sys.argv[2])
server = f"base = bytearray(8 << 20); kept = [bytes({kept}) for _ in range({count if kept else 0})]"
for code in ["pass", server] if count >= 512 else [server, "pass"]:
    subprocess.run([sys.executable, "-S", "-c", code, tempfile.mktemp()], check=True)
"""


def test_children_are_matched_whatever_order_they_start_in(run, write):
    write("two.py", SWAPPING)
    commands = {"keeps": "python3 two.py {iterations} 10240", "tidy": "python3 two.py {iterations} 0"}
    keeps, tidy = run_commands(run, commands, iterations=2048).results
    assert_leaks(keeps, "heap", 10280)
    assert tidy["status"] == "clean", tidy["reason"]


WORKER = """
import os, subprocess, sys, time
CODE = '''
import sys, time
modules = [(bytes(20_000), time.sleep(0.002)) for _ in range(600)]
kept = [bytes(5000) for line in sys.stdin if line == "keep\\\\n" and not print(flush=True)]
'''
def setup():
    return subprocess.Popen([sys.executable, "-S", "-c", CODE], stdin=-1, stdout=-1, text=True, bufsize=1)
def step(worker):
    if os.environ["KEEP"] == "yes":
        worker.stdin.write("keep\\n")
        worker.stdout.readline()
    time.sleep(0.001)
def teardown(worker):
    worker.communicate()
"""


def test_a_childs_start_up_is_no_growth_but_its_leak_is(run, write):
    write("case.py", WORKER)
    case = {"path": "case.py", "gpu": False, "iterations": 512}
    keeps, tidy = run(
        {"cases": [case | {"name": how, "env": {"KEEP": how}} for how in ("yes", "no")]}
    ).results
    assert_leaks(keeps, "heap", 5041)
    assert_passes(tidy)


DESCRIPTORS = """
import os, sys, tempfile
old = [os.open("/dev/null", os.O_RDONLY) for _ in range(300)]
def step(_):
    os.unlink(tempfile.mkstemp(".bin", f"frame_{os.getpid()}_", "/dev/shm")[1])
if __name__ == "__main__":
    for _ in range(int(sys.argv[1])): step(None)
"""


def test_a_descriptor_leak_names_the_new_ones(run, write):
    write("case.py", DESCRIPTORS)
    forms = [
        {"name": "steps", "path": "case.py"},
        {"name": "sweep", "command": "python3 case.py {iterations}"},
    ]
    for result in run({"cases": [form | {"gpu": False, "iterations": 128} for form in forms]}).results:
        assert_leaks(result, "fd", 1)
        assert result["leaks"][0]["site"] == "/dev/shm/frame_*.bin"


@pytest.mark.docker
def test_in_a_container(run, base_image, tmp_path, write):
    """There the supervisor is process 1, and the counters' file may be in memory."""
    compile_to(tmp_path / "plain", "blocks.cpp", "-static-libstdc++", "-static-libgcc")
    compile_to(tmp_path / "alone", "blocks.cpp", "-static", "-DSTATIC")
    compile_to(tmp_path / "daemon", "daemon.c")
    write("memfd.py", "import os\nfd = os.memfd_create('x')\ndef step(_): os.write(fd, bytes(16384))\n")
    cases = [
        {"name": "emptied", "command": "env -i ./plain {iterations} malloc keep", "iterations": 256},
        {"name": "static", "command": "timeout 60 ./alone {iterations} malloc keep", "iterations": 64},
        {"name": "daemon", "command": "./daemon crash"},
        {"path": "memfd.py", "iterations": 512},
    ]
    ran = run({"base": base_image, "cases": [case | {"gpu": False} for case in cases]}, engine="docker")
    assert [result["status"] for result in ran.results] == ["leak", "error", "failed", "leak"]
    assert_leaks(ran.one("emptied"), "heap", 4096)
    assert_leaks(ran.one("memfd"), "resident", 16384)
