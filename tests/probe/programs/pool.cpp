// A pool hands out 256 B blocks from one large piece. With KEEP set, one block of each step is not returned.
#include <vector>

#include "leakmatrix.h"

static std::vector<char *> idle;

static char *take() {
  static char *next = (char *)malloc(64 << 20);
  char *block = idle.empty() ? (next += 256) : idle.back();
  if (!idle.empty()) idle.pop_back();
  leakmatrix_pool_alloc("frames", LEAKMATRIX_HOST, block, 256);
  return block;
}

static void give_back(char *block) {
  leakmatrix_pool_free("frames", block);
  idle.push_back(block);
}

__attribute__((noinline)) void decode() {
  char *block = take();
  if (!getenv("KEEP")) give_back(block);
}

void step(void *) {
  give_back(take());
  decode();
}

#ifdef PROGRAM
int main(int, char **argv) {
  for (long left = atol(argv[1]); left--;) step(nullptr);
}
#endif
