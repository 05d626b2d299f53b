// What a case's driver calls between iterations. The supervisor decides when to sample and to stop.
#include "probe.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <unistd.h>

// Writes RESOURCES levels, each summed over the living processes. The ledger counts no FD or THREAD.
EXPORT void leakmatrix_levels(i64 *levels) {
  for (int resource = 0; resource < RESOURCES; resource++) levels[resource] = 0;
  for (i64 i = 0; i < header->processes && i < PROCESSES; i++)
    if (board->process[i].alive)
      for (int resource = 0; resource < FD; resource++) levels[resource] += level_of(&board->process[i], resource);
}

// Turns the tracing of sites on or off for the whole tree. While it is off, heap sites keep the amounts
// that they had. When it comes on again, they start from zero.
EXPORT void leakmatrix_trace(int on) {
  if (!board || !on == !(header->flags & TRACE)) return;
  if (!on) return (void)__atomic_and_fetch(&header->flags, ~(i64)TRACE, __ATOMIC_SEQ_CST);
  prepare_stacks();
  ADD(header->window, 1);
  lock();
  enter_window();
  unlock();
  __atomic_or_fetch(&header->flags, TRACE, __ATOMIC_SEQ_CST);
}

// Notes the lowest level since the last sample, and says whether the next sample is due.
EXPORT int leakmatrix_tick(void) {
  i64 level[RESOURCES];
  leakmatrix_levels(level);
  int due = ++header->iteration >= header->next_sample;
  for (int resource = 0; resource < FD; resource++) {
    if (level[resource] < header->floor[resource]) header->floor[resource] = level[resource];
    due |= level[resource] > header->ceiling[resource];
  }
  return due;
}

static void weigh_malloc(void) {
  struct wide {
    size_t arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost;
  } info;
  static struct wide (*wide_info)(void);    // from glibc 2.33
  static struct mallinfo (*narrow_info)(void);  // wraps at 4 GiB
  if (!narrow_info) {
    wide_info = dlsym(RTLD_DEFAULT, "mallinfo2");
    narrow_info = dlsym(RTLD_DEFAULT, "mallinfo");
  }
  if (wide_info) {
    info = wide_info();
  } else {
    struct mallinfo old = narrow_info();
    info = (struct wide){
        .arena = (unsigned)old.arena, .hblkhd = (unsigned)old.hblkhd, .uordblks = (unsigned)old.uordblks};
  }
  header->malloc_used = info.uordblks + info.hblkhd;
  header->malloc_system = info.arena + info.hblkhd;
}

// Stands still while the supervisor takes a sample, and says whether to go on: 0 for no,
// 1 for yes, 2 for yes with sites being traced.
EXPORT int leakmatrix_sample(int channel) {
  char answer = 0;
  weigh_malloc();
  if (write(channel, "\n", 1) != 1) return 0;
  while (read(channel, &answer, 1) < 0 && errno == EINTR) {}
  return answer != '+' ? 0 : header->flags & TRACE ? 2 : 1;
}

// Names the Python line that this thread is on; sites made from now on carry it.
EXPORT void leakmatrix_line(int line) { python_line = line; }
