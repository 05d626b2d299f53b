// Counts the heap by standing in front of the process's allocator.
#include "probe.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct {
  void *(*malloc)(size_t), *(*calloc)(size_t, size_t), *(*realloc)(void *, size_t);
  void *(*memalign)(size_t, size_t), *(*aligned_alloc)(size_t, size_t), *(*valloc)(size_t);
  int (*posix_memalign)(void **, size_t, size_t);
  size_t (*usable_size)(void *);
  void (*free)(void *);
  int is_glibc;
} next;

// Older dlsym allocates, so it is served from here until the real allocator is known.
static char early[4096] __attribute__((aligned(16)));

static int is_early(void *block) { return (size_t)((char *)block - early) < sizeof early; }

static void *early_block(size_t bytes) {
  static size_t used;
  if (bytes > sizeof early - used) return NULL;
  used += (bytes + 15) & ~(size_t)15;
  return early + used - ((bytes + 15) & ~(size_t)15);
}

__attribute__((cold)) static int find_allocator(void) {
  static int looking;
  if (looking) return 0;
  looking = 1;
  next.malloc = dlsym(RTLD_NEXT, "malloc");
  next.calloc = dlsym(RTLD_NEXT, "calloc");
  next.realloc = dlsym(RTLD_NEXT, "realloc");
  next.memalign = dlsym(RTLD_NEXT, "memalign");
  next.aligned_alloc = dlsym(RTLD_NEXT, "aligned_alloc");
  next.valloc = dlsym(RTLD_NEXT, "valloc");
  next.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign");
  next.usable_size = dlsym(RTLD_NEXT, "malloc_usable_size");
  next.is_glibc = (void *)next.malloc == dlsym(RTLD_NEXT, "__libc_malloc");
  next.free = dlsym(RTLD_NEXT, "free");
  return 1;
}

static inline int ready(void) { return !UNLIKELY(!next.free) || find_allocator(); }

// What a block takes from the heap. glibc keeps that in the word before it.
static inline i64 glibc_footprint(void *block) { return ((size_t *)block)[-1] & ~(size_t)7; }

static inline i64 footprint(void *block) {
  return UNLIKELY(!next.is_glibc) ? (i64)next.usable_size(block) : glibc_footprint(block);
}

static __thread i64 *tally;
static __thread int has_asked_for_tally;

void forget_tally(void) {
  tally = NULL;
  has_asked_for_tally = 0;
}

// Takes an unused tally, or goes on with that of a thread that has ended. Threads beyond them use atomics.
__attribute__((cold)) static void claim_tally(void) {
  int error = errno;
  has_asked_for_tally = 1;
  i64 thread = syscall(SYS_gettid);
  for (i64 i = 0; !tally && i < TALLIES && self->pid == getpid(); i++) {  // a vfork child shares `self`
    i64 owner = self->tally[i].thread;
    if (owner && (syscall(SYS_tgkill, self->pid, owner, 0L) == 0 || errno != ESRCH)) continue;
    if (!__sync_bool_compare_and_swap(&self->tally[i].thread, owner, thread)) continue;
    if (!owner) ADD(self->tallies, 1);
    tally = &self->tally[i].bytes;
  }
  errno = error;
}

static inline void count(i64 bytes) {
  if (UNLIKELY(!has_asked_for_tally) && self->pid && next.is_glibc && !(header->flags & PEAKS)) claim_tally();
  if (tally) *tally += bytes;
  else ADD(self->level[HEAP], bytes);
}

__attribute__((noinline)) static void watch(void *block, size_t bytes, const char *call, u64 caller) {
  if (in_probe) return;
  if (header->flags & PEAKS) note_peak(HEAP);
  if (!(header->flags & TRACE)) return;
  struct holding holding = charge(HEAP, bytes, footprint(block), call, caller);
  lock();
  struct entry *entry = insert(BLOCK, (u64)block);
  if (entry) entry->holding = holding;
  unlock();
}

