import io
import json
from contextlib import closing

import pytest

from leakmatrix.engines.docker import daemon
from leakmatrix.engines.docker.leases import Leases
from leakmatrix.stacks.cache import Cache
from tests.engines.images import output
from tests.stacks.supplies import CALLS_MODULE, PASSWORD, case, files_with, library, pack

ODD = "1 \"$HOME\" `x` 'y' \\"


@pytest.fixture
def matrix(write, site, cache, tmp_path):
    site.publish("1.0")
    site.publish("2.0")
    site.publish("1", name="extra")
    write("case.py", CALLS_MODULE)
    axes = {
        "widget": {"pip": "widget", "index": f"{site.lock()}/simple", "versions": ["1.0", "2.0"]},
        "work": {"versions": {ODD: str(pack(library(tmp_path / "work", 0), tmp_path / "work.zip"))}},
        "unneeded": {"pip": "unneeded", "versions": ["1", "2"]},
    }
    cases = [
        case("case.py", needs="widget", env={"API_TOKEN": PASSWORD}),
        case("case.py", name="other", needs="work", packages="extra"),
    ]
    return lambda **more: write("matrix.yaml", {"axes": axes, "cases": cases} | more)


def test_dockerfiles_need_no_docker(command, matrix, tmp_path):
    matrix(base={"from": "some/parent:1"})
    no_docker = {"DOCKER_HOST": f"unix://{tmp_path}/dead"}
    images = json.loads(command("build", "--dockerfile", "--json", env=no_docker).stdout)["images"]
    assert [image["cell"] for image in images] == [{"widget": v, "work": ODD} for v in ("1.0", "2.0")]
    assert images[1]["dockerfile"].startswith("FROM some/parent:1\n")
    assert "widget 2.0" in images[1]["dockerfile"]
    assert command("build", "--context", "folder", "--only", "widget=2.0", env=no_docker).returncode == 0
    assert (tmp_path / "folder/Dockerfile").read_text() == images[1]["dockerfile"]
    assert list(tmp_path.glob("folder/cell/*/widget.py"))
    assert not files_with(PASSWORD, tmp_path / "folder")
    assert command("build", env=no_docker).returncode == 3


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--tag", "one:name"], "several cells the same name"),
        (["--tag", "no good"], "not an image name"),
        (["--tag", "x:{absent}"], "not an image name"),
        (["--engine", "local"], "Only Docker"),
        (["--context", "new"], "one cell, not 2"),
        (["--context", "."], "exists"),
    ],
)
def test_wrong_usage_is_refused_before_any_work(command, matrix, site, args, words):
    matrix()
    refused = command("build", *args)
    assert (refused.returncode, words in refused.stderr, bool(site.downloads)) == (2, True, False)


@pytest.mark.docker
@pytest.mark.usefixtures("pruned")
@pytest.mark.slow
def test_a_built_image_stands_alone_until_it_is_pruned(command, matrix, client, slim_image, cache, new_tag):
    matrix(base=slim_image)
    repository, theirs = new_tag().partition(":")[0], new_tag()
    done = command("build", "--json", "--only", "widget=2.0", "--tag", repository + ":w{widget}")
    (image,) = json.loads(done.stdout)["images"]
    assert image.get("tag") == f"{repository}:w2.0", image
    script = (
        "import ctypes, os, extra, widget; ctypes.CDLL('libwork.so').work();"
        "print(os.environ['LEAKMATRIX_VERSION_WIDGET'], os.environ['LEAKMATRIX_VERSION_WORK'])"
    )
    assert output(client, image["tag"], ["python", "-c", script], user=4321) == f"2.0 {ODD}\n"
    assert PASSWORD not in json.dumps(
        [client.api.inspect_image(image["id"]), client.api.history(image["id"])]
    )

    def prune(*args):
        return json.loads(command("prune", "--json", *args).stdout)["images"]

    client.images.build(fileobj=io.BytesIO(f"FROM {image['tag']}\nENV A=b".encode()), tag=theirs, rm=True)
    their_container = client.containers.create(theirs, "true")
    assert prune("--dry-run") == [image["tag"]]
    assert theirs not in prune("--dry-run", "--all")
    with closing(daemon.connect()) as api:
        leases = Leases(api)
        held = leases.hold(image["id"])
        assert prune() == []
        leases.release(held)
    their_container.remove()
    assert prune() == [image["tag"]]
    assert not client.images.list(repository)
    assert client.images.get(theirs) and client.images.get(slim_image)
    assert not list(Cache(cache).root.iterdir())
