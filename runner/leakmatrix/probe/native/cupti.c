// Feeds the ledger from CUPTI's driver-API callbacks. The driver loads this library through
// CUDA_INJECTION64_PATH. Calls are found by name at run time, so no CUDA header is needed.
#include "probe.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { DRIVER_DOMAIN = 1, RESOURCE_DOMAIN = 3, CONTEXT_CREATED = 1, CONTEXT_ENDING = 2 };
enum { CALLBACK_IDS = 2048, OUT_OF_MEMORY = 2, NOT_LOADED = 999 };

// The start of CUpti_CallbackData. Each argument that is read here fills one 64-bit word.
struct call_data {
  int is_exit;
  const char *name;
  const u64 *arguments;
  const int *result;
  const char *symbol;
  u64 context;
};

enum {
  POINTER = FIRST_CUDA_KIND, REGISTERED, ARRAY, MIPMAP, A_STREAM, AN_EVENT, A_CONTEXT,
  A_MODULE, LIBRARY, A_GRAPH, GRAPH_EXEC, A_TEXTURE, SURFACE,
};

enum action {
  DESTROY,        // (handle)
  MAKE,           // (*handle)
  MAKE_SECOND,    // (other, *handle)
  MAKE_BYTES,     // (*handle, bytes)
  MAKE_PITCHED,   // (*handle, *pitch, width, height)
  MAKE_ARRAY,     // (*handle, *descriptor)
  MAKE_ARRAY_3D,  // the same, with a depth
  MAKE_MIPMAP,    // (*handle, *descriptor, levels)
  REGISTER,       // (handle, bytes)
  VMM_CREATE, VMM_RETAIN, VMM_RELEASE, VMM_MAP, VMM_UNMAP,
};

static const struct rule {
  const char *name;  // The name has no _v2 or _ptsz.
  enum action action;
  int kind;
  enum resource resource;
  int outlives_context;
} rules[] = {
    {"cuMemAlloc", MAKE_BYTES, POINTER, DEVICE},
    {"cuMemAllocManaged", MAKE_BYTES, POINTER, DEVICE},
    {"cuMemAllocPitch", MAKE_PITCHED, POINTER, DEVICE},
    {"cuMemAllocAsync", MAKE_BYTES, POINTER, DEVICE, 1},
    {"cuMemAllocFromPoolAsync", MAKE_BYTES, POINTER, DEVICE, 1},
    {"cuMemFree", DESTROY, POINTER},
    {"cuMemFreeAsync", DESTROY, POINTER},
    {"cuMemCreate", VMM_CREATE, NONE, DEVICE},
    {"cuMemRetainAllocationHandle", VMM_RETAIN},
    {"cuMemRelease", VMM_RELEASE},
    {"cuMemMap", VMM_MAP},
    {"cuMemUnmap", VMM_UNMAP},
    {"cuArrayCreate", MAKE_ARRAY, ARRAY, DEVICE},
    {"cuArray3DCreate", MAKE_ARRAY_3D, ARRAY, DEVICE},
    {"cuArrayDestroy", DESTROY, ARRAY},
    {"cuMipmappedArrayCreate", MAKE_MIPMAP, MIPMAP, DEVICE},
    {"cuMipmappedArrayDestroy", DESTROY, MIPMAP},
    {"cuMemAllocHost", MAKE_BYTES, POINTER, PINNED},
    {"cuMemHostAlloc", MAKE_BYTES, POINTER, PINNED},
    {"cuMemFreeHost", DESTROY, POINTER},
    {"cuMemHostRegister", REGISTER, REGISTERED, PINNED},
    {"cuMemHostUnregister", DESTROY, REGISTERED},
    {"cuStreamCreate", MAKE, A_STREAM, STREAM},
    {"cuStreamCreateWithPriority", MAKE, A_STREAM, STREAM},
    {"cuGreenCtxStreamCreate", MAKE, A_STREAM, STREAM},
    {"cuStreamDestroy", DESTROY, A_STREAM},
    {"cuEventCreate", MAKE, AN_EVENT, EVENT},
    {"cuIpcOpenEventHandle", MAKE, AN_EVENT, EVENT},
    {"cuEventDestroy", DESTROY, AN_EVENT},
    {"cuModuleLoad", MAKE, A_MODULE, MODULE},
    {"cuModuleLoadData", MAKE, A_MODULE, MODULE},
    {"cuModuleLoadDataEx", MAKE, A_MODULE, MODULE},
    {"cuModuleLoadFatBinary", MAKE, A_MODULE, MODULE},
    {"cuModuleUnload", DESTROY, A_MODULE},
    {"cuLibraryLoadData", MAKE, LIBRARY, MODULE, 1},
    {"cuLibraryLoadFromFile", MAKE, LIBRARY, MODULE, 1},
    {"cuLibraryUnload", DESTROY, LIBRARY},
    {"cuGraphCreate", MAKE, A_GRAPH, GRAPH, 1},
    {"cuGraphClone", MAKE, A_GRAPH, GRAPH, 1},
    {"cuStreamEndCapture", MAKE_SECOND, A_GRAPH, GRAPH, 1},
    {"cuGraphDestroy", DESTROY, A_GRAPH},
    {"cuGraphInstantiate", MAKE, GRAPH_EXEC, GRAPH},
    {"cuGraphInstantiateWithFlags", MAKE, GRAPH_EXEC, GRAPH},
    {"cuGraphInstantiateWithParams", MAKE, GRAPH_EXEC, GRAPH},
    {"cuGraphExecDestroy", DESTROY, GRAPH_EXEC},
    {"cuTexObjectCreate", MAKE, A_TEXTURE, TEXTURE},
    {"cuTexObjectDestroy", DESTROY, A_TEXTURE},
    {"cuSurfObjectCreate", MAKE, SURFACE, TEXTURE},
    {"cuSurfObjectDestroy", DESTROY, SURFACE},
};

