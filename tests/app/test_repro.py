import json
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from tests.engines.images import output
from tests.stacks.supplies import CALLS_MODULE, PASSWORD, case, files_with, library, pack, sha256, wheel

pytestmark = pytest.mark.usefixtures("cache")

CPP_CASE = '#include <leakmatrix.h>\n#include <work.h>\n#include "own.h"\nvoid step(void *) { work(); }\n'
PROGRAM = """
#include <cstdlib>
#include <work.h>
int main(int, char **words) { for (int n = atoi(words[1]); n--;) work(); }
"""
DRIVER = """
#include <stddef.h>
static size_t used;
void work(void) { used += 1000; }
int cuCtxGetCurrent(void **context) { return *context = NULL, 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { return *context = &used, 0; }
int cuCtxPushCurrent_v2(void *context) { return 0; }
int cuCtxPopCurrent_v2(void **context) { return 0; }
int cuCtxSynchronize(void) { return 0; }
int cuMemGetInfo_v2(size_t *unused, size_t *total) { return *unused = (*total = 1 << 30) - used, 0; }
"""


def growth(text, gauge="heap"):
    return float(re.search(rf"^{gauge}: (\S+) per iteration", text, re.MULTILINE)[1])


def run_bundle(folder):
    """With -S there is no leakmatrix, nor any other package."""
    done = subprocess.run(
        [sys.executable, "-S", "-B", folder / "run.py"], cwd="/", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_image(client, folder, tag):
    client.images.build(path=str(folder), tag=tag, network_mode="host", forcerm=True)
    return output(client, tag)


@pytest.fixture
def repro(command, tmp_path):
    def write_bundle(*args):
        done = command("repro", "--json", *args)
        assert done.returncode == 0, done.stderr
        return tmp_path / json.loads(done.stdout)["folder"]

    return write_bundle


@pytest.fixture
def widget(site, write):
    site.publish("1.0", 5000)
    site.publish("2.0")
    write("case.py", CALLS_MODULE)
    return {"widget": {"pip": "widget", "index": site.index, "versions": ["1", "2"]}}


def test_a_python_case_travels_with_what_it_needs_and_no_more(measure, repro, write, widget, site, tmp_path):
    name = "<b>x</b> | *y*"
    uses = "import os, helper\nimport package.part\nopen('data/frame.bin'), 'matrix.yaml', '.env'\n"
    write("case.py", uses + CALLS_MODULE)
    needed = {"case.py", "helper.py", "package/part.py", "data/frame.bin"}
    for file in (needed | {"unrelated.py", "data/other.bin", ".env"}) - {"case.py"}:
        write(file, "")
    widget["widget"]["index"] = f"{site.lock()}/simple"
    env = {"API_TOKEN": PASSWORD, "COPY": f"x{PASSWORD}", "PLAIN": "kept"}
    measure({"axes": widget, "cases": [case("case.py", name=name, env=env)]})
    bundle = repro(name)
    assert {
        str(f.relative_to(bundle / "case")) for f in (bundle / "case").rglob("*") if f.is_file()
    } == needed
    assert not files_with(PASSWORD, bundle) + files_with(str(tmp_path), bundle)
    assert json.loads((bundle / "stack.json").read_text())["layout"]["env"]["PLAIN"] == "kept"
    page = MarkdownIt().enable("table").render((bundle / "README.md").read_text())
    assert "<h1>&lt;b&gt;x&lt;/b&gt; | *y*: leak with widget 1</h1>" in page
    assert re.search(r"<td>widget</td>\s*<td>1.0</td>.*<td>widget 2</td>\s*<td>clean</td>", page, re.DOTALL)
    chart = ElementTree.parse(bundle / re.search(r'src="(.*?)"', page)[1])
    assert len(chart.find("{*}polyline").get("points").split()) > 5
    assert growth(run_bundle(bundle)) == pytest.approx(5000, rel=0.05)
    assert growth(run_bundle(repro(name, "--only", "widget=2"))) < 50


def test_what_cannot_be_bundled_says_why(command, measure, widget, site, write, tmp_path):
    write("matrix.yaml", {"axes": widget, "cases": [case("case.py")]})
    assert "no stored run" in command("repro", "case").stderr
    measure(None, only={"widget": ["1"]})
    assert "has measured" in command("repro", "case", "--only", "widget=2").stderr
    assert "exists" in command("repro", "case", "--to", ".").stderr
    site.publish("1.1")
    command("fetch", "--engine", "local", "--upgrade")
    assert "result is for widget 1.0, and the matrix now gives 1.1" in command("repro", "case").stderr
    assert not list(tmp_path.glob("*repro*"))


@pytest.mark.parametrize(
    "entry", [{"serve": "python3 case.py {port}", "load": "true {port} {iterations}"}, {"pytest": "case.py"}]
)
def test_servers_and_test_suites_are_refused_with_a_remedy(entry, command, write):
    write("case.py", "def test_nothing(): pass")
    write("matrix.yaml", {"cases": [entry | {"name": "mine", "gpu": False}]})
    refusal = command("repro", "mine").stderr
    assert "cannot drive a server or a pytest suite" in refusal and "into a step case" in refusal


def test_what_another_machine_cannot_rebuild_is_refused_with_a_remedy(command, measure, write, tmp_path):
    write("case.py", "def step(state): pass")
    axes = {"stack": {"versions": {"mine": {"python": sys.executable}}}}
    measure({"axes": axes, "cases": [case("case.py")]})
    refusal = command("repro", "case").stderr
    assert "an existing environment" in refusal and "`pip` source" in refusal
    measure({"cases": [case("case.py")]})
    write("Dockerfile", "FROM scratch")
    write("matrix.yaml", {"base": {"dockerfile": "Dockerfile"}, "cases": [case("case.py")]})
    refusal = command("repro", "case").stderr
    assert "Dockerfile" in refusal and "name it as `base`" in refusal
    assert not list(tmp_path.glob("*repro*"))


def test_requirements_files_and_the_users_own_wheel_travel(measure, repro, write, site, tmp_path):
    site.publish("1.0", 3000)
    own = wheel(tmp_path / "dist", "1.0", 2000, name="gadget")
    write("requirements.txt", f"--extra-index-url {site.index}\nwidget==1.0\n")
    write("case.py", "import gadget, widget\ndef step(state): gadget.work(), widget.work()")
    measure({"packages": ["-r requirements.txt", f"./dist/{own.name}"], "cases": [case("case.py")]})
    bundle = repro("case")
    components = json.loads((bundle / "stack.json").read_text())["components"]
    assert {(c["name"], c.get("requirement"), "included" in c) for c in components} == {
        ("gadget 1.0", None, True),
        ("widget 1.0", "widget==1.0", False),
    }
    assert not files_with(str(tmp_path), bundle)
    assert growth(run_bundle(repro("case", "--whole", "--to", "whole"))) == pytest.approx(5000, rel=0.05)


def test_a_program_is_run_twice_with_its_archive_downloaded(measure, repro, write, site, tmp_path):
    archive = pack(library(tmp_path / "work-1", 20_000), site.folder / "work.tar.xz")
    write("app.cpp", PROGRAM)
    axes = {"work": {"versions": {"1": {"url": f"{site.url}/{archive.name}", "sha256": sha256(archive)}}}}
    measure({"axes": axes, "cases": [case("app.cpp", args="{iterations}")]})
    bundle, tampered = repro("app"), repro("app", "--to", "tampered")
    assert growth(run_bundle(bundle)) == pytest.approx(20_000, rel=0.01)
    archive.write_bytes(b"another")
    with pytest.raises(AssertionError, match="wrong checksum"):
        run_bundle(tampered)
    assert growth(run_bundle(repro("app", "--to", "whole", "--whole"))) > 15_000


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("case.py", "import ctypes\ncuda = ctypes.CDLL('libcuda.so.1')\ndef step(state): cuda.work()"),
        ("case.c", "#include <leakmatrix.h>\nvoid work(void);\nvoid step(void *state) { work(); }"),
    ],
    ids=["python", "c"],
)
def test_both_loops_ask_the_driver_for_its_memory(file, source, measure, repro, write, tmp_path):
    write(file, source)
    folder = library(tmp_path / "work", 0) / "lib"
    driver = ["gcc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-xc", "-", "-o", "libcuda.so.1"]
    subprocess.run(driver, input=DRIVER.encode(), cwd=folder, check=True)
    shutil.copy(folder / "libcuda.so.1", folder / "libwork.so")
    measure({"axes": {"work": {"versions": {"1": "work"}}}, "cases": [case(file)]})
    assert growth(run_bundle(repro("case")), "device") == 1000


