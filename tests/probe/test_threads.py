"""The heap is counted exactly, however many threads allocate and whichever of them frees."""

import pytest

CROWD = """
#include <atomic>
#include <thread>
#include <vector>
#include "leakmatrix.h"

static const int count = atoi(getenv("THREADS")), tidy = atoi(getenv("TIDY"));
static void *blocks[100];

void *setup() { return nullptr; }

void step(void *) {
  std::atomic<int> started(0);
  std::vector<std::thread> threads;
  for (int i = 0; i < count; i++)
    threads.emplace_back([i, &started] {
      blocks[i] = malloc(1000);
      for (started++; started < count;) std::this_thread::yield();
      for (int again = 0; again < 100; again++) free(malloc(64));
    });
  for (auto &thread : threads) thread.join();
  for (int i = 0; tidy && i < count; i++) free(blocks[i]);
}
"""


@pytest.mark.parametrize("threads", [1, 100], ids=["a new thread each step", "more threads than tallies"])
@pytest.mark.slow
def test_short_lived_threads(run, write, threads):
    write("crowd.cpp", CROWD)
    case = {"path": "crowd.cpp", "gpu": False, "iterations": 128, "flags": ["-pthread"]}
    cases = [
        case | {"name": name, "env": {"THREADS": str(threads), "TIDY": tidy}}
        for name, tidy in (("leaky", "0"), ("tidy", "1"))
    ]
    ran = run({"cases": cases})
    (leak,) = ran.one("leaky")["leaks"]
    assert (leak["resource"], leak["measured_by"]) == ("heap", "ledger")
    assert leak["per_iteration"] == pytest.approx(1000 * threads, rel=0.002)
    assert ran.one("tidy")["status"] in ("clean", "bounded"), ran.one("tidy")["reason"]
