"""What the search for holders found in a Python process. probe/agent/holders/ writes these records."""

from typing import Annotated, Literal

from pydantic import Field

from leakmatrix.model.record import Record

Amount = Annotated[float, Field(ge=0, le=1e18)]


class Holder(Record):
    """One place where Python objects pile up. Amounts are net, and for one turn of the loop."""

    kind: Literal["held", "native", "uncollected", "waiting", "unsearched"]
    """A Python object holds them; only native code does; they are dead cycles that the collector will never
    free; they are dead cycles that wait for it; or the search could not be made."""
    object: str | None = None
    """The public name of the class that matters most, such as torch.Tensor."""
    within: str | None = None
    """The class that the holder holds directly, where that is another, such as a kept exception's."""
    holder: str | None = None
    capacity: int | None = None
    """How many items the holder can take, if it has a bound."""
    call: str | None = None
    """The call during which native code took its reference, such as session.run."""
    line: str | None = None
    """Where that call is, such as "app.py:23"."""
    package: str | None = None
    """The third-party module that the call leads into, with its version."""
    count: Amount = 0
    """How many of `object` there are. It is zero where one object grows in place."""
    host_bytes: Amount = 0
    device_bytes: Amount = 0
    """For cycles that wait, the count and the bytes are those of all that was waiting."""
    on_gpu: bool = False
    autograd_nodes: Amount = 0
    descriptors: Amount = 0
    """How many files, sockets and mappings are among the objects."""
    has_finalizer: bool = False
    """Whether one of the objects has `__del__`, and so may own any resource."""
    packages: list[str] = []
    """The packages whose native code keeps memory of an unknown size behind the objects."""
    libraries: list[str] = []
    """The loaded libraries of those packages."""
    why: str | None = None
    """Why the search could not be made."""
