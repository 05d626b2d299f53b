"""Every decision and export understands memory, output, stalls and the GPU's work."""

import random
from xml.etree import ElementTree

import pytest

from leakmatrix.app.notify import _payload
from leakmatrix.decide.bisect import Aspect, Bisection
from leakmatrix.decide.compare import compare
from leakmatrix.decide.history import History
from leakmatrix.decide.outcome import exit_code, new_findings
from leakmatrix.decide.recommend import recommend_newest
from leakmatrix.execute.assemble import with_results
from leakmatrix.measurements.timing.gpu_work import explain, summarize_work
from leakmatrix.measurements.timing.statistics import Round, compare_timings, summarize_rounds
from leakmatrix.model.outputs import Output, Value
from leakmatrix.model.results import GpuWork, Memory
from leakmatrix.render.junit import render_junit
from leakmatrix.render.spreadsheet import render_csv
from tests.builders import make_result, make_run, make_timing

MIB = 1 << 20


def timing(rng, stall_s=0.0, every=8, step_s=0.002, hiccups=0.0):
    def one_round():
        level = step_s * rng.lognormvariate(0, 0.015)
        steps = [level * rng.lognormvariate(0, 0.05) + stall_s * (n % every == 0) for n in range(1, 129)]
        return Round(0.1, [step + rng.expovariate(500) * (rng.random() < hiccups) for step in steps])

    return summarize_rounds([one_round() for _ in range(10)])


def fields(measure, is_worse):
    if measure == "memory":
        return {"memory": Memory(peak_resident=(200 if is_worse else 100) * MIB)}
    if measure == "output":
        value = Value(where="output", type="str", digests=[str(is_worse)], text="dog" if is_worse else "cat")
        return {"output": Output(summary="str", rounds=5, steps=[[value]])}
    return {"timing": timing(random.Random(0), 0.03 * is_worse)}


def measured(measure, worse, versions="1234"):
    results = [
        make_result(cell={"mylib": v}, measured=[measure], **fields(measure, v in worse)) for v in versions
    ]
    return with_results(make_run(results), [r.id for r in results], {r.id: r for r in results})


WORDS = {
    "memory": "peaks at 200 MiB",
    "output": "returns 'dog' instead of 'cat'",
    "timing": "it stalls now and then",
}
each_measurement = pytest.mark.parametrize("measure", WORDS)


@each_measurement
def test_a_later_version_inherits_a_regression_until_it_is_undone(measure):
    assert recommend_newest(measured(measure, "34")).cells == [{"mylib": "2"}]
    assert recommend_newest(measured(measure, "2")).cells == [{"mylib": "4"}]
    assert compare(measured(measure, "34"), {"mylib": "1"}, {"mylib": "4"}).exit_code == 1


@each_measurement
def test_a_regression_is_new_once_and_is_exported(measure):
    first, second = measured(measure, "34"), measured(measure, "34")
    assert (exit_code(first, [], "new"), exit_code(second, [first], "new"), exit_code(second, [first])) == (
        1,
        0,
        1,
    )
    (failure,) = ElementTree.fromstring(render_junit(first)).iter("failure")
    posted = _payload(first, new_findings(first, []), [])
    for text in (failure.get("message"), posted["text"], posted["findings"][0]["finding"], render_csv(first)):
        assert WORDS[measure] in text.replace("&#x27;", "'")


@each_measurement
def test_bisect_finds_where_it_begins(measure):
    results = {r.cell["mylib"]: r for r in measured(measure, "678", "12345678").results}
    (search,) = Bisection(list(results), lambda vs: {v: results[v] for v in vs}).first_change(
        [Aspect(measure)]
    )
    assert [(found.last, found.first) for found in search.boundaries] == [("5", "6")]


@pytest.mark.parametrize(
    ("measure", "note"),
    [
        ("memory", "resident memory went from 100 MiB to 200 MiB"),
        ("output", "'dog'"),
        ("timing", "stalls included"),
    ],
)
def test_history_notes_the_night_on_which_one_cell_changed(measure, note):
    runs = [measured(measure, worse, "1") for worse in ("", "", "", "", "1", "1")]
    assert note in " ".join(History(runs).of(runs[-1].results[0]).notes)
    assert [exit_code(run, runs[:at], "new") for at, run in enumerate(runs)] == [
        0,
        0,
        0,
        0,
        measure != "timing",
        0,
    ]


@pytest.mark.parametrize("hiccups", [0, 0.01, 0.05, 0.2])
def test_identical_stacks_with_random_hiccups_are_seldom_called_different(hiccups):
    rng = random.Random(1)
    timings = [timing(rng, hiccups=hiccups) for _ in range(60)]
    verdicts = [compare_timings(a, b).verdict for at, a in enumerate(timings) for b in timings[:at]]
    assert sum(verdict in ("slower", "faster") for verdict in verdicts) < 0.01 * len(verdicts)


@pytest.mark.parametrize(
    ("step_s", "every", "statistic"), [(0.002, 8, "mean"), (0.002, 100, "mean"), (0.045, 10, "p95")]
)
def test_a_stall_of_30_ms_is_a_regression(step_s, every, statistic):
    rng = random.Random(2)
    change = compare_timings(timing(rng, step_s=step_s), timing(rng, 0.03, every, step_s))
    assert change.is_regression and change.statistic == statistic


def with_work(step_us, *works):
    recorded = [GpuWork(kind=kind, name=name, per_step=n, seconds=us * 1e-6) for kind, name, n, us in works]
    return make_timing(step_us * 1e-6, gpu_work=summarize_work(recorded))


@pytest.mark.parametrize(
    ("after", "phrase"),
    [
        (
            [("kernel", "_Z4convILi3EEvPf", 1, 300), ("call", "cudaStreamSynchronize_v3020", 1, 290)],
            "kernels take 300 µs a step instead of 100 µs (conv takes 300 µs instead of 100 µs)",
        ),
        ([("kernel", "slow_conv", 1, 300)], "(slow_conv is new, at 300 µs; conv is gone, which took 100 µs)"),
        ([("kernel", "_Z4convILi3EEvPf", 3, 300)], "(conv runs 3 times instead of 1)"),
        (
            [("kernel", "conv", 1, 100), ("copy", "copy to the GPU", 2, 200)],
            "(copy to the GPU is new, at 200 µs)",
        ),
        ([("kernel", "conv", 1, 100), ("call", "cudaMalloc_v3020", 1, 290)], "CUDA calls take 290 µs"),
        ([("kernel", "conv", 1, 100)], "so the time is on the host"),
    ],
)
def test_a_slowdown_is_explained_by_the_gpus_work(after, phrase):
    before = with_work(
        110, ("kernel", "_Z4convILi2EEvPf", 1, 100), ("call", "cudaStreamSynchronize_v3020", 1, 90)
    )
    why = explain(before, with_work(310, *after))
    assert phrase in why and ("CUDA calls take 2" in why) == ("CUDA calls take 2" in phrase)
