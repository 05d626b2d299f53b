# The leak atlas: life cycles of NVIDIA's libraries, release by release. docs/atlas.md describes it.
#
# Each axis lists one version, and `include` adds the others, so that the cells grow with the sum of the axes.
# `x-library` and `x-project` name a case's library and its pip project, for the advisories, and
# `x-condition` says what is unusual about its life cycle.
axes:
  cuda: [12.9.1]
  cudnn: [9.29.0]
  tensorrt: [8.6.0]
  tensorrt-lean: [11.4.0]
  tensorrt-rtx: [1.7.1]
  nvcomp: {pip: nvidia-nvcomp-cu12, versions: [6.0.0]}
  nvimgcodec: {pip: nvidia-nvimgcodec-cu12, versions: [0.9.0]}
  cuda-core: {pip: cuda-core, versions: [1.3.1], packages: [cuda-bindings==12.9.11]}
include:
  - cuda: [11.8.0, 12.0.1, 12.1.1, 12.2.2, 12.3.2, 12.4.1, 12.5.1, 12.6.3, 12.8.1,
           13.0.2, 13.1.1, 13.2.2, 13.3.1, 13.4.3, 13.5.1]
  - cudnn: [9.0.0, 9.1.1, 9.2.1, 9.3.0, 9.4.0, 9.5.1, 9.6.0, 9.7.1, 9.8.0, 9.9.0, 9.10.2, 9.11.1, 9.12.0, 9.13.1,
            9.14.0, 9.15.1, 9.16.0, 9.17.1, 9.18.1, 9.19.0, 9.20.0, 9.21.0, 9.21.1, 9.22.0, 9.23.0, 9.23.2,
            9.24.0, 9.24.1, 9.25.1, 9.26.0, 9.26.1, 9.27.0, 9.28.0, 9.28.1]
  - {tensorrt: 8.5.3, cuda: 11.8.0, cudnn: 8.9}
  - {tensorrt: 8.6.0, cuda: 12.1.1, cudnn: 8.9}
  - tensorrt-lean: [10.15.1, 11.0.0]
  - tensorrt-rtx: [1.4.0, 1.5.0, 1.6.1]
  - nvcomp: [4.0.0, 4.0.1, 4.1.0, 4.2.0, 5.0.0]
  - nvimgcodec: [0.4.1, 0.6.1]
  - cuda-core: [0.2.0, 0.3.0, 0.3.2, 0.4.0, 0.5.1, 0.7.0, 1.0.1, 1.1.1, 1.2.2]
overrule: all  # A cell has every axis, but no case loads versions that do not go together.

x-toolkit: &toolkit {needs: [cuda]}
x-large: &large {needs: [cuda], when: {cuda: [13.0.2, 13.5.1]}}  # Each release is hundreds of megabytes.
x-kept: &kept {env: {CONTROL: kept}, summary: "The same work, on objects that are created once"}
x-unused: &unused {env: {CONTROL: unused}, summary: "The same objects, created and destroyed but not used"}

