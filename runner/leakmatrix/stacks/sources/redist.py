"""Provides a component from the archives that one of NVIDIA's redistrib manifests lists."""

import json
import re
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from urllib.parse import urljoin

from leakmatrix.catalogue.sources import Redist
from leakmatrix.model.errors import LeakmatrixError, NotApplicableError
from leakmatrix.model.redact import without_credentials
from leakmatrix.model.versions import matches
from leakmatrix.stacks.archives import download, from_url
from leakmatrix.stacks.recipes import ComponentSource, platforms
from leakmatrix.stacks.sources.api import FetchContext, Folder, Provider, Provision

_MAX_MANIFEST_BYTES = 16 << 20  # A manifest is parsed in memory, and real ones are far smaller.


class RedistProvider(Provider):
    def fetch(self, component: ComponentSource, context: FetchContext) -> Provision:
        redist = component.source.redist
        assert redist
        url = _manifest_url(redist, component.version)
        platform = platforms()[context.arch]["redist_platform"]
        manifest = cache(partial(_download_manifest, url))  # It is not needed if the lock file has all.
        downloads = []
        for name in redist.components:
            key = f"{url} {name} {platform} {redist.variant or ''}".strip()
            look_up = partial(_look_up, url, manifest, name, platform, redist.variant)
            path, sha256 = context.pins.get("redist", [key], look_up)
            downloads.append((urljoin(url, path), sha256))
        folders = {each: from_url(context.cache, context.pins, *each) for each in downloads}
        return Provision([Folder.from_archive(path, component.axis, each) for each, path in folders.items()])


def _manifest_url(redist: Redist, version: str) -> str:
    if isinstance(redist.manifests, str):
        return redist.manifests
    for series, url in reversed(redist.manifests.items()):
        if matches(version, series) or matches(series, version):
            return url
    remedy = "Give this version a path, a url or a redist manifest."
    raise NotApplicableError(f"The catalogue has no archives for {version}", remedy)


def _download_manifest(url: str) -> bytes:
    with tempfile.NamedTemporaryFile() as file:
        download(url, Path(file.name), _MAX_MANIFEST_BYTES)
        return file.read()


def _look_up(
    url: str, manifest: Callable[[], bytes], name: str, platform: str, variant: str | None
) -> list[str]:
    """Returns an archive's path, relative to the manifest, and its sha256."""
    try:
        entry = json.loads(manifest())[name][platform]
        entry = entry if "relative_path" in entry else entry[variant]
        if not re.fullmatch(r"[0-9a-f]{64}", entry["sha256"]):
            raise ValueError
        return [str(entry["relative_path"]), entry["sha256"]]
    except (KeyError, ValueError, TypeError):
        message = f"{without_credentials(url)} lists no {name} for {platform} {variant or ''}"
        raise LeakmatrixError(message.strip(), "Give this version another source.") from None
