// The layout of the shared file in which every watched process keeps its counters, and from which the
// supervisor reads them. The file outlives a crash. cell/counters.py mirrors this layout.
#pragma once
#include <stdint.h>

typedef int64_t i64;
typedef uint64_t u64;

enum resource {
  DEVICE, PINNED, HEAP, MAPPED, STREAM, EVENT, CONTEXT, MODULE, GRAPH, TEXTURE, MEMPOOL, IMPORT, DRIVER_OBJECT,
  FD, THREAD, RESOURCES
};

enum {
  PROCESSES = 4096,  // More than may be alive at once. Slots of ended processes are reused after that.
  SITES = 1 << 18,   // Importing PyTorch under tracing takes a small part of these.
  DEPTH = 48,        // This reaches from malloc through a framework to its caller.
  BUCKETS = 64,      // A run's peaks are kept in this many stretches, enough to leave out its start-up.
  REQUESTS = 16,     // An out-of-memory report shows fewer requests than this.
  TALLIES = 64,      // Further threads share one atomic counter, which is slower but as exact.
  POOLS = 8,         // A program has a pool or two for each kind of memory.
  UNWATCHED = 16,    // One such program is enough for an error; the rest is room for system helpers.
  FAMILIES = 256,    // Processes are hashed into this many families when a slot must be reused.
  NAME_BYTES = 16,   // The kernel keeps this much of a program's name.
  TEXT_BYTES = 256,  // This much of a command line or a path tells it from others.
  CALL_BYTES = 48,   // The name of a driver call is shorter than this.
  UNCOUNTED_CALLS = 8,  // A program uses one or two such calls. Further ones add to the last count.
};

enum { CUPTI_NOT_LOADED = 1000, CUPTI_CRASHED = 1001 };  // CUPTI's own errors end at 999.

enum flag {
  PEAKS = 1,       // Keep high-water marks, for a program whose loop is out of sight.
  WILL_TRACE = 2,  // TRACE may be set later.
  TRACE = 4,       // Find the sites of heap and mapped memory too.
  NOTE_EXIT = 8,   // Note the levels and save the memory map at exit. PEAKS implies it.
  WEIGH = 16,      // Wait to be weighed at exit, and at each high of GPU memory.
};

enum trait {
  OTHER_ALLOCATOR = 1,  // Its malloc is not glibc's.
  HEAP_UNCOUNTED = 2,   // Its malloc does not pass through the probe, or cannot tell a block's size.
  SANITIZED = 4,        // A sanitizer holds freed memory back.
  FORKED = 8,           // It was forked, and has not called exec.
  SHELL = 16,           // It is a shell, whatever script it runs.
};

// A point in a process's life on three clocks: wall time, allocations traced, and CPU time.
// Neither time includes what the probe spent on taking stacks.
struct moment {
  i64 ns, ticks, cpu_ns;
};

// One call stack, and what it has made that is still alive.
struct site {
  i64 process, serial;  // These are the slot of its process, and which of that slot's processes it was.
  i64 resource, line;
  i64 pool;  // This is 0, or one more than the index of its process's pool.
  i64 amount, footprint, peak, highs;
  struct moment first, before_high, high, released;
  char call[40];
  i64 depth;
  u64 frames[DEPTH];
};

// The highest level in each equal stretch of a resource's allocations. Stretches double as they fill.
struct peaks {
  i64 count, shift, bucket[BUCKETS];
};

// One thread's share of the heap. With a cache line to itself, it needs no atomics and slows no other.
struct tally {
  i64 thread, bytes, padding[6];
};

// A pool that reports its blocks through leakmatrix.h.
struct pool {
  char name[32];
  i64 resource, backing, bytes, peak;
};

struct process {
  i64 pid, serial, traits;
  i64 cupti;      // This is 0 before CUDA starts, 1 when the ledger is attached, else minus CUPTI's error.
  i64 own_bytes;  // The probe's own tables and the agent's searches take this much resident memory.
  i64 own_heap;   // CUPTI holds this much of the heap.
  i64 ticks, unwinding_ns, unwinding_cpu_ns;
  i64 tallies, pools;                     // This many of each are in use.
  i64 anonymous_at_exit, shared_at_exit;  // These are resident bytes.
  i64 writable_at_exit;                   // This is the size of its private, writable mappings.
  i64 level[RESOURCES], at_exit[RESOURCES];
  struct moment started, exited;
  char name[NAME_BYTES];
  char command[TEXT_BYTES];    // Each run of digits is written as #.
  char ancestors[TEXT_BYTES];  // These are the names of its ancestors, the nearest first.
  struct pool pool[POOLS];
  struct peaks peaks[RESOURCES];
  struct tally tally[TALLIES];
};

struct out_of_memory {
  i64 asked, free, held, count, requests[REQUESTS];
};

// A program that was started, but into which nothing can be preloaded.
struct unwatched {
  i64 pid;
  char path[TEXT_BYTES];
};

// A driver call that seems to make an object, but for which the ledger has no rule.
struct uncounted {
  i64 count;
  char name[CALL_BYTES];
};

struct header {
  i64 size, flags, processes, sites;
  i64 iteration, next_sample, malloc_used, malloc_system;
  i64 floor[RESOURCES], ceiling[RESOURCES];
  struct out_of_memory oom;
  i64 crash_signal;  // This is the first crash that a shell waited for.
  char crash_name[NAME_BYTES];
  i64 blocks_to_log;  // The supervisor sets this, and block_log.c counts it down.
  i64 weighings_asked, weighings_done;
  i64 without_slot, unwatched_count;
  struct unwatched unwatched[UNWATCHED];
  struct uncounted uncounted[UNCOUNTED_CALLS];
};

// What every process has to search is kept together, so that a search touches few pages.
struct slot {
  int32_t living_pid;  // This is 0 once the process has ended.
  int32_t family;
  i64 weight;  // This is 0 until the process has ended and been weighed.
};

struct counters {
  struct header header;
  struct slot slot[PROCESSES];
  struct process process[PROCESSES];
  struct site site[SITES];
};
