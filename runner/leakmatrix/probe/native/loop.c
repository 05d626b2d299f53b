// A case's driver calls these between iterations. The supervisor decides when to sample and to stop.
#include "probe.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <unistd.h>

// Writes the calling process's RESOURCES levels. The ledger counts no FD or THREAD.
EXPORT void leakmatrix_levels(i64 *levels) {
  for (int resource = 0; resource < RESOURCES; resource++) levels[resource] = level_of(self, resource);
}

// Turns the tracing of sites on or off for this process and those that it forks, whatever the header says.
// While it is off, heap sites keep the amounts that they had. When it comes on again, all start from zero.
EXPORT void leakmatrix_trace(int on) {
  static const i64 own_flags[] = {0, TRACE};
  if (!counters) return;
  if (on && !is_tracing()) {
    prepare_stacks();
    if (!lock()) return;
    open_window();
    unlock();
  }
  trace_flags = &own_flags[on != 0];
}

// Notes the lowest level since the last sample, and says whether the next sample is due.
EXPORT int leakmatrix_tick(void) {
  i64 level[FD] = {0};
  for (i64 i = 0; i < header->processes && i < PROCESSES; i++)
    if (counters->slot[i].living_pid)
      for (int resource = 0; resource < FD; resource++) level[resource] += level_of(&counters->process[i], resource);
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
  static struct wide (*wide_info)(void);        // glibc has this from 2.33.
  static struct mallinfo (*narrow_info)(void);  // This one wraps at 4 GiB.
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
  if (!(self->traits & OTHER_ALLOCATOR)) weigh_malloc();
  if (write(channel, "\n", 1) != 1) return 0;
  while (read(channel, &answer, 1) < 0 && errno == EINTR) {}
  return answer != '+' ? 0 : is_tracing() ? 2 : 1;
}

// Names the Python line that this thread is on; sites made from now on carry it.
EXPORT void leakmatrix_line(int line) { python_line = line; }
