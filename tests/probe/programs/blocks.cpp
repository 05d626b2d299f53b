// Usage: blocks ITERATIONS malloc|new|aligned|strdup|sized keep|free. Each block has 4 KiB.
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <string>

struct Page { char bytes[4096]; };
struct alignas(256) AlignedPage { char bytes[4096]; };

int main(int, char **argv) {
  const std::string how = argv[2], text(4095, 'x');
  const bool keeps = !strcmp(argv[3], "keep");
#ifndef STATIC
  auto sized_free = (void (*)(void *, size_t, int))dlsym(RTLD_DEFAULT, "sdallocx");
#else
  void (*sized_free)(void *, size_t, int) = nullptr;
#endif
  for (long left = atol(argv[1]); left--;) {
    void *volatile block = how == "new" ? (void *)new Page
                           : how == "aligned" ? (void *)new AlignedPage
                           : how == "strdup" ? strdup(text.c_str()) : malloc(4096);
    memset(block, 1, 4096);
    if (keeps) continue;
    if (how == "new") delete (Page *)block;
    else if (how == "aligned") delete (AlignedPage *)block;
    else if (how == "sized") sized_free(block, 4096, 0);
    else free(block);
  }
}
