// Applies the rule of a driver call to the ledger, as the call begins and as it ends.
#include "probe.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_MEMORY = 2, ON_DEVICE = 1, MOVED = 1 };               // These are values from cuda.h.
enum { CHILD_GRAPH_NODE = 4, ALLOCATION_NODE = 10, FREE_NODE = 11 };  // CUgraphNodeType

struct allocation_node {  // CUDA_MEM_ALLOC_NODE_PARAMS
  u64 pool_and_access[13], bytes, address;
};

struct node {  // CUgraphNodeParams
  int type, reserved[3];
  union {
    struct {
      u64 graph;
      int ownership;
    } child;
    struct allocation_node allocation;
    u64 freed_address;
  };
};

// This is what the thread's current call took out of the ledger.
static __thread struct entry destroyed;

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
    case MAKE_BYTES: case MAKE_IN_STREAM: case REGISTER: case VMM_CREATE: return arguments[1];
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

static void note_uncounted(const char *name) {
  if (!name || !lock()) return;
  struct uncounted *call = header->uncounted;
  while (call < header->uncounted + UNCOUNTED_CALLS - 1 && call->count && strncmp(call->name, name, CALL_BYTES - 1))
    call++;
  if (ADD(call->count, 1) == 1) append(call->name, CALL_BYTES, name);
  unlock();
}

// Returns the handle that a call has made, or 0.
static u64 handle_made(const struct rule *rule, const struct call *call) {
  if (*call->result) return 0;
  if (rule->action == REGISTER) return call->arguments[0];
  const u64 *out = (u64 *)call->arguments[rule->action == MAKE_IN_STREAM ? 0 : rule->at];
  return out ? *out : 0;
}

static u64 opening(u64 address, i64 number) { return mix(mix(0, address), number); }

static void created(const struct rule *rule, const struct call *call) {
  const u64 *arguments = call->arguments;
  if (*call->result && *call->result != OUT_OF_MEMORY) return;
  i64 amount = amount_of(rule->action, arguments, !*call->result);
  if (rule->resource == DEVICE) note_request(amount, *call->result);
  u64 handle = handle_made(rule, call);
  if (!handle) return;
  switch (rule->action) {
    case VMM_CREATE:  // The third number of CUmemAllocationProp is the type of its location.
      return physical_create(handle, ((int *)arguments[2])[2] == ON_DEVICE ? DEVICE : PINNED, amount, rule->name);
    case VMM_OBJECT:
      if (!physical_reopen(handle)) physical_create(handle, rule->resource, 1, rule->name);
      return;
    case MAKE_IN_STREAM:
      if (capture_allocation(arguments[rule->at], handle, amount)) return;
      break;
    case INSTANTIATE:
      forget_effects(handle);  // An earlier one with this handle may have ended with its context.
      copy_effects(handle, arguments[1]);
      break;
    case MAKE_USER_OBJECT:
      change_references(USER_REFERENCES, handle, (unsigned)arguments[3], 0);
      break;
    case OPEN_IPC:  // Each opening of the same memory gives the same address, and must be closed.
      handle = opening(handle, change_references(IPC_OPENINGS, handle, 1, owner_of(rule->lifetime, call->context)));
      break;
    default: break;
  }
  ledger_create(rule->kind, rule->resource, handle, amount, owner_of(rule->lifetime, call->context), rule->name);
}

// It counts on entry, because another thread may get the same handle before the call returns.
static void destroy(int kind, u64 handle, const struct call *call) {
  if (!call->is_exit) destroyed = ledger_destroy(kind, handle);
  else if (*call->result) ledger_restore(&destroyed);
}

// A user object is counted while the program holds a reference. Those of a graph end with the graph.
static void release_user_object(u64 object, unsigned references, const struct call *call) {
  if (!call->is_exit) {
    int is_last = !change_references(USER_REFERENCES, object, -(i64)references, 0);
    destroyed = is_last ? ledger_destroy(USER_OBJECT, object) : (struct entry){0};
  } else if (*call->result) {
    change_references(USER_REFERENCES, object, references, 0);
    ledger_restore(&destroyed);
  }
}

