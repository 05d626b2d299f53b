"""A leak of each of the less common driver objects is found, and the same loop without the leak passes.

Starting CUDA takes most of the time, so kinds that are counted as different resources share a case.
"""

import json

import pytest

pytestmark = pytest.mark.gpu

# case: {kind: (resource, rate, the driver call)}
PLANTED = {
    "pools": {
        "mempool": ("mempool", 1, "cuMemPoolCreate"),
        "link_state": ("driver_object", 1, "cuLinkCreate"),
    },
    "owners": {
        "user_object": ("driver_object", 1, "cuUserObjectCreate"),
        "child_graph": ("graph", 1, "cuGraphCreate"),
    },
    "sharing": {
        "shared_handle": ("import", 1, "cuMemImportFromShareableHandle"),
        "log_callback": ("driver_object", 1, "cuLogsRegisterCallback"),
        "texture_reference": ("texture", 1, "cuTexRefCreate"),
    },
    "ipc": {
        "ipc_memory": ("import", 1, "cuIpcOpenMemHandle"),
        "address_range": ("driver_object", 1, "cuMemAddressReserve"),
    },
    "node": {"allocation_node": ("device", 4096, "cuGraphLaunch")},
    "capture": {"captured_allocation": ("device", 8192, "cuGraphLaunch")},
    "green": {"green_context": ("context", 1, "cuGreenCtxCreate")},
}
TIDY = {
    "handles_tidy": [*PLANTED["pools"], *PLANTED["sharing"]],
    "graphs_tidy": [*PLANTED["owners"], "conditional_body"],
    "graph_memory_tidy": [*PLANTED["node"], *PLANTED["capture"]],
    "ipc_tidy": [*PLANTED["ipc"]],
    "green_tidy": [*PLANTED["green"]],
}


def case(name, kinds, **settings):
    env = {"KINDS": " ".join(kinds)} | ({"TIDY": "1"} if name in TIDY else {})
    few = {"iterations": 20} if name.startswith("green") else {}  # CUPTI keeps megabytes for a context.
    return {"name": name, "path": "objects.cpp", "env": env, "timeout": 20, **settings, **few}


def is_found(result, resource, rate, call):
    """The driver may round a graph's allocation up by so much that the gauge's rate is the one reported."""
    return any(
        (leak["resource"], leak["call"], leak["symptom_of"]) == (resource, call, None)
        and (leak["measured_by"] == "gauge" or leak["per_iteration"] == pytest.approx(rate, rel=0.02))
        for leak in result["leaks"]
    )


def passes(result):
    if result["case"] == "green_tidy":  # Driver 580 keeps 4 MiB of each, also without the probe.
        has_run = result["status"] not in ("failed", "error", "skipped")
        counted = {leak["resource"] for leak in result["leaks"] if leak["measured_by"] == "ledger"}
        return (
            has_run
            and counted <= {"heap"}
            and {leak["resource"] for leak in result["leaks"]} <= {"heap", "device"}
        )
    return result["status"] in ("clean", "bounded") and not result["unwatched"]


def describe(result):
    shown = ("resource", "per_iteration", "measured_by", "call", "site", "symptom_of")
    leaks = json.dumps([[leak[key] for key in shown] for leak in result["leaks"]])
    return f"{result['status']} in {result['seconds']} s: {result['reason']}\n{leaks}\n{result['log'][-600:]}"


def test_each_kind_of_driver_object_is_counted(on_gpu):
    cases = [case(name, kinds, iterations=48) for name, kinds in PLANTED.items()]
    cases += [case(name, kinds, seconds=1.5) for name, kinds in TIDY.items()]
    ran = on_gpu({"axes": {"cuda": "13.0"}, "cases": cases})
    wrong = [name for name in TIDY if not passes(ran.one(name))]
    for name, kinds in PLANTED.items():
        result = ran.one(name)
        wrong += [k for k in kinds if result["status"] != "leak" or not is_found(result, *kinds[k])]
    for result in ran.results:
        print(f"== {result['case']}: {describe(result)}")
    assert not wrong
