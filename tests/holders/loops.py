"""Small loops with a known holder. Each function returns a step, and its docstring is the right answer."""

import asyncio
import atexit
import collections
import ctypes
import functools
import gc
import io
import itertools
import logging
import queue
import threading
import types

KEPT, BY_USER, TEXT = [], collections.defaultdict(list), ""
log, numbers = logging.getLogger("loops"), itertools.count()


def frame():
    return bytearray(5000)


class Tracker:
    seen = {}

    def __init__(self):
        self.history, self.recent = [], collections.deque(maxlen=50)

    @functools.lru_cache(maxsize=None)  # noqa: B019, UP033
    def anchors(self, n):
        return n


class Node:
    __slots__ = ("payload", "previous")

    def __init__(self, previous):
        self.previous, self.payload = previous, frame()


class Job:
    def __init__(self):
        self.frame, self.callback = frame(), self.done

    def done(self):
        pass


class Touchy(type):
    def __eq__(cls, other):
        raise SystemExit("a metaclass ran")

    __hash__ = __getattr__ = __repr__ = __eq__


class Secretive(list, metaclass=Touchy):
    def refuse(self, *_):
        raise SystemExit("the user's code ran")

    __repr__ = __len__ = __eq__ = __hash__ = __iter__ = __bool__ = __sizeof__ = __getattribute__ = refuse
    __class__ = __dict__ = size = property(refuse)


def global_list():
    """bytearray in loops.KEPT (list)"""
    return lambda: KEPT.append(frame())


def attribute():
    """bytearray in loops.Tracker.history (list)"""
    tracker = Tracker()
    return lambda: tracker.history.append(frame())


def class_attribute():
    """bytearray in loops.Tracker.seen (dict)"""
    return lambda: Tracker.seen.update({next(numbers): frame()})


def slot():
    """bytearray in loops.Node.previous (list)"""
    node = Node([])
    return lambda: node.previous.append(frame())


def beside_a_full_queue():
    """bytearray in loops.Tracker.history (list)"""
    tracker = Tracker()
    return lambda: (tracker.history.append(frame()), tracker.recent.append(bytearray(50_000)))


def untracked_dict():
    """str in loops.KEPT[*]['names'] (dict)"""
    KEPT.append({"names": {}})
    return lambda: KEPT[0]["names"].update({next(numbers): "x" * 500 + str(next(numbers))})


def spread_over_keys():
    """bytearray in loops.BY_USER[*] (list)"""
    return lambda: BY_USER["user" + str(next(numbers) % 40)].append(frame())


def a_set():
    """bytes in loops.Tracker.ids (set)"""
    tracker = Tracker()
    tracker.ids = set()
    return lambda: tracker.ids.add(b"%500d" % next(numbers))


def a_queue():
    """bytearray in loops.Tracker.jobs (queue.Queue)"""
    tracker = Tracker()
    tracker.jobs = queue.Queue()
    return lambda: tracker.jobs.put(frame())


def closure():
    """bytearray in loops.record.<closure>.seen (list)"""
    global record
    seen = []

    def record():
        seen.append(frame())

    return lambda: record()


def collect(item, into=[]):  # noqa: B006
    into.append(item)


def default_argument():
    """bytearray in loops.collect.<defaults>.into (list)"""
    return lambda: collect(frame())


def cached_method():
    """loops.Tracker in loops.Tracker.anchors (lru_cache)"""
    return lambda: Tracker().anchors(3)


def handlers():
    """logging.StreamHandler in loops.log.handlers (list)"""
    return lambda: log.addHandler(logging.StreamHandler())


def library_registry():
    """logging.Logger in logging.Logger.manager.loggerDict (dict)"""
    global log
    log = None
    return lambda: logging.getLogger(f"request{next(numbers)}")


