// Counts the bytes that a process has asked malloc and mmap for and has not given back.
// run.py preloads it, and gauges.py reads the counts from the file $REPRO_FOLDER/PID.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "sample.h"

enum { HEAP, MALLOC, MAPPED, COUNTS };
// The late peak is the highest level in the last two periods, so it forgets a peak during start-up.
typedef struct { int64_t level, peak, late_peak, period_peak; } Count;
static Count unshared[COUNTS], *counts = unshared;
static uint64_t calls, period_end;
// Each period lasts for this fraction of all calls so far, which leaves room for the calls of a shutdown.
enum { PERIOD_FRACTION = 16 };

static void add(int which, int64_t bytes) {
  Count *count = &counts[which];
  int64_t level = __atomic_add_fetch(&count->level, bytes, __ATOMIC_RELAXED);
  if (level > count->peak) count->peak = level;
  if (level > count->late_peak) count->late_peak = level;
  if (level > count->period_peak) count->period_peak = level;
  if (bytes <= 0 || ++calls < period_end) return;
  period_end = calls + calls / PERIOD_FRACTION;
  for (count = counts; count < counts + COUNTS; count++)
    count->late_peak = count->period_peak, count->period_peak = count->level;
}

// The real allocator is looked up at the first call. An old dlsym calls calloc, and copes with a failure.
static int is_looking_up;
static void *look_up(void **function, const char *name) {
  if (!*function) is_looking_up = 1, *function = dlsym(RTLD_NEXT, name), is_looking_up = 0;
  return *function;
}
#define NEXT(type, name, ...) ({ static void *next; ((type(*)(__VA_ARGS__))look_up(&next, #name)); })

// Each block is one word longer than was asked for, and that word holds the size, mixed with the address.
// A block that came from elsewhere then fails the check in forget().
static size_t padded(size_t size) { return size > PTRDIFF_MAX ? size : size + sizeof size; }
static size_t usable(void *block) { return NEXT(size_t, malloc_usable_size, void *)(block) - sizeof(size_t); }
static size_t *last_word(void *block) { return (size_t *)((char *)block + usable(block)); }

static void add_block(size_t size, int sign) {
  add(HEAP, sign * (int64_t)size);
  add(MALLOC, sign * (int64_t)(size <= 24 ? 32 : (size + 23) & ~15UL));  // the size of glibc's chunk
}

static void *remember(void *block, size_t size) {
  if (block) *last_word(block) = size ^ ~(size_t)block, add_block(size, 1);
  return block;
}

static size_t forget(void *block) {
  size_t size = block ? *last_word(block) ^ ~(size_t)block : 0;
  if (!block || size > usable(block)) return 0;
  *last_word(block) = 0;
  add_block(size, -1);
  return size;
}

size_t malloc_usable_size(void *block) { return block ? usable(block) : 0; }
void *malloc(size_t size) { return remember(NEXT(void *, malloc, size_t)(padded(size)), size); }
void free(void *block) { if (block) forget(block), NEXT(void, free, void *)(block); }

void *calloc(size_t number, size_t size) {
  static void *next;
  if ((!next && is_looking_up) || __builtin_mul_overflow(number, size, &size)) return errno = ENOMEM, NULL;
  return remember(((void *(*)(size_t, size_t))look_up(&next, "calloc"))(1, padded(size)), size);
}

void *realloc(void *block, size_t size) {
  if (block && !size) return free(block), NULL;
  size_t old_size = forget(block);
  void *moved = NEXT(void *, realloc, void *, size_t)(block, padded(size));
  if (!moved) remember(block, old_size);
  return remember(moved, size);
}

void *memalign(size_t alignment, size_t size) {
  return remember(NEXT(void *, memalign, size_t, size_t)(alignment, padded(size)), size);
}
void *aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }
void *valloc(size_t size) { return memalign(getpagesize(), size); }

int posix_memalign(void **block, size_t alignment, size_t size) {
  int error = NEXT(int, posix_memalign, void **, size_t, size_t)(block, alignment, padded(size));
  if (!error) remember(*block, size);
  return error;
}

static int64_t whole_pages(size_t size) { return (size + getpagesize() - 1) & -(size_t)getpagesize(); }

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
  void *start = (void *)syscall(SYS_mmap, address, size, (long)protection, (long)flags, (long)fd, offset);
  if (start != MAP_FAILED && !(flags & MAP_FIXED)) add(MAPPED, whole_pages(size));
  return start;
}
void *mmap64(void *, size_t, int, int, int, off_t) __attribute__((alias("mmap")));

int munmap(void *start, size_t size) {
  int failed = syscall(SYS_munmap, start, size);
  if (!failed) add(MAPPED, -whole_pages(size));
  return failed;
}

void *mremap(void *start, size_t old_size, size_t size, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  void *wanted = flags & MREMAP_FIXED ? va_arg(rest, void *) : NULL;
  va_end(rest);
  void *moved = (void *)syscall(SYS_mremap, start, old_size, size, (long)flags, wanted);
  if (moved != MAP_FAILED) add(MAPPED, whole_pages(size) - whole_pages(old_size));
  return moved;
}

// Each process counts from zero, in a file of its own.
static void share_counts(void) {
  char path[4096];
  counts = unshared;
  if (!getenv("REPRO_FOLDER")) return;
  snprintf(path, sizeof path, "%s/%d", getenv("REPRO_FOLDER"), getpid());
  int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
  if (fd < 0) return;
  void *shared = MAP_FAILED;
  if (!ftruncate(fd, sizeof unshared)) shared = mmap(NULL, sizeof unshared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (shared != MAP_FAILED) counts = shared;
  close(fd);
}

__attribute__((constructor)) static void begin(void) { share_counts(), pthread_atfork(NULL, NULL, share_counts); }
__attribute__((destructor)) static void end(void) { ask_for_sample("{\"exit\": 1}\n"); }
