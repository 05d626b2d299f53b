// Fills the input and calls executeV2 on one context. With EXECUTE=0, it only fills the input.
#include "inference.h"

static const bool executes = atoi(getenv("EXECUTE") ?: "1");

void *setup() { return new Inference; }

void step(void *state) {
  Inference *inference = static_cast<Inference *>(state);
  if (executes) inference->execute();
  else inference->fill_input();
}

void teardown(void *state) { delete static_cast<Inference *>(state); }
