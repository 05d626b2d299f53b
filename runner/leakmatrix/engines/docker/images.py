"""Pulls or builds each base image and apt layer once, and pins it in the lock file."""

import json
import logging
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from docker.errors import APIError, NotFound
from docker.utils import parse_repository_tag

from leakmatrix.catalogue.sources import Apt
from leakmatrix.engines.api import BaseImageSpec, System
from leakmatrix.engines.docker import daemon, dockerfiles
from leakmatrix.engines.docker.daemon import CACHE, LABEL, TAG, Api, reaching
from leakmatrix.engines.docker.leases import Leases
from leakmatrix.engines.docker.tarball import tarball
from leakmatrix.model.errors import LeakmatrixError, UsageError
from leakmatrix.model.redact import redact
from leakmatrix.stacks.cache import Cache, digest
from leakmatrix.stacks.contexts import Dockerfile
from leakmatrix.stacks.lock import Pins
from leakmatrix.stacks.target import DESCRIBE, Target

_BUILD_SILENCE_S = 3600  # apt may print nothing while it fetches a package of several gigabytes.
_MAX_DETAIL_LENGTH = 300  # An error quotes about this much, which is a few lines of a table.
_MAX_APT_ERRORS = 3  # apt's first errors name the cause, and later ones follow from it.

log = logging.getLogger(__name__)


