"""Weighs the arrays of frameworks that the program has imported, whose memory Python does not see."""

from typing import Any, Callable, Dict, List, NamedTuple, Optional

from .objects import module_globals, module_of, native_member

PACKAGES = ("torch", "cupy", "jaxlib")

AUTOGRAD_NODE_BYTES = 512
"""About what PyTorch allocates for one node of a graph, without the tensors that the node saves."""
_ARRAY_HEADER_BYTES = 320
"""About what PyTorch allocates for a tensor and its storage, besides the data."""
_MAX_AUTOGRAD_NODES = 500_000
"""Walking that many takes about a second."""


class Weight(NamedTuple):
    host: int
    device: int = 0
    nodes: int = 0
    """The nodes of an autograd graph that it keeps."""
    is_whole: bool = True
    """It is false for an array that keeps further memory of an unknown size."""


Scale = Callable[[Any], Weight]


def _is_subclass(cls: type, module: str, name: str) -> bool:
    base = module_globals(module).get(name)
    return base is not None and type.__subclasscheck__(base, cls)


def _array(size: int, on_gpu: bool) -> Weight:
    return Weight(_ARRAY_HEADER_BYTES, size) if on_gpu else Weight(_ARRAY_HEADER_BYTES + size)


def _torch_scale() -> Scale:
    tensor_class, core = module_globals("torch")["Tensor"], module_globals("torch._C")
    numel, element_size, is_cuda, grad_fn, is_view = (
        native_member(tensor_class, name)
        for name in ("numel", "element_size", "is_cuda", "grad_fn", "_is_view")
    )
    # A node's Python object is made on demand, so it has to be kept for its id to stay its own.
    visited: Dict[int, Any] = {}

    def count_nodes(first: Any) -> int:
        before, waiting = len(visited), [first]
        while waiting and len(visited) < _MAX_AUTOGRAD_NODES:
            node = waiting.pop()
            if node is not None and id(node) not in visited:
                visited[id(node)] = node
                edges = native_member(type(node), "next_functions")
                waiting.extend(edge[0] for edge in (edges.__get__(node) if edges else ()))
        return len(visited) - before

    def weigh(tensor: Any) -> Weight:
        with core["DisableTorchFunction"]():  # A subclass or a mode would otherwise see these calls.
            host, device = _array(numel(tensor) * element_size(tensor), is_cuda.__get__(tensor))[:2]
            graph = grad_fn.__get__(tensor)
            nodes = count_nodes(graph)
            is_whole = graph is None and not is_view(tensor)
            return Weight(host + nodes * AUTOGRAD_NODE_BYTES, device, nodes, is_whole)

    return weigh


def _weigh_jax(array: Any) -> Weight:
    return _array(array.on_device_size_in_bytes(), array.platform() != "cpu")


def scale_for(cls: type) -> Optional[Scale]:
    """Returns a function that weighs instances of the class, if it is a framework's array."""
    if _is_subclass(cls, "torch", "Tensor"):
        return _torch_scale()
    if _is_subclass(cls, "cupy", "ndarray"):
        nbytes, base = native_member(cls, "nbytes"), native_member(cls, "base")
        return lambda array: _array(nbytes.__get__(array) if base.__get__(array) is None else 0, True)
    if module_of(cls).startswith("jaxlib") and cls.__name__ == "ArrayImpl":
        return _weigh_jax
    return None


def hidden_referents(cls: type) -> Optional[Callable[[Any], List[Any]]]:
    """Returns a function that lists what a NumPy array refers to, which it does not tell the collector."""
    if not _is_subclass(cls, "numpy", "ndarray"):
        return None
    ndarray = module_globals("numpy")["ndarray"]
    base, dtype, flat = ndarray.base.__get__, ndarray.dtype.__get__, ndarray.flat.__get__

    def referents(array: Any) -> List[Any]:
        owner = base(array)
        if owner is not None:
            return [owner]
        return list(flat(array)) if dtype(array).kind == "O" else []

    return referents
