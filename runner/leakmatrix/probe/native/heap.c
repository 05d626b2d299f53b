// Counts the heap by standing in front of the process's allocator.
#include "probe.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// Returns what a block takes from the heap. glibc keeps that in the word before it.
static inline i64 glibc_footprint(void *block) { return ((size_t *)block)[-1] & ~(size_t)7; }

static inline i64 footprint(void *block) {
  return UNLIKELY(!allocator.is_glibc) ? size_by_allocator(block) : glibc_footprint(block);
}

// CUPTI keeps 14 MB for every context that it has seen. That is the probe's doing, not the case's, so its
// blocks are set aside. Anyone may free them: libc does, for a thread that ends. To keep free() fast, a
// filter counts such blocks by their address, and only a hit needs a closer look.
enum {
  FILTER_SIZE = 1 << 20,  // Few addresses collide even among 100,000 blocks.
  FILTER_FULL = 255,      // A count that has reached this stays there.
  BLOCK_ALIGNMENT = 16,
};
static struct code cupti_code;
static unsigned char filter[FILTER_SIZE];

static inline unsigned char *filter_of(void *block) { return &filter[(u64)block / BLOCK_ALIGNMENT % FILTER_SIZE]; }

// The filter's pages are touched now, because touching them one by one would look like growth.
void set_cupti_code(struct code code) {
  for (size_t at = 0; at < sizeof filter; at += getpagesize()) __atomic_fetch_or(&filter[at], 0, __ATOMIC_RELAXED);
  cupti_code = code;
}

static __thread i64 *tally;
static __thread int has_asked_for_tally;

// A thread that is about to fork gives up its tally, so that the child cannot write to the parent's.
void release_tally(void) {
  i64 *bytes = tally;
  tally = NULL;
  has_asked_for_tally = 0;
  if (bytes) __atomic_store_n(&((struct tally *)((char *)bytes - offsetof(struct tally, bytes)))->thread, -1,
                              __ATOMIC_RELEASE);
}

static int is_thread_alive(i64 thread) {
  return thread > 0 && (syscall(SYS_tgkill, self->pid, thread, 0L) == 0 || errno != ESRCH);
}

// Takes an unused tally, or goes on with one that was given up. Threads beyond them use atomics.
__attribute__((cold)) static void claim_tally(void) {
  if (is_forking || self->pid != getpid()) return;  // A vfork child shares `self`.
  int error = errno;
  has_asked_for_tally = 1;
  // A tally opens the fast path, on which only the filter tells the early blocks from others.
  for (size_t at = 0; at < sizeof early_blocks; at += BLOCK_ALIGNMENT) *filter_of(early_blocks + at) = FILTER_FULL;
  i64 thread = syscall(SYS_gettid);
  for (i64 i = 0; !tally && i < TALLIES; i++) {
    i64 owner = self->tally[i].thread;
    if (is_thread_alive(owner) || !__sync_bool_compare_and_swap(&self->tally[i].thread, owner, thread)) continue;
    if (!owner) ADD(self->tallies, 1);
    tally = &self->tally[i].bytes;
  }
  errno = error;
}

static inline void count(i64 bytes) {
  if (UNLIKELY(!has_asked_for_tally)) {
    notice_fork();
    if (self->pid && allocator.is_glibc && !(header->flags & PEAKS)) claim_tally();
  }
  if (tally) *tally += bytes;
  else ADD(self->level[HEAP], bytes);
}

__attribute__((noinline)) static void watch(void *block, size_t bytes, const char *call, u64 caller) {
  if (in_probe) return;
  if (header->flags & PEAKS) note_peak(HEAP);
  if (!is_tracing()) return;
  struct holding holding = charge(HEAP, bytes, footprint(block), call, caller);
  int logged = log_block(block, 0, caller);
  if (!lock()) return;
  struct entry *entry = insert(BLOCK, (u64)block);
  if (entry && entry->references) discharge(&entry->holding);  // Its free was not seen.
  if (entry) entry->holding = holding, entry->references = 1, entry->owner = logged;
  unlock();
}

__attribute__((noinline)) static void unwatch(void *block) {
  if (!lock()) return;
  struct entry *entry = find(BLOCK, (u64)block);
  int logged = entry && entry->owner;  // The unwinder's own blocks never are, so it is not entered twice.
  if (entry) {
    discharge(&entry->holding);
    erase(entry);
  }
  unlock();
  if (logged) log_block(block, 1, 0);
}

__attribute__((noinline)) static int set_aside(void *block) {
  if (!lock()) return 0;
  int noted = insert(CUPTI_BLOCK, (u64)block) != NULL;
  if (noted && *filter_of(block) < FILTER_FULL) ++*filter_of(block);
  unlock();
  if (noted) ADD(self->own_heap, footprint(block));
  return noted;
}

__attribute__((noinline)) static int was_set_aside(void *block) {
  if (!lock()) return 0;
  struct entry *entry = find(CUPTI_BLOCK, (u64)block);
  if (entry) erase(entry);
  if (entry && *filter_of(block) < FILTER_FULL) --*filter_of(block);
  unlock();
  if (entry) ADD(self->own_heap, -footprint(block));
  return entry != NULL;
}

static inline void *on_alloc(void *block, size_t bytes, const char *call, u64 caller) {
  if (UNLIKELY(!block)) return block;
  // What an allocator's operator new asks of its malloc is counted in operators.c, for the real caller.
  if (UNLIKELY(!allocator.is_glibc) && (is_in(allocator.code, caller) || !mark_counted(block))) return block;
  if (UNLIKELY(is_in(cupti_code, caller) && set_aside(block))) return block;
  count(footprint(block));
  if (UNLIKELY(header->flags & PEAKS || is_tracing())) watch(block, bytes, call, caller);
  return block;
}

