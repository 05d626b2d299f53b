"""The files that a job carries."""

from pathlib import Path

from leakmatrix.fleet.file_transfer import pack, relocate, unpack
from leakmatrix.plan.jobs import make_plan
from leakmatrix.spec.reader import read_matrix
from leakmatrix.stacks.cache import Cache


def test_a_model_travels_with_its_weights_and_only_once(write, tmp_path):
    write("models/net.onnx", "graph")
    write("models/net.data", "weights")
    matrix = write("matrix.yaml", {"axes": {"tensorrt": ["10.9"]}, "cases": ["models/net.onnx"]})
    job, cache, fetched = make_plan(read_matrix(matrix)).jobs[0], Cache(tmp_path / "cache"), []

    def carry(path):
        file_set, files = pack(path)
        return unpack(cache, file_set, lambda: fetched.append(path) or files)

    moved = relocate(job, carry)
    model = Path(moved.case.settings.onnx)
    assert model.is_relative_to(cache.root) and moved.case.file.is_relative_to(cache.root)
    assert (model.read_text(), model.with_suffix(".data").read_text()) == ("graph", "weights")
    assert moved.case.file.read_bytes() == job.case.file.read_bytes()
    assert relocate(job, carry) == moved
    assert fetched == [tmp_path / "models", job.case.root]


def test_links_out_of_a_folder_are_followed_and_history_stays_behind(write, tmp_path):
    write("outside/lib.so.1", "code")
    write("component/.git/config", "private")
    (tmp_path / "component/lib.so.1").symlink_to("../outside/lib.so.1")
    (tmp_path / "component/lib.so").symlink_to("lib.so.1")
    file_set, files = pack(tmp_path / "component")
    folder = unpack(Cache(tmp_path / "cache"), file_set, lambda: files)
    assert {file.name: file.read_text() for file in folder.iterdir()} == {
        "lib.so": "code",
        "lib.so.1": "code",
    }
    write("outside/lib.so.1", "new code")
    assert pack(tmp_path / "component")[0] != file_set
