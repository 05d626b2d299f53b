// Keeps the blocks that a program's own pools report through leakmatrix.h.
#include "probe.h"

#include <string.h>

// Returns the pool's index, or -1. It needs the lock.
static int pool_named(const char *name) {
  for (int i = 0; i < self->pools; i++)
    if (!strncmp(self->pool[i].name, name, sizeof self->pool[i].name - 1)) return i;
  return -1;
}

static int add_pool(const char *name, enum resource resource, const void *first_block) {
  if (self->pools == POOLS) return -1;
  struct pool *pool = &self->pool[self->pools];
  append(pool->name, sizeof pool->name, name);
  pool->resource = resource;
  pool->backing = resource == HEAP && is_mapped((u64)first_block) ? MAPPED : resource;
  return (int)ADD(self->pools, 1) - 1;
}

static void take_back(int index, struct entry *entry) {
  self->pool[index].bytes -= entry->holding.amount;
  discharge(&entry->holding);
}

// `memory` is a value of enum leakmatrix_memory, which is that of the resource.
EXPORT void leakmatrix_on_pool_alloc(const char *name, int memory, const void *block, size_t bytes) {
  if (!counters || !name || !block || memory < DEVICE || memory > HEAP || !lock()) return;
  int index = pool_named(name);
  if (index < 0) index = add_pool(name, memory, block);
  unlock();
  if (index < 0) return;
  struct holding holding = {bytes, bytes, -1, -1};
  if (is_tracing()) holding = charge_pool(index, bytes, CALLER);
  if (!lock()) return;
  struct pool *pool = &self->pool[index];
  struct entry *entry = insert(FIRST_POOL_KIND + index, (u64)block);
  if (entry) {
    if (entry->references) take_back(index, entry);  // The pool was reset, and hands the block out again.
    entry->holding = holding;
    entry->references = 1;
    if ((pool->bytes += bytes) > pool->peak) pool->peak = pool->bytes;
  }
  unlock();
}

EXPORT void leakmatrix_on_pool_free(const char *name, const void *block) {
  if (!counters || !name || !lock()) return;
  int index = pool_named(name);
  struct entry *entry = index < 0 ? NULL : find(FIRST_POOL_KIND + index, (u64)block);
  if (entry) {
    take_back(index, entry);
    erase(entry);
  }
  unlock();
}
