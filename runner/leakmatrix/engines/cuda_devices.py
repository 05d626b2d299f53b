"""Lists the GPUs through the CUDA driver, for hosts where NVML cannot: JetPack 4 and 5 have none.

This file is also the script that asks the driver. That runs in a child process, because cuInit cannot be
undone, may hang, and reads CUDA_VISIBLE_DEVICES.
"""

import ctypes
import json
import os
import subprocess
import sys
import uuid
from typing import Any

_DRIVER = "libcuda.so.1"
_INTEGRATED, _CAPABILITY_MAJOR, _CAPABILITY_MINOR = 18, 75, 76  # These are values of CUdevice_attribute.
_TIMEOUT_S = 60  # cuInit takes several seconds on a host with many GPUs.


def cuda_devices() -> list[dict[str, Any]]:
    """Returns each GPU's index, uuid, model, driver_cuda and capability. Without a driver there are none."""
    env = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # This is NVML's order.
    try:
        ctypes.CDLL(_DRIVER)  # A host without the driver is spared the process.
        done = subprocess.run(
            [sys.executable, "-IS", __file__], env=env, capture_output=True, check=True, timeout=_TIMEOUT_S
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return list(json.loads(done.stdout.splitlines()[-1]))  # A Jetson's driver may print messages first.


def cuda_version(number: int) -> str:
    """Turns 12060 into "12.6"."""
    return f"{number // 1000}.{number % 1000 // 10}"


def _ask_driver() -> list[dict[str, Any]]:
    cuda = ctypes.CDLL(_DRIVER)

    def call(function: str, *arguments: Any) -> None:
        if status := cuda[function](*arguments):
            sys.exit(f"{function} returned {status}")

    def number(function: str, *arguments: int) -> int:
        answer = ctypes.c_int()
        call(function, ctypes.byref(answer), *arguments)
        return answer.value

    def describe(index: int) -> dict[str, Any]:
        device = number("cuDeviceGet", index)
        name, identity = ctypes.create_string_buffer(256), ctypes.create_string_buffer(16)
        call("cuDeviceGetName", name, len(name), device)
        call("cuDeviceGetUuid", identity, device)
        is_integrated, major, minor = (
            number("cuDeviceGetAttribute", attribute, device)
            for attribute in (_INTEGRATED, _CAPABILITY_MAJOR, _CAPABILITY_MINOR)
        )
        return {
            "index": index,
            "uuid": f"{'' if is_integrated else 'GPU-'}{uuid.UUID(bytes=identity.raw)}",  # as NVML spells it
            "model": name.value.decode(),
            "driver_cuda": cuda_version(number("cuDriverGetVersion")),
            "capability": f"{major}.{minor}",
        }

    call("cuInit", 0)
    return [describe(index) for index in range(number("cuDeviceGetCount"))]


if __name__ == "__main__":
    print(f"\n{json.dumps(_ask_driver())}", flush=True)
    os._exit(0)  # The C library would now write out what the driver has printed.
