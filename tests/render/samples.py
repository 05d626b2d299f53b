"""Synthetic runs that show every state of the reports. No figure here was measured."""

import itertools

from leakmatrix.execute.assemble import with_results
from leakmatrix.model.outputs import Output, Value
from leakmatrix.model.results import (
    CaseInfo,
    Curve,
    Frame,
    Leak,
    Loaded,
    Memory,
    OutOfMemory,
    Result,
    Run,
    Slowdown,
)
from tests.builders import make_result, make_run, make_timing

MIB = 2**20
HOSTILE = (
    '=1+1</script><img src=x onerror="window.owned=1">[bold red]\x1b]0;title\x07\x1b[2J'
    "| *a* _b_ `c` [d](http://e.invalid) www.f.invalid @g ]]> &amp; \x00\x9b\u202e\ud800\uffff\r# h\n- i"
)
ON_GPU = {"gpu": "Model A", "driver": "1.0", "host": "bench"}


def curve(resource: str, rate: float, iterations: int = 1000) -> Curve:
    x = range(0, iterations + 1, iterations // 50)
    return Curve(resource=resource, x=list(x), y=[rate * at for at in x])


def handle_leak(cell: dict[str, str]) -> Result:
    stack = [Frame(library="libdnn.so", offset=0x1A2B), Frame(library="libdnn.so", function="dnnCreate")]
    leaks = [
        Leak(
            resource="module",
            per_iteration=1,
            growth=1000,
            site="libdnn.so: dnnCreate",
            call="cuModuleLoadData",
            stack=stack,
            python_line="handle.py:12 in step",
        ),
        Leak(
            resource="heap",
            per_iteration=40_000,
            growth=4e7,
            measured_by="gauge",
            symptom_of="module",
            seconds_left=7200,
        ),
    ]
    return make_result(
        "handle",
        cell,
        "leak",
        reason="Leaks 1 module an iteration, in libdnn.so: dnnCreate.",
        leaks=leaks,
        curves=[curve("heap", 40_000), curve("module", 1), curve("fd", 0)],
        limits={"heap": 16, "module": 0.01},
        unwatched=["graph"],
        loaded=[Loaded(library="libdnn.so", path="/stack/dnn/lib/libdnn.so", axis="dnn", version="2.0.17")],
        log="step 1000 done",
        command="leakmatrix run --case handle",
        **ON_GPU,
    )


def small_run(day: int = 9, first_leaky: str = "2.0") -> Run:
    axes = {"kit": ["1", "2", "3"], "dnn": ["1.0", "2.0", "2.1"]}
    cells = [{"kit": kit, "dnn": dnn} for kit, dnn in itertools.product(*axes.values())]
    cells.remove({"kit": "1", "dnn": "2.1"})
    flat = {"curves": [curve("heap", 0.2, 4000), curve("module", 0, 4000)], "limits": {"heap": 16}, **ON_GPU}
    results = [
        handle_leak(cell) if cell["dnn"] >= first_leaky else make_result("handle", cell, **flat)
        for cell in cells[:-1]
    ]
    results += [make_result("twin", {"kit": kit}, **flat) for kit in axes["kit"]]
    slower = Slowdown(axis="kit", than="2", ratio=2.0, interval=(1.9, 2.1))
    timings = [
        make_timing(1e-5),
        make_timing(1.3e-5, ratio=4, reference_s=3e-6),
        make_timing(2.6e-5, slower=slower),
    ]
    results += [
        make_result("wrap", {"kit": kit}, measured=["timing"], timing=timing, **ON_GPU)
        for kit, timing in zip(axes["kit"], timings, strict=True)
    ]
    full = OutOfMemory(
        asked=2400 * MIB, free=1900 * MIB, held=0, requests=[800 * MIB, 2400 * MIB], cause="too large"
    )
    results += [
        make_result("compile", {"kit": "1"}, "bounded", reason="The heap grew by 3 MiB, then stopped."),
        make_result("compile", {"kit": "2"}, "leak", rate=124, known="reported upstream"),
        make_result("compile", {"kit": "3"}, "inconclusive", reason="Too noisy; run more iterations."),
        make_result("decode", {"dnn": "1.0"}, "leak", rate=8 * MIB, resource="device", **ON_GPU),
        make_result("decode", {"dnn": "2.0"}, "failed", out_of_memory=full, log="out of memory", **ON_GPU),
        make_result("decode", {"dnn": "2.1"}, "error", reason="The download was cut."),
    ]
    cases = [
        CaseInfo(
            name="handle", needs=["kit", "dnn"], summary="Creates and destroys a handle.", control="twin"
        ),
        *(CaseInfo(name=name, needs=["kit"]) for name in ("twin", "wrap", "compile")),
        CaseInfo(name="decode", needs=["dnn"]),
    ]
    controls = [make_result("empty_loop", {}), make_result("planted_leak", {}, "leak")]
    return make_run(results, day=day, axes=axes, cells=cells, cases=cases, controls=controls)


def nights_before() -> list[Run]:
    return [small_run(day, first_leaky="9") for day in range(1, 9)]


def large_run(sizes: tuple[int, ...] = (5, 5, 5, 4)) -> Run:
    """By default 500 cells on four axes."""
    names = ("kit", "dnn", "infer", "vision")
    axes = {name: [f"{at + 1}.0" for at in range(size)] for name, size in zip(names, sizes, strict=True)}
    cells = [dict(zip(axes, versions, strict=True)) for versions in itertools.product(*axes.values())]
    results = []
    for cell in cells:
        leaks = cell["infer"] in ("2.0", "3.0") and cell["kit"] >= "3.0"
        status = "leak" if leaks else "skipped" if cell["dnn"] == "5.0" and cell["kit"] == "1.0" else "clean"
        rate = 10 * MIB if cell["dnn"] < "3.0" else 124
        results.append(make_result("pipeline", cell, status, rate=rate, curves=[curve("heap", rate * leaks)]))
    results += [make_result("stream", {"kit": kit}) for kit in axes["kit"]]
    results += [
        make_result(
            "wrapper",
            {"kit": kit, "vision": vision},
            "leak" if vision == "2.0" else "clean",
            rate=1,
            resource="stream",
        )
        for kit, vision in itertools.product(axes["kit"], axes["vision"])
    ]
    return make_run(results, day=9, axes=axes, cells=cells)


def huge_run() -> Run:
    """10,000 results: 100 cases in 100 cells, of which every tenth case leaks in some."""
    axes = {"kit": [f"{11 + at // 5}.{at % 5}" for at in range(10)], "dnn": [f"9.{at}" for at in range(10)]}
    cells = [dict(zip(axes, versions, strict=True)) for versions in itertools.product(*axes.values())]
    flat, rising = [curve("heap", 0.2)], [curve("heap", 4096)]
    results = [
        make_result(f"case{at}", cell, "leak", curves=rising, **ON_GPU)
        if at % 10 == 7 and "9.3" <= cell["dnn"] <= "9.6" and cell["kit"] >= "12"
        else make_result(f"case{at}", cell, curves=flat, **ON_GPU)
        for at in range(100)
        for cell in cells
    ]
    return make_run(results, day=9, axes=axes, cells=cells)


def upgrade_run() -> Run:
    """From version 2 on, `infer` is slower, needs more memory and gives another answer. Version 3 leaks."""

    def infer(version: str) -> Result:
        is_new = version != "1"
        answer = Value(where="output", type="int", digests=[str(is_new)], precision="int64", numbers=[is_new])
        return make_result(
            "infer",
            {"kit": version},
            "leak" if version == "3" else "clean",
            measured=["leak", "timing", "memory", "output"],
            timing=make_timing(0.002 if is_new else 0.001),
            memory=Memory(peak_resident=(300 if is_new else 100) * MIB),
            output=Output(summary="int", rounds=5, steps=[[answer]]),
        )

    results = [*map(infer, "123"), *(make_result("idle", {"kit": version}) for version in "123")]
    return with_results(make_run(results), [r.id for r in results], {r.id: r for r in results})


def skipped_run() -> Run:
    cells = [{"kit": kit} for kit in ("1", "2", "3")]
    return make_run(
        (
            make_result(case, cell, "skipped", reason="This host has no GPU.")
            for case in ("stream", "event")
            for cell in cells
        ),
        day=9,
    )


def two_gpu_run() -> Run:
    times = {("1", "Model A"): 1e-3, ("2", "Model A"): 2e-3, ("1", "Model B"): 4e-3}
    results = [
        make_result("wrap", {"kit": kit}, gpu=gpu, timing=make_timing(time))
        for (kit, gpu), time in times.items()
    ]
    results.append(make_result("wrap", {"kit": "2"}, "skipped"))
    results += [make_result("compile", {"kit": kit}) for kit in ("1", "2")]
    return make_run(results, day=9)


def held_run() -> Run:
    """Two pools that leak the same resource, a library object that is never destroyed, and a script."""
    tensor = Leak(
        resource="device",
        per_iteration=2 * MIB,
        growth=2000 * MIB,
        object="torch.Tensor",
        holder="app.Tracker.history (list)",
        python_line="app.py:41 in update",
        pool="torch",
        package="torch 2.5.1",
        site="libc10_cuda.so: raw_alloc",
        stack=[Frame(library="libc10_cuda.so", offset=0x1A2B, package="torch 2.5.1")],
    )
    array = Leak(resource="device", per_iteration=MIB, object="cupy.ndarray", holder="app.seen", pool="cupy")
    cost = Leak(resource="heap", per_iteration=300, pool="cupy", symptom_of="device")
    context = Leak(
        resource="device",
        per_iteration=8 * MIB,
        object="IExecutionContext",
        source_line="infer.cpp:41",
        stack=[Frame(library="infer", function="step", source="infer.cpp:41")],
    )
    script = Leak(resource="heap", per_iteration=None, per_second=5 * 1024, growth=MIB)
    leaks = {"track": [tensor, array, cost], "infer": [context], "script": [script]}
    loaded = [Loaded(library="libc10_cuda.so", path="/lib/libc10_cuda.so", axis="mylib")]
    return make_run(
        make_result(case, status="leak", reason="It leaks.", leaks=found, loaded=loaded)
        for case, found in leaks.items()
    )


def hostile_run() -> Run:
    """Markup, control characters and a lone surrogate wherever a user's or a library's text can be."""
    text = HOSTILE
    leak = Leak(
        resource="heap",
        per_iteration=64,
        site=f"{text}: f",
        call=text,
        python_line=text,
        stack=[Frame(library=text, function=text, source=text, package=text)],
        **dict.fromkeys(("object", "holder", "pool", "package", "source_line"), text),
    )
    fields = dict.fromkeys(("reason", "log", "command", "gpu", "driver", "host"), text)
    loaded = [Loaded(library=text, path=text, axis=text, version=text)]
    results = [
        make_result(text, {text: text}, "leak", leaks=[leak], loaded=loaded, timing=make_timing(), **fields),
        make_result(text, {text: f"2{text}"}, "failed", known=text, id=text, **fields),
        make_result(text, {text: f"3{text}"}, "error", **fields),
    ]
    cases = [CaseInfo(name=text, needs=[text], summary=text, control=text)]
    return make_run(results, cases=cases, controls=results[:1], matrix=text, engine=text, engine_reason=text)


def ragged_run() -> Run:
    """Results that the run's own lists do not foresee: in no listed cell, of no listed case, on no axis."""
    results = [
        make_result("listed", {"kit": "1"}),
        make_result("listed", {"kit": "1.5"}, "leak"),
        make_result("unlisted", {"other": "7"}),
        make_result("anywhere", {}),
    ]
    cases = [CaseInfo(name="listed", needs=["kit"]), CaseInfo(name="pending", needs=["kit"])]
    return make_run(results, axes={"kit": ["1", "2"]}, cells=[{"kit": "1"}, {"kit": "2"}], cases=cases)


def conflicting_run() -> Run:
    """As a real plan makes it: kit 1 and dnn 2 conflict, so their job is skipped and they are in no cell."""
    axes = {"kit": ["1", "2"], "dnn": ["1", "2"], "vision": ["1", "2"]}
    crossed = (dict(zip(axes, versions, strict=True)) for versions in itertools.product(*axes.values()))
    cells = [cell for cell in crossed if (cell["kit"], cell["dnn"]) != ("1", "2")]
    results = [make_result("unfit", {"dnn": dnn}, "skipped") for dnn in "12"]
    for kit, other in itertools.product("12", "12"):
        status = "skipped" if (kit, other) == ("1", "2") else "clean"
        results.append(make_result("handle", {"kit": kit, "dnn": other}, status))
        results += [make_result(case, {"kit": kit, "vision": other}) for case in ("wrap", "twin")]
    return make_run(results, axes=axes, cells=cells)
