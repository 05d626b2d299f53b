# The matrix of the run in this folder.
# Its host has no network, so TensorRT comes from folders, linked into vendor/.
base: host-base
axes:
  cuda:
    versions:
      11.8: &runtime-alone {pip: "cuda-toolkit[cudart,nvcc]"}
      12.4: *runtime-alone
      12.9:
      13.0:
  cudnn: [9.14, 9.19, 9.29]
  tensorrt: {path: "vendor/tensorrt-{version}", versions: [8.5.3, 8.6.0]}
  cuda-core: {pip: cuda-core, versions: [1.2.2, 1.3.1], packages: [cuda-bindings==13.5.1]}
  numpy: {pip: numpy, versions: [1.26.4, 2.2.6]}
overrule: [tensorrt7.1-cudnn]  # These TensorRT cases do not load cuDNN.
exclude: [{tensorrt: 8.6.0, cuda: 11.8}]  # This build of 8.6.0 is for CUDA 12.
x-execute: &execute {needs: [cuda, tensorrt], when: {cuda: 11.8}, seconds: 2}
x-runtime: &runtime {path: runtime.cpp, needs: [cuda, tensorrt], when: {cuda: [11.8, 12.4]}, seconds: 2}
cases:
  - {name: cudnn_handle, when: {cuda: 13.0}, seconds: 3}
  - {path: ../../tests/gpu/cases/virtual_memory.py, needs: [cuda-core]}
  - path: preprocess.py
    gpu: false
    needs: [numpy]
    measure: [leak, timing, memory, output]
    seconds: 1
    rounds: 4
  - {name: tensorrt_execute_cpp, <<: *execute, measure: [leak, timing], rounds: 3}
  - {name: tensorrt_idle_cpp, <<: *execute}
  - {name: runtime_destroyed, <<: *runtime, summary: Create a TensorRT runtime and destroy it}
  - name: runtime_forgotten
    <<: *runtime
    summary: Create a TensorRT runtime and never destroy it
    env: {FORGET: "1"}
    control: runtime_destroyed
  - {name: cuda_stream, seconds: 2}
  - {name: cuda_event, seconds: 2}
known:
  - {case: runtime_forgotten, reason: a leak planted on purpose}
