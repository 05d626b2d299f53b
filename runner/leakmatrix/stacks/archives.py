"""Components that come as archives: from a path, an address, or one of NVIDIA's redist manifests."""

import hashlib
import json
import logging
import re
import tempfile
from functools import cache as memoized
from functools import partial
from pathlib import Path
from urllib.parse import urljoin

import requests
import urllib3

from leakmatrix.catalogue.sources import Redist
from leakmatrix.model.errors import LeakmatrixError, NotApplicableError, TransientError
from leakmatrix.model.redact import without_credentials
from leakmatrix.model.units import size
from leakmatrix.model.versions import matches
from leakmatrix.stacks.addresses import expand
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.lock import Pins, not_fetched
from leakmatrix.stacks.unpack import MAX_BYTES, unpack

_TIMEOUT_S = 60
_MAX_MANIFEST_BYTES = 16 << 20

log = logging.getLogger(__name__)


def download(url: str, path: Path, limit: int = MAX_BYTES) -> str:
    """Saves what the address holds, and returns its sha256."""
    shown, hasher = without_credentials(url), hashlib.sha256()
    as_stored = {"Accept-Encoding": "identity"}  # some servers call a .tar.gz encoded; its hash is not
    try:
        with requests.get(expand(url), headers=as_stored, stream=True, timeout=_TIMEOUT_S) as reply:
            if not reply.ok:
                passing = reply.status_code >= 500 or reply.status_code in (408, 429)
                raise (TransientError if passing else LeakmatrixError)(
                    f"{shown} answers {reply.status_code} {reply.reason}",
                    "Check the address and your access.",
                )
            with path.open("wb") as file:
                for chunk in reply.raw.stream(1 << 20, decode_content=False):
                    hasher.update(chunk)
                    if file.write(chunk) and file.tell() > limit:
                        raise LeakmatrixError(f"{shown} is larger than {size(limit)}", "Check the address.")
    except ValueError:
        raise LeakmatrixError(f"{shown} is no http or https address", "Give a file as a path.") from None
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        message = f"The download of {shown} failed ({type(error).__name__})"
        raise TransientError(message, "Check the network and the address.") from None
    return hasher.hexdigest()


def _check_hash(label: str, found: str, wanted: str, error: type[LeakmatrixError]) -> None:
    if found != wanted:
        remedy = "If the file was meant to change, update its sha256 or the lock file; else fetch it anew."
        raise error(f"{label} has the wrong checksum: sha256 {found}, not {wanted}", remedy)


def from_url(cache: Cache, pins: Pins, url: str, sha256: str) -> Path:
    shown = without_credentials(url)

    def fill(folder: Path) -> None:
        if pins.offline:
            raise not_fetched(shown)
        log.info("Fetching %s", shown)
        file = folder.with_name("download")
        try:
            _check_hash(shown, download(url, file), sha256, TransientError)  # it may have been cut
            unpack(file, folder, shown)
        finally:
            file.unlink(missing_ok=True)

    return cache.folder("archives", sha256, fill)


def file_hash(cache: Cache, path: Path) -> str:
    """Its sha256, read again only when the file has changed."""
    status = path.stat()
    key = f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    if not (sha256 := cache.note(key)):
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        cache.remember(key, sha256)
    return str(sha256)


def from_file(cache: Cache, path: Path, sha256: str | None) -> Path:
    found = file_hash(cache, path)
    _check_hash(path.name, found, sha256 or found, LeakmatrixError)
    return cache.folder("archives", found, lambda folder: unpack(path, folder, path.name))


def redist_archives(
    cache: Cache, pins: Pins, redist: Redist, version: str, platform: str
) -> list[tuple[str, str]]:
    """The address and sha256 of each archive."""
    manifests = redist.manifests
    if not isinstance(manifests, str):
        fitting = [
            url for series, url in manifests.items() if matches(version, series) or matches(series, version)
        ]
        if not fitting:
            remedy = "Give this version a path, a url or a redist manifest."
            raise NotApplicableError(f"The catalogue has no archives for {version}", remedy)
        manifests = fitting[-1]

    @memoized
    def manifest() -> bytes:
        with tempfile.NamedTemporaryFile() as file:
            download(manifests, Path(file.name), _MAX_MANIFEST_BYTES)
            return file.read()

    def look_up(name: str) -> list[str]:
        try:
            entry = json.loads(manifest())[name][platform]
            entry = entry if "relative_path" in entry else entry[redist.variant]
            if not re.fullmatch(r"[0-9a-f]{64}", entry["sha256"]):
                raise ValueError
            return [str(entry["relative_path"]), entry["sha256"]]
        except (KeyError, ValueError, TypeError):
            message = (
                f"{without_credentials(manifests)} lists no {name} for {platform} {redist.variant or ''}"
            )
            raise LeakmatrixError(message.strip(), "Give this version another source.") from None

    archives = []
    for name in redist.components:
        key = f"{manifests} {name} {platform} {redist.variant or ''}".strip()
        path, sha256 = pins.get("redist", [key], partial(look_up, name))
        archives.append((urljoin(manifests, path), sha256))
    return archives
