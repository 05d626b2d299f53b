// Loops a C or C++ case's step() and prints what grows. loop.py does the same for Python.
// Usage: PROGRAM ITERATIONS. It compiles as C or C++.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

#include "leakmatrix.h"

#pragma weak setup
#pragma weak teardown

#if !__GLIBC_PREREQ(2, 33)
#define mallinfo2 mallinfo
#endif

enum { GAUGES = 5, ROWS = 10 };
static const char *const names[GAUGES] = {"heap", "resident", "device", "fd", "thread"};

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

static long long entries(const char *path) {
  long long count = 0;
  DIR *folder = opendir(path);
  while (folder && readdir(folder)) count++;
  if (folder) closedir(folder);
  return count;
}

static void sample(void *cuda, long long *values) {
  long long device = device_bytes(cuda), pages = 0;
  struct mallinfo2 heap = mallinfo2();
  FILE *file = fopen("/proc/self/statm", "r");
  if (file && fscanf(file, "%*d %lld", &pages) != 1) pages = 0;
  if (file) fclose(file);
  values[0] = (long long)heap.hblkhd + heap.uordblks;
  values[1] = pages * sysconf(_SC_PAGESIZE);
  values[2] = device;
  values[3] = entries("/proc/self/fd");
  values[4] = entries("/proc/self/task");
}

int main(int argc, char **argv) {
  long long stride = ((argc > 1 ? atoll(argv[1]) : 100) + ROWS - 1) / ROWS, first[GAUGES], now[GAUGES];
  setvbuf(stdout, NULL, _IOLBF, 0);
  void *state = setup ? setup() : NULL;
  for (long long i = 0; i < 2 * stride; i++) step(state);  // warm-up
  void *cuda = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  printf("Growth after warm-up; memory in bytes\niteration");
  for (int g = 0; g < GAUGES; g++) printf(" %14s", names[g]);
  printf("\n");
  sample(cuda, first);  // the first sample allocates for itself
  sample(cuda, first);
  for (int row = 1; row <= ROWS; row++) {
    for (long long i = 0; i < stride; i++) step(state);
    sample(cuda, now);
    printf("%9lld", row * stride);
    for (int g = 0; g < GAUGES; g++) printf(" %14lld", now[g] - first[g]);
    printf("\n");
  }
  for (int g = 0; g < GAUGES; g++)
    printf("%s: %+.2f per iteration\n", names[g], (double)(now[g] - first[g]) / (ROWS * stride));
  if (teardown) teardown(state);
  return 0;
}
