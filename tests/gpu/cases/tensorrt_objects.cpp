// Makes one TensorRT object of the kind in KIND each step. It never destroys it.
#include <map>

#include "inference.h"

static Inference *inference;

static void context() {
  IExecutionContext *made = inference->engine->createExecutionContext();
  LM_CHECK(!made || !made->executeV2(inference->buffers));
}

static void engine() {
  ICudaEngine *made = inference->runtime->deserializeCudaEngine(inference->plan.data(), inference->plan.size());
  LM_CHECK(!made);
}

static void runtime() {
  IRuntime *made = createInferRuntime(logger);
  LM_CHECK(!made);
}

void *setup() {
  inference = new Inference;
  std::map<std::string, void (*)()> kinds = {{"context", context}, {"engine", engine}, {"runtime", runtime}};
  return (void *)kinds.at(getenv("KIND"));
}

void step(void *operation) { ((void (*)())operation)(); }
