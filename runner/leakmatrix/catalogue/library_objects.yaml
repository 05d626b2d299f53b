# The objects that NVIDIA's libraries hand to a program. library_objects.py describes the fields.
# In `create`, `destroy` and `python`, a * stands for any text. In `name`, it repeats what `create` matched.

- files: [libnvinfer*.so*, libtensorrt_rtx.so*, libnvonnxparser.so*, libtensorrt_onnxparser_rtx.so*]
  objects:
    # TensorRT is stripped, so these are the functions of its headers. `delete` leaves no name in a stack.
    - name: IExecutionContext
      create: ["nvinfer1::ICudaEngine::createExecutionContext*"]
      destroy: ["nvinfer1::IExecutionContext::destroy"]
      python: ["create_execution_context*"]
    - name: ICudaEngine
      create: ["nvinfer1::IRuntime::deserializeCudaEngine", "nvinfer1::IBuilder::buildEngineWithConfig",
               "nvinfer1::IBuilder::buildCudaEngine"]
      destroy: ["nvinfer1::ICudaEngine::destroy"]
      python: [deserialize_cuda_engine, build_engine, build_engine_with_config, build_cuda_engine]
    - name: IRuntime
      create: [createInferRuntime_INTERNAL, "nvinfer1::createInferRuntime", "nvinfer1::IRuntime::loadRuntime"]
      destroy: ["nvinfer1::IRuntime::destroy"]
      python: [Runtime, load_runtime]
    - name: IBuilder
      create: [createInferBuilder_INTERNAL, "nvinfer1::createInferBuilder"]
      destroy: ["nvinfer1::IBuilder::destroy"]
      python: [Builder]
    - name: IBuilderConfig
      create: ["nvinfer1::IBuilder::createBuilderConfig"]
      destroy: ["nvinfer1::IBuilderConfig::destroy"]
      python: [create_builder_config]
    - name: INetworkDefinition
      create: ["nvinfer1::IBuilder::createNetwork*"]
      destroy: ["nvinfer1::INetworkDefinition::destroy"]
      python: [create_network]
    - name: IHostMemory
      create: ["nvinfer1::IBuilder::buildSerializedNetwork", "nvinfer1::ICudaEngine::serialize*"]
      destroy: ["nvinfer1::IHostMemory::destroy"]
      python: [build_serialized_network, serialize, serialize_with_config]
    - name: IRefitter
      create: [createInferRefitter_INTERNAL, "nvinfer1::createInferRefitter"]
      destroy: ["nvinfer1::IRefitter::destroy"]
      python: [Refitter]
    - {name: IParser, create: [createNvOnnxParser_INTERNAL, "nvonnxparser::createParser"], python: [OnnxParser]}

- files: [libcudnn*.so*]
  objects:
    - {name: cudnnHandle_t, create: [cudnnCreate], destroy: [cudnnDestroy]}
    - {name: cudnnBackendDescriptor_t, create: [cudnnBackendCreateDescriptor], destroy: [cudnnBackendDestroyDescriptor]}
    - {name: "cudnn*_t", create: ["cudnnCreate*"], destroy: ["cudnnDestroy*"]}

- files: [libcublas*.so*]
  objects:
    - {name: cublasHandle_t, create: [cublasCreate, cublasCreate_v2], destroy: [cublasDestroy, cublasDestroy_v2]}
    - {name: cublasXtHandle_t, create: [cublasXtCreate], destroy: [cublasXtDestroy]}
    - {name: cublasLtHandle_t, create: [cublasLtCreate], destroy: [cublasLtDestroy]}
    - {name: "cublasLt*_t", create: ["cublasLt*Create"], destroy: ["cublasLt*Destroy"]}

- files: [libcufft*.so*]
  objects:
    - {name: cufftHandle, create: [cufftCreate, "cufftPlan*", "cufftMakePlan*", cufftXtMakePlanMany], destroy: [cufftDestroy]}