static void close_ipc(u64 address, const struct call *call) {
  if (!call->is_exit) {
    destroyed = ledger_destroy(IPC_MEMORY, opening(address, change_references(IPC_OPENINGS, address, -1, 0) + 1));
  } else if (*call->result && destroyed.kind) {
    change_references(IPC_OPENINGS, address, 1, destroyed.owner);
    ledger_restore(&destroyed);
  }
}

static void add_node(u64 graph, const struct node *node) {
  if (node->type == ALLOCATION_NODE) add_memory_node(graph, node->allocation.address, node->allocation.bytes);
  if (node->type == FREE_NODE) add_memory_node(graph, node->freed_address, 0);
  if (node->type != CHILD_GRAPH_NODE || node->child.ownership != MOVED) return;
  ledger_destroy(A_GRAPH, node->child.graph);  // It now ends with its parent.
  copy_effects(graph, node->child.graph);
  forget_effects(node->child.graph);
}

// Handles the calls that matter only once they have succeeded.
static void succeeded(const struct rule *rule, const struct call *call) {
  const u64 *arguments = call->arguments;
  u64 argument = arguments[rule->at];
  const struct allocation_node *allocation = (void *)argument;
  switch (rule->action) {
    case VMM_RETAIN: return physical_retain(*(u64 *)arguments[0], arguments[1]);
    case VMM_MAP: return physical_map(arguments[0], arguments[1], arguments[3]);
    case VMM_UNMAP: return physical_unmap(arguments[0], arguments[1]);
    case RETAIN_USER_OBJECT: return (void)change_references(USER_REFERENCES, argument, (unsigned)arguments[1], 0);
    case BEGIN_CAPTURE:
      return begin_capture(arguments[0], rule->at ? argument : 0, owner_of(CURRENT_CONTEXT, call->context));
    case ADD_NODE: return add_node(arguments[1], (void *)argument);
    case ADD_ALLOCATION_NODE: return add_memory_node(arguments[1], allocation->address, allocation->bytes);
    case ADD_FREE_NODE: return add_memory_node(arguments[1], argument, 0);
    case UPDATE_GRAPH:
      forget_effects(arguments[0]);
      return copy_effects(arguments[0], arguments[1]);
    case LAUNCH_GRAPH: return launch_graph(arguments[0], call->context, rule->name);
    default: return;
  }
}

void on_call(const struct rule *rule, const struct call *call) {
  const u64 *arguments = call->arguments;
  int has_succeeded = call->is_exit && !*call->result;
  if (rule->action == UNCOUNTED || !arguments) {  // CUPTI describes no arguments for some calls, such as EGL's.
    if (has_succeeded) note_uncounted(call->name);
    return;
  }
  u64 argument = arguments[rule->at];
  switch (rule->action) {
    case DESTROY: return destroy(rule->kind, argument, call);
    case DESTROY_INDIRECT: return destroy(rule->kind, argument ? *(u64 *)argument : 0, call);
    case DESTROY_STREAM:
      if (!call->is_exit && argument > PER_THREAD_STREAM) end_capture(argument, 0);
      return destroy(rule->kind, argument, call);
    case DESTROY_GRAPH:
      if (!call->is_exit) forget_effects(argument);
      return destroy(rule->kind, argument, call);
    case FREE: case FREE_IN_STREAM:
      if (has_succeeded && !destroyed.kind) free_graph_memory(argument, rule->action == FREE ? NULL : &arguments[1]);
      return destroy(rule->kind, argument, call);
    case CLOSE_IPC: return close_ipc(argument, call);
    case RELEASE_USER_OBJECT: return release_user_object(argument, arguments[1], call);
    case GIVE_USER_OBJECT:  // The count and the flags share a word.
      if (arguments[2] >> 32 & MOVED) release_user_object(argument, arguments[2], call);
      return;
    case VMM_RELEASE:
      if (!call->is_exit) physical_release(argument);
      return;
    case END_CAPTURE:
      if (call->is_exit && end_capture(arguments[0], handle_made(rule, call))) created(rule, call);
      return;
    case MAKE_GREEN_CONTEXT: case CONVERT_GREEN_CONTEXT:
      mark_green_call(!call->is_exit);
      break;
    default: break;
  }
  if (rule->action <= LAST_MAKING && call->is_exit) created(rule, call);
  else if (has_succeeded) succeeded(rule, call);
}