static inline void on_free(void *block) {
  if (UNLIKELY(!allocator.is_glibc && !unmark_counted(block))) return;
  if (UNLIKELY(*filter_of(block) && was_set_aside(block))) return;
  count(-footprint(block));
  if (UNLIKELY(is_tracing())) unwatch(block);
}

void *count_block(void *block, size_t bytes, const char *call, u64 caller) {
  return on_alloc(block, bytes, call, caller);
}

void uncount_block(void *block) { on_free(block); }

// Nearly every call of malloc and free has only to be added up.
static inline int only_counts(void) { return !UNLIKELY(!tally || is_tracing()); }

__attribute__((noinline)) static void *full_malloc(size_t bytes, u64 caller) {
  return has_allocator() ? on_alloc(allocator.malloc(bytes), bytes, "malloc", caller) : early_block(bytes);
}

static inline void *allocate(size_t bytes, u64 caller) {
  if (!only_counts() || UNLIKELY(is_in(cupti_code, caller))) return full_malloc(bytes, caller);
  void *block = allocator.malloc(bytes);
  if (block) *tally += glibc_footprint(block);
  return block;
}

EXPORT void *malloc(size_t bytes) { return allocate(bytes, CALLER); }

// An alignment of 0 asks for the usual one.
void *allocate_for(u64 caller, size_t bytes, size_t alignment) {
  if (!alignment) return allocate(bytes, caller);
  return has_allocator() ? on_alloc(allocator.memalign(alignment, bytes), bytes, "memalign", caller) : NULL;
}

EXPORT void *calloc(size_t items, size_t bytes) {
  if (!has_allocator()) return early_block(items * bytes);
  return on_alloc(allocator.calloc(items, bytes), items * bytes, "calloc", CALLER);
}

__attribute__((noinline)) static void full_free(void *block) {
  if (is_early(block) || !has_allocator()) return;
  on_free(block);
  allocator.free(block);
}

EXPORT void free(void *block) {
  if (UNLIKELY(!block)) return;
  if (!only_counts() || UNLIKELY(*filter_of(block))) return full_free(block);
  *tally -= glibc_footprint(block);
  allocator.free(block);
}

void release_block(void *) __attribute__((alias("free")));

static void *resize(void *block, size_t bytes, u64 caller) {
  if (is_early(block)) {
    size_t left = early_blocks + sizeof early_blocks - (char *)block;
    void *moved = full_malloc(bytes, caller);
    return moved ? memmove(moved, block, bytes < left ? bytes : left) : NULL;
  }
  if (!has_allocator()) return early_block(bytes);
  if (block) on_free(block);
  void *moved = allocator.realloc(block, bytes);
  int failed = !moved && block && bytes;  // The old block lives on.
  if (failed && allocator.can_size) on_alloc(block, size_by_allocator(block), "realloc", caller);
  return on_alloc(moved, bytes, "realloc", caller);
}

EXPORT void *realloc(void *block, size_t bytes) { return resize(block, bytes, CALLER); }

EXPORT void *reallocarray(void *block, size_t items, size_t bytes) {
  if (!items || bytes <= SIZE_MAX / items) return resize(block, items * bytes, CALLER);
  errno = ENOMEM;
  return NULL;
}

#define COUNTED(call, ...) (has_allocator() ? on_alloc(allocator.call(__VA_ARGS__), bytes, #call, CALLER) : NULL)

EXPORT void *memalign(size_t alignment, size_t bytes) { return COUNTED(memalign, alignment, bytes); }
EXPORT void *aligned_alloc(size_t alignment, size_t bytes) { return COUNTED(aligned_alloc, alignment, bytes); }
EXPORT void *valloc(size_t bytes) { return COUNTED(valloc, bytes); }
EXPORT void *pvalloc(size_t bytes) { return COUNTED(pvalloc, bytes); }

EXPORT int posix_memalign(void **block, size_t alignment, size_t bytes) {
  int error = has_allocator() ? allocator.posix_memalign(block, alignment, bytes) : ENOMEM;
  if (!error) on_alloc(*block, bytes, "posix_memalign", CALLER);
  return error;
}

// Returns what kind of heap this process has. An allocator that is linked into the program itself comes
// before the probe, which shows when a call of malloc counts nothing.
i64 heap_traits(void) {
  static void *(*volatile first_malloc)(size_t), (*volatile first_free)(void *);
  first_malloc = dlsym(RTLD_DEFAULT, "malloc");
  first_free = dlsym(RTLD_DEFAULT, "free");
  allocator.can_size = has_allocator() && allocator.usable_size;
  i64 before = level_of(self, HEAP);
  void *block = first_malloc(1);
  int is_counted = level_of(self, HEAP) != before;
  first_free(block);
  if (!is_counted) allocator.code = code_around(first_malloc);
  // A sanitizer takes over much of libc besides malloc. One that is linked in exports nothing else to go by.
  int is_sanitized = is_in(allocator.code, (u64)dlsym(RTLD_DEFAULT, "sigaction"));
  return (is_counted ? 0 : HEAP_UNCOUNTED) | (is_counted && allocator.is_glibc ? 0 : OTHER_ALLOCATOR) |
         (is_sanitized ? SANITIZED : 0);
}
