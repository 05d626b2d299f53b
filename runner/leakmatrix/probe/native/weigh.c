// Stops a process at the moments that polling would miss, until the supervisor has weighed it.
#include "probe.h"

enum { DEVICE_STEP = 1 << 20 };  // The driver takes memory 2 MiB at a time, so a smaller rise shows nothing new.
// A high is weighed again after this long, since the driver's own memory may have grown beneath it.
static const i64 AGAIN_NS = 20000000;

void await_weighing(void) {
  if (!(header->flags & WEIGH)) return;
  i64 ticket = ADD(header->weighings_asked, 1), since = 0;
  while (__atomic_load_n(&header->weighings_done, __ATOMIC_ACQUIRE) < ticket && wait_briefly(&since)) {}
}

// Threads may race for these two values, which at worst costs one more weighing.
void weigh_device_high(void) {
  static i64 high, weighed_ns;
  if (!(header->flags & WEIGH)) return;
  i64 level = self->level[DEVICE];
  if (level <= high - DEVICE_STEP) return;
  if (level < high + DEVICE_STEP && nanoseconds(CLOCK_MONOTONIC) - weighed_ns < AGAIN_NS) return;
  if (level > high) high = level;
  await_weighing();
  weighed_ns = nanoseconds(CLOCK_MONOTONIC);
}
