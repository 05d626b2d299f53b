"""Rules about process trees and gauges, on samples that are made up or recorded."""

import random

import pytest

from leakmatrix.measurements.leak.lifetimes import course
from leakmatrix.measurements.leak.verdict import judge
from leakmatrix.model.samples import (
    Coverage,
    Ending,
    Lifetime,
    Peaks,
    Process,
    Recording,
    Samples,
    Series,
    Site,
)
from tests.verdicts.test_recorded import RECORDED

COUNTS = (8, 32, 128, 512)


def sweep(heaps_of, counts=COUNTS, **more):
    """`heaps_of` gives, for a count, each process's identity and heap."""
    runs = [
        Recording(
            iterations=count,
            processes=[
                Process(name="python3", identity=identity, at_exit={"heap": heap}, peaks={})
                for identity, heap in heaps_of(count)
            ],
            coverage=Coverage(),
            **more,
        )
        for count in counts
    ]
    return judge(Samples(mode="ladder", gpu=False, recordings=runs))


def server_sweep(ends):
    """`ends` gives, for each count, the server's levels at exit and the peaks of its heap."""
    runs = []
    for count, (at_exit, peaks) in ends.items():
        server = Process(name="python3", identity="server", at_exit=at_exit, peaks={"heap": peaks})
        runs.append(Recording(iterations=count, processes=[server], coverage=Coverage()))
    return judge(Samples(mode="ladder", gpu=False, recordings=runs))


def test_workers_are_added_up_however_they_share_the_load():
    shares = random.Random(0)

    def workers(count):
        first = shares.randrange(count)
        return [("worker", 22_000_000 + 10_000 * served) for served in (first, count - first)]

    assert [leak.per_iteration for leak in sweep(workers).leaks] == [10_000]


def test_more_children_are_no_growth():
    assert sweep(lambda count: [("child", 5_000_000)] * (count // 8)).status == "clean"


def test_a_command_that_differs_in_each_run_is_matched_by_its_name():
    found = sweep(lambda count: [("client", 9_000_000), (f"server {count}", 1_000_000 + 5000 * count)])
    assert [leak.per_iteration for leak in found.leaks] == [5000]


def test_a_large_heaps_first_garbage_is_no_leak_but_the_same_rate_later_is():
    early = sweep(lambda count: [("server", 22_000_000 + 1000 * count)], COUNTS[:3])
    assert early.status == "bounded" and early.limits["heap"] > 1000
    late = sweep(lambda count: [("server", 22_000_000 + 20 * count)], (512, 2048, 8192))
    assert [leak.per_iteration for leak in late.leaks] == [20]


@pytest.mark.parametrize("rate", [0, 60])
def test_a_killed_server_is_judged_by_its_peaks(rate):
    """The heap at the kill is that of a tidy uvicorn, where it happened to rise steadily."""
    levels = {128: (37_466_640, 37_847_280), 512: (37_486_608, 37_847_480), 2048: (37_577_744, 37_847_704)}
    ends = {
        count: ({"heap": last}, Peaks(count=count, width=count, highest=[peak + rate * count]))
        for count, (last, peak) in levels.items()
    }
    assert server_sweep(ends).status == ("leak" if rate else "clean")


def test_the_peak_of_a_tidy_workers_garbage_may_creep_up_steadily():
    """These are the peaks of two tidy workers of gunicorn."""
    levels = {512: 45_528_032, 2048: 45_532_960, 8192: 45_557_248}
    peaks = {count: Peaks(count=count, width=count, highest=[level]) for count, level in levels.items()}
    found = server_sweep({count: ({"heap": 45_000_000}, each) for count, each in peaks.items()})
    assert found.status == "clean" and found.limits["heap"] > 4


def test_a_process_that_hardly_allocates_in_the_loop_is_not_judged_by_its_wind_down():
    """The last stretch of gunicorn's master holds more of its exit in each longer run."""
    last = {128: (337_168, 14_843_680), 512: (337_225, 15_054_448), 2048: (337_342, 15_927_040)}
    peaks = {
        count: Peaks(count=allocations, width=8192, highest=[16_000_000] * 40 + [17_001_440, level])
        for count, (allocations, level) in last.items()
    }
    ends = {count: ({"heap": 277_216, "fd": 3}, each) for count, each in peaks.items()}
    assert server_sweep(ends).status == "clean"


def test_what_threads_free_before_the_main_work_is_no_leak_on_a_busy_machine():
    life = Lifetime(
        process="app",
        peak=306_184_192,
        highs=292,
        rising=(65_236_856, 318),
        last_gap=(2_659_630, 4),
        plateau=(46_251_584, 173),
        cpu_ns=(7_667_658, 20_291_042, 14_957_178),
        freed=True,
    )
    assert course(life, "heap", False) == "unsure"
    assert course(life.model_copy(update={"cpu_after_ns": 179_497_360}), "heap", False) == "levelled"


@pytest.mark.parametrize(
    ("rising_ms", "cpu_after_ms", "kind"),
    [(62, 60, "levelled"), (400, 60, "levelled"), (5000, 60, "unsure"), (62, 20, "growing")],
)
def test_memory_that_is_freed_before_as_much_work_again_is_never_a_leak(rising_ms, cpu_after_ms, kind):
    life = Lifetime(
        process="app",
        peak=234_881_024,
        highs=224,
        rising=(rising_ms * 10**6, 456),
        last_gap=(300_969, 1),
        plateau=(9_059_199, 37),
        cpu_ns=(3_488_305, 36_880_110, 5_740_428),
        freed=True,
        cpu_after_ns=cpu_after_ms * 10**6,
    )
    assert course(life, "heap", False) == kind


@pytest.mark.parametrize(("highs", "status"), [(21, "clean"), (2000, "leak")])
def test_a_program_that_ends_before_the_first_sample_is_judged_by_its_sites(highs, status):
    life = Lifetime(
        process="app",
        peak=32 * highs,
        highs=highs,
        rising=(900_000, highs),
        last_gap=(450, 1),
        plateau=(900, 0),
    )
    run = Recording(
        series=Series(ledger={"heap": [], "device": []}),
        processes=[Process(name="app", at_exit={"heap": 32 * highs}, peaks={})],
        sites=[Site(resource="heap", call="malloc", stack=[], life=life)],
        coverage=Coverage(),
    )
    assert judge(Samples(mode="life", gpu=False, recordings=[run])).status == status


def test_a_rate_that_cannot_be_true_is_not_given():
    found = sweep(lambda count: [("app", count << 50)])
    assert (found.status, found.leaks) == ("error", []) and "TiB" not in found.reason


def test_a_sweep_whose_daemon_was_cut_short_does_not_pass():
    found = sweep(lambda count: [("app", 1000)], ending=Ending(left_behind=1, left_working=True))
    assert found.status == "error" and "left running" in found.reason


@pytest.mark.parametrize(
    ("name", "resource", "rate"), [("device_32_bytes", "device", 32), ("thread_leak", "mapped", 8_404_992)]
)
def test_the_larger_growth_counts_unless_it_is_rounding(name, resource, rate):
    samples = Samples.model_validate(RECORDED[name])
    samples.recordings[-1].coverage = Coverage()
    assert {leak.resource: leak.per_iteration for leak in judge(samples).leaks}[resource] == rate
