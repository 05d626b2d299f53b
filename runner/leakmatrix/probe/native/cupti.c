// Feeds the ledger from CUPTI's driver-API callbacks. The driver loads this library through
// CUDA_INJECTION64_PATH. Calls are found by name at run time, so no CUDA header is needed.
#include "probe.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { DRIVER_DOMAIN = 1, RESOURCE_DOMAIN = 3, CONTEXT_CREATED = 1, CONTEXT_ENDING = 2 };
enum { CALLBACK_IDS = 2048 };  // CUDA 13 has fewer than half as many.

static const struct rule *rule_of[CALLBACK_IDS];

static void callback(void *unused, int domain, uint32_t id, const void *data) {
  (void)unused;
  if (domain == DRIVER_DOMAIN && id < CALLBACK_IDS && rule_of[id]) on_call(rule_of[id], data);
  if (domain != RESOURCE_DOMAIN) return;
  if (id == CONTEXT_CREATED) context_created(*(const u64 *)data);
  if (id == CONTEXT_ENDING) context_ending(*(const u64 *)data);
}

static int attach(void) {
  const char *path = getenv("LEAKMATRIX_CUPTI"), *name;
  void *cupti = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL, *subscriber;
  if (!cupti) return CUPTI_NOT_LOADED;
  int (*subscribe)(void **, void *, void *) = dlsym(cupti, "cuptiSubscribe");
  int (*enable)(uint32_t, void *, int, uint32_t) = dlsym(cupti, "cuptiEnableCallback");
  int (*name_of)(int, uint32_t, const char **) = dlsym(cupti, "cuptiGetCallbackName");
  if (!subscribe || !enable || !name_of) return CUPTI_NOT_LOADED;
  prepare_stacks();
  set_cupti_code(code_around(subscribe));
  int error = subscribe(&subscriber, callback, NULL);
  for (uint32_t id = 1; id < CALLBACK_IDS && !error; id++)
    if (!name_of(DRIVER_DOMAIN, id, &name) && name && (rule_of[id] = rule_named(name)))
      error = enable(1, subscriber, DRIVER_DOMAIN, id);
  if (!error) error = enable(1, subscriber, RESOURCE_DOMAIN, CONTEXT_CREATED);
  if (!error) error = enable(1, subscriber, RESOURCE_DOMAIN, CONTEXT_ENDING);
  return error;
}

EXPORT int InitializeInjection(void) {
  if (counters && !self->cupti) {
    self->cupti = -CUPTI_CRASHED;  // This stays if the process dies inside CUPTI, as it may on Tegra.
    int error = attach();
    self->cupti = error ? -error : 1;
  }
  return 1;
}
