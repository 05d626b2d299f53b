"""Runs each recipe in docs/cookbook.md from the page's own text."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.engines.images import client, pruned, slim_image
from tests.stacks.supplies import cache, compiled_probe, environment, rate

__all__ = ["cache", "client", "compiled_probe", "pruned", "slim_image"]

PAGE = (Path(__file__).parents[1] / "docs/cookbook.md").read_text()
RECIPES = dict(re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", PAGE, re.MULTILINE))


@pytest.fixture
def follow(cli, write):
    """Saves the script and a recipe's files, runs its command, and returns the run."""

    def follow_recipe(title, *flags, image="python:3.12-slim"):
        text = RECIPES["A script"] + RECIPES[title].replace("python:3.12-slim", image)
        for name, content in re.findall(r"`(\S+)`:\n\n```\w*\n(.*?)```", text, re.DOTALL):
            write(name, content)
        program, name, *words = shlex.split(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)[-1])
        done = cli(name, "--json", *flags, *words)
        assert (program, done.returncode) == ("leakmatrix", 1), done.stderr + done.stdout
        run = json.loads(done.stdout)
        assert run["trusted"]
        return run

    return follow_recipe


def test_a_script(follow):
    (result,) = follow("A script")["results"]
    assert rate(result) == pytest.approx(4096, rel=0.1)
    assert "history" in result["leaks"][0]["holder"]


@pytest.mark.index
@pytest.mark.slow
def test_a_test_suite(follow):
    results = follow("A test suite", "--engine", "local")["results"]
    rates = {result["case"].partition("::")[2]: rate(result) for result in results}
    assert rates == {"test_leaks": pytest.approx(4096, rel=0.1), "test_is_tidy": 0}


@pytest.mark.index
@pytest.mark.slow
def test_a_server(follow):
    (result,) = follow("A server", "--engine", "local")["results"]
    assert rate(result) == pytest.approx(10240, rel=0.1)


@pytest.mark.slow
def test_existing_environments(follow, tmp_path):
    for name in ("old", "new"):
        environment(tmp_path / "envs" / name)
    results = follow("Environments that you have")["results"]
    assert {r["cell"]["stack"]: r["status"] for r in results} == {"old": "leak", "new": "leak"}


@pytest.mark.docker
@pytest.mark.slow
def test_a_dockerfile(follow, slim_image, pruned):
    run = follow("Your Dockerfile", image=slim_image)
    assert run["engine"] == "docker" and rate(run["results"][0]) == pytest.approx(4096, rel=0.1)
    assert [result["status"] for result in run["controls"]] == ["clean", "leak"]
