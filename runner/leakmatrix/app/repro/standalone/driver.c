// Loops a C or C++ case's step() and asks run.py for samples. loop.py does the same for Python.
// Usage: PROGRAM ITERATIONS. It compiles as C or C++.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <malloc.h>

#include "leakmatrix.h"
#include "sample.h"

#pragma weak setup
#pragma weak teardown

#if !__GLIBC_PREREQ(2, 33)
#define mallinfo2 mallinfo
#endif

enum { ROWS = 10 };

#define CALL(name, types, ...) ((int(*) types)dlsym(cuda, name))(__VA_ARGS__)

// Returns the bytes in use on the whole GPU. That needs a context, so the primary one serves if the case has none.
static long long device_bytes(void *cuda) {
  void *context = NULL;
  size_t unused = 0, total = 0;
  if (!cuda || CALL("cuCtxGetCurrent", (void **), &context)) return 0;
  if (!context && CALL("cuDevicePrimaryCtxRetain", (void **, int), &context, 0)) return 0;
  CALL("cuCtxPushCurrent_v2", (void *), context);
  CALL("cuCtxSynchronize", (void), );
  CALL("cuMemGetInfo_v2", (size_t *, size_t *), &unused, &total);
  CALL("cuCtxPopCurrent_v2", (void **), &context);
  return total - unused;
}

static void sample(void *cuda, long long turns) {
  char line[200];
  long long device = device_bytes(cuda);
  struct mallinfo2 heap = mallinfo2();
  snprintf(line, sizeof line, "{\"turns\": %lld, \"device\": %lld, \"malloc\": %lld}\n", turns, device,
           (long long)heap.hblkhd + heap.uordblks);
  ask_for_sample(line);
}

int main(int argc, char **argv) {
  long long stride = ((argc > 1 ? atoll(argv[1]) : 100) + ROWS - 1) / ROWS;
  void *state = setup ? setup() : NULL;
  for (long long i = 0; i < 2 * stride; i++) step(state);  // warm-up
  void *cuda = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  device_bytes(cuda);  // the first reading allocates for itself
  sample(cuda, 0);
  for (int row = 1; row <= ROWS; row++) {
    for (long long i = 0; i < stride; i++) step(state);
    sample(cuda, row * stride);
  }
  if (teardown) teardown(state);
  return 0;
}
