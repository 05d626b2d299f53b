"""--resume repeats a job when any code that its case imports has changed, and only then."""

import pytest

from leakmatrix import make_plan, read_matrix
from leakmatrix.app.repro.case_copy import needed_files
from leakmatrix.execute.batches import divide
from leakmatrix.execute.outcomes import case_digest
from leakmatrix.spec.cases import bundled_case, bundled_cases
from leakmatrix.stacks.imports import imported_files
from leakmatrix.stacks.recipes import case_files

PROJECT = {
    "app/__init__.py": "",
    "app/__main__.py": "from app.web import server",
    "app/web/__init__.py": "",
    "app/web/server.py": "from ..core import model\nfrom . import routes",
    "app/web/routes.py": "",
    "app/core/model.py": "def load():\n    import app.core.deep, app.web",
    "app/core/deep.py": "",
    "app/fast.cpython-311-x86_64-linux-gnu.so": "",
    "src/lib/inner.py": "",
    "include/a/b.h": "",
    "extra.cpp": "",
    "main.cpp": "",
    "second.py": "",
    "serve.sh": "exec python3 -m app",
    "unrelated.py": "",
}
DEEP = "app/core/deep.py"


@pytest.fixture
def plan(write, tmp_path):
    for name, text in PROJECT.items():
        write(name, text)

    def plan_case(case):
        if isinstance(case, str):
            write("case.py", f"{case}\ndef step(state): pass\n")
            case = {"path": "case.py"}
        return make_plan(read_matrix(write("matrix.yaml", {"cases": [case | {"gpu": False}]})))

    return plan_case


def fingerprint(plan):
    (found,) = divide(plan.jobs, [], "", lambda *_: None).fingerprints.values()
    return found


@pytest.mark.parametrize(
    ("case", "file"),
    [
        ("import app.core.deep", DEEP),
        ("import app.core.deep", "app/__init__.py"),
        ("import os, second", "second.py"),
        ("import os; import second as other", "second.py"),
        ("from app.core import (\n    deep,\n)", DEEP),
        ("from app.core import *", DEEP),
        ("from app.web.server import serve", DEEP),
        ("from app.web.server import serve", "app/web/routes.py"),
        ("from app import fast", "app/fast.cpython-311-x86_64-linux-gnu.so"),
        ("importlib.import_module('app.core.deep')", DEEP),
        ("importlib.import_module(f'app.core.{name}')", DEEP),
        ("runpy.run_path('app/core/deep.py')", DEEP),
        ("uvicorn.run('app.web.server:app')", DEEP),
        ("sys.path.insert(0, str(Path(__file__).parent / 'src'))\nimport lib.inner", "src/lib/inner.py"),
        ({"command": "python3 -m app"}, DEEP),
        ({"command": "gunicorn app.web.server:app"}, DEEP),
        ({"command": "python3 -c 'from app.core import deep'"}, DEEP),
        ({"command": "cd src && python3 -m lib.inner"}, "src/lib/inner.py"),
        ({"command": "sh serve.sh"}, DEEP),
        ({"command": "python3 -m lib.inner", "env": {"PYTHONPATH": "x:src"}}, "src/lib/inner.py"),
        ({"path": "main.cpp", "flags": "-Iinclude extra.cpp"}, "include/a/b.h"),
        ({"path": "main.cpp", "flags": "-Iinclude extra.cpp"}, "extra.cpp"),
    ],
)
def test_a_change_in_imported_code_is_noticed(plan, write, case, file):
    planned = plan(case)
    before = fingerprint(planned)
    write("unrelated.py", "changed = True")
    write(file, PROJECT[file])
    assert fingerprint(planned) == before
    write(file, PROJECT[file] + "\nchanged = True")
    assert fingerprint(planned) != before


@pytest.mark.parametrize("source", ["importlib.import_module(name)", "syntax of a newer Python"])
def test_an_unknown_import_may_be_any_module(plan, tmp_path, source):
    (case,) = plan(source).cases
    assert tmp_path / DEEP in imported_files(case)
    assert imported_files(case, guess=False) == [tmp_path / "case.py"]


def test_a_repro_bundle_takes_subpackages(plan, tmp_path):
    files = needed_files(plan({"command": "python3 -m app"}).cases[0], ())
    assert tmp_path / DEEP in files and tmp_path / "unrelated.py" not in files


def test_a_bundled_case_depends_on_no_other():
    for case in map(bundled_case, bundled_cases()):
        assert imported_files(case, guess=False) == sorted(case_files(case))


def test_digests_are_those_that_stored_runs_hold(plan, write):
    assert case_digest(plan("import app.core.deep").cases[0]) == "cf4461552e9b7611"
    plan("import second")
    axes = {"cuda": ["12.4"], "lib": {"pip": "lib", "versions": ["1"]}}
    matrix = {"base": "ubuntu", "axes": axes, "cases": [{"path": "case.py", "gpu": False}]}
    assert fingerprint(make_plan(read_matrix(write("matrix.yaml", matrix)))) == "0bca131d531eb2d2"
