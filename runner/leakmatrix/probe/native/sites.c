// Who made what is alive. Unwinding a stack costs far more than an allocation, so allocations are
// first sorted by a cheap key (caller and size class), and only a key that keeps reaching new highs
// has its stacks taken, while tracing. Churn soon costs nothing; whatever accumulates is seen in full.
#include "probe.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <string.h>
#include <time.h>

enum { KEYS = 1 << 16, PATIENCE = 64, NO_SITE = -1 };

struct key {
  u64 id;
  i64 amount, high, since_high, gap;
};

static struct key *keys;
static struct code unwinder;

static int widen_to_segment(struct dl_phdr_info *library, size_t size, void *found) {
  struct code *code = found;
  (void)size;
  for (int i = 0; i < library->dlpi_phnum; i++) {
    struct code segment = {library->dlpi_addr + library->dlpi_phdr[i].p_vaddr, library->dlpi_phdr[i].p_memsz};
    if (library->dlpi_phdr[i].p_type != PT_LOAD || !is_in(segment, code->start)) continue;
    *code = segment;
    return 1;
  }
  return 0;
}

struct code code_around(void *function) {
  struct code code = {(u64)function, 0};
  dl_iterate_phdr(widen_to_segment, &code);
  return code;
}

void prepare_stacks(void) {
  void *frame, *gcc;
  in_probe++;
  backtrace(&frame, 1);  // the first call loads libgcc_s
  if ((gcc = dlopen("libgcc_s.so.1", RTLD_LAZY))) unwinder = code_around(dlsym(gcc, "_Unwind_Find_FDE"));
  in_probe--;
}

static i64 nanoseconds(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000ll + time.tv_nsec;
}

struct moment now(void) {
  return (struct moment){nanoseconds(CLOCK_MONOTONIC) - self->unwinding_ns, self->ticks,
                         nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - self->unwinding_cpu_ns};
}

static u64 mix(u64 hash, u64 value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15ull;
  return hash ^ hash >> 29;
}

static int key_for(u64 caller, i64 amount) {
  u64 size_class = amount < 1024 ? (u64)amount / 8 : 256u - __builtin_clzll(amount);
  u64 id = mix(caller, size_class << 48) | 1, at = (id >> 1) % KEYS;
  for (int tries = 0; tries < 16 && keys[at].id && keys[at].id != id; tries++) at = (at + 1) % KEYS;
  if (!keys[at].id) keys[at].id = id;
  return (int)at;  // in a crowded table, keys share
}

static int is_growing(struct key *key, i64 amount) {
  key->amount += amount;
  key->since_high++;
  if (key->amount > key->high) {
    key->high = key->amount;
    key->gap = key->since_high > key->gap / 2 ? key->since_high : key->gap / 2;
    key->since_high = 0;
  }
  return key->since_high < PATIENCE + 2 * key->gap;
}

static int site_for(enum resource resource, i64 amount, const char *call, void **frames, int depth) {
  u64 hash = mix(mix(resource, python_line), (u64)call);
  for (int i = 0; i < depth; i++) hash = mix(hash, (u64)frames[i]);
  struct entry *known = insert(STACK, hash);
  if (!known) return NO_SITE;
  if (known->owner) return (int)known->owner - 1;
  // Most of the many small allocations at start-up come from a stack that never recurs.
  if (resource == HEAP && amount < 4096 && !known->references++) return NO_SITE;
  i64 index = ADD(header->sites, 1) - 1;
  if (index >= SITES) return NO_SITE;
  struct site *site = &board->site[index];
  *site = (struct site){.process = self - board->process, .resource = resource, .line = python_line};
  strncpy(site->call, call, sizeof site->call - 1);
  memcpy(site->frames, frames, depth * sizeof *frames);
  site->depth = depth;
  known->owner = index + 1;
  return (int)index;
}

static void add_to_site(const struct holding *holding) {
  if (holding->site == NO_SITE) return;
  struct site *site = &board->site[holding->site];
  site->amount += holding->amount;
  site->footprint += holding->footprint;
  if (site->amount <= site->peak) return;
  site->peak = site->amount;
  site->before_high = site->high;
  site->high = now();
  if (!site->highs++) site->first = site->before_high = site->high;
  site->released = (struct moment){0};
}

static int forget_heap(struct entry *entry, u64 unused) {
  (void)unused;
  if (entry->kind == BLOCK && entry->holding.key >= 0) keys[entry->holding.key].amount -= entry->holding.amount;
  struct site *site = entry->kind == STACK && entry->owner ? &board->site[entry->owner - 1] : NULL;
  if (site && site->resource == HEAP) site->amount = site->footprint = site->peak = site->highs = 0;
  return entry->kind == BLOCK;
}

// Frees are not followed while tracing is off, so each window of tracing starts with no heap blocks noted.
void enter_window(void) {
  static i64 window;
  if (window == header->window) return;
  window = header->window;
  erase_if(forget_heap, 0);
  for (int i = 0; keys && i < KEYS; i++)
    if (keys[i].id) keys[i] = (struct key){keys[i].id, keys[i].amount, keys[i].amount};
}

struct holding charge(enum resource resource, i64 amount, i64 footprint, const char *call, u64 caller) {
  struct holding holding = {amount, footprint, -1, NO_SITE};
  int wanted = 0;
  lock();
  enter_window();
  self->ticks++;
  if (keys || (keys = own_memory(KEYS * sizeof *keys))) {
    holding.key = key_for(caller, amount);
    wanted = is_growing(&keys[holding.key], amount);
  }
  unlock();
  // The unwinder allocates while it holds its own lock, and must not be entered again then.
  if (!wanted || !(header->flags & TRACE) || is_in(unwinder, caller)) return holding;
  void *frames[DEPTH];
  i64 started = nanoseconds(CLOCK_MONOTONIC), cpu_started = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  in_probe++;
  int depth = backtrace(frames, DEPTH);
  in_probe--;
  lock();
  if (is_first_thread) self->unwinding_ns += nanoseconds(CLOCK_MONOTONIC) - started;
  self->unwinding_cpu_ns += nanoseconds(CLOCK_THREAD_CPUTIME_ID) - cpu_started;
  holding.site = site_for(resource, amount, call, frames, depth);
  add_to_site(&holding);
  unlock();
  return holding;
}

void recharge(const struct holding *holding) {
  if (holding->key >= 0) keys[holding->key].amount += holding->amount;
  add_to_site(holding);
}

void discharge(const struct holding *holding) {
  if (holding->key >= 0) keys[holding->key].amount -= holding->amount;
  if (holding->site == NO_SITE) return;
  struct site *site = &board->site[holding->site];
  site->amount -= holding->amount;
  site->footprint -= holding->footprint;
  if (!site->released.ns && site->amount < site->peak / 2) site->released = now();
}

void forget_sites(void) {
  free_own_memory(keys, KEYS * sizeof *keys);
  keys = NULL;
}