static const struct rule *rule_of[CALLBACK_IDS];

// A descriptor is width, height and perhaps depth, then the format and the number of channels.
static i64 array_bytes(const u64 *descriptor, int dimensions, unsigned levels) {
  const unsigned *element = (const unsigned *)(descriptor + dimensions);
  unsigned format = element[0];
  i64 channel = format == 2 || format == 9 || format == 16 ? 2 : format == 3 || format == 10 || format == 32 ? 4 : 1;
  i64 total = 0;
  for (unsigned level = 0; level < levels && level < 32; level++) {
    i64 bytes = channel * element[1];
    for (int i = 0; i < dimensions; i++) bytes *= descriptor[i] >> level ? descriptor[i] >> level : 1;
    total += bytes;
  }
  return total;
}

static i64 amount_of(enum action action, const u64 *arguments, int succeeded) {
  switch (action) {
    case MAKE_BYTES: case REGISTER: case VMM_CREATE: return arguments[1];
    case MAKE_PITCHED: return (succeeded ? *(u64 *)arguments[1] : arguments[2]) * arguments[3];
    case MAKE_ARRAY: return array_bytes((u64 *)arguments[1], 2, 1);
    case MAKE_ARRAY_3D: return array_bytes((u64 *)arguments[1], 3, 1);
    case MAKE_MIPMAP: return array_bytes((u64 *)arguments[1], 3, (unsigned)arguments[2]);
    default: return 1;
  }
}

// Remembers how the sizes of device requests changed, and the last one that was refused.
static void note_request(i64 bytes, int refused) {
  struct out_of_memory *oom = &header->oom;
  if (!oom->count || oom->requests[(oom->count - 1) % REQUESTS] != bytes)
    oom->requests[(ADD(oom->count, 1) - 1) % REQUESTS] = bytes;
  if (!refused) return;
  oom->asked = bytes;
  oom->held = self->level[DEVICE];
  oom->free = -1;  // CUPTI forbids CUDA calls in a callback, but NVML is safe.
  void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW), *device;
  const char *uuid = getenv("LEAKMATRIX_GPU");
  if (!nvml || !uuid) return;
  int (*start)(void) = dlsym(nvml, "nvmlInit_v2");
  int (*by_uuid)(const char *, void **) = dlsym(nvml, "nvmlDeviceGetHandleByUUID");
  int (*memory)(void *, u64 *) = dlsym(nvml, "nvmlDeviceGetMemoryInfo");
  u64 total_free_used[3];
  if (start && by_uuid && memory && !start() && !by_uuid(uuid, &device) && !memory(device, total_free_used))
    oom->free = total_free_used[1];
}

