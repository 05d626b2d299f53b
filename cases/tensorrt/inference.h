// Holds the runtime, engine, execution context and buffers of the C++ cases, in TensorRT 6 to 11.
#pragma once
#include <cuda_runtime_api.h>

#include <fstream>
#include <iterator>
#include <string>

#include "building.h"

// Each timing round is a new process, and a build takes seconds. So the first process leaves the plan in
// the working folder, which lasts as long as the cell.
inline std::string cached_plan(int side) {
  std::string name = "convolution_" + std::to_string(side) + "_" + std::to_string(getInferLibVersion()) + ".plan";
  if (std::ifstream file{name, std::ios::binary}) return {std::istreambuf_iterator<char>(file), {}};
  auto builder = own(createInferBuilder(logger));
  auto built = build(*builder, *define(*builder, side), *configure(*builder, side));
  std::string plan(static_cast<const char *>(built->data()), built->size());
  if (!(std::ofstream(name, std::ios::binary) << plan << std::flush)) remove(name.c_str());
  return plan;
}

struct Inference {
  static constexpr size_t BYTES = MAPS * SIDE * SIDE * sizeof(float);  // This holds the input or the output.

  std::string plan;
  Owned<IRuntime> runtime;  // These three are destroyed in reverse order, as TensorRT requires.
  Owned<ICudaEngine> engine;
  Owned<IExecutionContext> context;
  void *buffers[2] = {};

  explicit Inference(int side = SIDE) : plan(cached_plan(side)) {
    for (void *&buffer : buffers) LM_CHECK(cudaMalloc(&buffer, BYTES));
    replace_runtime();
  }

  ~Inference() {
    for (void *buffer : buffers) LM_CHECK(cudaFree(buffer));
  }

  void replace_context() {
    context.reset();
    context = own(engine->createExecutionContext());
  }

  void replace_engine() {
    context.reset();
    engine.reset();
#if TENSORRT_AT_LEAST(8, 0)
    engine = own(runtime->deserializeCudaEngine(plan.data(), plan.size()));
#else
    engine = own(runtime->deserializeCudaEngine(plan.data(), plan.size(), nullptr));
#endif
    replace_context();
  }

  void replace_runtime() {
    context.reset();
    engine.reset();
    runtime.reset();
    runtime = own(createInferRuntime(logger));
    replace_engine();
  }

  void resize_input(int side) {
#if TENSORRT_AT_LEAST(8, 5)
    LM_CHECK(!context->setInputShape(INPUT, shape(side)));
#else
    LM_CHECK(!context->setBindingDimensions(0, shape(side)));
#endif
  }

  void fill_input() { LM_CHECK(cudaMemset(buffers[0], 0, BYTES)); }

  void execute() {
    fill_input();
    LM_CHECK(!context->executeV2(buffers));
  }
};
