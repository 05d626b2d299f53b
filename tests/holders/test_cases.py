"""Holders, asynchronous cases and the collector's settings, end to end."""

import pytest

APP = """
import functools, logging
log = logging.getLogger("app")
def decode():
    return bytearray(20_000)
class Tracker:
    def __init__(self):
        self.history = []
class Detector:
    def __init__(self):
        self.weights = decode()
    @functools.lru_cache(maxsize=None)
    def anchors(self, n):
        return n
class Job:
    def __init__(self):
        self.frame = decode()
        self.callback = self.done
    def done(self): pass
"""
HELD = {
    "history": "def setup(): return app.Tracker()\ndef step(t): t.history.append(app.decode())",
    "lru": "def step(_): app.Detector().anchors(3)",
    "handlers": "def step(_): app.log.addHandler(logging.StreamHandler())",
    "errors": """
def setup(): return types.SimpleNamespace(failures=[])
def handle():
    scores = app.decode()
    raise ValueError
def step(state):
    try: handle()
    except ValueError as error: state.failures.append(error)
""",
    "malloc": """
malloc, recent, times = ctypes.CDLL(None).malloc, collections.deque(maxlen=10**6), []
def step(_):
    malloc(4000), recent.append(bytes(500)), times.append(len(times))
""",
}
COLLECTOR = {
    "disabled": "def setup(): gc.disable()\ndef step(_): app.Job()",
    "threshold": "gc.set_threshold(0)\ndef step(_): app.Job()",
    "in_step": "def step(_): gc.disable(), app.Job()",
    "frozen": "def step(_): app.Job(), gc.freeze()",
    "ordinary": "def setup(): gc.freeze()\ndef step(_): app.Job()",
    "by_hand": "def setup(): gc.disable()\ndef step(_): app.Job(); gc.collect(0)",
}
ASYNCHRONOUS = {
    "kept": "kept = []\nasync def step(_): kept.append(app.decode())",
    "wrapped": "kept = []\nasync def keep(): kept.append(app.decode())\ndef step(_): return keep()",
    "tidy": """
import asyncio, contextvars
name = contextvars.ContextVar("name")
async def echo(asked):
    while True: (await asked.get()).set_result(app.decode())
async def setup():
    name.set("set up")
    asked = asyncio.Queue()
    return asked, asyncio.create_task(echo(asked)), asyncio.get_running_loop()
async def step(state):
    state[0].put_nowait(answer := state[2].create_future())
    assert len(await answer) and name.get() == "set up"
async def teardown(state):
    assert asyncio.get_running_loop() is state[2]
    raise ValueError("teardown was awaited")
""",
    "generator": "def step(_): yield",
    "async_generator": "async def step(_): yield",
}
ONNXRUNTIME = r"""
import uuid, numpy as np, onnxruntime
def field(number, payload):
    return bytes([number << 3 | 2, len(payload)]) + payload
def setup():
    strings = field(2, field(1, b"\x08\x08"))
    graph = field(1, field(1, b"x") + field(2, b"y") + field(4, b"Identity")) + field(2, b"g")
    graph += field(11, field(1, b"x") + strings) + field(12, field(1, b"y") + strings)
    model = b"\x08\x08" + field(7, graph) + field(8, b"\x10\x0d")
    return onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
def step(session):
    names = [str(uuid.uuid4()) for _ in range(4)]
    feed = {"x": np.array(names, dtype=object)}
    session.run(None, feed)
"""


@pytest.fixture
def judge(run, write):
    def judge_cases(sources, **settings):
        write("app.py", APP)
        for name, source in sources.items():
            write(f"{name}.py", f"import app, collections, ctypes, gc, logging, types\n{source}\n")
        cases = [{"path": f"{name}.py", "gpu": False, "iterations": 800, **settings} for name in sources]
        return {result["case"]: result for result in run({"cases": cases}).results}

    return judge_cases


def named(result):
    assert result["status"] == "leak", result["reason"]
    return result["leaks"][0].get("object"), result["leaks"][0].get("holder")


def test_a_leak_names_its_holder_beside_the_line_that_allocated(judge):
    results = judge(HELD)
    assert {name: named(result) for name, result in results.items()} == {
        "history": ("bytearray", "app.Tracker.history (list)"),
        "lru": ("bytearray", "app.Detector.anchors (lru_cache)"),
        "handlers": ("logging.StreamHandler", "app.log.handlers (list)"),
        "errors": ("bytearray", "state.failures (list)"),
        "malloc": (None, None),
    }
    assert results["history"]["leaks"][0]["python_line"].startswith("app.py:5")
    assert results["history"]["reason"].startswith("`app.Tracker.history`, a list, gains one bytearray")
    assert "ValueError" in results["errors"]["reason"]


def test_the_probe_collects_only_what_the_program_would(judge):
    results = judge(COLLECTOR)
    assert {results.pop(name)["status"] for name in ("ordinary", "by_hand")} <= {"clean", "bounded"}
    for result in results.values():
        assert named(result) == ("bytearray", "app.Job.callback (reference cycle)")
        assert result["leaks"][0]["per_iteration"] == pytest.approx(20_200, rel=0.05)
        assert "gc.collect()" in result["reason"]


def test_asynchronous_functions_are_awaited_and_generators_refused(judge):
    results = judge(ASYNCHRONOUS)
    assert named(results["kept"]) == ("bytearray", "kept.kept (list)")
    assert named(results["wrapped"]) == ("bytearray", "wrapped.kept (list)")
    assert (results["tidy"]["iterations"], results["tidy"]["leaks"]) == (800, [])
    assert results["tidy"]["reason"].endswith("teardown was awaited")
    for name in ("generator", "async_generator"):
        assert results[name]["status"] == "error"
        assert "Make the generator in setup()" in results[name]["reason"]


@pytest.mark.slow
def test_an_asynchronous_step_and_its_reference_are_timed(judge):
    source = "import asyncio\nasync def step(_): await asyncio.sleep(0.02)\n"
    source += "async def reference(_): await asyncio.sleep(0.002)"
    timing = judge({"sleeps": source}, measure=["timing"])["sleeps"]["timing"]
    assert timing["median_s"] >= 0.02 and timing["reference_s"] >= 0.002


@pytest.mark.index
def test_a_reference_that_onnxruntime_takes_is_told_by_its_call(judge):
    result = judge({"strings": ONNXRUNTIME}, packages=["numpy==1.26.4", "onnxruntime==1.20.1"])["strings"]
    assert named(result) == ("str", "native code, in session.run")
    assert result["reason"].startswith("Native code takes a reference in `session.run`")
