// A test double of a library with handles. It borrows cuDNN's and TensorRT's names, and none of their behaviour.
// With KEEPS, creating a handle loses a block although the handle is destroyed.
#include <stdlib.h>

struct handle {
  void *parts[3];
};

static void *volatile scratch;

static struct handle *make(void) {
  struct handle *handle = malloc(sizeof *handle);
  free(scratch = malloc(64));
  handle->parts[0] = malloc(1000);
  handle->parts[1] = malloc(2000);
  handle->parts[2] = malloc(100);
#ifdef KEEPS
  scratch = malloc(4000);
#endif
  return handle;
}

static void release(struct handle *handle) {
  for (int i = 0; i < 3; i++) free(handle->parts[i]);
  free(handle);
}

int cudnnCreate(struct handle **handle) { return !(*handle = make()); }

int cudnnSetStream(struct handle *handle) {
  free(handle->parts[2]);
  return !(handle->parts[2] = malloc(100));
}

int cudnnDestroy(struct handle *handle) {
  release(handle);
  return 0;
}

// As in TensorRT, only a table of pointers leads to these, so they have no names once the library is stripped.
const struct {
  struct handle *(*create)(void);
  void (*destroy)(struct handle *);
} engine_methods = {make, release};
