// Unloads the engine, loads it again from its plan, and runs it once.
#include "inference.h"

void *setup() { return new Inference; }

void step(void *state) {
  Inference *inference = static_cast<Inference *>(state);
  inference->replace_engine();
  inference->execute();
}

void teardown(void *state) { delete static_cast<Inference *>(state); }
