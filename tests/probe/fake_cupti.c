// A double of CUPTI and of the few driver calls that it reports. Like the real one, it never frees
// what it allocates for a context.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *names[] = {0, "cuMemAlloc_v2", "cuMemFree_v2", "cuStreamCreate"};
static void (*callback)(void *, int, uint32_t, const void *);
static uint64_t context = 1, handles;
void *volatile kept;

int cuptiSubscribe(void **subscriber, void *function, void *data) { return callback = function, 0; }
int cuptiEnableCallback(uint32_t on, void *subscriber, int domain, uint32_t id) { return 0; }
int cuptiGetCallbackName(int domain, uint32_t id, const char **name) { return id > 3 || !(*name = names[id]); }

static void report(uint32_t id, uint64_t first, uint64_t second, int result) {
  uint64_t arguments[] = {first, second};
  struct { int is_exit; const char *name; void *arguments; int *result; void *symbol; uint64_t context; }
      data = {0, names[id], arguments, &result, 0, context};
  for (; data.is_exit < 2; data.is_exit++) callback(0, 1, id, &data);
}

uint64_t allocate(uint64_t bytes) { uint64_t made = ++handles; return report(1, (uint64_t)&made, bytes, 0), made; }
void release(uint64_t pointer, int result) { report(2, pointer, 0, result); }
void stream(void) { uint64_t made = ++handles; report(3, (uint64_t)&made, 0, 0); }

void next_context(void) {
  callback(0, 3, 2, &context);
  context++;
  kept = malloc(100000);
  callback(0, 3, 1, &context);
}

// It keeps a block for each thread, which libc frees when the thread ends. The case's own leak is made
// by a call from libc, so that it does not come from this library's code.
static void *serve(void *text) {
  static pthread_key_t key;
  static int has_key;
  if (!has_key++) pthread_key_create(&key, free);
  pthread_setspecific(key, malloc(23000));
  char *leaked;
  return asprintf(&leaked, "%s", (char *)text) < 0 ? NULL : leaked;
}

void serve_in_threads(int count, int leaked_bytes) {
  char text[leaked_bytes];
  memset(text, 'x', leaked_bytes);
  text[leaked_bytes - 1] = 0;
  for (pthread_t thread; count--; pthread_join(thread, NULL)) pthread_create(&thread, NULL, serve, text);
}