class Images:
    def __init__(self, api: Api, cache: Cache, pins: Pins, leases: Leases) -> None:
        self._api, self._cache, self._pins, self._leases = api, cache, pins, leases
        self._made: dict[str, System | LeakmatrixError] = {}
        self._locks: dict[str, threading.Lock] = {}

    def _once(self, key: str, make: Callable[[], str]) -> System:
        """Makes an image once. A lasting error is remembered too, so that no job repeats a failed build."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._made:
                try:
                    with reaching("prepare an image"):
                        image = make()
                        self._made[key] = System(image, self._target(image))
                        if LABEL in (self._api.inspect_image(image)["Config"].get("Labels") or ()):
                            self._leases.hold(image)
                except LeakmatrixError as error:
                    if type(error) is not LeakmatrixError:
                        raise
                    self._made[key] = error
        if isinstance(made := self._made[key], LeakmatrixError):
            raise made
        return made

    def base(self, base_spec: BaseImageSpec) -> System:
        if own := base_spec.dockerfile:
            return self._once(str(own), lambda: self._with_python(self._build_own(own), own.name))
        if image := base_spec.image:
            return self._once(image, lambda: self._obtain(image))
        parent = base_spec.parent or dockerfiles.DEFAULT_PARENT

        def build() -> str:
            image = self._obtain(parent)
            return self._build_once(dockerfiles.base(image), "base", f"the base image on {parent}")

        return self._once(f"on {parent}", build)

    def _build_own(self, own: Dockerfile) -> str:
        """Builds the user's Dockerfile, once for each state of it and of the files that it copies."""
        key, state = f"Dockerfile {own.name}", own.state()
        locked, tag = self._pins.locked("images", key), f"leakmatrix-base:{state}"
        if self._pins.frozen and locked["digest"] != state:
            message = f"{own.name}, or a file that it copies, has changed since it was pinned"
            raise UsageError(message, "Run once without --frozen to pin it again.")
        image = self._find(locked["id"]) if self._pins.frozen else None
        image = image or (None if self._pins.upgrade else self._find(tag))
        if not image:
            self._require_network(own.name)
            try:
                image = self.build(
                    own.text(), tag, "base", own.name, files=own.files(), nocache=self._pins.upgrade
                )
            except (APIError, LeakmatrixError) as error:
                if isinstance(error, LeakmatrixError):
                    message = error.message
                else:
                    message = f"Building {own.name} failed: {error.explanation}"
                remedy = "Correct it. If it needs BuildKit, build it yourself and name the image as `base`."
                raise UsageError(redact(message), remedy) from None
        self._pins.learn("images", key, {"id": image, "digest": state})
        return image

    def _with_python(self, image: str, name: str) -> str:
        """Returns the image if it has Python, and else the base template on top of it."""
        try:
            self._target(image)
        except LeakmatrixError:
            return self._build_once(dockerfiles.base(image), "base", f"Python on the image of {name}")
        return image

    def with_packages(self, system: System, apt: Apt) -> System:
        key = dockerfiles.apt_key(apt, system.target)

        def build() -> str:
            locked = self._pins.locked("apt", key)
            text = dockerfiles.start(system.image) + dockerfiles.apt_layer(apt, locked)
            image = self._find(self._cache.note(f"apt {system.image} {key} {locked}")) if locked else None
            image = image or self._build_once(text, "layer", apt.packages[0])
            installed = locked or _apt_pins(apt, self._packages(system.image), self._packages(image))
            self._cache.remember(f"apt {system.image} {key} {installed}", image)
            self._pins.learn("apt", key, installed)
            return image

        return self._once(f"{system.image} {key}", build)

    def _packages(self, image: str) -> dict[str, str]:
        listing = self._output(image, ["dpkg-query", "-Wf", "${db:Status-Status} ${Package} ${Version}\n"])
        lines = (line.split() for line in listing.splitlines())
        return {words[1]: words[2] for words in lines if words[:1] == ["installed"]}

    def _find(self, name: str | None) -> str | None:
        try:
            return str(self._api.inspect_image(name)["Id"]) if name else None
        except NotFound:
            return None

    def _obtain(self, name: str) -> str:
        """Returns the id of a named image. With --frozen it is the pinned one, even if the tag has moved."""
        locked = self._pins.locked("images", name)
        if self._pins.frozen:
            found = self._find(locked["id"]) or self._find(locked["digest"])
            found = found or (locked["digest"] and self._pull(locked["digest"]))
            if not found:
                remedy = "Load that image, or run without --frozen to pin the present one."
                raise LeakmatrixError(
                    f"{name} is pinned to {locked['id']}, which Docker does not have", remedy
                )
            self._pins.learn("images", name, locked)
            return str(found)
        found = self._find(name)
        if not found or (self._pins.upgrade and self._api.inspect_image(found).get("RepoDigests")):
            found = self._pull(name, fallback=found)
        digests = self._api.inspect_image(found).get("RepoDigests") or ()
        repository = parse_repository_tag(name)[0]  # An image may be in several repositories.
        own = next((entry for entry in digests if repository.endswith(entry.partition("@")[0])), None)
        self._pins.learn("images", name, {"id": found, "digest": own})
        return found

    def _pull(self, name: str, fallback: str | None = None) -> str:
        problem = "this run is offline"
        if not self._pins.offline:
            log.info("Pulling %s", name)
            try:
                problem = _failure(self._api.pull(name, stream=True, decode=True))
            except APIError as error:
                problem = str(error.explanation)
        if found := fallback if problem else self._find(name):
            return found
        problem = problem[:_MAX_DETAIL_LENGTH]
        remedy = "Pull or load it, or set `base` to an image that this host has."
        raise LeakmatrixError(redact(f"The image {name} is not available: {problem}"), remedy)

    def _build_once(self, dockerfile: str, purpose: str, what: str) -> str:
        """Returns the id of the image, which is tagged by its recipe and so built only once."""
        tag = f"leakmatrix-{purpose}:{digest(dockerfile)}"
        renew = self._pins.upgrade and purpose == "layer"
        if not renew and (found := self._find(tag)):
            return found
        self._require_network(what)
        return self.build(dockerfile, tag, purpose, what, nocache=renew)

    def _require_network(self, what: str) -> None:
        if self._pins.offline:
            remedy = "Build it on a connected machine, and move it with `docker save` and `docker load`."
            raise LeakmatrixError(f"{what} is not built, and this run is offline", remedy)

    def build(
        self,
        dockerfile: str,
        tag: str,
        purpose: str,
        what: str,
        *,
        folders: Mapping[str, Path] | None = None,
        texts: Mapping[str, str] | None = None,
        files: Mapping[str, Path] | None = None,
        nocache: bool = False,
    ) -> str:
        """`folders`, `texts` and `files` are the context. The labels come last, where `prune` looks."""
        log.info("Building %s", what)
        marks = {LABEL: purpose, TAG: tag, CACHE: daemon.cache_mark(self._cache)}
        texts = {**(texts or {}), "Dockerfile": dockerfile + dockerfiles.render("labels", labels=marks)}
        with tarball(self._cache, folders or {}, texts, files) as context:
            events = self._api.build(
                fileobj=context,
                custom_context=True,
                tag=tag,
                network_mode="host",  # mirrors and proxies are then reached as the host reaches them
                forcerm=True,
                nocache=nocache,
                decode=True,
                timeout=_BUILD_SILENCE_S,
            )
        if problem := _failure(events):
            remedy = "Check the package names, the repository and the network; --upgrade drops old pins."
            raise LeakmatrixError(redact(f"Building {what} failed: {problem}"), remedy)
        return str(self._find(tag))

    def _output(self, image: str, command: Sequence[str]) -> str:
        """Returns what a short command prints in the image."""
        container = daemon.create_confined(self._api, image, command, "query", attached=False)
        try:
            self._api.start(container)
            failed = self._api.wait(container, timeout=self._api.timeout)["StatusCode"]
            text = self._api.logs(container, stdout=True, stderr=bool(failed)).decode(errors="replace")
        finally:
            daemon.remove_container(self._api, container)
        if failed:
            raise LeakmatrixError(f"{command[0]} failed in the image: {text.strip()[-_MAX_DETAIL_LENGTH:]}")
        return str(text)

    def _target(self, image: str) -> Target:
        key = f"target {image} {DESCRIBE}"
        if not (facts := self._cache.note(key)):
            try:
                facts = json.loads(self._output(image, ["python3", "-I", "-c", DESCRIBE]))
            except (APIError, LeakmatrixError, json.JSONDecodeError) as error:
                detail = error.explanation if isinstance(error, APIError) else error
                remedy = "It needs glibc and python3 (3.6 or later); `base: {from: IMAGE}` adds Python."
                raise LeakmatrixError(f"Python does not run in the image: {detail}", remedy) from None
            self._cache.remember(key, facts)
        return Target(**facts)


