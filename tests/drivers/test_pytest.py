"""A pytest suite gives one result a test."""

import shutil
from pathlib import Path

import pytest

from leakmatrix.app.run import RunOptions, run_matrix
from leakmatrix.model.errors import UsageError
from leakmatrix.spec.reader import read_matrix

pytestmark = pytest.mark.index
FILE = "tests/test_sample.py::"


@pytest.fixture
def measure(write, tmp_path):
    (tmp_path / "tests").mkdir()
    for file in (Path(__file__).parent / "suite").iterdir():
        shutil.copy(file, tmp_path / "tests" / file.stem)

    def results(path="tests", *, known=(), options=None, **more):
        env = {"JOURNAL": str(tmp_path.with_suffix(".journal"))}
        case = {"pytest": path, "gpu": False, "iterations": 256, "env": env} | more
        matrix = read_matrix(write("matrix.yaml", {"cases": [case], "known": list(known)}))
        chosen = RunOptions(engine="local", controls=False, out=tmp_path / "reports", **(options or {}))
        return {result.case.removeprefix(FILE): result for result in run_matrix(matrix, chosen).results}

    return results


def test_each_test_gets_its_own_verdict(measure, tmp_path):
    results = measure()
    assert {name: result.status for name, result in results.items()} == {
        "test_tidy[a, b]": "clean",
        "test_tidy[c]": "clean",
        "test_noisy": "clean",
        "test_leaks": "leak",
        "test_fails": "failed",
        "test_skipped": "skipped",
        "test_xfail": "skipped",
        "test_once": "inconclusive",
        "test_crashes": "failed",
        "TestMethods::test_fresh_instance": "clean",
        "Classic::test_subtests": "clean",
    }
    leak = results["test_leaks"].leaks[0]
    assert leak.per_iteration == pytest.approx(20_000, rel=0.02)
    assert leak.holder == "test_sample.history (list)"
    assert leak.python_line.endswith("history.append(bytearray(20_000))")
    assert "sums are off" in results["test_fails"].reason
    assert "assert 1 + 1 == 3" in results["test_fails"].log
    assert "no camera" in results["test_skipped"].reason
    assert "a known bug" in results["test_xfail"].reason
    assert "SIGABRT" in results["test_crashes"].reason
    # The session's fixture is closed once in each of the two processes that used it and did not crash.
    assert tmp_path.with_suffix(".journal").read_text() == "closed\n" * 2
    assert "test_tidy[a, b]" in (tmp_path / "reports/latest/junit.xml").read_text()


def test_a_test_can_be_chosen_known_and_resumed_by_its_name(measure, tmp_path):
    options = {"cases": [FILE + "test_tidy[a, b]", FILE + "test_fails"]}
    first = measure(options=options, known=[{"case": FILE + "test_fails", "reason": "ours"}])
    assert {name: result.known for name, result in first.items()} == {
        "test_tidy[a, b]": None,
        "test_fails": "ours",
    }
    journal = tmp_path.with_suffix(".journal")
    journal.unlink()
    again = measure(options={"resume": True})
    assert [result.id for result in again.values()] == [result.id for result in first.values()]
    assert not journal.exists()


def test_what_the_oldest_pytest_keeps_is_not_blamed_either(measure):
    results = measure(FILE + "test_noisy", packages=["pytest==7.0.1"], iterations=128)
    assert results["test_noisy"].status == "clean", results["test_noisy"].reason


def test_timing_is_of_the_test_without_its_fixtures(measure, write):
    source = "import pytest, time\n@pytest.fixture\ndef slow(): time.sleep(0.05)\n"
    source += "def test_a(slow): time.sleep(0.005)"
    write("test_time.py", source)
    (result,) = measure("test_time.py", measure="timing", rounds=3).values()
    assert 0.005 <= result.timing.median_s < 0.04


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        ("helper = 1", "error", "pytest finds no tests in test_bad.py"),
        (
            "import nowhere",
            "error",
            "cannot collect test_bad.py: ModuleNotFoundError: No module named 'nowhere'",
        ),
        ("import pytest\npytest.importorskip('nowhere')", "skipped", "could not import 'nowhere'"),
    ],
)
def test_a_file_that_gives_no_tests_says_why(measure, write, source, status, words):
    write("test_bad.py", source)
    result = measure("test_bad.py")["test_bad.py"]
    assert (result.status, words in result.reason) == (status, True), result.reason


@pytest.mark.parametrize(
    ("more", "words"), [({"path": "test"}, "test does not exist"), ({"args": "-x"}, "PYTEST_ADDOPTS")]
)
def test_a_wrong_case_is_refused(measure, more, words):
    with pytest.raises(UsageError, match=words):
        measure(**more)
