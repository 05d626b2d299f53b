// A library whose fork handlers allocate. It registers them before the probe can register its own.
#include <pthread.h>
#include <stdlib.h>

static void *block;

static void replace(void) {
  free(block);
  block = malloc(64);
}

static void keep_in_child(void) {
  replace();
  block = malloc(1 << 20);
}

__attribute__((constructor)) static void start(void) { pthread_atfork(replace, replace, keep_in_child); }
