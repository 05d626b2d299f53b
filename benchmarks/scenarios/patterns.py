"""Ways to use an allocator. Each is a generator that yields once an iteration, and tidies up when closed."""

import itertools
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

MIB = 1 << 20


@contextmanager
def owning(allocator):
    """A list whose contents are freed at the end, as a tidy program would."""
    held = []
    try:
        yield held
    finally:
        for handle in held:
            allocator.free(handle)


def leak(allocator, size, every=1, after=0):
    for i in itertools.count():
        if i >= after and i % every == 0:
            allocator.make(size)
        yield


def kept_until_exit(allocator, size):
    with owning(allocator) as held:
        while True:
            held.append(allocator.make(size))
            yield


def doubling(allocator, size):
    """A vector that gains `size` bytes an iteration, and doubles its buffer when that is full."""
    with owning(allocator) as held:
        for count in itertools.count(1):
            if count & (count - 1) == 0:
                held.append(allocator.make(2 * count * size))
                if len(held) > 1:
                    allocator.free(held.pop(0))
            yield


def balanced(allocator, size):
    while True:
        allocator.free(allocator.make(size))
        yield


def fill(allocator, size, count, after=0, every=1):
    """Takes `count` blocks, one every so often, and then no more: a workspace, a jump or a cache."""
    with owning(allocator) as held:
        for i in itertools.count():
            if i >= after and i % every == 0 and len(held) < count:
                held.append(allocator.make(size))
            yield


def evicting_cache(allocator, size, count):
    with owning(allocator) as held:
        while True:
            held.append(allocator.make(size))
            if len(held) > count:
                allocator.free(held.pop(0))
            yield


def keyed_cache(allocator, size, count):
    """Random keys, so it fills ever more slowly."""
    keys, seen = random.Random(), set()
    with owning(allocator) as held:
        while True:
            if (key := keys.randrange(count)) not in seen:
                seen.add(key)
                held.append(allocator.make(size))
            yield


def sawtooth(allocator, size, period):
    with owning(allocator) as held:
        while True:
            held.append(allocator.make(size))
            while len(held) >= period:
                for handle in held:
                    allocator.free(handle)
                held.clear()
            yield


def churn(allocator, largest, count=64):
    chance = random.Random()
    with owning(allocator) as held:
        while True:
            held.append(allocator.make(chance.randrange(256, largest)))
            if len(held) > count:
                allocator.free(held.pop(chance.randrange(count)))
            yield


def pool(allocator, size):
    """Grows to the highest demand that it has seen. Demand is random, and builds up over 300 iterations."""
    chance = random.Random()
    with owning(allocator) as held:
        for i in itertools.count():
            demand = chance.randint(1, min(32, 2 + i // 10))
            held += [allocator.make(size) for _ in range(demand - len(held))]
            yield


def fragmenting(allocator):
    """Frees all but every hundredth block of a burst, so that malloc cannot give the rest back."""
    with owning(allocator) as pins:
        for i in itertools.count():
            if i % 50 == 0:
                burst = [allocator.make(20_000) for _ in range(200 + i % 700)]
                for handle in [*pins, *(h for n, h in enumerate(burst) if n % 100)]:
                    allocator.free(handle)
                pins[:] = burst[::100]
            yield


def python_garbage():
    while True:
        cycle = [bytearray(50_000)]
        cycle.append(cycle)
        yield


def python_list():
    kept = []
    while True:
        kept.append(bytes(10_000))
        yield


def lazy_imports():
    names = ["decimal", "sqlite3", "xml.dom.minidom", "email.mime.text", "asyncio", "unittest"]
    for i in itertools.count():
        __import__(names[min(i // 20, len(names) - 1)])
        yield


def together(*loops):
    try:
        while True:
            for loop in loops:
                next(loop)
            yield
    finally:
        for loop in loops:
            loop.close()


def in_thread(loop):
    with ThreadPoolExecutor(1) as worker:
        while True:
            worker.submit(next, loop).result()
            yield


def in_child(script, name):
    """Each iteration is one of the named scenario, in a child process."""
    command = [sys.executable, script, name, "serve"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        while True:
            child.stdin.write(b"\n")
            child.stdout.read(1)
            yield
