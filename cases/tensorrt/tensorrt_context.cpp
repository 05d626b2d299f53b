// Replaces the execution context with a new one, and runs it once.
#include "inference.h"

void *setup() { return new Inference; }

void step(void *state) {
  Inference *inference = static_cast<Inference *>(state);
  inference->replace_context();
  inference->execute();
}

void teardown(void *state) { delete static_cast<Inference *>(state); }