- files: [libcurand*.so*]
  objects:
    - {name: curandGenerator_t, create: ["curandCreateGenerator*"], destroy: [curandDestroyGenerator]}
    - {name: curandDiscreteDistribution_t, create: [curandCreatePoissonDistribution], destroy: [curandDestroyDistribution]}

- files: [libcusparse*.so*]
  objects:
    - {name: cusparseHandle_t, create: [cusparseCreate], destroy: [cusparseDestroy]}
    - name: cusparseSpMatDescr_t
      create: ["cusparseCreate*Coo", "cusparseCreate*Csr", "cusparseCreate*Csc", "cusparseCreate*Bsr", "cusparseCreate*Ell"]
      destroy: [cusparseDestroySpMat]
    - {name: cusparseSpVecDescr_t, create: ["cusparseCreate*SpVec"], destroy: [cusparseDestroySpVec]}
    - {name: cusparseDnVecDescr_t, create: ["cusparseCreate*DnVec"], destroy: [cusparseDestroyDnVec]}
    - {name: cusparseDnMatDescr_t, create: ["cusparseCreate*DnMat"], destroy: [cusparseDestroyDnMat]}
    - {name: cusparseMatDescr_t, create: [cusparseCreateMatDescr], destroy: [cusparseDestroyMatDescr]}
    - {name: "cusparse*Descr_t", create: ["cusparse*_createDescr"], destroy: ["cusparse*_destroyDescr"]}
    - {name: "cusparse*Plan_t", create: ["cusparse*_createPlan"], destroy: ["cusparse*_destroyPlan"]}

- files: [libcusolver*.so*]
  objects:
    - {name: "cusolverDnIRS*_t", create: ["cusolverDnIRS*Create"], destroy: ["cusolverDnIRS*Destroy"]}
    - {name: "cusolver*Handle_t", create: ["cusolver*Create"], destroy: ["cusolver*Destroy"]}
    - {name: cusolverDnParams_t, create: [cusolverDnCreateParams], destroy: [cusolverDnDestroyParams]}
    - {name: syevjInfo_t, create: [cusolverDnCreateSyevjInfo], destroy: [cusolverDnDestroySyevjInfo]}
    - {name: gesvdjInfo_t, create: [cusolverDnCreateGesvdjInfo], destroy: [cusolverDnDestroyGesvdjInfo]}
    - {name: csrqrInfo_t, create: [cusolverSpCreateCsrqrInfo], destroy: [cusolverSpDestroyCsrqrInfo]}

- files: [libnvjpeg.so*, libnvjpeg-*.so*]
  objects:
    - {name: nvjpegHandle_t, create: ["nvjpegCreate*"], destroy: [nvjpegDestroy]}
    - {name: nvjpegJpegState_t, create: [nvjpegJpegStateCreate, nvjpegDecoderStateCreate], destroy: [nvjpegJpegStateDestroy]}
    - {name: nvjpegJpegDecoder_t, create: [nvjpegDecoderCreate], destroy: [nvjpegDecoderDestroy]}
    - {name: "nvjpeg*_t", create: ["nvjpeg*Create*"], destroy: ["nvjpeg*Destroy"]}

- files: [libnvrtc.so*, libnvrtc-*.so*]
  objects:
    - {name: nvrtcProgram, create: [nvrtcCreateProgram], destroy: [nvrtcDestroyProgram]}

- files: [libnvvpi.so*]
  objects:
    - {name: VPIStream, create: ["vpiStreamCreate*"], destroy: [vpiStreamDestroy]}
    - {name: VPIContext, create: ["vpiContextCreate*"], destroy: [vpiContextDestroy]}
    - {name: VPIImage, create: ["vpiImageCreate*"], destroy: [vpiImageDestroy]}
    - {name: VPIArray, create: ["vpiArrayCreate*"], destroy: [vpiArrayDestroy]}
    - {name: VPIPyramid, create: ["vpiPyramidCreate*"], destroy: [vpiPyramidDestroy]}
    - {name: VPIEvent, create: ["vpiEventCreate*"], destroy: [vpiEventDestroy]}
    - {name: VPIPayload, create: ["vpiCreate*"], destroy: [vpiPayloadDestroy]}
