/* Counts the turns of a loop, and now and then prints what the process holds. See truth.py. */
#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static long turns;

static long entries(const char *path) {
  long count = 0;
  DIR *folder = opendir(path);
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

/* Returns the number of this turn if a reading is due, and otherwise 0. */
long field_turn(void) {
  long turn = __atomic_add_fetch(&turns, 1, __ATOMIC_RELAXED);
  return turn % EVERY == 0 ? turn : 0;
}

/* Ends the process after the last reading, because some loops have no end. */
void field_read(long turn, long pool) {
  if (!turn) return;
  struct mallinfo2 heap = mallinfo2();
  dprintf(2, "\nreading %ld %zu %ld %ld %ld\n", turn, heap.uordblks + heap.hblkhd, pool, entries("/proc/self/fd"),
          entries("/proc/self/task"));
  if (turn + EVERY > LAST) _exit(0);
}
