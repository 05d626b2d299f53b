"""Finds and removes the containers, volumes and images that leakmatrix created and nothing uses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from docker.errors import APIError, NotFound

from leakmatrix.engines.docker import daemon
from leakmatrix.engines.docker.daemon import CACHE, LABEL, TAG, Api
from leakmatrix.stacks.cache import Cache


@dataclass(frozen=True)
class Leftover:
    kind: str
    name: str
    remove: Callable[[], bool]
    """It returns False if the object has come into use since it was listed."""


def leftovers(api: Api, cache: Cache | None) -> Iterator[Leftover]:
    """Yields what was made with this cache, or with any if it is None, in an order that allows removal."""
    orphans = daemon.orphans(api)
    for container in orphans:
        yield Leftover(
            "container", container[:12], partial(_remove_if_unused, api.remove_container, container, v=True)
        )
    others = [container for container in api.containers(all=True) if container["Id"] not in orphans]
    used = {mount.get("Name") for container in others for mount in container.get("Mounts") or ()}
    used |= {container["ImageID"] for container in others}
    ours = {"label": f"{CACHE}={daemon.cache_mark(cache)}" if cache else LABEL}
    for volume in api.volumes(filters=ours)["Volumes"] or ():
        if volume["Name"] not in used:
            yield Leftover(
                "volume", volume["Name"], partial(_remove_if_unused, api.remove_volume, volume["Name"])
            )
    for image in sorted(api.images(filters=ours), key=lambda image: -image["Created"]):
        if image["Id"] not in used and (name := _our_name(api, image)):
            yield Leftover("image", name, partial(_remove_if_unused, api.remove_image, name))


def _our_name(api: Api, image: dict[str, Any]) -> str | None:
    """Returns None for a user's image that only inherits the labels; setting them is not its last step."""
    try:
        last_step = api.history(image["Id"])[0]["CreatedBy"]
    except NotFound:
        return None
    if "LABEL" not in last_step or f"{TAG}=" not in last_step:
        return None
    names = set(image.get("RepoTags") or ()) - {"<none>:<none>"}
    tag: str = image["Labels"][TAG]
    return tag if tag in names else None if names else str(image["Id"])


def _remove_if_unused(remove: Callable[..., Any], name: str, **options: Any) -> bool:
    """Does not force the removal, so that Docker itself protects what is in use."""
    try:
        remove(name, **options)
    except APIError as error:
        if error.status_code not in (404, 409):
            raise
        return error.status_code == 404
    return True
