// What every other file stands on: this process's counters, the lock, the clocks and the probe's own memory.
#include "probe.h"

#include <errno.h>
#include <link.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// A holder that is running is done within this time, so until then a waiter only yields.
static const i64 YIELD_NS = 1000000;
// No holder takes this long, even on a busy machine, unless a signal handler has suspended it or jumped away.
static const i64 MAX_WAIT_NS = 5000000000;

static struct header blank_header;
static char locked, is_holder_stuck;
static __thread volatile char wants_lock;
static i64 own_bytes;

struct process blank_process;
struct counters *counters;
struct header *header = &blank_header;
const i64 *trace_flags = &blank_header.flags;
struct process *self = &blank_process;
char counters_path[1024];
__thread int is_first_thread, in_probe, is_forking;
__thread i64 python_line;
void (*on_first_call_in_child)(void);

i64 nanoseconds(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000ll + time.tv_nsec;
}

struct moment now(void) {
  return (struct moment){nanoseconds(CLOCK_MONOTONIC) - self->unwinding_ns, self->ticks,
                         nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - self->unwinding_cpu_ns};
}

// Lets other threads run. Returns 0 once the caller has waited for too long. `waiting_since` starts as 0.
int wait_briefly(i64 *waiting_since) {
  int error = errno;
  i64 time = nanoseconds(CLOCK_MONOTONIC);
  if (!*waiting_since) *waiting_since = time;
  if (time - *waiting_since < YIELD_NS) sched_yield();
  else syscall(SYS_nanosleep, &(struct timespec){0, YIELD_NS / 10}, NULL);  // This one cannot be cancelled.
  errno = error;
  return time - *waiting_since < MAX_WAIT_NS;
}

// It fails in a signal handler that interrupted the probe, and while the holder is stuck.
int lock(void) {
  notice_fork();
  if (wants_lock) return 0;
  wants_lock = 1;
  for (i64 since = 0; __atomic_test_and_set(&locked, __ATOMIC_ACQUIRE);) {
    if (!__atomic_load_n(&is_holder_stuck, __ATOMIC_RELAXED) && wait_briefly(&since)) continue;
    is_holder_stuck = 1;
    return wants_lock = 0;
  }
  return 1;
}

void unlock(void) {
  is_holder_stuck = 0;
  __atomic_clear(&locked, __ATOMIC_RELEASE);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  wants_lock = 0;
}

// The thread that held the lock at a fork does not exist in the child.
void reset_lock(void) { locked = is_holder_stuck = 0; }

void publish_own_bytes(void) { self->own_bytes = own_bytes; }

// An agent adds the resident memory that its own work has taken. Returns the new sum.
EXPORT i64 leakmatrix_add_own_bytes(i64 bytes) { return self->own_bytes = ADD(own_bytes, bytes); }

u64 whole_pages(size_t bytes) { return (bytes + getpagesize() - 1) & -(u64)getpagesize(); }

// The memory is made resident at once, so that its size is exactly what it adds to the process's.
void *own_memory(size_t bytes) {
  long memory = syscall(SYS_mmap, NULL, bytes, (long)(PROT_READ | PROT_WRITE),
                        (long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE), -1L, 0L);
  if (memory == -1) return NULL;
  self->own_bytes = ADD(own_bytes, whole_pages(bytes));
  return (void *)memory;
}

void free_own_memory(void *memory, size_t bytes) {
  if (memory && syscall(SYS_munmap, memory, bytes) == 0) self->own_bytes = ADD(own_bytes, -whole_pages(bytes));
}

i64 level_of(const struct process *process, enum resource resource) {
  i64 level = process->level[resource];
  for (i64 i = 0; resource == HEAP && i < process->tallies; i++) level += process->tally[i].bytes;
  return level;
}

void change_level(enum resource resource, i64 amount) {
  ADD(self->level[resource], amount);
  if (amount > 0 && header->flags & PEAKS) note_peak(resource);
}

void note_peak(enum resource resource) {
  if (!lock()) return;
  struct peaks *peaks = &self->peaks[resource];
  i64 level = level_of(self, resource);
  if (peaks->count >> peaks->shift >= BUCKETS) {
    for (int i = 0; i < BUCKETS; i++) {
      i64 *pair = &peaks->bucket[2 * i % BUCKETS];
      peaks->bucket[i] = i >= BUCKETS / 2 ? 0 : pair[0] > pair[1] ? pair[0] : pair[1];
    }
    peaks->shift++;
  }
  i64 *bucket = &peaks->bucket[(peaks->count++ >> peaks->shift) % BUCKETS];
  if (level > *bucket) *bucket = level;
  unlock();
}

static int widen_to_segment(struct dl_phdr_info *library, size_t size, void *found) {
  struct code *code = found;
  (void)size;
  for (int i = 0; i < library->dlpi_phnum; i++) {
    struct code segment = {library->dlpi_addr + library->dlpi_phdr[i].p_vaddr, library->dlpi_phdr[i].p_memsz};
    if (library->dlpi_phdr[i].p_type != PT_LOAD || !is_in(segment, code->start)) continue;
    *code = segment;
    return 1;
  }
  return 0;
}

struct code code_around(void *function) {
  struct code code = {(u64)function, 0};
  dl_iterate_phdr(widen_to_segment, &code);
  return code;
}

// Adds as much as fits in a buffer of `size` bytes.
void append(char *text, size_t size, const char *more) {
  size_t at = strlen(text);
  while (*more && at + 1 < size) text[at++] = *more++;
  text[at] = 0;
}

void append_number(char *text, size_t size, u64 number) {
  if (number >= 10) append_number(text, size, number / 10);
  append(text, size, (char[]){(char)('0' + number % 10), 0});
}
