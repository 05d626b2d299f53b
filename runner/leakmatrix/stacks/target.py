"""Describes the system that a cell runs on, which decides what is fetched for it."""

import platform
import re
from dataclasses import dataclass
from pathlib import Path

_TEGRA_RELEASE = "/etc/nv_tegra_release"

DESCRIBE = """
import json, os, platform, subprocess, sys
def output(command):
    return subprocess.run(command, shell=True, stdout=-1, stderr=-3).stdout.decode().strip()
print(json.dumps({
    "python": "%d.%d" % sys.version_info[:2],
    "glibc": os.confstr("CS_GNU_LIBC_VERSION").split()[1],
    "machine": platform.machine(),
    "os": output('. /etc/os-release; echo "$ID$VERSION_ID"').replace(".", ""),
    "codename": output('. /etc/os-release; echo "$VERSION_CODENAME"'),
    "gcc": output("g++ -dumpversion"),
}))
"""
"""A script that prints the Target of the Python that runs it."""


@dataclass(frozen=True)
class Target:
    python: str
    glibc: str
    machine: str
    os: str = ""
    codename: str = ""
    gcc: str = ""

    @property
    def markers(self) -> dict[str, str]:
        """The values by which a requirement's marker is judged, where they may differ from the runner's."""
        return {
            "python_version": self.python,
            "python_full_version": f"{self.python}.0",
            "platform_machine": self.machine,
        }


def host_arch() -> str:
    """Returns x86_64, aarch64 or jetson."""
    return "jetson" if Path(_TEGRA_RELEASE).exists() else platform.machine()


def l4t_release() -> str | None:
    """Returns a Jetson's release of Linux for Tegra: 36.4.3 for "# R36 (release), REVISION: 4.3, ..."."""
    try:
        text = Path(_TEGRA_RELEASE).read_text(errors="replace")
    except OSError:
        return None
    found = re.search(r"R(\d+) *\(\w+\), REVISION: (\d+(?:\.\d+)*)", text)
    return f"{found[1]}.{found[2]}" if found else None


def any_system(arch: str) -> Target:
    """Returns a target for wheels that hold no Python code, and so suit any Python."""
    return Target("3.12", "2.28", "aarch64" if arch == "jetson" else arch)
