// Makes one handle or plan each step, of the library that a flag such as -DCUBLAS names.
// With TIDY set, it destroys it again.
#include "leakmatrix.h"

static const bool tidy = getenv("TIDY");

#if defined(CUBLAS)
#include <cublas_v2.h>
void step(void *) {
  cublasHandle_t made;
  LM_CHECK(cublasCreate(&made));
  if (tidy) LM_CHECK(cublasDestroy(made));
}
#elif defined(CUDNN)
#include <cudnn.h>
void step(void *) {
  cudnnHandle_t made;
  LM_CHECK(cudnnCreate(&made));
  if (tidy) LM_CHECK(cudnnDestroy(made));
}
#elif defined(CUFFT)
#include <cufft.h>
void step(void *) {
  cufftHandle made;
  LM_CHECK(cufftPlan1d(&made, 256, CUFFT_C2C, 1));
  if (tidy) LM_CHECK(cufftDestroy(made));
}
#elif defined(CUSPARSE)
#include <cusparse.h>
void step(void *) {
  cusparseHandle_t made;
  LM_CHECK(cusparseCreate(&made));
  if (tidy) LM_CHECK(cusparseDestroy(made));
}
#elif defined(CUSOLVER)
#include <cusolverDn.h>
void step(void *) {
  cusolverDnHandle_t made;
  LM_CHECK(cusolverDnCreate(&made));
  if (tidy) LM_CHECK(cusolverDnDestroy(made));
}
#elif defined(NVJPEG)
#include <nvjpeg.h>
void step(void *) {
  nvjpegHandle_t made;
  LM_CHECK(nvjpegCreateSimple(&made));
  if (tidy) LM_CHECK(nvjpegDestroy(made));
}
#endif
