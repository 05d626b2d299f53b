// Holds what is alive, by kind and handle. It uses open addressing with backward-shift deletion, so
// that churn leaves no tombstones and the table's size follows the live count alone.
#include "probe.h"

enum { FIRST_CAPACITY = 1024 };  // Most processes never need more, and each pays for touching it.

static struct entry *entries;
static u64 capacity, used;

static u64 home(int kind, u64 handle) {
  return ((handle ^ (u64)kind << 56) * 0x9e3779b97f4a7c15ull) >> (64 - __builtin_ctzll(capacity));
}

static struct entry *place(int kind, u64 handle) {
  u64 at = home(kind, handle);
  while (entries[at].kind && (entries[at].kind != kind || entries[at].handle != handle))
    at = (at + 1) & (capacity - 1);
  return &entries[at];
}

static int grow(void) {
  u64 old_capacity = capacity, new_capacity = capacity ? capacity * 2 : FIRST_CAPACITY;
  struct entry *old = entries, *new = own_memory(new_capacity * sizeof *new);
  if (!new) return 0;
  entries = new;
  capacity = new_capacity;
  for (u64 i = 0; i < old_capacity; i++)
    if (old[i].kind) *place(old[i].kind, old[i].handle) = old[i];
  free_own_memory(old, old_capacity * sizeof *old);
  return 1;
}

struct entry *find(int kind, u64 handle) {
  struct entry *entry = used ? place(kind, handle) : NULL;
  return entry && entry->kind ? entry : NULL;
}

struct entry *insert(int kind, u64 handle) {
  if (2 * used >= capacity && !grow()) return NULL;
  struct entry *entry = place(kind, handle);
  if (!entry->kind) {
    *entry = (struct entry){.kind = kind, .handle = handle};
    used++;
  }
  return entry;
}

void erase(struct entry *entry) {
  u64 mask = capacity - 1, hole = entry - entries;
  for (u64 at = (hole + 1) & mask; entries[at].kind; at = (at + 1) & mask) {
    u64 from_home = (at - home(entries[at].kind, entries[at].handle)) & mask;
    if (from_home < ((at - hole) & mask)) continue;
    entries[hole] = entries[at];
    hole = at;
  }
  entries[hole].kind = NONE;
  used--;
}

void erase_if(int (*should_erase)(struct entry *, u64), u64 argument) {
  for (u64 at = 0; at < capacity; at++)
    while (entries[at].kind && should_erase(&entries[at], argument)) erase(&entries[at]);
}

void forget_table(void) {
  free_own_memory(entries, capacity * sizeof *entries);
  entries = NULL;
  capacity = used = 0;
}
