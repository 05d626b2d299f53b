"""A base that is built from the user's Dockerfile."""

import json

import pytest

from leakmatrix import UsageError, read_matrix
from leakmatrix.stacks.contexts import Dockerfile
from tests.stacks.supplies import CALLS_MODULE, case, rate

MATRIX = {"base": {"dockerfile": "docker/Dockerfile"}, "cases": [case("case.py")]}
WIDGET = "kept = []\n\n\ndef work():\n    kept.append(bytearray({}))\n"


@pytest.mark.docker
@pytest.mark.slow
def test_it_is_built_pinned_and_built_again_after_a_change(measure, write, slim_image, pruned, tmp_path):
    write("case.py", CALLS_MODULE)
    write("docker/Dockerfile", f"FROM {slim_image}\nCOPY widget.py /usr/lib/python3/dist-packages/")
    write("docker/widget.py", WIDGET.format(3000))
    first = measure(MATRIX, "auto")["case"]
    assert rate(first) == pytest.approx(3000, rel=0.1)
    assert "Dockerfile Dockerfile" in json.loads((tmp_path / "matrix.lock").read_text())["pins"]["images"]
    assert measure(None, "auto", resume=True)["case"] == first
    assert measure(None, "docker", offline=True, frozen=True)["case"]["status"] == "leak"
    write("docker/widget.py", WIDGET.format(6000))
    with pytest.raises(UsageError, match="has changed since it was pinned"):
        measure(None, "docker", frozen=True, resume=True)
    assert rate(measure(None, "docker")["case"]) == pytest.approx(6000, rel=0.1)


@pytest.mark.docker
@pytest.mark.parametrize(
    ("line", "cause"), [("RUN echo no such tool; false", "no such tool"), ("RNU x", "RNU")]
)
def test_one_that_does_not_build_is_one_error(measure, write, slim_image, line, cause):
    write("case.py", CALLS_MODULE)
    write("docker/Dockerfile", f"FROM {slim_image}\n{line}\n")
    with pytest.raises(UsageError, match=f"Building Dockerfile failed: .*{cause}"):
        measure(MATRIX, "auto")


def test_the_local_engine_skips_it(measure, write):
    write("case.py", CALLS_MODULE)
    with pytest.raises(UsageError, match="docker/Dockerfile does not exist"):
        measure(MATRIX)
    write("docker/Dockerfile", "FROM scratch\n")
    result = measure(None)["case"]
    assert result["status"] == "skipped" and "needs Docker" in result["reason"]


@pytest.mark.parametrize(
    ("lines", "files"),
    [
        ("RUN true\nCOPY --from=other /src /", ""),
        ("copy --chown=1 ./*.txt \\\n  src/ .", "a.txt src/app.py"),
        ("COPY . /app", "a.txt case.py docker/Dockerfile matrix.yaml src/app.py"),
    ],
)
def test_only_what_it_copies_is_sent_and_watched(write, lines, files):
    for name in ("a.txt", "src/app.py", "src/secret.key", "matrix.lock", "case.py"):
        write(name, "")
    write(".dockerignore", "# keys\n**/*.key\n")
    write("docker/Dockerfile", f"FROM scratch\n{lines}\n")
    matrix = MATRIX | {"base": {"dockerfile": "docker", "context": "."}}
    assert sorted(Dockerfile.of(read_matrix(write("matrix.yaml", matrix)).base).files()) == files.split()