def _apt_pins(apt: Apt, before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """Returns pins for the named packages, and for those that came with them at the same version.

    apt cannot go back to libfoo-dev 1.0 unless libfoo is pinned too. Other dependencies stay free, since a
    distribution drops the versions that its updates replace.
    """
    named: dict[str, str] = {}
    virtual = []
    for word in apt.packages:
        found = {name: v for name, v in after.items() if fnmatchcase(name, re.split("[=:]", word)[0])}
        named |= found
        virtual += [] if found else [word]
    siblings = {name: v for name, v in after.items() if v in named.values() and before.get(name) != v}
    return [f"{name}={version}" for name, version in (named | siblings).items()] + virtual


def _failure(events: Iterator[dict[str, Any]]) -> str:
    """Returns why a pull or a build failed, if it did. It prefers a step's output to Docker's message."""
    output: list[str] = []
    for event in events:
        for line in re.sub(r"\x1b\[\d*m", "", event.get("stream", "")).splitlines():
            if re.match(r"Step \d+/", line):
                output = []
            elif line.strip() and not re.match(" --->|Removing intermediate", line):
                output.append(line)
        if "error" in event:
            complaints = [line for line in output if line.startswith("E: ")][:_MAX_APT_ERRORS] or output[-2:]
            return " ".join(complaints)[: 2 * _MAX_DETAIL_LENGTH] or str(event["error"][-_MAX_DETAIL_LENGTH:])
    return ""
