"""Tells what kind of code a call frame is in, from what is stored of it."""

import re
from functools import lru_cache

from leakmatrix.model.results import Frame

UNKNOWN_FOLDER = ".../"
"""Stands before a library's source file whose path is relative to wherever the library was built."""

_SYSTEM = re.compile(r"(libc|libstdc\+\+|libgcc_s|libpthread|libdl|libm|ld)[.-]|\?$")
_CUDA = re.compile(r"lib(cuda|cudart|cupti|nvidia-\w+)(-[0-9a-f]{8})?\.so")
_INTERPRETER = re.compile(r"(lib)?python[\d.]*[mtd]?(\.so|$)|mmap\.cpython")
_FFI_LIBRARY = re.compile(r"libffi[.-]|_c(types|ffi_backend)\.")
_TRAMPOLINE = re.compile(
    r"(pybind11|nanobind)::|ffi_(call|closure)|_ctypes_|PyCFuncPtr_|_call_function_pointer"
    r"|_cffi_[fd]_|cdata_call|__Pyx_|__pyx_(pw|tp|getprop|setprop)_"
)
_HEADER_CODE = re.compile(
    r"std::|__gnu_cxx::|operator new|nvinfer1::|cuda[A-Z]\w+$|__cudart|libcudart_static|(core|alloc)::"
)
_DECORATION = re.compile(r"\(anonymous namespace\)::|\[abi:\w+\]| \[clone [^]]*\]|::h[0-9a-f]{16}$")
_OPERATOR = re.compile(r"operator(\(\)|->|<=>|<<?=?|>>?=?| (new|delete))")
_BRACKETED = re.compile(r"<[^<>()]*>|\([^()]*\)")
_CYTHON_BODY = re.compile(r"__pyx_p?f_((?:\d+\w+))")


@lru_cache(maxsize=4096)
def plain_name(function: str) -> str:
    """Returns a function's qualified name, without its return type, template arguments and parameters."""
    operators = [found.group() for found in _OPERATOR.finditer(function)]
    numbers = iter(range(len(operators)))
    name = _OPERATOR.sub(lambda _: f"\0{next(numbers)}\0", _DECORATION.sub("", function))
    removed = 1
    while removed:
        name, removed = _BRACKETED.subn("", name)
    words = re.sub(r" (const|volatile|&&?)(?=::| |$)", "", name).split()
    name = re.sub("\0(\\d+)\0", lambda number: operators[int(number[1])], words[-1] if words else function)
    cython = _CYTHON_BODY.match(name)
    return _cython_name(cython[1]) if cython else name


def _cython_name(mangled: str) -> str:
    """Cython puts its length before each module and class, and a serial number before some functions."""
    parts = []
    while counted := re.match(r"(\d+)(\w+)", mangled):
        length, rest = int(counted[1]), counted[2]
        if rest[length : length + 1] != "_" or not rest[length + 1 :].strip("_"):
            break
        parts.append(rest[:length])
        mangled = rest[length + 1 :]
    return ".".join([*parts, mangled.lstrip("0123456789")])


def function_name(frame: Frame) -> str:
    """Returns the frame's plain function name, which is empty in a stripped library."""
    return plain_name(frame.function) if frame.function else ""


def is_system(frame: Frame) -> bool:
    """Says whether the frame is in the C or C++ runtime, or in no file at all."""
    return bool(_SYSTEM.match(frame.library))


def is_cuda(frame: Frame) -> bool:
    """Says whether the frame is in the CUDA driver or runtime, which allocate on their callers' behalf."""
    return bool(_CUDA.match(frame.library))


def is_interpreter(frame: Frame) -> bool:
    return bool(_INTERPRETER.match(frame.library))


def is_trampoline(frame: Frame) -> bool:
    """Says whether the frame only carries a call from Python to native code."""
    return bool(_FFI_LIBRARY.match(frame.library) or _TRAMPOLINE.match(function_name(frame)))


def is_header_code(frame: Frame) -> bool:
    """Says whether a language's or a vendor's headers put this function into its library."""
    return bool(_HEADER_CODE.match(function_name(frame)))


def is_users(frame: Frame) -> bool:
    """Says whether the frame is at a known line of the user's own code, whose path is stored as relative."""
    is_relative = bool(frame.source and not frame.source.startswith(("/", UNKNOWN_FOLDER)))
    return is_relative and not is_header_code(frame) and not is_trampoline(frame)


def called_names(line: str) -> list[str]:
    """Returns the names that a line of C, C++ or Python calls, outside its strings and comments."""
    return re.findall(r"(\w+)\s*\(", re.sub(r"""\"[^"]*"|'[^']*'|(//|#).*""", "", line))
