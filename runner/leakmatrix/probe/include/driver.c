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

enum { MAX_CALLS = 10000, MAX_RECORDED_CALLS = 64 };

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

static int is_enough(int calls, double elapsed, double budget) {
  if (calls >= MAX_CALLS || elapsed < budget) return calls >= MAX_CALLS;
  return calls >= 128 || (calls >= 24 && elapsed >= 0.5) || (calls >= 5 && elapsed >= 2);
}

static void record_activity(void *state, int steps) {
  int (*start)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "leakmatrix_start_activity");
  void (*clear)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, "leakmatrix_clear_activity");
  void (*save)(int) = (void (*)(int))dlsym(RTLD_DEFAULT, "leakmatrix_save_activity");
  if (!start || !start()) return;
  timed(step, state);
  clear();
  for (int done = 0; done < steps; done++) timed(step, state);
  save(steps);
}

static int time_calls(int channel, const char *name, void (*operation)(void *), void *state, double budget) {
  static double took[MAX_CALLS];
  int calls = 0;
  for (double end = seconds() + budget / 5; seconds() < end;) timed(operation, state);
  for (double began = seconds(); !is_enough(calls, seconds() - began, budget);)
    took[calls++] = timed(operation, state);
  dprintf(channel, ", \"%s\": [", name);
  // Whole nanoseconds, because the case may have set a locale with a decimal comma.
  for (int i = 0; i < calls; i++) dprintf(channel, "%s%lld", i ? "," : "", (long long)(took[i] * 1e9));
  dprintf(channel, "]");
  return calls;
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
  int calls = time_calls(channel, "steps_ns", step, state, budget);
  if (getenv("LEAKMATRIX_ACTIVITY")) record_activity(state, calls < MAX_RECORDED_CALLS ? calls : MAX_RECORDED_CALLS);
  else if (reference) time_calls(channel, "reference_ns", reference, state, budget);
  dprintf(channel, "}\n");
  if (read(channel, &answer, 1) < 0) exit(1);
}

static void record_outputs(int channel, void *state, const char *path) {
  enum { MAX_STEPS = 8, MAX_SECONDS = 2, ENOUGH_BYTES = 32 << 20 };
  char answer;
  int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  double end = seconds() + MAX_SECONDS;
  for (int done = 0; done < MAX_STEPS && seconds() < end && lseek(file, 0, SEEK_END) < ENOUGH_BYTES; done++) {
    step(state);
    dprintf(file, "\n");
  }
  dprintf(channel, "{}\n");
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
  const char *round_ms = getenv("LEAKMATRIX_ROUND_MS"), *output = getenv("LEAKMATRIX_OUTPUT");
  fcntl(channel, F_SETFD, FD_CLOEXEC);
  setvbuf(stdout, NULL, _IOLBF, 0);
  void *state = setup ? setup() : NULL;
  if (round_ms) time_round(channel, state, atoi(round_ms) * 1e-3);
  else if (output) record_outputs(channel, state, output);
  else watch_loop(channel, state);
  if (teardown) teardown(state);
  return 0;
}