@pytest.mark.docker
@pytest.mark.slow
def test_a_cpp_bundle_builds_and_leaks_in_docker(
    measure, repro, write, client, base_image, new_tag, tmp_path
):
    write("case.cpp", CPP_CASE)
    write("own.h", "")
    axes = {"work": {"versions": {"1": str(library(tmp_path / "work", 3000))}}}
    measure({"base": base_image, "axes": axes, "cases": [case("case.cpp")]}, "docker")
    assert growth(run_image(client, repro("case"), new_tag())) == pytest.approx(3000, rel=0.05)


@pytest.mark.docker
@pytest.mark.index
@pytest.mark.slow
def test_a_python_bundle_repeats_the_base_template_and_fetches_its_wheels(
    measure, repro, write, widget, site, client, changed_image, new_tag, pruned
):
    write("case.py", f"import subprocess\nsubprocess.run(['cmake', '--version'])\n{CALLS_MODULE}")
    script = "cp -r /etc/apt/off/* /etc/apt; echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/quick"
    for pip in Path(sysconfig.get_path("stdlib")).glob("ensurepip/_bundled/pip-*.whl"):  # quicker than apt
        shutil.copy(pip, site.folder / "pip.zip")
        download = "import sys, urllib.request as r; r.urlretrieve(*sys.argv[1:])"
        script += f"; python3 -c '{download}' {site.url}/pip.zip /tmp/pip.zip"
        script += "; python3 -m zipfile -e /tmp/pip.zip /usr/lib/python3/dist-packages"
    base = {"from": changed_image(script)}
    results = measure(
        {"base": base, "axes": widget, "cases": [case("case.py")]}, "docker", only={"widget": ["1"]}
    )
    assert "cmake version" in results["1"]["log"], results["1"]["reason"]
    bundle = repro("case")
    assert not (bundle / "components").exists()
    printed = run_image(client, bundle, new_tag())  # The slim image has no gcc to count the heap exactly.
    assert growth(printed, "malloc") == pytest.approx(5000, rel=0.05)
