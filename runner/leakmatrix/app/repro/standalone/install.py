"""Fetches each component that the bundle does not hold into a folder of its own."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
import zipfile
from typing import Any

TIMEOUT_S = 60
"""A server that sends nothing for this long has stopped."""


def install(stack: Any, bundle: str) -> None:
    os.makedirs(os.path.join(bundle, "components"), exist_ok=True)
    for component in stack["components"]:
        target = os.path.join(bundle, component["path"])
        if os.path.isdir(target):
            continue
        print("Fetching", component["name"], file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=os.path.dirname(target)) as scratch:
            folder = os.path.join(scratch, "content")
            if "requirement" in component:
                from_index(component, stack, folder)
            elif "url" in component:
                folder = from_url(component, folder)
            else:
                sys.exit(f"{component['name']} is not in this bundle. Unpack it as {target}.")
            os.rename(folder, target)


def from_index(component: Any, stack: Any, folder: str) -> None:
    """Installs a wheel. Its hashes are checked only on the Python and processor that were measured."""
    is_same = [*platform.python_version_tuple()[:2], platform.machine()] == stack["wheels_for"]
    hashes = [f"--hash=sha256:{value}" for value in component["hashes"]] if is_same else []
    with open(folder + ".txt", "w") as file:
        print(component["requirement"], *hashes, file=file)
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-cache-dir"]
    command += [f"--extra-index-url={index}" for index in stack["indexes"]]
    if subprocess.call([*command, "--target", folder, "-r", folder + ".txt"]):
        sys.exit(f"pip could not install {component['requirement']}.")


def from_url(component: Any, folder: str) -> str:
    """Downloads and unpacks an archive. Returns the component's top folder, which may be inside it."""
    archive, hasher = folder + ".download", hashlib.sha256()
    with urllib.request.urlopen(component["url"], timeout=TIMEOUT_S) as reply, open(archive, "wb") as file:
        for chunk in iter(lambda: reply.read(1 << 20), b""):
            hasher.update(chunk)
            file.write(chunk)
    if hasher.hexdigest() != component["sha256"]:  # It must be the file that was measured.
        sys.exit(f"{component['url']} has the wrong checksum.")
    if tarfile.is_tarfile(archive):
        shutil.unpack_archive(archive, folder, "tar")
    elif zipfile.is_zipfile(archive):
        shutil.unpack_archive(archive, folder, "zip")
        for below, _, names in os.walk(folder):
            for name in names:
                os.chmod(os.path.join(below, name), 0o755)  # Python's zip reader drops the modes.
    else:
        os.mkdir(folder)
        deb = component["url"].endswith(".deb")
        subprocess.check_call(
            ["dpkg-deb", "-x", archive, folder] if deb else ["tar", "-xf", archive, "-C", folder]
        )
    tops = [folder, *(os.path.join(folder, name) for name in os.listdir(folder))]
    return next(
        (top for top in tops if os.path.isdir(top) and set(component["holds"]) <= set(os.listdir(top))),
        folder,
    )
