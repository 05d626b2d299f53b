// Sees how children end. A shell reports only the last command of a pipe or a list, so a crash that a
// shell waits for is noted. Any other parent decides for itself what its child's crash means.
#include "probe.h"

#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

static struct {
  __typeof__(wait4) *wait4;
  __typeof__(waitpid) *waitpid;  // In older glibc, only this one is a cancellation point.
} next;

void find_wait_functions(void) {
  if (next.waitpid) return;
  next.wait4 = dlsym(RTLD_NEXT, "wait4");
  next.waitpid = dlsym(RTLD_NEXT, "waitpid");
}

static int is_crash(int signal) {
  return signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS || signal == SIGFPE || signal == SIGILL;
}

static void on_child_killed(i64 pid, int signal) {
  i64 slot = counters ? living_slot(pid) : -1;
  if (slot >= 0) counters->slot[slot].living_pid = 0;  // It had no chance to say so itself.
  if (!(self->traits & SHELL) || !is_crash(signal)) return;
  if (__sync_bool_compare_and_swap(&header->crash_signal, 0, signal) && slot >= 0)
    append(header->crash_name, NAME_BYTES, counters->process[slot].name);
}

static pid_t wait_for(pid_t pid, int *status, int options, struct rusage *usage) {
  int own, *how = status ? status : &own;
  find_wait_functions();
  pid_t ended = usage ? next.wait4(pid, how, options, usage) : next.waitpid(pid, how, options);
  if (ended > 0 && WIFSIGNALED(*how)) on_child_killed(ended, WTERMSIG(*how));
  return ended;
}

EXPORT pid_t wait(int *status) { return wait_for(-1, status, 0, NULL); }
EXPORT pid_t waitpid(pid_t pid, int *status, int options) { return wait_for(pid, status, options, NULL); }
EXPORT pid_t wait3(int *status, int options, struct rusage *usage) { return wait_for(-1, status, options, usage); }
EXPORT pid_t wait4(pid_t, int *, int, struct rusage *) __attribute__((alias("wait_for")));
