// This double refuses what VPI's headers forbid, and loses LEAK bytes in each stream wrapper.
#include <atomic>
#include <cstdio>
#include <cstdlib>

#include <vpi/vpi.h>

struct DoubleStream {};
struct DoubleImage {
  int width, height, locks = 0;
};
struct DoubleContext {
  std::atomic<CUcontext> cuda{};  // the CUDA context of its first image
  ~DoubleContext() {
    if (cuda && !double_context_is_alive(cuda))
      fputs("[ERROR] VPI_ERROR_INTERNAL: (cudaErrorContextIsDestroyed)\n", stderr);
  }
};

static DoubleContext global;
static thread_local VPIContext current = &global;

static VPIStatus require(bool holds) { return holds ? VPI_SUCCESS : VPI_ERROR_INVALID_ARGUMENT; }

static VPIStatus wrap_stream(CUstream cuda, VPIStream *stream) {
  if (LEAK && !malloc(LEAK)) abort();
  *stream = new DoubleStream;
  return require(cuda);
}

static VPIStatus point(VPIImage image, const DoublePlanes &data) {
  auto &plane = data.planes[0];
#if MAJOR >= 4
  void *pixels = plane.pBase + plane.offsetBytes;
#else
  void *pixels = plane.data;
#endif
  return require(data.format && data.numPlanes == 1 && plane.width == image->width &&
                 plane.height == image->height && plane.pitchBytes >= plane.width &&
                 size_t(plane.pitchBytes) * plane.height <= double_block_size(pixels));
}

static VPIStatus wrap_image(const DoublePlanes &data, VPIImage *image) {
  return point(*image = new DoubleImage{data.planes[0].width, data.planes[0].height}, data);
}

int vpiGetVersion() { return MAJOR * 1000000 + MINOR * 10000; }
const char *vpiStatusGetName(VPIStatus status) { return status ? "VPI_ERROR_INVALID_ARGUMENT" : "VPI_SUCCESS"; }
VPIStatus vpiGetLastStatusMessage(char *message, int32_t size) {
  return require(snprintf(message, size, "refused by the test double"));
}

VPIStatus vpiStreamCreate(uint64_t, VPIStream *stream) { return require(*stream = new DoubleStream); }
VPIStatus vpiStreamSync(VPIStream stream) { return require(stream); }
void vpiStreamDestroy(VPIStream stream) { delete stream; }

VPIStatus vpiContextCreate(uint64_t, VPIContext *context) { return require(*context = new DoubleContext); }
VPIStatus vpiContextSetCurrent(VPIContext context) { return require(current = context); }
void vpiContextDestroy(VPIContext context) { delete context; }

VPIStatus vpiImageCreate(int32_t width, int32_t height, int format, uint64_t, VPIImage *image) {
  CUcontext none = nullptr;
  current->cuda.compare_exchange_strong(none, double_current_context());
  *image = new DoubleImage{width, height};
  return require(format && width > 0 && height > 0);
}
VPIStatus vpiImageUnlock(VPIImage image) { return require(image->locks-- > 0); }
void vpiImageDestroy(VPIImage image) {
  if (image->locks) abort();
  delete image;
}

#if MAJOR >= 2
VPIStatus vpiStreamCreateWrapperCUDA(CUstream cuda, uint64_t, VPIStream *stream) {
  return wrap_stream(cuda, stream);
}
VPIStatus vpiImageCreateWrapper(const VPIImageData *data, const void *, uint64_t, VPIImage *image) {
  return data->bufferType ? wrap_image(data->buffer.pitch, image) : VPI_ERROR_INVALID_ARGUMENT;
}
VPIStatus vpiImageSetWrapper(VPIImage image, const VPIImageData *data) { return point(image, data->buffer.pitch); }
VPIStatus vpiImageCreateView(VPIImage parent, const VPIRectangleI *part, uint64_t, VPIImage *view) {
  *view = new DoubleImage{part->width, part->height};
  return require(part->x + part->width <= parent->width && part->y + part->height <= parent->height);
}
VPIStatus vpiImageLockData(VPIImage image, VPILockMode, VPIImageBufferType, VPIImageData *) {
  return require(!image->locks++);
}
#else
VPIStatus vpiStreamCreateCUDAStreamWrapper(CUstream cuda, uint32_t, VPIStream *stream) {
  return wrap_stream(cuda, stream);
}
VPIStatus vpiImageCreateCUDAMemWrapper(const VPIImageData *data, uint32_t, VPIImage *image) {
  return wrap_image(*data, image);
}
VPIStatus vpiImageSetWrappedCUDAMem(VPIImage image, const VPIImageData *data) { return point(image, *data); }
VPIStatus vpiImageLock(VPIImage image, VPILockMode, VPIImageData *) { return require(!image->locks++); }
#endif
