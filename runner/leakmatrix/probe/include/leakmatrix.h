// The interface of a C++ case. Define step(); setup(), teardown() and reference() are optional.
// A file that has its own main() is measured as a program and needs none of those.
// Any program may hand over its results with leakmatrix_output(), and report the blocks of a memory pool.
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

enum leakmatrix_type {
  LEAKMATRIX_INT8, LEAKMATRIX_INT16, LEAKMATRIX_INT32, LEAKMATRIX_INT64,
  LEAKMATRIX_UINT8, LEAKMATRIX_UINT16, LEAKMATRIX_UINT32, LEAKMATRIX_UINT64,
  LEAKMATRIX_FLOAT16, LEAKMATRIX_BFLOAT16, LEAKMATRIX_FLOAT32, LEAKMATRIX_FLOAT64
};

// Hands over `count` elements in host memory for `measure: output`, and does nothing in any other run.
// Call it once for each buffer in a step, from one thread at a time. A process may hand over 256 MiB.
static inline void leakmatrix_output(const char *name, const void *data, size_t count, enum leakmatrix_type type) {
  static const char *const names[] = {"int8",   "int16",  "int32",   "int64",    "uint8",   "uint16",
                                      "uint32", "uint64", "float16", "bfloat16", "float32", "float64"};
  static const size_t widths[] = {1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
  const char *path = getenv("LEAKMATRIX_OUTPUT");
  FILE *file = path ? fopen(path, "ab") : NULL;
  if (!file) return;
  if (fseek(file, 0, SEEK_END) || (size_t)ftell(file) + count * widths[type] > (size_t)256 << 20) {
    fputs("leakmatrix cannot run this case: it hands over more than 256 MiB. Hand over a part.\n", stderr);
    exit(1);
  }
  fputs("{\"where\": \"", file);
  for (; *name; name++)
    fprintf(file, (unsigned char)*name < ' ' || *name == '"' || *name == '\\' ? "\\u%04x" : "%c", *name);
  fprintf(file, "\", \"type\": \"%s[%zu]\", \"content\": \"%s\", \"shape\": [%zu], \"size\": %zu}\n", names[type],
          count, names[type], count, count * widths[type]);
  fwrite(data, widths[type], count, file);
  fclose(file);
}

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
