import json
import subprocess

import pytest

from leakmatrix.engines.docker import daemon
from leakmatrix.stacks.cache import Cache


def test_only_our_own_files_go_and_never_during_a_run(command, write, tmp_path, monkeypatch):
    monkeypatch.setenv("LEAKMATRIX_CACHE", str(tmp_path))
    theirs = [write(name, "mine") for name in ("file", "notes/todo.json", "python/project/x.py", "uv/x")]
    cache = Cache()
    entry = cache.folder("python", "x", lambda folder: (folder / "file").write_bytes(bytes(1 << 20)))
    cache.remember("key", "value")
    with cache.in_use():
        assert "A run is using the cache" in command("prune", "--engine", "local").stderr
        assert (
            json.loads(command("prune", "--engine", "local", "--dry-run", "--json").stdout)["bytes"] > 1 << 20
        )
    assert entry.exists()
    assert command("prune", env={"DOCKER_HOST": f"unix://{tmp_path}/dead"}).returncode == 0
    assert (entry.parent.exists(), cache.note("key")) == (False, None)
    assert all(file.exists() for file in theirs)


@pytest.mark.docker
def test_only_a_dead_runners_containers_go(command, client, slim_image, cache):
    with subprocess.Popen(["true"]) as ended:
        pass
    alive = daemon.labels("cell")
    dead = alive | {daemon.OWNER: f"{alive[daemon.OWNER].rpartition(' ')[0]} {ended.pid}"}
    elsewhere = alive | {daemon.OWNER: f"another-machine {ended.pid}"}
    made = [
        client.containers.create(slim_image, "true", labels=marks) for marks in (alive, elsewhere, {}, dead)
    ]
    volume = client.volumes.create(labels={daemon.LABEL: "folder", daemon.CACHE: "another cache"})
    try:
        assert command("prune").returncode == 0
        present = {container["Id"] for container in client.api.containers(all=True)}
        assert [container.id in present for container in made] == [True, True, True, False]
        assert volume.name in json.loads(command("prune", "--all", "--dry-run", "--json").stdout)["volumes"]
    finally:
        for container in made:
            daemon.remove_container(client.api, container.id)
        volume.remove()
