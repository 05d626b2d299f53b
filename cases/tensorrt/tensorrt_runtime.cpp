// Replaces the runtime, with its engine and context, and runs it once.
#include "inference.h"

void *setup() { return new Inference; }

void step(void *state) {
  Inference *inference = static_cast<Inference *>(state);
  inference->replace_runtime();
  inference->execute();
}

void teardown(void *state) { delete static_cast<Inference *>(state); }
