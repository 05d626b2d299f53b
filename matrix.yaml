# yaml-language-server: $schema=schemas/matrix.schema.json
# `leakmatrix plan` lists what this file makes, and `leakmatrix run` measures it. See docs/matrix.md.
axes:
  cuda: [12.4, 12.9, 13.0]
  cudnn: [8.9, 9.14, 9.19]
  tensorrt: [10.8, 10.13]
  vpi: [3.2, 4.0]

include:                      # A Jetson runs only the versions of its JetPack.
  - {cuda: 12.6, cudnn: 9.3, tensorrt: 10.3, vpi: 3.2}        # 6.1 and 6.2
  - {cuda: 13.0, cudnn: 9.12, tensorrt: 10.13, vpi: 4.0}      # 7.0 and 7.1

# A case brings its control: the same work without the suspect call.
cases:
  - nvrtc_compile             # the only one here that needs no GPU
  - cuda_stream
  - cuda_memory
  - cudnn_handle
  - vpi_stream_wrapper        # wrapping a CUDA stream
  - {name: tensorrt_execute, needs: [cuda, tensorrt]}      # inference in a loop
  - {name: tensorrt_context, needs: [cuda, tensorrt]}
  - vpi_thread_context        # a context for each thread
  - cuda_threads_own
  - cuda_malloc3d             # running out of memory
  - cuda_largest_block
  - vpi_image_wrapper         # wrapping CUDA memory, against memcpy

known:
  - case: nvrtc_compile
    reason: NVRTC keeps about 124 B of heap for each compilation
  - case: cudnn_handle
    when: {cudnn: ">=9.0,<9.29"}
    reason: cuDNN loads a module for each handle and never unloads it
