// What the parts of the native probe share. The probe never calls malloc for its own needs.
#pragma once
#define _GNU_SOURCE
#include <stddef.h>

#include "board.h"

#define EXPORT __attribute__((visibility("default")))
#define CALLER ((u64)__builtin_return_address(0))
#define ADD(target, amount) __atomic_add_fetch(&(target), (amount), __ATOMIC_RELAXED)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#pragma GCC visibility push(hidden)

// process.c. Until the board is open, and without one, `header` and `self` point to private blanks.
extern struct board *board;
extern struct header *header;
extern struct process *self;
extern __thread int is_first_thread;
extern __thread int in_probe;
extern __thread i64 python_line;
void lock(void);
void unlock(void);
void *own_memory(size_t bytes);
void free_own_memory(void *memory, size_t bytes);
i64 level_of(const struct process *process, enum resource resource);
void change_level(enum resource resource, i64 amount);
void note_peak(enum resource resource);

// sites.c
struct holding {  // something alive, and who it is charged to
  i64 amount, footprint;
  int32_t key, site;
};
struct code {  // a library's instructions
  u64 start, size;
};
static inline int is_in(struct code code, u64 address) { return address - code.start < code.size; }
struct code code_around(void *function);
void prepare_stacks(void);
struct moment now(void);
struct holding charge(enum resource, i64 amount, i64 footprint, const char *call, u64 caller);
void recharge(const struct holding *);  // these two need the lock
void discharge(const struct holding *);
void enter_window(void);
void forget_sites(void);

// table.c; all of it needs the lock. Handles of different kinds may have the same value.
enum kind { NONE, BLOCK, CUPTI_BLOCK, STACK, HANDLE_ALIAS, PHYSICAL, MAPPING, FIRST_CUDA_KIND };
struct entry {
  u64 handle, owner;
  int32_t kind, resource;
  i64 references;
  struct holding holding;
};
struct entry *find(int kind, u64 handle);
struct entry *insert(int kind, u64 handle);  // null when memory is out
void erase(struct entry *);
void erase_if(int (*doomed)(struct entry *, u64), u64 argument);
void forget_table(void);

// heap.c
extern struct code cupti_code;
void forget_tally(void);

// mapped.c
void forget_mappings(void);

// ledger.c
void ledger_create(int kind, enum resource, u64 handle, i64 amount, u64 context, const char *call);
struct entry ledger_destroy(int kind, u64 handle);
void ledger_restore(const struct entry *);
void ledger_end_context(u64 context);
void physical_create(u64 handle, enum resource, i64 bytes, const char *call);
void physical_retain(u64 handle, u64 address);
void physical_release(u64 handle);
void physical_map(u64 address, i64 bytes, u64 handle);
void physical_unmap(u64 address, i64 bytes);

#pragma GCC visibility pop
