// Builds the network of the C++ cases, a 3x3 convolution and a ReLU, in TensorRT 6 to 11.
#pragma once
#include <NvInfer.h>
#include <leakmatrix.h>

#include <memory>
#include <vector>

using namespace nvinfer1;

#define TENSORRT_AT_LEAST(major, minor) (NV_TENSORRT_MAJOR * 100 + NV_TENSORRT_MINOR >= (major) * 100 + (minor))

constexpr const char *INPUT = "image";
constexpr int SIDE = 64, SMALLEST_SIDE = 32, ANY_SIDE = -1, CHANNELS = 3, MAPS = 8;

struct Release {
#if TENSORRT_AT_LEAST(8, 0)
  template <class T> void operator()(T *object) const { delete object; }
#else
  template <class T> void operator()(T *object) const { object->destroy(); }
#endif
};
template <class T> using Owned = std::unique_ptr<T, Release>;

template <class T> Owned<T> own(T *object) {
  LM_CHECK(object == nullptr);  // TensorRT has logged the cause.
  return Owned<T>(object);
}

inline struct Logger : ILogger {
  void log(Severity severity, const char *message) noexcept override {
    if (severity <= Severity::kERROR) fprintf(stderr, "error: %s\n", message);
  }
} logger;

inline Dims4 shape(int side) { return Dims4(1, CHANNELS, side, side); }

// With ANY_SIDE, the size of the input is chosen at run time.
inline Owned<INetworkDefinition> define(IBuilder &builder, int side) {
#if TENSORRT_AT_LEAST(10, 0)
  auto network = own(builder.createNetworkV2(0));
#else
  auto network = own(builder.createNetworkV2(1U << int(NetworkDefinitionCreationFlag::kEXPLICIT_BATCH)));
#endif
  // A network points at its weights and does not copy them, so they live as long as the process.
  static const std::vector<float> kernel(MAPS * CHANNELS * 3 * 3, 0.1f), bias(MAPS);
  ITensor *image = network->addInput(INPUT, DataType::kFLOAT, shape(side));
  ILayer *convolution = network->addConvolutionNd(*image, MAPS, Dims2(3, 3),
                                                  {DataType::kFLOAT, kernel.data(), int64_t(kernel.size())},
                                                  {DataType::kFLOAT, bias.data(), int64_t(bias.size())});
  network->markOutput(*network->addActivation(*convolution->getOutput(0), ActivationType::kRELU)->getOutput(0));
  return network;
}

inline Owned<IBuilderConfig> configure(IBuilder &builder, int side) {
  auto config = own(builder.createBuilderConfig());
#if !TENSORRT_AT_LEAST(8, 4)
  config->setMaxWorkspaceSize(1 << 30);  // Before 8.4 the default is no workspace at all.
#endif
#if NV_TENSORRT_MAJOR == 8
  // By default this builder loads cuDNN and the BLAS library. A TensorRT from a folder may have neither.
  if (!getenv("LEAKMATRIX_VERSION_CUDNN")) LM_CHECK(!config->setTacticSources(0));
#endif
  if (side == ANY_SIDE) {
    IOptimizationProfile *profile = builder.createOptimizationProfile();  // The builder owns it.
    LM_CHECK(!profile->setDimensions(INPUT, OptProfileSelector::kMIN, shape(SMALLEST_SIDE)));
    LM_CHECK(!profile->setDimensions(INPUT, OptProfileSelector::kOPT, shape(SIDE)));
    LM_CHECK(!profile->setDimensions(INPUT, OptProfileSelector::kMAX, shape(SIDE)));
    LM_CHECK(config->addOptimizationProfile(profile) < 0);
  }
  return config;
}

// Returns the serialised engine, which TensorRT calls a plan.
inline Owned<IHostMemory> build(IBuilder &builder, INetworkDefinition &network, IBuilderConfig &config) {
#if TENSORRT_AT_LEAST(8, 0)
  return own(builder.buildSerializedNetwork(network, config));
#else
  return own(own(builder.buildEngineWithConfig(network, config))->serialize());
#endif
}