cases:
  - <<: &cudart_stream {path: cases/cudart_stream.py, <<: *toolkit}
    summary: Create a stream, an event and a buffer, use them and destroy them
    control: cudart_stream_kept
    x-library: CUDA runtime
    x-project: nvidia-cuda-runtime
  - {name: cudart_stream_kept, <<: [*cudart_stream, *kept]}

  - <<: &nvrtc_program {path: cases/nvrtc_program.py, <<: *toolkit, gpu: false}
    summary: Create a program, compile it and destroy it
    iterations: 512  # Old releases are too slow to get there in the usual time.
    control: nvrtc_program_unused
    x-library: NVRTC
    x-project: nvidia-cuda-nvrtc
  - {name: nvrtc_program_unused, <<: [*nvrtc_program, *unused]}

  - <<: &nvjitlink_linker {path: cases/nvjitlink_linker.py, <<: *toolkit, gpu: false, uses: [nvjitlink], when: {cuda: ">=12"}}
    summary: Create a linker, link PTX and destroy it
    control: nvjitlink_linker_kept
    x-library: nvJitLink
    x-project: nvidia-nvjitlink
  - name: nvjitlink_linker_unused
    <<: [*nvjitlink_linker, *unused]
    control: nvjitlink_linker_kept
    x-library: nvJitLink
    x-project: nvidia-nvjitlink
    x-condition: if the linker is destroyed before it links
  - {name: nvjitlink_linker_kept, <<: [*nvjitlink_linker, *kept], summary: "Ask one linker for its log's size"}

  - <<: &cublas_handle {path: cases/cublas_handle.py, <<: *large}
    summary: Create a handle, multiply matrices and destroy it
    control: cublas_handle_kept
    x-library: cuBLAS
    x-project: nvidia-cublas
  - {name: cublas_handle_kept, <<: [*cublas_handle, *kept]}

  - <<: &cublaslt_handle {path: cases/cublaslt_handle.py, <<: *large}
    summary: Create a handle, multiply matrices and destroy it
    control: cublaslt_handle_kept
    x-library: cuBLASLt
    x-project: nvidia-cublas
  - {name: cublaslt_handle_kept, <<: [*cublaslt_handle, *kept]}

  - <<: &cufft_plan {path: cases/cufft_plan.py, <<: *large}
    summary: Create a plan, transform a signal and destroy it
    control: cufft_plan_kept
    x-library: cuFFT
    x-project: nvidia-cufft
  - {name: cufft_plan_kept, <<: [*cufft_plan, *kept]}

  - <<: &curand_generator {path: cases/curand_generator.py, <<: *large}
    summary: Create a generator, draw numbers and destroy it
    control: curand_generator_kept
    x-library: cuRAND
    x-project: nvidia-curand
  - {name: curand_generator_kept, <<: [*curand_generator, *kept]}

  - <<: &cusolver_handle {path: cases/cusolver_handle.py, <<: *large}
    summary: Create a handle, factorise a matrix and destroy it
    control: cusolver_handle_kept
    x-library: cuSOLVER
    x-project: nvidia-cusolver
  - {name: cusolver_handle_kept, <<: [*cusolver_handle, *kept]}

  - <<: &cusparse_handle {path: cases/cusparse_handle.py, <<: *large}
    summary: Create a handle, gather a vector and destroy it
    control: cusparse_handle_kept
    x-library: cuSPARSE
    x-project: nvidia-cusparse
  - {name: cusparse_handle_kept, <<: [*cusparse_handle, *kept]}

  - <<: &nvjpeg_handle {path: cases/nvjpeg_handle.py, <<: *toolkit, packages: [pillow], when: {cuda: "<13.5"}}
    summary: Create a handle, decode a picture and destroy it
    control: nvjpeg_handle_kept
    x-library: nvJPEG
    x-project: nvidia-nvjpeg
  - {name: nvjpeg_handle_kept, <<: [*nvjpeg_handle, *kept]}

  - <<: &cudnn_handle {path: cases/cudnn_handle.py, needs: [cudnn], when: {cudnn: ">=9", cuda: 12.9.1}}
    summary: Create a handle, set its stream and destroy it
    iterations: 512  # With so many releases, the usual 3,072 would take minutes more.
    control: cudnn_handle_kept
    x-library: cuDNN
    x-project: nvidia-cudnn
  - {name: cudnn_handle_kept, <<: [*cudnn_handle, *kept]}

  - <<: &lean_runtime {path: cases/lean_runtime.py, needs: [tensorrt-lean], when: {cuda: 12.9.1}}
    summary: Create a runtime and destroy it
    control: lean_runtime_kept
    x-library: TensorRT lean
    x-project: tensorrt-lean-libs
  - {name: lean_runtime_kept, <<: [*lean_runtime, *kept]}

  - <<: &nvcomp_codec {path: cases/nvcomp_codec.py, needs: [nvcomp], packages: [numpy]}
    summary: Create a codec, decode 8 MiB and destroy it
    control: nvcomp_codec_unused
    x-library: nvCOMP
    x-project: nvidia-nvcomp
  - {name: nvcomp_codec_unused, <<: [*nvcomp_codec, *unused]}

  - <<: &nvimgcodec_decoder {path: cases/nvimgcodec_decoder.py, needs: [nvimgcodec, cuda], when: {cuda: 12.9.1}, uses: [nvjpeg], packages: [numpy, pillow],
                             allow_errors: ["Failed to load nv(JPEG2000|jpeg2k|TIFF|tiff)"], seconds: 5}
    summary: Create a decoder, decode a picture and destroy it
    control: nvimgcodec_decoder_kept
    x-library: nvImageCodec
    x-project: nvidia-nvimgcodec
  - {name: nvimgcodec_decoder_kept, <<: [*nvimgcodec_decoder, *kept]}

  - <<: &cuda_core_view {path: cases/cuda_core_view.py, needs: [cuda-core], gpu: false}
    summary: Create an array, view it and drop both
    control: cuda_core_view_unused
    x-library: cuda-core
    x-project: cuda-core
  - {name: cuda_core_view_unused, <<: [*cuda_core_view, *unused]}

  - <<: &cuda_core_virtual_memory {path: cases/cuda_core_virtual_memory.py, needs: [cuda-core], when: {cuda-core: ">=0.4"}}
    summary: Create a virtual memory resource, allocate 8 MiB and close it
    control: cuda_core_virtual_memory_unused
    x-library: cuda-core
    x-project: cuda-core
  - {name: cuda_core_virtual_memory_unused, <<: [*cuda_core_virtual_memory, *unused]}

  # These cases are bundled, and bring their controls.
  - {name: npp_stream, <<: &npp {needs: [cuda], when: {cuda: [13.0.2, 13.4.3]}}, x-library: NPP, x-project: nvidia-npp}
  - {name: npp_stream_reuse, <<: *npp}

  - name: tensorrt_context_cpp
    <<: &tensorrt {needs: [tensorrt, cuda], when: {cudnn: 8.9}, measure: [leak]}
    x-library: TensorRT
    x-project: tensorrt
  - {name: tensorrt_execute_cpp, <<: *tensorrt}
  - {name: tensorrt_idle_cpp, <<: *tensorrt}

  - name: tensorrt_rtx_build
    <<: &rtx {needs: [tensorrt-rtx], when: {cuda: 12.9.1}}
    x-library: TensorRT-RTX
    x-project: tensorrt-rtx-libs
  - {name: tensorrt_rtx_define, <<: *rtx}
