// Finds the allocator behind the probe, and remembers which blocks of one other than glibc's are counted.
#include "probe.h"

#include <dlfcn.h>

struct allocator allocator;

// Older dlsym allocates, so it is served from here until the real allocator is known.
char early_blocks[4096] __attribute__((aligned(16)));

void *early_block(size_t bytes) {
  static size_t used;
  if (bytes > sizeof early_blocks - used) return NULL;
  void *block = early_blocks + used;
  used += (bytes + 15) & ~(size_t)15;
  return block;
}

__attribute__((cold)) int find_allocator(void) {
  static int looking;
  if (looking) return 0;
  looking = 1;
  allocator.malloc = dlsym(RTLD_NEXT, "malloc");
  allocator.calloc = dlsym(RTLD_NEXT, "calloc");
  allocator.realloc = dlsym(RTLD_NEXT, "realloc");
  allocator.memalign = dlsym(RTLD_NEXT, "memalign");
  allocator.aligned_alloc = dlsym(RTLD_NEXT, "aligned_alloc");
  allocator.valloc = dlsym(RTLD_NEXT, "valloc");
  allocator.pvalloc = dlsym(RTLD_NEXT, "pvalloc");
  allocator.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign");
  // Other allocators define __libc_malloc too, so only the library that holds malloc tells whose it is.
  struct code code = code_around(allocator.malloc);
  void *usable_size = dlsym(RTLD_NEXT, "malloc_usable_size");
  allocator.usable_size = is_in(code, (u64)usable_size) ? usable_size : NULL;
  allocator.is_glibc = is_in(code, (u64)dlsym(RTLD_NEXT, "gnu_get_libc_version"));
  if (!allocator.is_glibc) allocator.code = code;
  __atomic_store_n(&allocator.free, dlsym(RTLD_NEXT, "free"), __ATOMIC_RELEASE);  // This says that all are known.
  return 1;
}

// tcmalloc allocates when it is first asked for a block's size. That block is not counted.
static __thread volatile int is_sizing;

i64 size_by_allocator(void *block) {
  is_sizing++;
  i64 size = allocator.usable_size(block);
  is_sizing--;
  return size;
}

// jemalloc, tcmalloc and mimalloc have entry points of their own, such as mallocx, sdallocx and mi_free,
// and some of their functions call others that the probe stands in front of. So one bit for each address
// says whether a counted block starts there. A block is then never counted twice, freeing one that was not
// counted takes nothing away, and one that was freed unseen is made up for when its address is used again.

enum {
  ALIGNMENT_BITS = 3,  // The smallest blocks are 8 bytes apart.
  LEAF_BITS = 24,      // A leaf covers 16 MiB with 256 KiB.
  BRANCH_BITS = 12,    // Two levels of these cover the remainder of a 48-bit address.
  BRANCHES = 1 << BRANCH_BITS,
};

static void *child_of(void **parent, size_t bytes, int may_create) {
  void *child = __atomic_load_n(parent, __ATOMIC_ACQUIRE);
  if (child || !may_create || !(child = own_memory(bytes))) return child;
  if (!__sync_bool_compare_and_swap(parent, NULL, child)) free_own_memory(child, bytes);
  return *parent;
}

static u64 *word_of(u64 address, int may_create) {
  static void *root[BRANCHES];
  void **branch = child_of(&root[(address >> (LEAF_BITS + BRANCH_BITS)) % BRANCHES], sizeof root, may_create);
  size_t leaf_bytes = (1 << (LEAF_BITS - ALIGNMENT_BITS)) / 8;
  u64 *leaf = branch ? child_of(&branch[(address >> LEAF_BITS) % BRANCHES], leaf_bytes, may_create) : NULL;
  return leaf ? &leaf[(address % (1 << LEAF_BITS) >> ALIGNMENT_BITS) / 64] : NULL;
}

static u64 bit_of(u64 address) { return 1ull << (address >> ALIGNMENT_BITS) % 64; }

// Returns whether the block is to be counted now.
int mark_counted(void *block) {
  u64 *word = allocator.can_size && !is_sizing ? word_of((u64)block, 1) : NULL, bit = bit_of((u64)block);
  return word && !(__atomic_fetch_or(word, bit, __ATOMIC_RELAXED) & bit);
}

// Returns whether the block was counted.
int unmark_counted(void *block) {
  u64 *word = word_of((u64)block, 0), bit = bit_of((u64)block);
  return word && __atomic_fetch_and(word, ~bit, __ATOMIC_RELAXED) & bit;
}
