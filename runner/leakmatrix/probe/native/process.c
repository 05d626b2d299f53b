// A process's slot on the board, from load or fork to exit.
#include "probe.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *) __attribute__((weak));

enum { KEPT_SLOTS = 256, MAX_PATH = 1024 };

static struct header blank_header;
static struct process blank_process;
static char board_path[MAX_PATH];
static char locked;

struct board *board;
struct header *header = &blank_header;
struct process *self = &blank_process;
__thread int is_first_thread, in_probe;
__thread i64 python_line;

void lock(void) {
  while (__atomic_test_and_set(&locked, __ATOMIC_ACQUIRE)) sched_yield();
}

void unlock(void) { __atomic_clear(&locked, __ATOMIC_RELEASE); }

void *own_memory(size_t bytes) {
  long memory = syscall(SYS_mmap, NULL, bytes, (long)(PROT_READ | PROT_WRITE),
                        (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
  if (memory == -1) return NULL;
  ADD(self->own_bytes, bytes);
  return (void *)memory;
}

void free_own_memory(void *memory, size_t bytes) {
  if (memory && syscall(SYS_munmap, memory, bytes) == 0) ADD(self->own_bytes, -(i64)bytes);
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
  struct peaks *peaks = &self->peaks[resource];
  i64 level = level_of(self, resource);
  lock();
  if (peaks->count >> peaks->shift == BUCKETS) {
    for (int i = 0; i < BUCKETS; i++) {
      i64 *pair = &peaks->bucket[2 * i % BUCKETS];
      peaks->bucket[i] = i >= BUCKETS / 2 ? 0 : pair[0] > pair[1] ? pair[0] : pair[1];
    }
    peaks->shift++;
  }
  i64 *bucket = &peaks->bucket[peaks->count++ >> peaks->shift];
  if (level > *bucket) *bucket = level;
  unlock();
}

static struct process *free_slot(void) {
  i64 index = ADD(header->processes, 1) - 1;
  if (index < PROCESSES) return &board->process[index];
  for (index = KEPT_SLOTS; index < PROCESSES; index++) {
    struct process *slot = &board->process[index];
    if (!__sync_bool_compare_and_swap(&slot->alive, 0, 1)) continue;
    memset(&slot->cupti, 0, sizeof *slot - offsetof(struct process, cupti));
    return slot;
  }
  return &blank_process;
}

static void claim_slot(void) {
  i64 pid = getpid();
  for (i64 i = 0; i < header->processes && i < PROCESSES; i++)
    if (board->process[i].pid == pid) board->process[i].alive = 0;  // this process, before exec
  self = free_slot();
  self->pid = pid;
  self->started = now();
  self->alive = 1;
  prctl(PR_GET_NAME, self->name);
  is_first_thread = 1;
}

static void after_fork(void) {
  self = &blank_process;  // giving up the parent's tables must not show in either slot
  forget_table();
  forget_sites();
  forget_mappings();
  forget_tally();
  unlock();
  claim_slot();
}

static i64 count_entries(const char *folder) {
  char buffer[4096] __attribute__((aligned(8)));
  enum { RECORD_LENGTH = 16, NAME = 19 };  // offsets in struct linux_dirent64
  i64 count = 0;
  int fd = open(folder, O_RDONLY | O_DIRECTORY);
  for (long got; (got = syscall(SYS_getdents64, fd, buffer, sizeof buffer)) > 0;)
    for (long at = 0; at < got; at += *(unsigned short *)(buffer + at + RECORD_LENGTH))
      count += buffer[at + NAME] != '.';
  close(fd);
  return count;
}

// Leaves the memory map in <board>.<slot>, for a process too short for the supervisor to catch.
static void save_map(void) {
  char path[MAX_PATH + 8], buffer[4096];
  char *end = stpcpy(stpcpy(path, board_path), ".");
  for (int unit = 1000; unit; unit /= 10) *end++ = (char)('0' + (self - board->process) / unit % 10);
  *end = 0;
  int from = open("/proc/self/maps", O_RDONLY), to = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  for (ssize_t got; (got = read(from, buffer, sizeof buffer)) > 0 && write(to, buffer, got) == got;) {}
  close(from);
  close(to);
}

static int owns_slot(void) { return self->pid == getpid(); }  // a vfork child shares `self`

static void note_exit(void *unused) {
  (void)unused;
  if (!owns_slot() || self->exited.ns || !(header->flags & (PEAKS | NOTE_EXIT))) return;
  self->exited = now();
  for (int resource = 0; resource < RESOURCES; resource++) self->at_exit[resource] = level_of(self, resource);
  self->at_exit[FD] = count_entries("/proc/self/fd");
  self->at_exit[THREAD] = count_entries("/proc/self/task");
  if (self != &blank_process) save_map();
}

__attribute__((destructor)) static void leave(void) {
  note_exit(NULL);
  if (owns_slot()) self->alive = 0;
}

EXPORT void _exit(int status) {
  leave();
  for (;;) syscall(SYS_exit_group, status);
}

__attribute__((constructor)) static void join(void) {
  const char *path = getenv("LEAKMATRIX_BOARD");
  int fd = path && strlen(path) < sizeof board_path ? open(path, O_RDWR) : -1;
  if (fd < 0) return;
  long memory =
      syscall(SYS_mmap, NULL, sizeof *board, (long)(PROT_READ | PROT_WRITE), (long)MAP_SHARED, (long)fd, 0L);
  close(fd);
  if (memory == -1 || ((struct board *)memory)->header.size != sizeof *board) return;
  strcpy(board_path, path);
  board = (struct board *)memory;
  if (board->header.flags & (WILL_TRACE | TRACE)) prepare_stacks();
  header = &board->header;
  claim_slot();
  __register_atfork(lock, unlock, after_fork, NULL);
  // A thread's destructors are the first thing exit() runs, before libraries start to tear down.
  if (__cxa_thread_atexit_impl) __cxa_thread_atexit_impl(note_exit, NULL, &blank_header);
}
