"""The VPI cases go through the whole runner on a test double."""

import pytest

PASSING = ("clean", "bounded")


def test_a_leaking_stream_wrapper_is_told_from_its_control_and_from_a_sound_release(run_on_doubles, doubles):
    folders = {"3.2": doubles.vpi("3.2", leak=4096), "4.0": doubles.vpi("4.0")}
    results = run_on_doubles("vpi", folders, ["vpi_stream_wrapper", "vpi_stream"])

    leaking = results.pop(("vpi_stream_wrapper", "3.2"))
    assert leaking["status"] == "leak"
    assert leaking["leaks"][0]["per_iteration"] == pytest.approx(4096, rel=0.05)
    assert "libnvvpi" in leaking["leaks"][0]["site"]
    assert [result["status"] for result in results.values()] == ["clean"] * 3


def test_forgetting_to_set_the_context_fails_at_exit_and_the_right_order_passes(run_on_doubles, doubles):
    cases = ["vpi_thread_context_unset", "vpi_thread_context"]
    results = run_on_doubles("vpi", {"4.0": doubles.vpi("4.0")}, cases)

    assert results["vpi_thread_context", "4.0"]["status"] in PASSING
    assert results["vpi_thread_context_unset", "4.0"]["status"] == "failed"
    assert "cudaErrorContextIsDestroyed" in results["vpi_thread_context_unset", "4.0"]["reason"]


@pytest.mark.slow
def test_the_thread_and_image_cases_pass_in_vpi_4(run_on_doubles, doubles):
    cases = ["vpi_threads_own", "vpi_image_view", "vpi_image_wrapper"]
    results = run_on_doubles("vpi", {"4.0": doubles.vpi("4.0")}, cases)

    assert [result["status"] in PASSING for result in results.values()] == [True] * 6  # with their controls


def test_vpi_1_has_its_own_spellings_and_no_views(run_on_doubles, doubles):
    cases = ["vpi_stream_wrapper", "vpi_image_view", "vpi_image_wrapper"]
    results = run_on_doubles("vpi", {"1.2": doubles.vpi("1.2")}, cases)

    views = results.pop(("vpi_image_view", "1.2"))
    assert views["status"] == "skipped"
    assert "VPI 2.1" in views["reason"]
    assert [result["status"] for result in results.values()] == ["clean"] * 5
