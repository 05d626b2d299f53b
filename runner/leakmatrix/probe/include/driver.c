// The main() of a C++ case that has none: it loops step() under the supervisor, or times it.
// The Python twin is agent/steps.py. This file is compiled in the cell, as C or C++.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "leakmatrix.h"

#pragma weak setup
#pragma weak reference
#pragma weak teardown

enum { MAX_CALLS = 2000, MIN_CALLS = 5 };

static int (*current_context)(void **), (*synchronize)(void);

static double seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static void find_cuda(void) {
  void *cuda = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (!cuda) return;
  current_context = (int (*)(void **))dlsym(cuda, "cuCtxGetCurrent");
  synchronize = (int (*)(void))dlsym(cuda, "cuCtxSynchronize");
}

static void wait_for_gpu(void) {
  void *context = NULL;
  if (synchronize && current_context(&context) == 0 && context) LM_CHECK(synchronize());
}

static double timed(void (*operation)(void *), void *state) {
  double started = seconds();
  operation(state);
  wait_for_gpu();
  return seconds() - started;
}

static void time_calls(int channel, const char *name, void (*operation)(void *), void *state, double budget) {
  static double took[MAX_CALLS];
  int calls = 0;
  for (double end = seconds() + budget / 5; seconds() < end;) timed(operation, state);
  for (double end = seconds() + budget; calls < MAX_CALLS && (calls < MIN_CALLS || seconds() < end);)
    took[calls++] = timed(operation, state);
  dprintf(channel, ", \"%s\": [", name);
  // Whole nanoseconds, because the case may have set a locale with a decimal comma.
  for (int i = 0; i < calls; i++) dprintf(channel, "%s%lld", i ? "," : "", (long long)(took[i] * 1e9));
  dprintf(channel, "]");
}

static void time_round(int channel, void *state, double budget) {
  char answer;
  find_cuda();
  wait_for_gpu();
  double first = timed(step, state);
  if (!synchronize) {  // the first call may have loaded the driver
    double started = seconds();
    find_cuda();
    wait_for_gpu();
    if (synchronize) first += seconds() - started;
  }
  dprintf(channel, "{\"first_ns\": %lld", (long long)(first * 1e9));
  time_calls(channel, "steps_ns", step, state, budget);
  if (reference) time_calls(channel, "reference_ns", reference, state, budget);
  dprintf(channel, "}\n");
  if (read(channel, &answer, 1) < 0) exit(1);
}

static void watch_loop(int channel, void *state) {
  int (*tick)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "leakmatrix_tick");
  int (*sample)(int) = (int (*)(int))dlsym(RTLD_DEFAULT, "leakmatrix_sample");
  while (tick && sample(channel)) {
    do step(state);
    while (!tick());
  }
}

int main(void) {
  int channel = atoi(getenv("LEAKMATRIX_CHANNEL"));
  const char *round_ms = getenv("LEAKMATRIX_ROUND_MS");
  fcntl(channel, F_SETFD, FD_CLOEXEC);
  setvbuf(stdout, NULL, _IOLBF, 0);
  void *state = setup ? setup() : NULL;
  if (round_ms) time_round(channel, state, atoi(round_ms) * 1e-3);
  else watch_loop(channel, state);
  if (teardown) teardown(state);
  return 0;
}
