// This double refuses the networks and buffers that TensorRT would, and loses LEAK bytes in each inference.
// Its cell never has a BLAS library, so a build that would load one fails.
#include <cuda_runtime_api.h>

#include <cstdlib>

#include <NvInfer.h>

extern "C" int getInferLibVersion() { return MAJOR * (MAJOR >= 10 ? 10000 : 1000) + MINOR * 100; }

extern "C" bool double_execute(void **buffers, const size_t *bytes, int count) {
  if (LEAK && !malloc(LEAK)) abort();
  for (int i = 0; i < count; i++)
    if (double_block_size(buffers[i]) < bytes[i]) return false;
  return true;
}

namespace nvinfer1 {

INetworkDefinition *IBuilder::createNetworkV2(uint32_t flags) {
  return new INetworkDefinition{flags == (MAJOR < 10)};
}

ITensor *INetworkDefinition::addInput(const char *, DataType, Dims4 shape) {
  input.shape = shape;
  return &input;
}

ILayer *INetworkDefinition::addConvolutionNd(ITensor &image, int maps, Dims2 window, Weights kernel, Weights bias) {
  Dims4 in = image.shape;
  valid &= kernel.count == maps * in.c * window.h * window.w && bias.count == maps;
  layer.output.shape = Dims4(in.n, maps, in.h - window.h + 1, in.w - window.w + 1);
  return &layer;
}

template <class Result> static Result *build(INetworkDefinition &network, IBuilderConfig &config) {
  if (!network.valid || !network.marked || !config.workspace || config.loads_blas) return nullptr;
  Dims4 input = network.input.shape;
  int maps = network.layer.output.shape.c;
  if (input.h > 0) return new Result{{input, input, maps}};
  return config.profile ? new Result{{config.profile->shapes[0], config.profile->shapes[2], maps}} : nullptr;
}

#if MAJOR >= 8
IHostMemory *IBuilder::buildSerializedNetwork(INetworkDefinition &network, IBuilderConfig &config) {
  return build<IHostMemory>(network, config);
}
#else
ICudaEngine *IBuilder::buildEngineWithConfig(INetworkDefinition &network, IBuilderConfig &config) {
  return build<ICudaEngine>(network, config);
}
#endif

ICudaEngine *IRuntime::deserializeCudaEngine(const void *plan, size_t size, void *) {
  return size == sizeof(Plan) ? new ICudaEngine{*static_cast<const Plan *>(plan)} : nullptr;
}

bool IExecutionContext::resize(Dims4 shape) {
  input = shape;
  return plan.smallest.h <= shape.h && shape.h <= plan.largest.h;
}

bool IExecutionContext::executeV2(void **buffers) {
  size_t bytes[] = {input.bytes(), Dims4(input.n, plan.maps, input.h - 2, input.w - 2).bytes()};
  return input.h > 0 && double_execute(buffers, bytes, 2);
}

}  // namespace nvinfer1
