"""The protocol's messages, for a cell that has no pydantic and may have Python 3.6.

To a type checker, `protocol` and `samples` are the host's own modules, so it checks every field that the cell
reads or writes. At run time each of their classes is a plain namespace, which has no default values.
"""

import json
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Dict

__all__ = ["TYPE_KEY", "blocks", "decode", "encode", "protocol", "resources", "results", "samples"]

TYPE_KEY = "@type"

if TYPE_CHECKING:
    import leakmatrix.model.blocks as blocks
    import leakmatrix.model.resources as resources
    import leakmatrix.model.results as results
    import leakmatrix.model.samples as samples
    import leakmatrix.probe.protocol as protocol
else:

    class _Namespaces:
        def __getattr__(self, name):
            return SimpleNamespace

    blocks = protocol = resources = results = samples = _Namespaces()


def decode(text: str) -> Any:
    """Reads JSON in which each record names its class. Any other object stays a dictionary."""

    def record(fields: Dict[str, Any]) -> Any:
        return SimpleNamespace(**fields) if TYPE_KEY in fields else fields

    return json.loads(text, object_hook=record)


def encode(message: object) -> str:
    return json.dumps(message, default=vars, separators=(",", ":"))
