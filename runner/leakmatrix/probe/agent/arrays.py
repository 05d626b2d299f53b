"""Copies numbers out of Python's own types, NumPy arrays and the tensors of frameworks."""

import array
import ctypes
import importlib
import sys
from typing import Any, List, NamedTuple, Optional

_INT64 = range(-(1 << 63), 1 << 63)
_MIN_LIST_LENGTH = 9
"""A shorter list may be a record, whose numbers have nothing to do with each other."""
_MAX_NESTING, _MAX_ITEMS = 8, 1 << 25
"""These end the flattening of a list that holds itself."""
_COMPLEX = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_PLAIN = ("bool", "float16", "bfloat16", "float32", "float64", *_INTEGERS)
_TO_HOST = ("toarray", "copy_to_host", "cpu")
"""SciPy's sparse arrays, Numba's device arrays and VPI's images give a NumPy array through these."""


class Numbers(NamedTuple):
    type: str
    content: str
    shape: List[int]
    data: bytes
    precision: Optional[str] = None


def package_of(value: Any) -> str:
    name = type(value).__module__.partition(".")[0]
    return "jax" if name == "jaxlib" else name


def from_python(value: Any) -> Optional[Numbers]:
    """Takes a number, or a long list of numbers, or such lists of equal length inside each other."""
    items: List[Any] = [value]
    shape: List[int] = []
    while items and all(type(item) in (list, tuple) for item in items) and len(shape) < _MAX_NESTING:
        if len(set(map(len, items))) > 1 or len(items) * len(items[0]) > _MAX_ITEMS:
            return None
        shape.append(len(items[0]))
        items = [inner for item in items for inner in item]
    kinds = set(map(type, items))
    if shape and len(items) < _MIN_LIST_LENGTH:
        return None
    element = "float" if kinds == {int, float} else "".join(kind.__name__ for kind in kinds)
    name = f"{type(value).__name__} of {element}{shape}" if shape else element
    if kinds == {complex}:
        parts = [part for item in items for part in (item.real, item.imag)]
        return Numbers(name, "float64", [*shape, 2], array.array("d", parts).tobytes())
    if not kinds or any(type(item) is int and item not in _INT64 for item in items):
        return None
    if kinds in ({int}, {bool}):
        return Numbers(name, "int64", shape, array.array("q", items).tobytes())
    if not kinds <= {int, float}:
        return None
    doubles = array.array("d", items)
    # A float that came from float32 data, through item() or tolist(), is no more exact than that.
    was_single = array.array("f", doubles).tolist() == doubles.tolist()
    return Numbers(name, "float64", shape, doubles.tobytes(), "float32" if was_single else None)


def from_torch(value: Any) -> Optional[Numbers]:
    """It needs no NumPy, which PyTorch may lack, and which has no bfloat16."""
    torch: Any = sys.modules.get("torch")
    if getattr(torch, "Tensor", None) not in type(value).__mro__:
        return None
    dtype = str(value.dtype).rpartition(".")[2]
    name, tensor = f"torch {dtype}{list(value.shape)}", value.detach().cpu()
    tensor = tensor if tensor.layout == torch.strided else tensor.to_dense()
    tensor = tensor.dequantize() if tensor.is_quantized else tensor.clone()  # A clone has no lazy negation.
    if dtype in _COMPLEX:
        tensor = torch.view_as_real(tensor)
    content = _COMPLEX.get(dtype, dtype if dtype in _PLAIN else "float32")
    tensor = tensor.to(getattr(torch, content)).contiguous()
    data = ctypes.string_at(tensor.data_ptr(), tensor.numel() * tensor.element_size())
    return Numbers(name, content, list(tensor.shape), data)


def as_numpy(value: Any) -> Any:
    """Returns a NumPy array on the host, or None for a value that is no array."""
    if package_of(value).startswith("cupy") and hasattr(value, "get"):
        value = value.get()
    for name in _TO_HOST:
        if callable(getattr(value, name, None)) and not hasattr(value, "forward"):  # A model has cpu() too.
            value = getattr(value, name)()
    if hasattr(type(value), "__array__") or hasattr(value, "__array_interface__"):
        return importlib.import_module("numpy").asarray(value)
    return None


def from_numpy(found: Any, package: str) -> Optional[Numbers]:
    """Returns None for an array of text, dates, records or objects."""
    dtype, shape = found.dtype.name, list(found.shape)
    name = f"{package} {dtype}{shape or ''}"
    if dtype not in _PLAIN and dtype not in _COMPLEX:
        if not dtype.startswith("float"):
            return None
        dtype = "float64"
        found = found.astype(dtype)
    data = (found if found.dtype.isnative else found.astype(found.dtype.newbyteorder())).tobytes()
    return Numbers(name, _COMPLEX.get(dtype, dtype), shape + [2] * (dtype in _COMPLEX), data)


def from_buffer(value: Any) -> Optional[Numbers]:
    """Takes bytes, and the arrays of the standard library."""
    if not isinstance(value, (bytes, bytearray, memoryview, array.array, ctypes.Array)):
        return None
    view = memoryview(value)
    code, data = view.format.lstrip("<@="), view.tobytes()
    kind = "float" if code in ("e", "f", "d") else "int" if code in tuple("bhilq") else "uint"
    is_number = kind != "uint" or code in tuple("BHILQ")
    content = f"{kind}{8 * view.itemsize}" if is_number else "uint8"
    shape = list(view.shape or ()) if is_number else [len(data)]
    name = "bytes" if isinstance(value, bytes) else f"buffer of {content}"
    return Numbers(f"{name}{shape}", content, shape, data)
