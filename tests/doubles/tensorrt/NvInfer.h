// A test double of the TensorRT calls that the C++ cases make. Each release has only its own spellings.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "NvInferVersion.h"

#define DOUBLE_VERSION (NV_TENSORRT_MAJOR * 100 + NV_TENSORRT_MINOR)

extern "C" int getInferLibVersion();

#if NV_TENSORRT_MAJOR >= 8
#define DOUBLE_DELETION(Class)
#else  // only destroy() may delete
#define DOUBLE_DELETION(Class)    \
  void destroy() { delete this; } \
                                  \
 private:                         \
  ~Class() = default;
#endif

namespace nvinfer1 {

enum class DataType { kFLOAT };
enum class ActivationType { kRELU };
enum class OptProfileSelector { kMIN, kOPT, kMAX };
#if NV_TENSORRT_MAJOR < 11
enum class NetworkDefinitionCreationFlag { kEXPLICIT_BATCH };
#endif

struct Dims4 {
  Dims4(int n = 0, int c = 0, int h = 0, int w = 0) : n(n), c(c), h(h), w(w) {}
  size_t bytes() const { return sizeof(float) * n * c * h * w; }
  int n, c, h, w;
};
struct Dims2 {
  Dims2(int h, int w) : h(h), w(w) {}
  int h, w;
};
struct Weights {
  DataType type;
  const void *values;
  int64_t count;
};
struct ILogger {
  enum class Severity { kINTERNAL_ERROR, kERROR };
  virtual void log(Severity severity, const char *message) noexcept = 0;
};

struct ITensor {
  Dims4 shape;
};
struct ILayer {
  ITensor output;
  ITensor *getOutput(int) { return &output; }
};
struct INetworkDefinition {
  bool valid;
  ITensor input{};
  ILayer layer{};
  ITensor *addInput(const char *, DataType, Dims4 shape);
  ILayer *addConvolutionNd(ITensor &image, int maps, Dims2 window, Weights kernel, Weights bias);
  ILayer *addActivation(ITensor &, ActivationType) { return &layer; }
  void markOutput(ITensor &) { marked = true; }
  bool marked = false;
  DOUBLE_DELETION(INetworkDefinition)
};

struct Plan {
  Dims4 smallest, largest;  // They are equal unless the input is dynamic.
  int maps;
};
struct IHostMemory {
  Plan plan;
  const void *data() const { return &plan; }
  size_t size() const { return sizeof plan; }
  DOUBLE_DELETION(IHostMemory)
};
struct IExecutionContext {
  Plan plan;
  Dims4 input = plan.smallest.h == plan.largest.h ? plan.largest : Dims4();
#if DOUBLE_VERSION >= 805
  bool setInputShape(const char *, Dims4 shape) { return resize(shape); }
#endif
#if NV_TENSORRT_MAJOR < 10
  bool setBindingDimensions(int, Dims4 shape) { return resize(shape); }
#endif
  bool resize(Dims4 shape);
  bool executeV2(void **buffers);
  DOUBLE_DELETION(IExecutionContext)
};
struct ICudaEngine {
  Plan plan;
  IHostMemory *serialize() { return new IHostMemory{plan}; }
  IExecutionContext *createExecutionContext() { return new IExecutionContext{plan}; }
  DOUBLE_DELETION(ICudaEngine)
};
struct IRuntime {
  ICudaEngine *deserializeCudaEngine(const void *plan, size_t size, void *plugins = nullptr);
  DOUBLE_DELETION(IRuntime)
};

struct IOptimizationProfile {
  Dims4 shapes[3];
  bool setDimensions(const char *, OptProfileSelector which, Dims4 shape) {
    shapes[int(which)] = shape;
    return true;
  }
};
struct ITimingCache {};
struct IBuilderConfig {
  const IOptimizationProfile *profile = nullptr;
  int addOptimizationProfile(const IOptimizationProfile *added) {
    profile = added;
    return 0;
  }
  bool loads_blas = NV_TENSORRT_MAJOR == 8;
#if NV_TENSORRT_MAJOR >= 8
  bool setTacticSources(uint32_t sources) {
    loads_blas = sources;
    return true;
  }
  ITimingCache *createTimingCache(const void *, size_t) { return new ITimingCache; }
  bool setTimingCache(const ITimingCache &, bool) { return true; }
#endif
#if NV_TENSORRT_MAJOR < 10
  void setMaxWorkspaceSize(size_t bytes) { workspace = bytes; }
#endif
  size_t workspace = DOUBLE_VERSION >= 804;
  DOUBLE_DELETION(IBuilderConfig)
};
struct IBuilder {
  IOptimizationProfile profile;
  IOptimizationProfile *createOptimizationProfile() { return &profile; }
  INetworkDefinition *createNetworkV2(uint32_t flags);
  IBuilderConfig *createBuilderConfig() { return new IBuilderConfig; }
#if NV_TENSORRT_MAJOR >= 8
  IHostMemory *buildSerializedNetwork(INetworkDefinition &network, IBuilderConfig &config);
#else
  ICudaEngine *buildEngineWithConfig(INetworkDefinition &network, IBuilderConfig &config);
#endif
  DOUBLE_DELETION(IBuilder)
};

inline IBuilder *createInferBuilder(ILogger &) { return new IBuilder; }
inline IRuntime *createInferRuntime(ILogger &) { return new IRuntime; }

}  // namespace nvinfer1
