// The board: one shared file in which every watched process keeps its counters, and from which the
// supervisor reads them. It outlives a crash. cell/board.py mirrors this layout.
#pragma once
#include <stdint.h>

typedef int64_t i64;
typedef uint64_t u64;

enum resource {
  DEVICE, PINNED, HEAP, MAPPED, STREAM, EVENT, CONTEXT, MODULE, GRAPH, TEXTURE, FD, THREAD, RESOURCES
};

enum { PROCESSES = 4096, SITES = 1 << 18, DEPTH = 48, BUCKETS = 64, REQUESTS = 16, TALLIES = 64 };

enum flag {
  PEAKS = 1,       // keep high-water marks, for a program whose loop is out of sight
  WILL_TRACE = 2,  // TRACE may be set later
  TRACE = 4,       // find the sites of heap and mapped memory too
  NOTE_EXIT = 8,   // note the levels and save the memory map at exit; PEAKS implies it
};

// A point in a process's life on three clocks: wall time, allocations traced, and CPU time.
// Neither time includes what the probe spent on taking stacks.
struct moment {
  i64 ns, ticks, cpu_ns;
};

// One call stack, and what it has made that is still alive.
struct site {
  i64 process, resource, line;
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

struct process {
  i64 pid, alive;
  i64 cupti;      // 0 before CUDA starts, 1 when the ledger is attached, else minus CUPTI's error
  i64 own_bytes;  // what the probe itself has mapped
  i64 own_heap;   // what CUPTI holds of the heap
  i64 ticks, unwinding_ns, unwinding_cpu_ns;
  i64 tallies;    // how many are in use
  i64 level[RESOURCES], at_exit[RESOURCES];
  struct moment started, exited;
  char name[16];
  struct peaks peaks[RESOURCES];
  struct tally tally[TALLIES];
};

struct out_of_memory {
  i64 asked, free, held, count, requests[REQUESTS];
};

struct header {
  i64 size, flags, processes, sites, window;
  i64 iteration, next_sample, malloc_used, malloc_system;
  i64 floor[RESOURCES], ceiling[RESOURCES];
  struct out_of_memory oom;
};

struct board {
  struct header header;
  struct process process[PROCESSES];
  struct site site[SITES];
};
