// Keeps known amounts of each resource, and prints how the probe's levels changed, as JSON.
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <new>
#include <thread>

enum { DEVICE = 0, HEAP = 2, MAPPED = 3, BLOCK = 1000 };

static void *volatile kept;
static const long page = getpagesize();

static int64_t level(int resource) {
  int64_t levels[32];
  ((void (*)(int64_t *))dlsym(RTLD_DEFAULT, "leakmatrix_levels"))(levels);
  return levels[resource];
}

static void print_change(const char *name, int resource, void (*work)()) {
  int64_t before = level(resource);
  work();
  printf("\"%s\": %ld, ", name, level(resource) - before);
}

static void keep_blocks() {
  for (int i = 0; i < 100; i++) kept = malloc(BLOCK), free(realloc(calloc(1, 10), 5000)), free(memalign(256, 9));
}

static void keep_objects() {
  for (int i = 0; i < 100; i++) kept = new char[BLOCK], delete new (std::nothrow) long;
}

static void throw_through_new() {
  try {
    kept = operator new(SIZE_MAX / 4);
  } catch (std::bad_alloc &) {
    kept = malloc(BLOCK);
  }
}

// Of five pages, one is unmapped from the middle, and a further mapping grows from one page to three.
static void keep_pages() {
  char *five = (char *)mmap(nullptr, 4 * page + 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  munmap(five + page, page);
  kept = mremap(mmap(nullptr, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 3 * page, MREMAP_MAYMOVE);
}

static void in_threads() {
  std::thread threads[8];
  for (auto &thread : threads) thread = std::thread(keep_blocks);
  for (auto &thread : threads) thread.join();
}

static void in_a_child() {
  if (!fork()) keep_blocks(), _exit(0);
  wait(nullptr);
}

static void call_driver(const char *name, uint64_t first, uint64_t second) {
  static auto report = (int (*)(const char *, int, void *, int, uint64_t))dlsym(RTLD_DEFAULT, "report");
  uint64_t arguments[] = {first, second};
  for (int is_exit = 0; is_exit < 2; is_exit++) report(name, is_exit, arguments, 0, 1);
}

static void keep_device_memory() {
  for (uint64_t address = 1; address <= 3000; address++) {
    call_driver("cuMemAlloc_v2", (uint64_t)&address, 256);
    if (address % 3) call_driver("cuMemFree_v2", address, 0);
  }
}

int main() {
  ((int (*)(unsigned))dlsym(dlopen(getenv("LEAKMATRIX_CUPTI"), RTLD_NOW | RTLD_GLOBAL), "cuInit"))(0);
  printf("{\"page\": %ld, ", page);
  throw_through_new(), in_threads();  // The first exception and the first threads allocate for themselves.
  print_change("malloc", HEAP, keep_blocks);
  print_change("new", HEAP, keep_objects);
  print_change("exception", HEAP, throw_through_new);
  print_change("threads", HEAP, in_threads);
  print_change("mapped", MAPPED, keep_pages);
  print_change("device", DEVICE, keep_device_memory);
  fflush(stdout);
  print_change("child", HEAP, in_a_child);
  printf("\"descriptor\": %d}\n", open("/dev/zero", O_RDONLY));
}
