# The matrix of the example run. Its host had no network, so CUDA 13.0 and both cuDNNs are that host's
# own installations, linked into vendor/, and the cases with large libraries ran on those alone.
base: host-base
axes:
  cuda:
    versions: {11.8: , 12.4: , 12.9: , 13.0: {path: vendor/cuda-13.0}}
  cudnn:
    versions: {9.14: {path: vendor/cudnn-9.14}, 9.19: {path: vendor/cudnn-9.19}}
  tensorrt-lean: [11.3, 11.4]
  cuda-core: {pip: cuda-core, versions: [1.2.2, 1.3.1], packages: [cuda-bindings==13.5.1]}
x-installed: &installed {when: {cuda: 13.0}, rounds: 6}
cases:
  - {name: cudnn_handle, <<: *installed}
  - {path: ../../tests/gpu/cases/virtual_memory.py, needs: [cuda-core]}
  - {path: ../../tests/gpu/cases/stream_loop.cpp, needs: [cuda], control: cuda_stream}
  - cuda_stream
  - cuda_event
  - {name: cuda_memory, seconds: 2}
  - cuda_graph
  - {name: cuda_malloc3d_uncleared, <<: *installed}
  - {name: cuda_largest_block, <<: *installed, seconds: 4}
  - {name: cuda_threads_own, <<: *installed, seconds: 4}
  - {name: cudnn_convolution_shapes, <<: *installed}
  - {name: npp_stream, <<: *installed}
  - {name: nvrtc_compile, <<: *installed}
  - {name: tensorrt_lean_runtime, <<: *installed}
known:
  - {case: cuda_malloc3d_uncleared, reason: a mistake made on purpose}
  - {case: stream_loop, reason: a leak planted on purpose}
