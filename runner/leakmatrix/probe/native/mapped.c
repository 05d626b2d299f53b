// Counts what is mapped through mmap. Thread stacks and the allocator's own mappings are left out.
#include "probe.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 512 };  // This fills three pages of 4 KiB.

// The ranges are in address order. A range's length is its holding's amount.
static struct range {
  u64 start;
  struct holding holding;
} *ranges;
static size_t count, capacity;

// A sanitizer has these of its own, and must see the calls.
static __typeof__(mmap) *next_mmap;
static __typeof__(munmap) *next_munmap;

void find_mapping_functions(void) {
  next_mmap = dlsym(RTLD_NEXT, "mmap");
  next_munmap = dlsym(RTLD_NEXT, "munmap");
}

static u64 end_of(const struct range *range) { return range->start + range->holding.amount; }

static size_t first_ending_after(u64 address) {
  size_t low = 0, high = count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (end_of(&ranges[middle]) > address) high = middle;
    else low = middle + 1;
  }
  return low;
}

int is_mapped(u64 address) {
  size_t at = first_ending_after(address);
  return at < count && ranges[at].start <= address;
}

static int grow(void) {
  size_t old_capacity = capacity, new_capacity = capacity ? 2 * capacity : FIRST_CAPACITY;
  struct range *old = ranges, *new = own_memory(new_capacity * sizeof *new);
  if (!new) return 0;
  if (old) memcpy(new, old, count * sizeof *old);
  ranges = new;
  capacity = new_capacity;
  free_own_memory(old, old_capacity * sizeof *old);
  return 1;
}

static int keep(u64 start, u64 end, struct holding holding) {
  if (start >= end || (count == capacity && !grow())) return 0;
  size_t at = first_ending_after(start);
  memmove(&ranges[at + 1], &ranges[at], (count++ - at) * sizeof *ranges);
  holding.amount = holding.footprint = end - start;
  ranges[at] = (struct range){start, holding};
  return 1;
}

// Takes [start, end) out of every range that it touches, and says how much that was. Needs the lock.
static i64 cut(u64 start, u64 end) {
  i64 total = 0;
  for (size_t at; (at = first_ending_after(start)) < count && ranges[at].start < end;) {
    struct range old = ranges[at];
    struct holding gone = old.holding;
    memmove(&ranges[at], &ranges[at + 1], (--count - at) * sizeof *ranges);
    keep(old.start, start, old.holding);
    keep(end, end_of(&old), old.holding);
    gone.amount = gone.footprint =
        (end < end_of(&old) ? end : end_of(&old)) - (start > old.start ? start : old.start);
    discharge(&gone);
    total += gone.amount;
  }
  change_level(MAPPED, -total);
  return total;
}

static void forget_range(u64 start, size_t bytes) {
  if (!counters || !lock()) return;
  cut(start, start + whole_pages(bytes));
  unlock();
}

static void record(u64 start, u64 bytes, const char *call, u64 caller) {
  struct holding holding = {bytes, bytes, -1, -1};
  if (is_tracing()) holding = charge(MAPPED, bytes, bytes, call, caller);
  if (!lock()) return;
  int kept = keep(start, start + bytes, holding);
  unlock();
  if (kept) change_level(MAPPED, bytes);
}

EXPORT void *mmap(void *hint, size_t bytes, int protection, int flags, int fd, off_t offset) {
  void *start = next_mmap ? next_mmap(hint, bytes, protection, flags, fd, offset)
                          : (void *)syscall(SYS_mmap, hint, bytes, (long)protection, (long)flags, (long)fd, offset);
  if (start == MAP_FAILED || !counters) return start;
  forget_range((u64)start, bytes);
  // PROT_NONE only reserves addresses, and what the allocator maps is counted as heap.
  if (protection != PROT_NONE && !is_in(allocator.code, CALLER)) record((u64)start, whole_pages(bytes), "mmap", CALLER);
  return start;
}

EXPORT void *mmap64(void *, size_t, int, int, int, off64_t) __attribute__((alias("mmap")));

// The range is forgotten first, because another thread may map it again as soon as it is free.
EXPORT int munmap(void *start, size_t bytes) {
  if ((u64)start % getpagesize() == 0) forget_range((u64)start, bytes);
  return next_munmap ? next_munmap(start, bytes) : (int)syscall(SYS_munmap, start, bytes);
}

// The lock is held over the system call, so that no other thread can map and record the old range first.
EXPORT void *mremap(void *old, size_t old_bytes, size_t bytes, int flags, ...) {
  va_list more;
  va_start(more, flags);
  void *wanted = flags & MREMAP_FIXED ? va_arg(more, void *) : NULL;
  va_end(more);
  int is_locked = lock();
  long start = syscall(SYS_mremap, old, old_bytes, bytes, (long)flags, wanted);
  if (!is_locked) return (void *)start;
  int counted = start != -1 && cut((u64)old, (u64)old + whole_pages(old_bytes));
  if (start != -1) cut(start, start + whole_pages(bytes));
  unlock();
  if (counted) record(start, whole_pages(bytes), "mremap", CALLER);
  return (void *)start;
}

void forget_mappings(void) {
  free_own_memory(ranges, capacity * sizeof *ranges);
  ranges = NULL;
  count = capacity = 0;
}
