"""Downloads archives, checks them, and unpacks them into the cache."""

import hashlib
import logging
from pathlib import Path

from leakmatrix.model.errors import LeakmatrixError, TransientError
from leakmatrix.model.redact import without_credentials
from leakmatrix.model.units import size
from leakmatrix.stacks.addresses import expand
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.lock import Pins, not_fetched
from leakmatrix.stacks.unpack import MAX_BYTES, unpack

_TIMEOUT_S = 60  # A server that is silent for this long has stalled. A whole download may take longer.

log = logging.getLogger(__name__)


def download(url: str, path: Path, limit: int = MAX_BYTES) -> str:
    """Saves what the address holds, and returns its sha256."""
    import requests  # These two are slow to import, and most commands download no archive.
    import urllib3

    shown, hasher = without_credentials(url), hashlib.sha256()
    as_stored = {"Accept-Encoding": "identity"}  # The sha256 is that of the compressed file.
    try:
        with requests.get(expand(url), headers=as_stored, stream=True, timeout=_TIMEOUT_S) as reply:
            if not reply.ok:
                retryable = reply.status_code >= 500 or reply.status_code in (408, 429)
                raise (TransientError if retryable else LeakmatrixError)(
                    f"{shown} answers {reply.status_code} {reply.reason}",
                    "Check the address and your access.",
                )
            with path.open("wb") as file:
                for chunk in reply.raw.stream(1 << 20, decode_content=False):
                    hasher.update(chunk)
                    if file.write(chunk) and file.tell() > limit:
                        raise LeakmatrixError(f"{shown} is larger than {size(limit)}", "Check the address.")
    except ValueError:
        raise LeakmatrixError(f"{shown} is not an http or https address", "Give a file as a path.") from None
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        message = f"The download of {shown} failed ({type(error).__name__})"
        raise TransientError(message, "Check the network and the address.") from None
    return hasher.hexdigest()


def check_hash(label: str, found: str, wanted: str, error: type[LeakmatrixError]) -> None:
    if found != wanted:
        remedy = "If the file was meant to change, update its sha256 or the lock file; else fetch it again."
        raise error(f"{label} has the wrong checksum: sha256 {found}, not {wanted}", remedy)


def from_url(cache: Cache, pins: Pins, url: str, sha256: str) -> Path:
    shown = without_credentials(url)

    def fill(folder: Path) -> None:
        if pins.offline:
            raise not_fetched(shown)
        log.info("Fetching %s", shown)
        file = folder.with_name("download")
        try:
            check_hash(shown, download(url, file), sha256, TransientError)  # It may have been cut off.
            unpack(file, folder, shown)
        finally:
            file.unlink(missing_ok=True)

    return cache.folder("archives", sha256, fill)
