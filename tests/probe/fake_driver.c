// A double of CUPTI that reports whatever call a test describes, and of cuInit, which loads the probe.
// FAKE_CALLS lists the calls that it knows. A build with SUBSCRIBE runs that statement in cuptiSubscribe.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_CALLS = 2048 };

static const char *names[MAX_CALLS];
static char enabled[MAX_CALLS];
static void (*callback)(void *, int, uint32_t, const void *);

int cuInit(unsigned flags) {
  FILE *starts = getenv("FAKE_STARTS") ? fopen(getenv("FAKE_STARTS"), "a") : NULL;
  if (starts) fputs("start\n", starts), fclose(starts);
  const char *path = getenv("CUDA_INJECTION64_PATH");
  if (path) ((int (*)(void))dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
  return 0;
}

int cuptiSubscribe(void **subscriber, void *function, void *data) {
#ifdef SUBSCRIBE
  SUBSCRIBE;
#endif
  char *calls = strdup(getenv("FAKE_CALLS") ?: "");
  for (int id = 1; id < MAX_CALLS && calls; id++) names[id] = strsep(&calls, " ");
  callback = function;
  return 0;
}

int cuptiGetCallbackName(int domain, uint32_t id, const char **name) { return !(*name = names[id]); }

int cuptiEnableCallback(uint32_t on, void *subscriber, int domain, uint32_t id) {
  if (domain == 1) enabled[id] = on;
  return 0;
}

// Returns whether the probe has asked for the call.
int report(const char *name, int is_exit, const void *arguments, int result, uint64_t context) {
  struct { int is_exit; const char *name; const void *arguments; int *result; void *symbol; uint64_t context; }
      data = {is_exit, name, arguments, &result, 0, context};
  for (int id = 1; id < MAX_CALLS && names[id]; id++)
    if (enabled[id] && !strcmp(names[id], name)) return callback(0, 1, id, &data), 1;
  return 0;
}

void report_context(int id, uint64_t context) { callback(0, 3, id, &context); }
