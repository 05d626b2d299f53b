"""Picks the engine, and says why."""

from leakmatrix.engines.api import NOT_IN_DOCKER, BaseImageSpec, Engine
from leakmatrix.engines.local import LocalEngine
from leakmatrix.model.errors import LeakmatrixError, UsageError
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.lock import Pins


def choose_engine(name: str, base_spec: BaseImageSpec, cache: Cache, pins: Pins) -> tuple[Engine, str]:
    """Returns the engine and the reason. `auto` takes Docker if it answers and the base is available."""
    if name not in ("auto", "docker", "local"):
        raise UsageError(f"There is no engine {name!r}", "Use auto, docker or local.")
    if name == "local":
        return LocalEngine(cache), "It was asked for."
    if name == "auto" and base_spec.python:
        return LocalEngine(cache), f"{NOT_IN_DOCKER}."
    from leakmatrix.engines.docker.engine import DockerEngine  # The Docker SDK is slow to import.

    engine = DockerEngine(cache, pins)
    if name == "docker":
        if base_spec.dockerfile:
            engine.base(base_spec)  # A Dockerfile that does not build is one error, not one for each job.
        return engine, "It was asked for."
    try:
        engine.base(base_spec)
    except UsageError:
        raise
    except LeakmatrixError as error:
        return LocalEngine(cache), f"{error.message.rstrip('.')}."
    return engine, "Docker answers, and has the base image."
