"""A run reads a bounded part of the stored runs, and decides as if it had read them all."""

import hashlib

from leakmatrix.decide.outcome import exit_code
from leakmatrix.decide.summary import summarize
from leakmatrix.stacks import cache
from leakmatrix.stacks.cache import Cache
from leakmatrix.store import recent, retention
from leakmatrix.store.folder import to_json
from leakmatrix.store.recent import MAX_RUNS, earlier_runs
from leakmatrix.store.runs import load_runs
from tests.builders import make_result, make_run, make_timing, store_run


def night(day, *more):
    results = [make_result("decode", status="leak", timing=make_timing(seed=day)), make_result("blur"), *more]
    return make_run(results, day=day)


def count_calls(monkeypatch, module, name):
    calls, original = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(args) or original(*args))
    return calls


def test_only_recent_runs_are_read_and_the_summary_is_the_same(tmp_path, monkeypatch):
    for day in range(1, 100):
        store_run(tmp_path, night(day))
    run, everything = night(100, make_result("new")), load_runs(tmp_path)
    read = count_calls(monkeypatch, recent, "read_run")
    earlier = earlier_runs(run, tmp_path)
    assert len(read) == MAX_RUNS and [each.id for each in earlier] == [
        each.id for each in everything[-MAX_RUNS:]
    ]
    assert summarize(run, earlier) == summarize(run, everything)


def test_a_finding_that_was_last_measured_long_ago_is_not_new(tmp_path):
    rare = make_result("rare", status="leak")
    for day in range(1, 60):
        store_run(tmp_path, night(day, *[rare] * (day == 2)))
    old, new = night(60, rare), night(60, make_result("other", status="leak"))
    assert [exit_code(run, earlier_runs(run, tmp_path), "new") for run in (old, new)] == [0, 1]


def test_a_damaged_or_later_run_is_left_out(tmp_path, caplog):
    folders = [store_run(tmp_path, night(day)) for day in (1, 2, 3, 9)]
    (folders[1] / "results.json").write_text('{"format": 1, "results": [7]}')
    assert [each.id for each in earlier_runs(night(5), tmp_path)] == [folders[0].name, folders[2].name]
    assert "is damaged" in caplog.text


def test_pruning_opens_only_the_runs_that_it_removes(tmp_path, monkeypatch):
    for run in map(night, range(1, 21)):
        (store_run(tmp_path, run) / "results.json").write_text(to_json(run))
    opened = count_calls(monkeypatch, retention, "load_run")
    assert len(retention.prune_runs(tmp_path, 18)) == len(opened) == 2


def test_a_large_file_is_read_again_only_after_it_has_changed(tmp_path, monkeypatch):
    model, read = tmp_path / "model.onnx", count_calls(monkeypatch, cache, "_sha256")
    for content in (b"a" * (2 << 20), b"b" * (2 << 20)):
        model.write_bytes(content)
        assert {Cache(tmp_path / "cache").file_hash(model) for _ in range(3)} == {
            hashlib.sha256(content).hexdigest()
        }
    assert len(read) == 2
