// Runs inference on one execution context, with another input size each step.
#include "inference.h"

static int side = SIDE;

void *setup() { return new Inference(ANY_SIDE); }

void step(void *state) {
  Inference *inference = static_cast<Inference *>(state);
  side = side < SIDE ? side + 1 : SMALLEST_SIDE;
  inference->resize_input(side);
  inference->execute();
}

void teardown(void *state) { delete static_cast<Inference *>(state); }