static void created(const struct rule *rule, const struct call_data *call) {
  const u64 *arguments = call->arguments;
  if (*call->result && *call->result != OUT_OF_MEMORY) return;
  i64 amount = amount_of(rule->action, arguments, !*call->result);
  if (rule->resource == DEVICE) note_request(amount, *call->result);
  const u64 *out = rule->action == REGISTER ? arguments : (u64 *)arguments[rule->action == MAKE_SECOND];
  if (*call->result || !out || !*out) return;
  if (rule->action == VMM_CREATE) {
    int on_device = ((const int *)arguments[2])[2] == 1;  // CUmemAllocationProp.location.type
    physical_create(*out, on_device ? DEVICE : PINNED, amount, rule->name);
  } else {
    ledger_create(rule->kind, rule->resource, *out, amount, rule->outlives_context ? 0 : call->context, rule->name);
  }
}

static void on_call(const struct rule *rule, const struct call_data *call) {
  static __thread struct entry destroyed;
  const u64 *arguments = call->arguments;
  int succeeded = call->is_exit && !*call->result;
  switch (rule->action) {
    case DESTROY:  // It counts on entry, because another thread may get the same handle before this returns.
      if (!call->is_exit) destroyed = ledger_destroy(rule->kind, arguments[0]);
      else if (!succeeded) ledger_restore(&destroyed);
      break;
    case VMM_RELEASE:
      if (!call->is_exit) physical_release(arguments[0]);
      break;
    case VMM_RETAIN:
      if (succeeded) physical_retain(*(u64 *)arguments[0], arguments[1]);
      break;
    case VMM_MAP:
      if (succeeded) physical_map(arguments[0], arguments[1], arguments[3]);
      break;
    case VMM_UNMAP:
      if (succeeded) physical_unmap(arguments[0], arguments[1]);
      break;
    default:
      if (call->is_exit) created(rule, call);
  }
}

static void callback(void *unused, int domain, uint32_t id, const void *data) {
  (void)unused;
  if (domain == DRIVER_DOMAIN && id < CALLBACK_IDS && rule_of[id]) on_call(rule_of[id], data);
  if (domain != RESOURCE_DOMAIN) return;
  u64 context = *(const u64 *)data;
  if (id == CONTEXT_CREATED) ledger_create(A_CONTEXT, CONTEXT, context, 1, context, "cuCtxCreate");
  if (id == CONTEXT_ENDING) ledger_end_context(context);
}

static const struct rule *rule_named(const char *name) {
  size_t length = strcspn(name, "_");
  for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
    if (strlen(rules[i].name) != length || strncmp(rules[i].name, name, length)) continue;
    // Without _v2, these are the 32-bit calls of CUDA 3.1, with other arguments.
    static const char *const replaced[] = {"cuMemAlloc",     "cuMemAllocPitch", "cuMemFree",
                                           "cuMemAllocHost", "cuArrayCreate",   "cuArray3DCreate"};
    for (size_t j = 0; j < sizeof replaced / sizeof *replaced; j++)
      if (!strcmp(replaced[j], name)) return NULL;
    return &rules[i];
  }
  return NULL;
}

static int attach(void) {
  const char *path = getenv("LEAKMATRIX_CUPTI"), *name;
  void *cupti = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL, *subscriber;
  if (!cupti) return NOT_LOADED;
  int (*subscribe)(void **, void *, void *) = dlsym(cupti, "cuptiSubscribe");
  int (*enable)(uint32_t, void *, int, uint32_t) = dlsym(cupti, "cuptiEnableCallback");
  int (*name_of)(int, uint32_t, const char **) = dlsym(cupti, "cuptiGetCallbackName");
  if (!subscribe || !enable || !name_of) return NOT_LOADED;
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
    int error = attach();
    self->cupti = error ? -error : 1;
  }
  return 1;
}
