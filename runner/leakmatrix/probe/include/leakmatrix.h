// The interface of a C++ case. Define step(); setup(), teardown() and reference() are optional.
// A file that has its own main() is measured as a program and needs none of those.
// Any program may use the two calls at the end, with which a memory pool reports its blocks.
#ifndef LEAKMATRIX_H
#define LEAKMATRIX_H

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

void *setup(void);            // It runs once, and its result is the state.
void step(void *state);       // This is the operation under test.
void reference(void *state);  // It is timed beside step(), for a ratio.
void teardown(void *state);   // It runs once, after the loop.

#ifdef __cplusplus
}
#endif

// Fails the case unless the call returns 0, which is success in every NVIDIA C API.
#define LM_CHECK(call)                                                                          \
  do {                                                                                          \
    int lm_status_ = (int)(call);                                                               \
    if (lm_status_ != 0) {                                                                      \
      fprintf(stderr, "error: %s returned %d (%s:%d)\n", #call, lm_status_, __FILE__, __LINE__); \
      exit(1);                                                                                  \
    }                                                                                           \
  } while (0)

// A pool that takes memory in large pieces hides a leak until it needs another piece. If it reports each
// block that it hands out and takes back, the leak is seen at once, with its site. The calls are
// thread-safe, and do nothing in a program that runs without leakmatrix. Before glibc 2.34, link with -ldl.
enum leakmatrix_memory { LEAKMATRIX_DEVICE, LEAKMATRIX_PINNED, LEAKMATRIX_HOST };

// Finds one of the probe's functions once. A program without the probe gets a null pointer.
static inline void *leakmatrix_function_(void **cached, const char *name) {
  void *found = __atomic_load_n(cached, __ATOMIC_RELAXED);
  if (!found) {
    found = dlsym((void *)0, name);
    if (!found) found = (dlerror(), (void *)cached);
    __atomic_store_n(cached, found, __ATOMIC_RELAXED);
  }
  return found == (void *)cached ? (void *)0 : found;
}

// `pool` is a name of up to 31 bytes. A process may have 8 pools, each of one kind of memory.
static inline void leakmatrix_pool_alloc(const char *pool, enum leakmatrix_memory memory, const void *block,
                                         size_t bytes) {
  static void *cached;
  void (*report)(const char *, int, const void *, size_t);
  void *found = leakmatrix_function_(&cached, "leakmatrix_on_pool_alloc");
  __builtin_memcpy(&report, &found, sizeof report);
  if (report) report(pool, memory, block, bytes);
}

static inline void leakmatrix_pool_free(const char *pool, const void *block) {
  static void *cached;
  void (*report)(const char *, const void *);
  void *found = leakmatrix_function_(&cached, "leakmatrix_on_pool_free");
  __builtin_memcpy(&report, &found, sizeof report);
  if (report) report(pool, block);
}

#endif
