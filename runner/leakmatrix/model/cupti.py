"""Why CUPTI could not feed the ledger, and what a user can do about it."""

from leakmatrix.model.errors import LeakmatrixError

NOT_INITIALIZED, UNKNOWN = 15, 999
NOT_LOADED, CRASHED, NOT_AVAILABLE = 1000, 1001, 1002
"""These follow CUPTI's own error codes. The native probe writes the first two."""

TRANSIENT_ERRORS = (8, 26, 39, UNKNOWN)
"""These may be gone at the next try: no memory, busy hardware, another subscriber and an unknown cause."""

_ANOTHER = "Set LEAKMATRIX_CUPTI to the libcupti.so of a CUDA toolkit that supports this GPU and driver."
_RIGHTS = (
    "On a Jetson before CUDA 13, run as root with --engine local. From CUDA 13, join the group that owns"
    " /dev/nvgpu/*/prof*, and load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0."
)
_PERMISSION = f"Let this user profile the GPU. {_RIGHTS}"
_ELSEWHERE = "To count CUDA calls, use a GPU that can be profiled."

_CUPTIS_ERRORS = {
    2: ("INVALID_DEVICE", f"It may be older than the GPU. {_ANOTHER}"),
    14: ("NOT_COMPATIBLE", _ANOTHER),
    NOT_INITIALIZED: ("NOT_INITIALIZED", f"It may be newer than the driver. {_ANOTHER}"),
    27: ("NOT_SUPPORTED", _ANOTHER),
    33: ("VIRTUALIZED_DEVICE_NOT_SUPPORTED", _ELSEWHERE),
    35: ("INSUFFICIENT_PRIVILEGES", _PERMISSION),
    39: ("MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED", "Run the case without Nsight or another profiler."),
    40: ("VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES", "Have profiling enabled for this virtual machine."),
    41: ("CONFIDENTIAL_COMPUTING_NOT_SUPPORTED", _ELSEWHERE),
    42: ("CMP_DEVICE_NOT_SUPPORTED", _ELSEWHERE),
    43: ("MIG_DEVICE_NOT_SUPPORTED", _ELSEWHERE),
    44: ("SLI_DEVICE_NOT_SUPPORTED", _ELSEWHERE),
    45: ("WSL_DEVICE_NOT_SUPPORTED", _ELSEWHERE),
    UNKNOWN: ("UNKNOWN", _ANOTHER),
}
_OTHER_FAILURES = {
    NOT_LOADED: ("CUPTI could not be loaded", _ANOTHER),
    CRASHED: ("CUPTI crashed or hung as it started", f"It does that where it lacks rights. {_RIGHTS}"),
    NOT_AVAILABLE: (
        "There is no CUPTI for this driver and GPU",
        "Fetch one with `leakmatrix fetch`, or set LEAKMATRIX_CUPTI to the path of a libcupti.so.",
    ),
}


def cupti_failure(code: int) -> LeakmatrixError:
    name, remedy = _CUPTIS_ERRORS.get(code, ("", _ANOTHER))
    what = f"CUPTI failed with error {code}" + (f" (CUPTI_ERROR_{name})" if name else "")
    what, remedy = _OTHER_FAILURES.get(code, (what, remedy))
    return LeakmatrixError(f"{what}, so CUDA calls are not counted", remedy)
