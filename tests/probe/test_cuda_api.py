"""Holds the ledger's rules to NVIDIA's own list of driver calls, and to the layouts of their arguments."""

import re
import subprocess

import pytest

from leakmatrix.probe import build
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.lock import Pins
from leakmatrix.stacks.target import any_system
from leakmatrix.stacks.wheels import Wheelhouse

pytestmark = pytest.mark.index

RULES = dict(
    re.findall(r'\{"(cu\w+)", ([^}]*)\}', (build.NATIVE / "rules.c").read_text().split("first_v")[0])
)
NOT_COUNTED = {
    "cuGLRegisterBufferObject": "It is reported as uncounted.",
    "cuGLUnregisterBufferObject": "It is the other half of that.",
    "cuCtxDestroy": "CUPTI reports the end of a context by itself.",
    "cuDevicePrimaryCtxRetain": "There is one primary context, however often it is retained.",
    "cuDevicePrimaryCtxRelease": "The same holds.",
    "cuGraphDestroyNode": "A node ends with its graph, and a memory node cannot be destroyed.",
    "cuGraphReleaseUserObject": "It releases a graph's reference, not the program's.",
    "cuEGLStreamConsumerReleaseFrame": "A stream has a fixed number of frames.",
}
LIFE = (
    r"Create|Destroy|Alloc(?!ation)|Free|Import|Open|Close|[Rr]egister|Retain|Release|Reserve|[Cc]onnect"
    r"|Unload"
)
PLACED = {
    "MAKE": r"\*",
    "DESTROY": r"^(?!CUdevice )",
    "MAKE_IN_STREAM": "^CUstream ",
    "END_CAPTURE": r"^CUgraph \*",
    "BEGIN_CAPTURE": "^CU(stream|graph) ",
    "ADD_NODE": r"^CUgraphNodeParams \*",
    "ADD_ALLOCATION_NODE": r"^CUDA_MEM_ALLOC_NODE_PARAMS \*",
    "ADD_FREE_NODE": "^CUdeviceptr ",
    "GIVE_USER_OBJECT": "^CUuserObject ",
}
"""What the argument at a rule's place must be."""


@pytest.fixture(scope="module")
def include():
    cache = Cache()
    house = Wheelhouse(cache, Pins(cache, {}), any_system("x86_64"))
    return house.unpack(house.resolve(["nvidia-cuda-runtime==13.0.*"])[0]) / "nvidia/cu13/include"


@pytest.fixture(scope="module")
def calls(include):
    """Returns the arguments of each call's current version."""
    text = "".join((include / f"cuda{part}.h").read_text() for part in ("", "EGL", "GL", "VDPAU"))
    declared = re.findall(r"CUresult\s+CUDAAPI\s+(cu[A-Za-z0-9]+)\s*\(([^)]*)\)", text)
    return {name: [each.strip() for each in arguments.split(",")] for name, arguments in reversed(declared)}


def test_every_call_that_makes_or_ends_something_has_a_rule(calls):
    about_life = {name for name in calls if re.search(LIFE, name) and not name.endswith("GetParams")}
    assert len(about_life) > 80 and about_life - set(RULES) == set(NOT_COUNTED)
    assert set(RULES) - set(calls) <= {"cuGraphInstantiateWithFlags", "cuStreamBeginRecaptureToGraph"}


def test_each_rule_reads_the_right_argument(calls):
    checked = 0
    for name, rule in RULES.items():
        if (pattern := PLACED.get(rule.split(",")[0])) and name in calls:
            place = int(rule.partition(".at = ")[2] or 0)
            assert re.search(pattern, calls[name][place]), name
            assert "void *" not in calls[name][place] or not rule.startswith("MAKE"), name
            checked += 1
    assert checked > 60


def test_the_structures_of_graph_nodes_match(include):
    same = {
        "offsetof(struct allocation_node, bytes)": "offsetof(CUDA_MEM_ALLOC_NODE_PARAMS, bytesize)",
        "offsetof(struct allocation_node, address)": "offsetof(CUDA_MEM_ALLOC_NODE_PARAMS, dptr)",
        "offsetof(struct node, allocation.bytes)": "offsetof(CUgraphNodeParams, alloc.bytesize)",
        "offsetof(struct node, child.ownership)": "offsetof(CUgraphNodeParams, graph.ownership)",
        "offsetof(struct node, freed_address)": "offsetof(CUgraphNodeParams, free.dptr)",
        "CHILD_GRAPH_NODE": "CU_GRAPH_NODE_TYPE_GRAPH",
        "ALLOCATION_NODE": "CU_GRAPH_NODE_TYPE_MEM_ALLOC",
        "FREE_NODE": "CU_GRAPH_NODE_TYPE_MEM_FREE",
        "MOVED": "CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE & CU_GRAPH_USER_OBJECT_MOVE",
    }
    source = '#include "calls.c"\n#include <cuda.h>\n'
    source += "".join(f'_Static_assert((int){a} == (int)({b}), "{a}");\n' for a, b in same.items())
    command = ["gcc", "-fsyntax-only", f"-I{build.NATIVE}", f"-I{include}", "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
