// Finds who made what is alive. Unwinding a stack costs far more than an allocation, so allocations
// are first sorted by a cheap key (caller and size class), and only a key that keeps reaching new highs
// has its stacks taken, while tracing. Churn soon costs nothing; whatever accumulates is seen in full.
#include "probe.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <string.h>

enum {
  KEYS = 1 << 16,       // A large framework has some thousands of callers and size classes.
  MAX_PROBES = 16,      // In a table that is more crowded than this, keys share a place.
  EXACT_SIZES = 1024,   // Smaller sizes have a class for every 8 bytes, and larger ones for every doubling.
  MAX_STALE_CALLS = 64, // A key that has not risen for this many calls, beyond its usual gap, is churn.
  SMALL_BLOCK = 4096,   // A stack must recur before a block smaller than this gets a site.
  NO_SITE = -1,
};

struct key {
  u64 id;
  i64 amount, high, since_high, gap;
  int was_traced;
};

static struct key *keys;
static struct code unwinder;
static int unwinders, forks, window;
i64 sites_made;

void prepare_stacks(void) {
  void *frame, *gcc;
  if (unwinder.size) return;
  in_probe++;
  backtrace(&frame, 1);  // The first call loads libgcc_s.
  if ((gcc = dlopen("libgcc_s.so.1", RTLD_LAZY))) unwinder = code_around(dlsym(gcc, "_Unwind_Find_FDE"));
  in_probe--;
}

// The unwinder takes the loader's locks, and a child would inherit them locked. So a fork waits until no
// thread is taking a stack, and none starts to until the fork is over.
void pause_unwinding(void) {
  __atomic_add_fetch(&forks, 1, __ATOMIC_SEQ_CST);
  for (i64 since = 0; !in_probe && __atomic_load_n(&unwinders, __ATOMIC_SEQ_CST) && wait_briefly(&since);) {}
}

void resume_unwinding(void) { ADD(forks, -1); }

static int take_stack(void **frames) {
  in_probe++;
  __atomic_add_fetch(&unwinders, 1, __ATOMIC_SEQ_CST);
  int depth = __atomic_load_n(&forks, __ATOMIC_SEQ_CST) ? 0 : backtrace(frames, DEPTH);
  __atomic_sub_fetch(&unwinders, 1, __ATOMIC_RELEASE);  // A fork must see the loader's locks as free.
  in_probe--;
  return depth;
}

int stack_of(u64 caller, void **frames) {
  // The unwinder allocates while it holds its own lock, and must not be entered again then.
  if (in_probe || is_in(unwinder, caller) || self == &blank_process) return 0;
  i64 started = nanoseconds(CLOCK_MONOTONIC), cpu_started = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  int depth = take_stack(frames);
  ADD(self->unwinding_cpu_ns, nanoseconds(CLOCK_THREAD_CPUTIME_ID) - cpu_started);
  if (is_first_thread) self->unwinding_ns += nanoseconds(CLOCK_MONOTONIC) - started;
  return depth;
}

static int key_for(u64 caller, i64 amount) {
  u64 size_class = amount < EXACT_SIZES ? (u64)amount / 8 : 256u - __builtin_clzll(amount);
  u64 id = mix(caller, size_class << 48) | 1, at = (id >> 1) % KEYS;
  for (int tries = 0; tries < MAX_PROBES && keys[at].id && keys[at].id != id; tries++) at = (at + 1) % KEYS;
  if (!keys[at].id) keys[at].id = id;
  return (int)at;
}

static int is_growing(struct key *key, i64 amount) {
  // CUDA objects are counted before tracing begins, and a peak of the set-up would hide a leak below it.
  if (!key->was_traced && is_tracing()) *key = (struct key){key->id, key->amount, key->amount, .was_traced = 1};
  key->amount += amount;
  key->since_high++;
  if (key->amount > key->high) {
    key->high = key->amount;
    key->gap = key->since_high > key->gap / 2 ? key->since_high : key->gap / 2;
    key->since_high = 0;
  }
  return key->since_high < MAX_STALE_CALLS + 2 * key->gap;
}

