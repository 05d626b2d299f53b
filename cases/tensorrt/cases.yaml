tensorrt_execute:
  path: tensorrt_execute.py
  summary: Run inference on one context
  requires: ["tensorrt|tensorrt-rtx"]
  needs: [cuda, cudnn]
  control: tensorrt_idle
  measure: [leak, timing]
  packages: [numpy]
tensorrt_idle:
  path: tensorrt_idle.py
  summary: With an engine loaded, fill its buffers and run nothing
  requires: ["tensorrt|tensorrt-rtx"]
  needs: [cuda, cudnn]
  packages: [numpy]
tensorrt_shapes:
  path: tensorrt_shapes.py
  summary: Run inference on one context, with another input size each step
  requires: ["tensorrt|tensorrt-rtx"]
  needs: [cuda, cudnn]
  control: tensorrt_execute
  measure: [leak, timing]
  packages: [numpy]
tensorrt_context:
  path: tensorrt_context.py
  summary: Create an execution context, run it once and destroy it
  requires: ["tensorrt|tensorrt-rtx"]
  needs: [cuda, cudnn]
  control: tensorrt_execute
  packages: [numpy]
tensorrt_engine:
  path: tensorrt_engine.py
  summary: Load an engine, run it once and unload it
  requires: ["tensorrt|tensorrt-rtx"]
  needs: [cuda, cudnn]
  control: tensorrt_context
  packages: [numpy]

tensorrt_execute_cpp:
  path: tensorrt_execute.cpp
  summary: Call executeV2 on one context, from C++
  requires: [tensorrt]
  needs: [cuda, cudnn]
  control: tensorrt_idle_cpp
  measure: [leak, timing]
tensorrt_idle_cpp:
  path: tensorrt_execute.cpp
  summary: With an engine loaded, fill its input and run nothing, from C++
  requires: [tensorrt]
  needs: [cuda, cudnn]
  env: {EXECUTE: "0"}
tensorrt_shapes_cpp:
  path: tensorrt_shapes.cpp
  summary: Run inference on one context, with another input size each step, from C++
  requires: [tensorrt]
  needs: [cuda, cudnn]
  control: tensorrt_execute_cpp
  measure: [leak, timing]
tensorrt_context_cpp:
  path: tensorrt_context.cpp
  summary: Replace the execution context and run it once, from C++
  requires: [tensorrt]
  needs: [cuda, cudnn]
  control: tensorrt_execute_cpp
  measure: [leak, timing]
tensorrt_engine_cpp:
  path: tensorrt_engine.cpp
  summary: Reload the engine and run it once, from C++
  requires: [tensorrt]
  needs: [cuda, cudnn]
  control: tensorrt_context_cpp
  measure: [leak, timing]
tensorrt_runtime_cpp:
  path: tensorrt_runtime.cpp
  summary: Replace the runtime, reload the engine and run it once, from C++
  requires: [tensorrt]
  needs: [cuda, cudnn]
  control: tensorrt_engine_cpp
  measure: [leak, timing]
tensorrt_build_cpp:
  path: tensorrt_build.cpp
  summary: Define a one-convolution network and build its engine, from C++
  requires: [tensorrt]
  needs: [cuda, cudnn]
  control: tensorrt_define_cpp
tensorrt_define_cpp:
  path: tensorrt_build.cpp
  summary: Define that network and build nothing, from C++
  requires: [tensorrt]
  needs: [cuda, cudnn]
  env: {BUILD: "0"}

tensorrt_build:
  path: tensorrt_build.py
  summary: Define a one-convolution network and build its engine
  requires: ["tensorrt|tensorrt-rtx"]
  needs: [cuda, cudnn]
  control: tensorrt_define
  timeout: 900
  packages: [numpy]
tensorrt_define:
  path: tensorrt_define.py
  summary: Define that network and build nothing
  requires: ["tensorrt|tensorrt-rtx"]
  needs: [cuda, cudnn]
  timeout: 900
  packages: [numpy]
tensorrt_rtx_build:
  path: tensorrt_build.py
  summary: Build that engine with TensorRT-RTX, which needs no GPU for it
  gpu: false
  requires: [tensorrt-rtx]
  needs: [cuda]
  control: tensorrt_rtx_define
  packages: [numpy]
tensorrt_rtx_define:
  path: tensorrt_define.py
  summary: Define that network with TensorRT-RTX and build nothing
  gpu: false
  requires: [tensorrt-rtx]
  needs: [cuda]
  packages: [numpy]

tensorrt_runtime:
  path: tensorrt_runtime.py
  summary: Create a Runtime and destroy it
  requires: ["tensorrt|tensorrt-rtx|tensorrt-lean"]
  needs: [cuda]
tensorrt_lean_runtime:
  path: tensorrt_runtime.py
  summary: Create a Runtime of the lean library and destroy it
  requires: [tensorrt-lean]
  needs: [cuda]

tensorrt_onnx:
  path: tensorrt_onnx.py
  summary: Build the ONNX model in LEAKMATRIX_ONNX and run inference on it
  requires: ["tensorrt|tensorrt-rtx"]
  needs: [cuda, cudnn]
  timeout: 1800
