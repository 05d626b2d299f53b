// Creates a TensorRT runtime in each step. With FORGET set, it never destroys it.
#include <NvInferRuntime.h>
#include <leakmatrix.h>

#include <cstdio>
#include <cstdlib>

static struct Logger : nvinfer1::ILogger {
  void log(Severity severity, const char *message) noexcept override {
    if (severity <= Severity::kERROR) fprintf(stderr, "error: %s\n", message);
  }
} logger;

void step(void *) {
  nvinfer1::IRuntime *runtime = nvinfer1::createInferRuntime(logger);
  LM_CHECK(runtime == nullptr);
  if (!getenv("FORGET")) delete runtime;
}
