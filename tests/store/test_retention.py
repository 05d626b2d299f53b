import shutil

import pytest
from filelock import FileLock

from leakmatrix.model.errors import UsageError
from leakmatrix.store.retention import prune_runs
from tests.builders import make_result, make_run, store_run


@pytest.fixture
def folders(tmp_path):
    return [store_run(tmp_path / "out", make_run([make_result()], day=day)) for day in range(1, 6)]


def test_the_oldest_runs_go(folders):
    assert prune_runs(folders[0].parent, 9) == []
    assert prune_runs(folders[0].parent, 2) == folders[:3]
    assert [folder.exists() for folder in folders] == [False, False, False, True, True]


def test_the_latest_and_a_live_run_stay(folders):
    out = folders[0].parent
    (out / "latest").unlink()
    (out / "latest").symlink_to(folders[0].name)
    with FileLock(folders[1] / ".lock"):
        assert prune_runs(out, 1) == folders[2:4]
    assert prune_runs(out, 1) == [folders[1]]


def test_what_is_not_plainly_a_run_stays(folders, tmp_path):
    out = folders[0].parent
    (folders[0] / "results.json").write_text("{")
    (folders[1] / "results.json").write_text('{"format": 99}')
    shutil.copytree(folders[2], f"{folders[2]}-keep")
    elsewhere = folders[2].rename(tmp_path / "elsewhere")
    folders[2].symlink_to(elsewhere)
    (out / "example").mkdir()
    assert prune_runs(out, 1) == [folders[3]]
    assert (elsewhere / "results.json").exists()


def test_keeping_nothing_is_refused(folders):
    with pytest.raises(UsageError):
        prune_runs(folders[0].parent, 0)
