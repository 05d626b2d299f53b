// Follows stream captures and the memory nodes of graphs.
//
// A node allocates or frees only when its graph is launched, and what it allocates outlives the graph. So
// each capture, graph and executable graph has a list of the effects that a launch leaves behind. An
// allocation and a free of the same address cancel each other, which leaves most lists empty.
#include "probe.h"

struct effect {
  u64 address;
  i64 bytes;      // This is 0 for a free.
  int is_unsure;  // It may have been an ordinary allocation, so at most one launch counts it.
};

static int has_captures, has_effects;  // A program without them takes no lock here.
static __thread u64 own_capture;

// These need the lock.

static i64 length_of(u64 list) {
  struct entry *entry = find(EFFECT_COUNT, list);
  return entry ? entry->references : 0;
}

static u64 place_of(u64 list, i64 index) { return mix(mix(0, list), index); }

static struct effect effect_at(u64 list, i64 index) {
  struct entry *entry = find(EFFECT, place_of(list, index));
  return entry ? (struct effect){entry->owner, entry->holding.amount, entry->references} : (struct effect){0};
}

static void put(u64 list, i64 index, struct effect effect) {
  struct entry *entry = insert(EFFECT, place_of(list, index));
  if (entry) entry->owner = effect.address, entry->holding.amount = effect.bytes, entry->references = effect.is_unsure;
}

static int forget(int kind, u64 handle) {
  struct entry *entry = find(kind, handle);
  if (entry) erase(entry);
  return entry != NULL;
}

static void set_length(u64 list, i64 length) {
  for (i64 index = length_of(list); index-- > length;) forget(EFFECT, place_of(list, index));
  struct entry *entry = length ? insert(EFFECT_COUNT, list) : NULL;
  if (entry) entry->references = length;
  else forget(EFFECT_COUNT, list);
}

static void add_effect(u64 list, struct effect effect) {
  i64 length = length_of(list), index = length - 1;
  has_effects = 1;
  while (index >= 0 && effect_at(list, index).address != effect.address) index--;
  if (index < 0) {
    put(list, length, effect);
    set_length(list, length + 1);
  } else if (!effect_at(list, index).bytes != !effect.bytes) {
    put(list, index, effect_at(list, length - 1));
    set_length(list, length - 1);
  }
}

// Each thread has a default stream of its own, under the same handle.
static u64 key_of(u64 stream) {
  return stream <= PER_THREAD_STREAM && stream != LEGACY_STREAM ? (u64)&own_capture : stream;
}

// Returns the list that a call on this stream adds to, or 0. Seeing which other streams have joined a
// capture would slow every event, so any other stream that the capturing thread uses may have.
static u64 list_capturing(u64 stream, int *is_unsure) {
  struct entry *capture = find(CAPTURE, key_of(stream));
  *is_unsure = !capture;
  if (!capture && own_capture) capture = find(CAPTURE, own_capture);
  return capture ? capture->references : 0;
}

// The rest take the lock themselves.

void add_memory_node(u64 graph, u64 address, i64 bytes) {
  if (!lock()) return;
  add_effect(graph, (struct effect){address, bytes});
  unlock();
}

void copy_effects(u64 to, u64 from) {
  if (!has_effects || !lock()) return;
  for (i64 index = 0; index < length_of(from); index++) add_effect(to, effect_at(from, index));
  unlock();
}

void forget_effects(u64 list) {
  if (!has_effects || !lock()) return;
  set_length(list, 0);
  unlock();
}

// `graph` is 0 unless the capture goes into a graph that exists.
void begin_capture(u64 stream, u64 graph, u64 context) {
  u64 key = key_of(stream);
  forget_effects(key);
  if (!lock()) return;
  struct entry *capture = insert_note(CAPTURE, key, context);
  if (capture) capture->references = graph ? graph : key;
  has_captures = 1;
  if (!own_capture || !find(CAPTURE, own_capture)) own_capture = key;
  unlock();
}

// `graph` is 0 if the capture gave none. Returns whether the graph is new. One that existed is counted
// already, or belongs to a node, as the body of a conditional node does.
int end_capture(u64 stream, u64 graph) {
  if (!has_captures || !lock()) return 1;
  u64 key = key_of(stream);
  struct entry *capture = find(CAPTURE, key);
  int is_new = !capture || (u64)capture->references == key;
  if (capture) erase(capture);
  if (own_capture == key) own_capture = 0;
  unlock();
  if (graph) copy_effects(graph, key);
  forget_effects(key);
  return is_new;
}

// Returns whether the allocation became a node.
int capture_allocation(u64 stream, u64 address, i64 bytes) {
  if (!has_captures || !lock()) return 0;
  int is_unsure;
  u64 list = list_capturing(stream, &is_unsure);
  if (list) add_effect(list, (struct effect){address, bytes, is_unsure});
  if (list && is_unsure) insert(UNSURE_ALLOCATION, address);
  unlock();
  return list != 0;
}

// Takes the free of an address that no ordinary allocation has. `stream` is null for cuMemFree.
void free_graph_memory(u64 address, const u64 *stream) {
  if (!address || !(has_effects || has_captures) || !lock()) return;
  int is_unsure = 1;
  u64 list = stream ? list_capturing(*stream, &is_unsure) : 0;
  if (list) add_effect(list, (struct effect){address, 0});
  forget(UNSURE_ALLOCATION, address);
  unlock();
  if (is_unsure) ledger_destroy(GRAPH_MEMORY, address);
}

// A node has the same address in every launch, so a second launch replaces the allocation of the first.
void launch_graph(u64 graph, u64 context, const char *call) {
  for (i64 index = 0; has_effects && lock(); index++) {
    struct effect effect = effect_at(graph, index);
    int counts = !effect.is_unsure || forget(UNSURE_ALLOCATION, effect.address);
    unlock();
    if (!effect.address) return;
    if (!effect.bytes) ledger_destroy(GRAPH_MEMORY, effect.address);
    else if (counts)
      ledger_create(GRAPH_MEMORY, DEVICE, effect.address, effect.bytes, owner_of(CURRENT_CONTEXT, context), call);
  }
}