__attribute__((noinline)) static void unwatch(void *block) {
  lock();
  enter_window();
  struct entry *entry = find(BLOCK, (u64)block);
  if (entry) {
    discharge(&entry->holding);
    erase(entry);
  }
  unlock();
}

// CUPTI keeps 14 MB for every context that it has seen. That is the probe's doing, not the case's.
struct code cupti_code;

__attribute__((noinline)) static int set_aside(void *block) {
  lock();
  int noted = insert(CUPTI_BLOCK, (u64)block) != NULL;
  unlock();
  if (noted) ADD(self->own_heap, footprint(block));
  return noted;
}

__attribute__((noinline)) static int was_set_aside(void *block) {
  lock();
  struct entry *entry = find(CUPTI_BLOCK, (u64)block);
  if (entry) erase(entry);
  unlock();
  if (entry) ADD(self->own_heap, -footprint(block));
  return entry != NULL;
}

static inline void *born(void *block, size_t bytes, const char *call, u64 caller) {
  if (UNLIKELY(!block || (is_in(cupti_code, caller) && set_aside(block)))) return block;
  count(footprint(block));
  if (UNLIKELY(header->flags & (PEAKS | TRACE))) watch(block, bytes, call, caller);
  return block;
}

static inline void dying(void *block, u64 caller) {
  if (UNLIKELY(is_in(cupti_code, caller) && was_set_aside(block))) return;
  count(-footprint(block));
  if (UNLIKELY(header->flags & TRACE)) unwatch(block);
}

// Nearly every call of malloc and free has only to be added up.
static inline int is_plain(u64 caller) {
  return !UNLIKELY(!tally || header->flags & TRACE || is_in(cupti_code, caller));
}

__attribute__((noinline)) static void *full_malloc(size_t bytes, u64 caller) {
  return ready() ? born(next.malloc(bytes), bytes, "malloc", caller) : early_block(bytes);
}

EXPORT void *malloc(size_t bytes) {
  if (!is_plain(CALLER)) return full_malloc(bytes, CALLER);
  void *block = next.malloc(bytes);
  if (block) *tally += glibc_footprint(block);
  return block;
}

EXPORT void *calloc(size_t items, size_t bytes) {
  if (!ready()) return early_block(items * bytes);
  return born(next.calloc(items, bytes), items * bytes, "calloc", CALLER);
}

__attribute__((noinline)) static void full_free(void *block, u64 caller) {
  if (!ready()) return;
  dying(block, caller);
  next.free(block);
}

EXPORT void free(void *block) {
  if (UNLIKELY(!block || is_early(block))) return;
  if (!is_plain(CALLER)) return full_free(block, CALLER);
  *tally -= glibc_footprint(block);
  next.free(block);
}

EXPORT void *realloc(void *block, size_t bytes) {
  if (is_early(block)) {
    size_t left = early + sizeof early - (char *)block;
    void *moved = malloc(bytes);
    return moved ? memmove(moved, block, bytes < left ? bytes : left) : NULL;
  }
  if (!ready()) return early_block(bytes);
  if (block) dying(block, CALLER);
  void *moved = next.realloc(block, bytes);
  if (!moved && block && bytes) count(footprint(block));  // it failed, and the old block lives on
  return born(moved, bytes, "realloc", CALLER);
}

EXPORT void *memalign(size_t alignment, size_t bytes) {
  return ready() ? born(next.memalign(alignment, bytes), bytes, "memalign", CALLER) : NULL;
}

EXPORT void *aligned_alloc(size_t alignment, size_t bytes) {
  return ready() ? born(next.aligned_alloc(alignment, bytes), bytes, "aligned_alloc", CALLER) : NULL;
}

EXPORT void *valloc(size_t bytes) { return ready() ? born(next.valloc(bytes), bytes, "valloc", CALLER) : NULL; }

EXPORT int posix_memalign(void **block, size_t alignment, size_t bytes) {
  int error = ready() ? next.posix_memalign(block, alignment, bytes) : ENOMEM;
  if (!error) born(*block, bytes, "posix_memalign", CALLER);
  return error;
}
