// Pairs each CUDA create with its destroy.
#include "probe.h"

static void drop(struct entry *entry) {
  discharge(&entry->holding);
  change_level(entry->resource, -entry->holding.amount);
}

static void enter(const struct entry *new) {
  if (!lock()) return;
  struct entry *entry = insert(new->kind, new->handle);
  if (entry && entry->references) drop(entry);  // The driver reused the handle, so the old one is gone.
  if (entry) *entry = *new;
  unlock();
  if (entry) change_level(new->resource, new->holding.amount);
  if (entry && new->resource == DEVICE) weigh_device_high();
}

void ledger_create(int kind, enum resource resource, u64 handle, i64 amount, u64 context, const char *call) {
  struct holding holding = charge(resource, amount, amount, call, (u64)call);
  enter(&(struct entry){handle, context, kind, resource, 1, holding});
}

// Returns what was taken out, whose kind is NONE if the handle was not known.
struct entry ledger_destroy(int kind, u64 handle) {
  struct entry taken = {0};
  if (!lock()) return taken;
  struct entry *entry = find(kind, handle);
  if (entry) {
    taken = *entry;
    drop(entry);
    erase(entry);
  }
  unlock();
  return taken;
}

void ledger_restore(const struct entry *entry) {
  if (!entry->kind) return;
  if (!lock()) return;
  recharge(&entry->holding);
  unlock();
  enter(entry);
}

static int drop_if_owned(struct entry *entry, u64 context) {
  if (entry->kind < FIRST_CUDA_KIND || entry->owner != context) return 0;
  drop(entry);
  return 1;
}

void ledger_end_context(u64 context) {
  if (!lock()) return;
  erase_if(drop_if_owned, context);
  unlock();
}

// A note counts as nothing, but ends with its context as an object does.
struct entry *insert_note(int kind, u64 handle, u64 context) {
  struct entry *entry = insert(kind, handle);
  if (entry && !entry->references) entry->owner = context, entry->holding = (struct holding){0, 0, -1, -1};
  return entry;
}

// Keeps a count of references in a note, and returns how many are left.
i64 change_references(int kind, u64 handle, i64 change, u64 context) {
  if (!lock()) return 0;
  struct entry *entry = insert_note(kind, handle, context);
  i64 left = entry ? entry->references += change : 0;
  if (entry && left <= 0) erase(entry);
  unlock();
  return left > 0 ? left : 0;
}

// Memory from cuMemCreate lives until its handle is released and its last mapping is gone, in either
// order. So it is a PHYSICAL entry under a serial number, and handles and mappings refer to that.

static void refer(int kind, u64 handle, u64 serial, i64 bytes) {
  struct entry *entry = insert(kind, handle), *physical = find(PHYSICAL, serial);
  if (!entry) return;
  entry->owner = serial;
  entry->references++;
  entry->holding.amount = bytes;
  if (physical) physical->references++;
}

static void unrefer(struct entry *entry) {
  u64 serial = entry->owner;
  if (!--entry->references) erase(entry);
  struct entry *physical = find(PHYSICAL, serial);
  if (!physical || --physical->references) return;
  drop(physical);
  erase(physical);
}

void physical_create(u64 handle, enum resource resource, i64 bytes, const char *call) {
  static u64 serials;
  u64 serial = ADD(serials, 1);
  enter(&(struct entry){serial, 0, PHYSICAL, resource, 0, charge(resource, bytes, bytes, call, (u64)call)});
  if (!lock()) return;
  refer(HANDLE_ALIAS, handle, serial, 0);
  unlock();
}

// An import may give a handle that the process has already. Returns whether it was such a one.
int physical_reopen(u64 handle) {
  if (!lock()) return 0;
  struct entry *alias = find(HANDLE_ALIAS, handle);
  if (alias) refer(HANDLE_ALIAS, handle, alias->owner, 0);
  unlock();
  return alias != NULL;
}

static u64 serial_found;

static int note_if_covering(struct entry *entry, u64 address) {
  if (entry->kind == MAPPING && address - entry->handle < (u64)entry->holding.amount) serial_found = entry->owner;
  return 0;
}

void physical_retain(u64 handle, u64 address) {
  if (!lock()) return;
  serial_found = 0;
  erase_if(note_if_covering, address);
  refer(HANDLE_ALIAS, handle, serial_found, 0);
  unlock();
}

void physical_release(u64 handle) {
  if (!lock()) return;
  struct entry *alias = find(HANDLE_ALIAS, handle);
  if (alias) unrefer(alias);
  unlock();
}

void physical_map(u64 address, i64 bytes, u64 handle) {
  if (!lock()) return;
  struct entry *alias = find(HANDLE_ALIAS, handle);
  refer(MAPPING, address, alias ? alias->owner : 0, bytes);
  unlock();
}

void physical_unmap(u64 address, i64 bytes) {
  enum { SMALLEST_GRANULE = 1 << 16 };
  if (!lock()) return;
  for (u64 end = address + bytes; address < end;) {
    struct entry *mapping = find(MAPPING, address);
    address += mapping ? mapping->holding.amount : SMALLEST_GRANULE;
    if (mapping) unrefer(mapping);
  }
  unlock();
}