def kept_exceptions():
    """bytearray in loops.KEPT (list)"""

    def handle():
        scores = frame()
        raise ValueError(len(scores))

    def step():
        try:
            handle()
        except ValueError as error:
            KEPT.append(error)

    return step


def chain():
    """bytearray in loops.Tracker.last (chain of loops.Node)"""
    tracker = Tracker()
    tracker.last = None
    return lambda: setattr(tracker, "last", Node(tracker.last))


def copied_list():
    """bytearray in loops.Tracker.history (list)"""
    tracker = Tracker()
    return lambda: setattr(tracker, "history", [*tracker.history, frame()])


def growing_string():
    """str in loops.TEXT (str)"""

    def step():
        global TEXT
        TEXT += "x" * 1000

    return step


def growing_buffer():
    """bytearray in loops.Tracker.buffer (bytearray)"""
    tracker = Tracker()
    tracker.buffer = bytearray()
    return lambda: tracker.buffer.extend(frame())


def growing_stream():
    """io.StringIO in loops.Tracker.out (io.StringIO)"""
    tracker = Tracker()
    tracker.out = io.StringIO()
    return lambda: tracker.out.write("x" * 1000)


def generator_variable():
    """bytearray in loops.stream.<locals>.sent (list)"""
    return functools.partial(next, stream())


def stream():
    sent = []
    while True:
        sent.append(frame())
        yield


def worker(asked, done):
    results = []
    while asked.get():
        results.append(frame())
        done.put(True)


def another_thread():
    """bytearray in loops.worker.<locals>.results (list)"""
    asked, done = queue.Queue(), queue.Queue()
    threading.Thread(target=worker, args=(asked, done), daemon=True).start()
    return lambda: (asked.put(True), done.get())


def waiting_tasks():
    """bytearray in loops.events._scheduled (list)"""
    global events
    events = asyncio.new_event_loop()

    async def heartbeat(data):
        await asyncio.sleep(3600)

    def step():
        events.create_task(heartbeat(bytearray(50_000)))  # noqa: RUF006
        events.run_until_complete(asyncio.sleep(0))

    return step


def frozen_holder():
    """bytearray in loops.Tracker.history (list)"""
    step = attribute()
    getattr(gc, "freeze", list)()
    return step


def secretive():
    """bytearray in loops.KEPT[*] (loops.Secretive)"""
    KEPT.append(Secretive())
    return lambda: list.extend(KEPT[0], [frame(), Secretive()])


def collector_off():
    """bytearray in loops.Job.callback (reference cycle)"""
    gc.disable()
    return Job


def native_reference():
    """str in ctypes.pythonapi.Py_IncRef"""

    def step():
        name = "x" * 500 + str(next(numbers))
        wrapped = ctypes.py_object(name)
        ctypes.pythonapi.Py_IncRef(wrapped)
        return len(name)

    return step


def native_reference_in_a_helper():
    """str in ctypes.pythonapi.Py_IncRef"""

    def use(name):
        wrapped = ctypes.py_object(name)
        ctypes.pythonapi.Py_IncRef(wrapped)

    def step():
        name = "x" * 500 + str(next(numbers))
        use(name)
        return len(name)

    return step


def exit_hooks():
    """bytearray in atexit.register"""

    def step():
        holder = types.SimpleNamespace(data=frame())
        atexit.register(id, holder)

    return step


def full_queue():
    recent = collections.deque(maxlen=50)
    return lambda: recent.append(frame())


def full_cache():
    cached = functools.lru_cache(50)(lambda key: frame())
    return lambda: cached(next(numbers))


def replaced_value():
    tracker = Tracker()
    return lambda: setattr(tracker, "last", [frame(), {"a": frame()}])


def ordinary_cycles():
    return Job


def c_malloc():
    malloc = ctypes.CDLL(None).malloc
    return lambda: malloc(5000)


def moved_items():
    KEPT.extend(frame() for _ in range(500))
    tracker = Tracker()
    return lambda: tracker.history.append(KEPT.pop())
