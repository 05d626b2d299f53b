// Defines a network and builds its engine. With BUILD=0, it only defines the network.
//
// A verdict needs many steps, so the two parts of a build that take seconds are done once, in setup():
// creating the builder, and timing the kernels, whose results a timing cache keeps from TensorRT 8.
#include "building.h"

static const bool builds = atoi(getenv("BUILD") ?: "1");

struct State {
  Owned<IBuilder> builder = own(createInferBuilder(logger));
#if TENSORRT_AT_LEAST(8, 0)
  Owned<ITimingCache> timings = own(configure(*builder, SIDE)->createTimingCache(nullptr, 0));
#endif
};

void step(void *pointer) {
  State *state = static_cast<State *>(pointer);
  auto network = define(*state->builder, SIDE);
  auto config = configure(*state->builder, SIDE);
#if TENSORRT_AT_LEAST(8, 0)
  LM_CHECK(!config->setTimingCache(*state->timings, false));
#endif
  if (builds) build(*state->builder, *network, *config);
}

void *setup() {
  State *state = new State;
  step(state);
  return state;
}

void teardown(void *state) { delete static_cast<State *>(state); }
