// What the files of the native probe share. The probe never calls malloc for its own needs.
//
// The sections below are in the order of the files' layers: a file uses only those above it.
// tests/probe/test_portability.py checks that from the object files.
#pragma once
#define _GNU_SOURCE
#include <stddef.h>
#include <time.h>

#include "counters.h"

#define EXPORT __attribute__((visibility("default")))
#define CALLER ((u64)__builtin_return_address(0))
#define ADD(target, amount) __atomic_add_fetch(&(target), (amount), __ATOMIC_RELAXED)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LENGTH(array) (sizeof(array) / sizeof *(array))

#pragma GCC visibility push(hidden)

// == state.c
// Until the shared file is open, and without one, `header` and `self` point to private blanks.
extern struct counters *counters;
extern struct header *header;
extern struct process *self, blank_process;
extern const i64 *trace_flags;  // These are the header's flags, unless the process chooses for itself.
static inline int is_tracing(void) { return *trace_flags & TRACE; }
extern char counters_path[1024];
extern __thread int is_first_thread, in_probe, is_forking;
extern __thread i64 python_line;
extern void (*on_first_call_in_child)(void);
// Other libraries' fork handlers may allocate in a child before the probe's own handler has run.
static inline void notice_fork(void) {
  if (UNLIKELY(is_forking)) on_first_call_in_child();
}
int lock(void) __attribute__((warn_unused_result));  // If it returns 0, the caller skips its bookkeeping.
void unlock(void);
void reset_lock(void);
int wait_briefly(i64 *waiting_since);
u64 whole_pages(size_t bytes);  // A page has 64 KiB on some aarch64 systems.
void *own_memory(size_t bytes);
void free_own_memory(void *memory, size_t bytes);
void publish_own_bytes(void);
i64 nanoseconds(clockid_t clock);
struct moment now(void);
i64 level_of(const struct process *process, enum resource resource);
void change_level(enum resource resource, i64 amount);
void note_peak(enum resource resource);
struct code {  // This is the span of a library's instructions.
  u64 start, size;
};
static inline int is_in(struct code code, u64 address) { return address - code.start < code.size; }
struct code code_around(void *function);
static inline u64 mix(u64 hash, u64 value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15ull;
  return hash ^ hash >> 29;
}
void append(char *text, size_t size, const char *more);
void append_number(char *text, size_t size, u64 number);

// == table.c
// All of it needs the lock. Handles of different kinds may have the same value.
enum kind {
  NONE, BLOCK, CUPTI_BLOCK, STACK, HANDLE_ALIAS, PHYSICAL, MAPPING, EFFECT, EFFECT_COUNT, UNSURE_ALLOCATION,
  FIRST_POOL_KIND, FIRST_CUDA_KIND = FIRST_POOL_KIND + POOLS,
  // The owner of each of these is the context with which it ends, or 0.
  POINTER = FIRST_CUDA_KIND, GRAPH_MEMORY, REGISTERED, ARRAY, MIPMAP, ADDRESS_RANGE, A_MEMPOOL,
  A_CONTEXT, GREEN_CONTEXT, A_STREAM, AN_EVENT, A_MODULE, LIBRARY, LINK_STATE,
  A_GRAPH, GRAPH_EXEC, CAPTURE, USER_OBJECT, USER_REFERENCES, A_TEXTURE, SURFACE, TEXTURE_REFERENCE,
  IPC_MEMORY, IPC_OPENINGS, EXTERNAL_MEMORY, EXTERNAL_SEMAPHORE, GRAPHICS_RESOURCE, EGL_CONNECTION,
  NOTIFICATION, LOG_CALLBACK,
};
struct holding {  // This is something alive, with the key and the site that it is charged to.
  i64 amount, footprint;
  i64 key : 18, site : 20, window : 26;
};
struct entry {
  u64 handle, owner;
  int32_t kind, resource;
  i64 references;
  struct holding holding;
};
struct entry *find(int kind, u64 handle);
struct entry *insert(int kind, u64 handle);  // It returns null when memory is out.
void erase(struct entry *);
void erase_if(int (*should_erase)(struct entry *, u64), u64 argument);
void forget_table(void);

// == sites.c
extern i64 sites_made;
void prepare_stacks(void);
void pause_unwinding(void);
void resume_unwinding(void);
struct holding charge(enum resource, i64 amount, i64 footprint, const char *call, u64 caller);
struct holding charge_pool(int pool, i64 amount, u64 caller);
void recharge(const struct holding *);  // These three need the lock.
void discharge(const struct holding *);
void open_window(void);
void forget_sites(void);
int stack_of(u64 caller, void **frames);  // It returns the depth, which is 0 if no stack may be taken.

// == block_log.c
int log_block(void *block, int is_free, u64 caller);

// == weigh.c
void await_weighing(void);
void weigh_device_high(void);

// == ledger.c
void ledger_create(int kind, enum resource, u64 handle, i64 amount, u64 context, const char *call);
struct entry ledger_destroy(int kind, u64 handle);
void ledger_restore(const struct entry *);
void ledger_end_context(u64 context);
struct entry *insert_note(int kind, u64 handle, u64 context);  // It needs the lock.
i64 change_references(int kind, u64 handle, i64 change, u64 context);
void physical_create(u64 handle, enum resource, i64 bytes, const char *call);
int physical_reopen(u64 handle);
void physical_retain(u64 handle, u64 address);
void physical_release(u64 handle);
void physical_map(u64 address, i64 bytes, u64 handle);
void physical_unmap(u64 address, i64 bytes);

