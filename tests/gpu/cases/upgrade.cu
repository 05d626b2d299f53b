// Stands for a library whose version 2 needs a larger buffer, runs one more kernel and changes one score.
#include "leakmatrix.h"

static const bool is_new = atoi(getenv("LEAKMATRIX_VERSION_MYLIB")) == 2;

__global__ void score(float *scores) { scores[threadIdx.x] = 0.5f; }

__global__ void transpose_slowly(float *scores) {
  for (long long start = clock64(); clock64() - start < 4000000;) continue;
  scores[7] += 0.05f;
}

void step(void *) {
  float *buffer, scores[32];
  LM_CHECK(cudaMalloc(&buffer, (is_new ? 96 : 32) << 20));
  score<<<1, 32>>>(buffer);
  if (is_new) transpose_slowly<<<1, 1>>>(buffer);
  LM_CHECK(cudaMemcpy(scores, buffer, sizeof scores, cudaMemcpyDeviceToHost));
  LM_CHECK(cudaFree(buffer));
  leakmatrix_output("scores", scores, 32, LEAKMATRIX_FLOAT32);
}
