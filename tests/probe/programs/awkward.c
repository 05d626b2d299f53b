// Usage: awkward WHAT. It does things that have hung or broken heap profilers, and keeps nothing.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static void churn(long times) {
  while (times--) free(malloc(64));
}

static void *allocate_batch(void *unused) {
  void *blocks[64];
  for (int i = 0; i < 64; i++) blocks[i] = malloc(1 << 20), usleep(50);
  for (int i = 0; i < 64; i++) free(blocks[i]);
  return unused;
}

static int succeeded(pid_t child) {
  int status;
  return waitpid(child, &status, 0) == child && status == 0;
}

static int fork_beside_threads(void) {
  pthread_t threads[8];
  for (int i = 0; i < 8; i++) pthread_create(threads + i, NULL, allocate_batch, NULL);
  for (int i = 0; i < 60; i++) {
    pid_t child = fork();
    if (!child) churn(10), _exit(0);
    if (!succeeded(child)) return 1;
  }
  for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
  return 0;
}

static void map_and_unmap(int signal) {
  munmap(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

static int map_in_signal_handler(void) {
  signal(SIGALRM, map_and_unmap);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  churn(500000);
  return 0;
}

static int vfork_and_exec(void) {
  for (int i = 0; i < 10; i++) {
    pid_t child = vfork();
    if (!child) {
      execl("/no/such/program", "none", NULL);
      if (i % 2) execle("/bin/sh", "sh", "-c", "test $KEPT = yes", NULL, (char *[]){"KEPT=yes", NULL});
      _exit(i % 2);
    }
    if (!succeeded(child)) return 1;
  }
  return execlp("true", "true", NULL);
}

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "fork")) return fork_beside_threads();
  return strcmp(argv[1], "signal") ? vfork_and_exec() : map_in_signal_handler();
}
