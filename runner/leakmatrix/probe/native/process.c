// Follows a process from load or fork to exit.
#include "probe.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *) __attribute__((weak));

static i64 own_pid;

// The probe holds no lock over a fork, since other libraries' fork handlers take theirs and allocate, in
// any order. The child needs none of the parent's tables, so it does not matter what state they are in.
static void before_fork(void) {
  pause_unwinding();
  is_forking = 1;
  release_tally();
}

static void after_fork_in_parent(void) {
  is_forking = 0;
  resume_unwinding();
}

static void after_fork_in_child(void) {
  if (own_pid == getpid()) return;  // Either this is the parent, or the child has been here already.
  int error = errno;
  const struct process *parent = self;
  own_pid = getpid();
  is_forking = 0;
  self = &blank_process;  // Giving up the parent's tables must not show in either slot.
  reset_lock();
  forget_table();
  forget_sites();
  forget_mappings();
  claim_slot_after_fork(parent);
  errno = error;
}

static void on_exit_begun(void *unused) {
  (void)unused;
  notice_fork();
  if (own_pid != getpid()) return;  // A vfork child shares the parent's memory.
  note_exit();
  await_weighing();
}

__attribute__((destructor)) static void leave(void) {
  on_exit_begun(NULL);
  if (own_pid == getpid()) release_slot();
}

EXPORT void _exit(int status) {
  leave();
  for (;;) syscall(SYS_exit_group, status);
}

EXPORT void _Exit(int) __attribute__((alias("_exit")));

// Returns the file name of the real executable. The kernel names a script's process after the script.
static const char *executable_name(char path[TEXT_BYTES]) {
  const char *slash = readlink("/proc/self/exe", path, TEXT_BYTES - 1) > 0 ? strrchr(path, '/') : NULL;
  return slash ? slash + 1 : "";
}

static int is_shell(const char *executable) {
  static const char *const shells[] = {"sh", "dash", "bash", "zsh", "ksh", "ash", "busybox"};
  for (size_t i = 0; i < LENGTH(shells); i++)
    if (!strcmp(executable, shells[i])) return 1;
  return 0;
}

// A shell defines a getenv of its own, which knows nothing before main() has run.
static const char *variable(const char *name_and_sign) {
  for (char **entry = environ; entry && *entry; entry++)
    if (!strncmp(*entry, name_and_sign, strlen(name_and_sign))) return *entry + strlen(name_and_sign);
  return NULL;
}

static struct counters *open_counters(const char *path) {
  int fd = path && strlen(path) < sizeof counters_path ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (fd < 0) return NULL;
  long memory =
      syscall(SYS_mmap, NULL, sizeof *counters, (long)(PROT_READ | PROT_WRITE), (long)MAP_SHARED, (long)fd, 0L);
  close(fd);
  if (memory == -1 || ((struct counters *)memory)->header.size != sizeof *counters) return NULL;
  strcpy(counters_path, path);
  return (struct counters *)memory;
}

// glibc gives a library's constructor the arguments of main().
__attribute__((constructor)) static void join(int argc, char **argv) {
  int error = errno;
  (void)argc;
  // These are looked up now, because dlsym is not safe in a signal handler or a vfork child.
  find_operators();
  find_mapping_functions();
  find_exec_functions();
  find_wait_functions();
  const char *executable = executable_name((char[TEXT_BYTES]){0});
  i64 traits = heap_traits() | (is_shell(executable) ? SHELL : 0);
  if ((counters = open_counters(variable("LEAKMATRIX_COUNTERS=")))) {
    if (counters->header.flags & (WILL_TRACE | TRACE)) prepare_stacks();
    save_environment();
    header = &counters->header;
    // Python's start-up is slow to trace, and the script agent turns tracing on when it needs it.
    int has_agent = variable("LEAKMATRIX_AGENT=") && !strncmp(executable, "python", strlen("python"));
    if (!has_agent) trace_flags = &header->flags;
    own_pid = getpid();
    claim_slot_after_exec(argv, traits);
    on_first_call_in_child = after_fork_in_child;
    __register_atfork(before_fork, after_fork_in_parent, after_fork_in_child, NULL);
    // A thread's destructors are the first thing that exit() runs, before libraries start to tear down.
    if (__cxa_thread_atexit_impl) __cxa_thread_atexit_impl(on_exit_begun, NULL, &blank_process);
  }
  errno = error;
}