// == allocator.c
extern struct allocator {
  void *(*malloc)(size_t), *(*calloc)(size_t, size_t), *(*realloc)(void *, size_t);
  void *(*memalign)(size_t, size_t), *(*aligned_alloc)(size_t, size_t), *(*valloc)(size_t), *(*pvalloc)(size_t);
  int (*posix_memalign)(void **, size_t, size_t);
  size_t (*usable_size)(void *);  // This is null if the allocator has none of its own.
  void (*free)(void *);
  int is_glibc;
  int can_size;      // Until libraries have started up, a sanitizer cannot be asked about a block.
  struct code code;  // This is empty for glibc.
} allocator;
extern char early_blocks[4096];
static inline int is_early(void *block) { return (size_t)((char *)block - early_blocks) < sizeof early_blocks; }
void *early_block(size_t bytes);
int find_allocator(void);
static inline int has_allocator(void) { return !UNLIKELY(!allocator.free) || find_allocator(); }
i64 size_by_allocator(void *block);
int mark_counted(void *block);
int unmark_counted(void *block);

// == mapped.c
void find_mapping_functions(void);
int is_mapped(u64 address);  // It needs the lock.
void forget_mappings(void);

// == pools.c

// == heap.c
void set_cupti_code(struct code);
void *count_block(void *block, size_t bytes, const char *call, u64 caller);
void uncount_block(void *block);
void *allocate_for(u64 caller, size_t bytes, size_t alignment);
void release_block(void *block);
void release_tally(void);
i64 heap_traits(void);

// == operators.c
void find_operators(void);

// == contexts.c
enum lifetime { CURRENT_CONTEXT, PRIMARY_CONTEXT, NO_CONTEXT };  // An object ends with this, at the latest.
void mark_green_call(int is_inside);
void context_created(u64 context);
void context_ending(u64 context);
u64 owner_of(enum lifetime, u64 current_context);

// == graphs.c
enum { LEGACY_STREAM = 1, PER_THREAD_STREAM = 2 };
void add_memory_node(u64 graph, u64 address, i64 bytes);  // A node that frees has 0 bytes.
void copy_effects(u64 to, u64 from);
void forget_effects(u64 graph);
void begin_capture(u64 stream, u64 graph, u64 context);
int end_capture(u64 stream, u64 graph);
int capture_allocation(u64 stream, u64 address, i64 bytes);
void free_graph_memory(u64 address, const u64 *stream);
void launch_graph(u64 graph, u64 context, const char *call);

// == rules.c
// Each action is shown with the arguments that it reads. The rule gives the place of the one marked @.
enum action {
  MAKE,                // (@*handle)
  MAKE_BYTES,          // (*handle, bytes)
  MAKE_IN_STREAM,      // (*handle, bytes, @stream)
  MAKE_PITCHED,        // (*handle, *pitch, width, height)
  MAKE_ARRAY,          // (*handle, *descriptor)
  MAKE_ARRAY_3D,       // the same, with a depth
  MAKE_MIPMAP,         // (*handle, *descriptor, levels)
  MAKE_GREEN_CONTEXT,  // (*handle)
  MAKE_USER_OBJECT,    // (*handle, -, -, references)
  REGISTER,            // (handle, bytes)
  INSTANTIATE,         // (*handle, graph)
  OPEN_IPC,            // (*address)
  VMM_CREATE,          // (*handle, bytes, *properties)
  VMM_OBJECT,          // (*handle)
  LAST_MAKING = VMM_OBJECT,
  DESTROY, DESTROY_STREAM, DESTROY_GRAPH, FREE, CLOSE_IPC, VMM_RELEASE,  // (@handle)
  DESTROY_INDIRECT,                                                      // (*handle)
  FREE_IN_STREAM,                                                        // (address, stream)
  RETAIN_USER_OBJECT, RELEASE_USER_OBJECT,                               // (handle, references)
  GIVE_USER_OBJECT,                                                      // (-, @handle, references and flags)
  BEGIN_CAPTURE,                                                         // (stream, perhaps @graph)
  END_CAPTURE,                                                           // (stream, @*graph)
  ADD_NODE, ADD_ALLOCATION_NODE, ADD_FREE_NODE,                          // (-, graph, @description)
  UPDATE_GRAPH,                                                          // (executable graph, graph)
  LAUNCH_GRAPH,                                                          // (executable graph)
  VMM_RETAIN, VMM_MAP, VMM_UNMAP, CONVERT_GREEN_CONTEXT, UNCOUNTED, IGNORE,
};
struct rule {
  const char *name;
  enum action action;
  enum kind kind;
  enum resource resource;
  enum lifetime lifetime;
  int at;
};
const struct rule *rule_named(const char *name);

// == calls.c
struct call {  // This is the start of CUpti_CallbackData. Its arguments are read as 64-bit words.
  int is_exit;
  const char *name;
  const u64 *arguments;
  const int *result;
  const char *symbol;
  u64 context;
};
void on_call(const struct rule *, const struct call *);

// == cupti.c

// == activity.c

// == notes.c
void note_exit(void);
void remove_notes(i64 slot);

// == slots.c
i64 living_slot(i64 pid);
void claim_slot_after_exec(char **argv, i64 traits);
void claim_slot_after_fork(const struct process *parent);
void release_slot(void);

// == environment.c
void save_environment(void);
size_t restored_size(char *const *environment);
char *const *restore_environment(char *const *environment, void *room);
size_t exports_size(const char *command);
const char *with_exports(const char *command, char *room);

// == exec.c
void find_exec_functions(void);

// == wait.c
void find_wait_functions(void);

// == process.c

// == loop.c

#pragma GCC visibility pop
