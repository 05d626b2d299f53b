"""Connects to the Docker Engine, and labels what leakmatrix creates there."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import docker
import requests
import urllib3
from docker.errors import APIError, DockerException

from leakmatrix.engines.api import timeout_s
from leakmatrix.model.errors import LeakmatrixError, TransientError
from leakmatrix.model.redact import redact
from leakmatrix.stacks.cache import Cache, digest

LABEL = "leakmatrix"
"""Every container, volume and image that leakmatrix creates has this label. Its value is the purpose."""
OWNER = "leakmatrix.owner"
"""This label of a container names the runner's process."""
CACHE = "leakmatrix.cache"
"""This label of a volume or an image names the cache that it was made with, and is pruned with."""
TAG = "leakmatrix.tag"
"""This label of an image holds the tag that leakmatrix gave it."""

Api = Any
"""It stands for docker.APIClient, whose stubs leave out most of what is used here."""

_FIRST_CONTACT_S = 10  # It is short, so that `auto` soon falls back to the local engine.
_ABANDONED_AFTER_S = 86_400  # No live runner leaves a container stopped for a day.
_MAX_CONNECTIONS = 128  # Each open cell holds a connection, and a timed batch has up to 64 cells.


def connect() -> Api:
    with reaching("reach Docker"):
        api: Api = docker.from_env(
            timeout=int(min(_FIRST_CONTACT_S, timeout_s())), max_pool_size=_MAX_CONNECTIONS
        ).api
    api.timeout = timeout_s()
    return api


@contextmanager
def reaching(purpose: str) -> Iterator[None]:
    """Turns the SDK's exceptions into LeakmatrixError."""
    try:
        yield
    except APIError as error:
        message = redact(f"Docker refused to {purpose}: {error.explanation or error}")
        raise LeakmatrixError(message, "Check with `leakmatrix doctor`, or use --engine local.") from error
    except (DockerException, requests.RequestException, urllib3.exceptions.HTTPError, TimeoutError) as error:
        cause = next((c for c in ("Permission denied", "timed out") if c in str(error)), "no connection")
        remedy = "Start Docker, check DOCKER_HOST and your access to its socket, or use --engine local."
        raise TransientError(f"Docker does not answer ({cause.lower()})", remedy) from error


@cache
def _pid_space() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip() + os.readlink("/proc/self/ns/pid")


def labels(purpose: str) -> dict[str, str]:
    return {LABEL: purpose, OWNER: f"{_pid_space()} {os.getpid()}"}


def cache_mark(cache: Cache) -> str:
    return digest(cache.root)


def create_confined(
    api: Api,
    image: str,
    command: Sequence[str],
    purpose: str,
    *,
    attached: bool,
    env: dict[str, str] | None = None,
    user: str | None = None,
    **settings: Any,
) -> str:
    """Creates a container with no network, no privileges, a read-only root and, by default, no GPU.

    An `attached` one has its input closed when the runner's connection goes, and is removed when it ends.
    """
    host_config = api.create_host_config(
        network_mode="none",
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        read_only=True,
        auto_remove=attached,
        log_config={"Type": "none" if attached else "json-file"},
        **settings,
    )
    created = api.create_container(
        image,
        entrypoint=list(command),
        command=[],
        environment={"NVIDIA_VISIBLE_DEVICES": "void"} | (env or {}),
        use_config_proxy=False,  # The SDK would pass on the user's proxies, with their passwords.
        user=user,
        working_dir="/",
        stdin_open=attached,
        healthcheck={"test": ["NONE"]},
        labels=labels(purpose),
        host_config=host_config,
    )
    return str(created["Id"])


def remove_container(api: Api, container: str) -> None:
    """Returns once it is gone, or once Docker has stopped answering."""
    with suppress(DockerException, requests.RequestException):
        try:
            api.remove_container(container, force=True, v=True)
        except APIError as error:
            if error.status_code == requests.codes.conflict:  # It is already removing itself.
                api.wait(container, timeout=api.timeout, condition="removed")


def orphans(api: Api) -> list[str]:
    """Returns the containers that a killed runner left stopped. Running ones end by themselves."""
    ours = api.containers(all=True, filters={"label": OWNER})  # Podman refuses a filter for the state "dead".
    stopped = [container for container in ours if container["State"] in ("created", "exited", "dead")]
    return [
        container["Id"]
        for container in stopped
        if _is_gone(container["Labels"][OWNER]) or container["Created"] < time.time() - _ABANDONED_AFTER_S
    ]


def _is_gone(owner: str) -> bool:
    """Returns whether the owner has ended. That is only known within this runner's PID namespace."""
    space, _, pid = owner.rpartition(" ")
    try:
        if space == _pid_space():
            os.kill(int(pid), 0)
    except (OSError, ValueError) as error:
        return isinstance(error, ProcessLookupError)
    return False
