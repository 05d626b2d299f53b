// Each step fills 4 KiB of a 64 MiB block. With RING set it starts over at the end; else it takes another.
#include <cstring>

#include "leakmatrix.h"

static const size_t SIZE = 64 << 20, PAGE = 4096;
static const bool is_ring = getenv("RING");
static char *block;
static size_t used = SIZE;

void step(void *) {
  if (used == SIZE) {
    if (!block || !is_ring) block = (char *)malloc(SIZE);
    used = 0;
  }
  memset(block + used, 1, PAGE);
  used += PAGE;
}

#ifdef PROGRAM
int main(int, char **argv) {
  for (long left = atol(argv[1]); left--;) step(nullptr);
}
#endif
