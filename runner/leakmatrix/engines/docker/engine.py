"""Runs each cell in a container, which one context manager creates and removes."""

import logging
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from docker.errors import APIError

from leakmatrix.catalogue.sources import Apt
from leakmatrix.engines.api import (
    NOT_IN_DOCKER,
    BaseImageSpec,
    Sandbox,
    System,
    cell_environment,
    supervisor_command,
)
from leakmatrix.engines.docker import daemon, podman
from leakmatrix.engines.docker.images import Images
from leakmatrix.engines.docker.leases import Leases
from leakmatrix.engines.docker.mounts import Mounts
from leakmatrix.engines.docker.passthrough import Access, ways
from leakmatrix.engines.docker.stream import Stream
from leakmatrix.model.errors import LeakmatrixError, NotApplicableError
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.lock import Pins

ROOT = "/leakmatrix"
_MAX_TASKS = 4096  # Docker counts threads too, so this is four times the limit on a case's processes.
_CLOSE_TIMEOUT_S = 20  # An interrupted run must end soon, even if Docker has stopped answering.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Connection:
    api: daemon.Api
    info: dict[str, Any]
    images: Images
    mounts: Mounts
    leases: Leases


class DockerEngine:
    name = "docker"

    def __init__(self, cache: Cache, pins: Pins) -> None:
        self._cache, self._pins = cache, pins
        self._connection: Connection | None = None
        self._connecting = threading.Lock()
        self._gpu_method: str | None = None
        self._open: dict[str, Stream | None] = {}
        self._closed = False

    @property
    def docker(self) -> Connection:
        with self._connecting, daemon.reaching("describe itself"):
            if not self._connection:
                api = daemon.connect()
                for orphan in daemon.orphans(api):
                    daemon.remove_container(api, orphan)
                info, leases = api.info(), Leases(api)
                images = Images(api, self._cache, self._pins, leases)
                self._connection = Connection(
                    api, info, images, Mounts(api, info, self._cache, leases), leases
                )
            return self._connection

    @cached_property
    def _is_podman(self) -> bool:
        return podman.is_podman(self.docker.api)

    def base(self, base_spec: BaseImageSpec) -> System:
        if base_spec.python:
            raise NotApplicableError(NOT_IN_DOCKER, "Run with --engine local.")
        return self.docker.images.base(base_spec)

    def with_packages(self, system: System, layers: Sequence[Apt]) -> System:
        for apt in layers:
            system = self.docker.images.with_packages(system, apt)
        return system

    @contextmanager
    def open(self, sandbox: Sandbox) -> Iterator[Stream]:
        with ExitStack() as stack:
            with daemon.reaching("start a container"):
                stream = self._start_with_gpu(sandbox, stack)
            yield stream

    def _start_with_gpu(self, sandbox: Sandbox, stack: ExitStack) -> Stream:
        if not sandbox.gpu:
            return stack.enter_context(self._container(sandbox, Access()))
        choices = ways(sandbox.gpu, self.docker.info, self._cache, is_podman=self._is_podman)
        names = [self._gpu_method] if self._gpu_method else list(choices)
        for name in names:
            try:
                stream = stack.enter_context(self._container(sandbox, choices[name]()))
            except APIError:
                if name == names[-1]:
                    raise
                continue
            if (
                self._is_podman
                and name != names[-1]
                and not podman.has_gpu(self.docker.api, stream.container)
            ):
                stack.close()
                continue
            if self._gpu_method != name:
                self._gpu_method = name
                log.info("Containers get their GPU through %s", name)
            break
        return stream

    @contextmanager
    def _container(self, sandbox: Sandbox, access: Access) -> Iterator[Stream]:
        api = self.docker.api
        try:
            container = self._create(sandbox, access)
        except APIError as error:
            if "bind source path does not exist" not in str(error.explanation):
                raise
            self.docker.mounts.binds = False  # The daemon runs in a snap or a virtual machine.
            container = self._create(sandbox, access)
        self._open[container] = None
        try:
            if self._closed:
                raise LeakmatrixError("The run was stopped")
            paths = {name: f"{ROOT}/{name}" for name in sandbox.mounts}
            stream = self._open[container] = Stream(api, container, paths)
            api.start(container)
            yield stream
        finally:
            self._remove(container)

    def _create(self, sandbox: Sandbox, access: Access) -> str:
        api, image = self.docker.api, sandbox.system.image
        folders = dict(sandbox.mounts)
        env = {"HOME": "/tmp", "TMPDIR": "/tmp"} | cell_environment(sandbox.gpu) | access.env
        if access.driver:
            folders["driver"] = access.driver
            inherited = dict(
                e.partition("=")[::2] for e in api.inspect_image(image)["Config"].get("Env") or ()
            )
            env["LD_LIBRARY_PATH"] = f"{ROOT}/driver:{inherited.get('LD_LIBRARY_PATH', '')}".rstrip(":")
        # To a rootless daemon, root is the user.
        rootless = "name=rootless" in (self.docker.info.get("SecurityOptions") or ())
        return daemon.create_confined(
            api,
            image,
            supervisor_command("python3", f"{ROOT}/probe"),
            "cell",
            attached=True,
            env=env,
            user="0:0" if rootless else f"{os.getuid()}:{os.getgid()}",
            group_add=[] if rootless else os.getgroups(),  # Shared folders and Jetson devices need them.
            mounts=[
                self.docker.mounts.mount(path, f"{ROOT}/{name}", image) for name, path in folders.items()
            ],
            tmpfs={"/tmp": f"exec,mode=1777,size={sandbox.memory}"},
            shm_size=sandbox.memory // 2,
            mem_limit=sandbox.memory,
            memswap_limit=sandbox.memory,
            pids_limit=_MAX_TASKS,
            **access.settings,
        )

    def _remove(self, container: str) -> None:
        if stream := self._open.get(container):
            stream.close()
        daemon.remove_container(self.docker.api, container)
        self._open.pop(container, None)

    def close(self) -> None:
        self._closed = True
        removals = [threading.Thread(target=self._remove, args=[c], daemon=True) for c in list(self._open)]
        removals += self._connection.leases.releases() if self._connection else []
        for removal in removals:
            removal.start()
        deadline = time.monotonic() + _CLOSE_TIMEOUT_S
        for removal in removals:
            removal.join(max(0, deadline - time.monotonic()))