static int site_for(enum resource resource, int pool, i64 amount, const char *call, void **frames, int depth) {
  u64 hash = mix(mix(resource + RESOURCES * pool, python_line), (u64)call);
  for (int i = 0; i < depth; i++) hash = mix(hash, (u64)frames[i]);
  struct entry *known = insert(STACK, hash);
  if (!known) return NO_SITE;
  if (known->owner) return (int)known->owner - 1;
  // Most of the many small allocations at start-up come from a stack that never recurs.
  if (resource == HEAP && !pool && amount < SMALL_BLOCK && !known->references++) return NO_SITE;
  i64 index = ADD(header->sites, 1) - 1;
  if (index >= SITES) return NO_SITE;
  sites_made++;
  struct site *site = &counters->site[index];
  *site = (struct site){.process = self - counters->process, .serial = self->serial,
                        .resource = resource, .line = python_line, .pool = pool};
  strncpy(site->call, call, sizeof site->call - 1);
  memcpy(site->frames, frames, depth * sizeof *frames);
  site->depth = depth;
  known->owner = index + 1;
  return (int)index;
}

static int has_site(const struct holding *holding) { return holding->site != NO_SITE && holding->window == window; }

static void add_to_site(const struct holding *holding) {
  if (!has_site(holding)) return;
  struct site *site = &counters->site[holding->site];
  site->amount += holding->amount;
  site->footprint += holding->footprint;
  if (site->amount <= site->peak) return;
  site->peak = site->amount;
  site->before_high = site->high;
  site->high = now();
  if (!site->highs++) site->first = site->before_high = site->high;
  site->released = (struct moment){0};
}

static int forget_last_window(struct entry *entry, u64 unused) {
  (void)unused;
  if (entry->kind == BLOCK && entry->holding.key >= 0) keys[entry->holding.key].amount -= entry->holding.amount;
  struct site *site = entry->kind == STACK && entry->owner ? &counters->site[entry->owner - 1] : NULL;
  if (site) site->amount = site->footprint = site->peak = site->highs = 0;
  return entry->kind == BLOCK;
}

// Each window of tracing starts with empty sites. Heap frees are not followed while tracing is off, so the
// blocks that were noted are forgotten too.
void open_window(void) {
  window++;
  erase_if(forget_last_window, 0);
  for (int i = 0; keys && i < KEYS; i++)
    if (keys[i].id) keys[i] = (struct key){keys[i].id, keys[i].amount, keys[i].amount};
}

static struct holding charge_to(enum resource resource, int pool, struct holding holding, const char *call,
                                u64 caller) {
  int wanted = 0;
  if (!lock()) return holding;
  holding.window = window;
  self->ticks++;
  if (keys || (keys = own_memory(KEYS * sizeof *keys))) {
    holding.key = key_for(caller, holding.amount);
    wanted = is_growing(&keys[holding.key], holding.amount);
  }
  unlock();
  if (!wanted || !is_tracing()) return holding;
  void *frames[DEPTH];
  int depth = stack_of(caller, frames);
  if (!depth || !lock()) return holding;
  holding.site = site_for(resource, pool, holding.amount, call, frames, depth);
  add_to_site(&holding);
  unlock();
  return holding;
}

struct holding charge(enum resource resource, i64 amount, i64 footprint, const char *call, u64 caller) {
  return charge_to(resource, 0, (struct holding){amount, footprint, -1, NO_SITE}, call, caller);
}

struct holding charge_pool(int pool, i64 amount, u64 caller) {
  struct holding holding = {amount, amount, -1, NO_SITE};
  return charge_to(self->pool[pool].resource, pool + 1, holding, "leakmatrix_pool_alloc", caller);
}

void recharge(const struct holding *holding) {
  if (holding->key >= 0) keys[holding->key].amount += holding->amount;
  add_to_site(holding);
}

void discharge(const struct holding *holding) {
  if (holding->key >= 0) keys[holding->key].amount -= holding->amount;
  if (!has_site(holding)) return;
  struct site *site = &counters->site[holding->site];
  site->amount -= holding->amount;
  site->footprint -= holding->footprint;
  if (!site->released.ns && site->amount < site->peak / 2) site->released = now();
}

void forget_sites(void) {
  free_own_memory(keys, KEYS * sizeof *keys);
  keys = NULL;
  unwinders = forks = 0;
}
