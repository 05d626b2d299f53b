// Says what each driver call makes or destroys. tests/probe/test_cuda_api.py holds it to NVIDIA's headers.
#include "probe.h"

#include <string.h>

// A name stands for all versions of its call: _v2, _ptsz and so on.
static const struct rule rules[] = {
    {"cuMemAlloc", MAKE_BYTES, POINTER, DEVICE},
    {"cuMemAllocManaged", MAKE_BYTES, POINTER, DEVICE},
    {"cuMemAllocPitch", MAKE_PITCHED, POINTER, DEVICE},
    {"cuMemAllocAsync", MAKE_IN_STREAM, POINTER, DEVICE, NO_CONTEXT, .at = 2},
    {"cuMemAllocFromPoolAsync", MAKE_IN_STREAM, POINTER, DEVICE, NO_CONTEXT, .at = 3},
    {"cuMemFree", FREE, POINTER},
    {"cuMemFreeAsync", FREE_IN_STREAM, POINTER},
    {"cuMemCreate", VMM_CREATE, NONE, DEVICE},
    {"cuMemImportFromShareableHandle", VMM_OBJECT, NONE, IMPORT},
    {"cuMulticastCreate", VMM_OBJECT, NONE, DRIVER_OBJECT},
    {"cuMemRetainAllocationHandle", VMM_RETAIN},
    {"cuMemRelease", VMM_RELEASE},
    {"cuMemMap", VMM_MAP},
    {"cuMemUnmap", VMM_UNMAP},
    {"cuMemAddressReserve", MAKE, ADDRESS_RANGE, DRIVER_OBJECT, NO_CONTEXT},
    {"cuMemAddressFree", DESTROY, ADDRESS_RANGE},
    {"cuMemPoolCreate", MAKE, A_MEMPOOL, MEMPOOL, NO_CONTEXT},
    {"cuMemPoolImportFromShareableHandle", MAKE, A_MEMPOOL, MEMPOOL, NO_CONTEXT},
    {"cuMemPoolDestroy", DESTROY, A_MEMPOOL},
    {"cuArrayCreate", MAKE_ARRAY, ARRAY, DEVICE},
    {"cuArray3DCreate", MAKE_ARRAY_3D, ARRAY, DEVICE},
    {"cuArrayDestroy", DESTROY, ARRAY},
    {"cuMipmappedArrayCreate", MAKE_MIPMAP, MIPMAP, DEVICE},
    {"cuMipmappedArrayDestroy", DESTROY, MIPMAP},
    {"cuMemAllocHost", MAKE_BYTES, POINTER, PINNED},
    {"cuMemHostAlloc", MAKE_BYTES, POINTER, PINNED},
    {"cuMemFreeHost", DESTROY, POINTER},
    {"cuMemHostRegister", REGISTER, REGISTERED, PINNED},
    {"cuMemHostUnregister", DESTROY, REGISTERED},

    {"cuGreenCtxCreate", MAKE_GREEN_CONTEXT, GREEN_CONTEXT, CONTEXT, PRIMARY_CONTEXT},
    {"cuCtxFromGreenCtx", CONVERT_GREEN_CONTEXT},
    {"cuGreenCtxDestroy", DESTROY, GREEN_CONTEXT},
    {"cuStreamCreate", MAKE, A_STREAM, STREAM},
    {"cuStreamCreateWithPriority", MAKE, A_STREAM, STREAM},
    {"cuGreenCtxStreamCreate", MAKE, A_STREAM, STREAM, PRIMARY_CONTEXT},
    {"cuStreamDestroy", DESTROY_STREAM, A_STREAM},
    {"cuEventCreate", MAKE, AN_EVENT, EVENT},
    {"cuEventCreateFromEGLSync", MAKE, AN_EVENT, EVENT},
    {"cuIpcOpenEventHandle", MAKE, AN_EVENT, EVENT},
    {"cuEventDestroy", DESTROY, AN_EVENT},

    {"cuModuleLoad", MAKE, A_MODULE, MODULE},
    {"cuModuleLoadData", MAKE, A_MODULE, MODULE},
    {"cuModuleLoadDataEx", MAKE, A_MODULE, MODULE},
    {"cuModuleLoadFatBinary", MAKE, A_MODULE, MODULE},
    {"cuModuleUnload", DESTROY, A_MODULE},
    {"cuLibraryLoadData", MAKE, LIBRARY, MODULE, NO_CONTEXT},
    {"cuLibraryLoadFromFile", MAKE, LIBRARY, MODULE, NO_CONTEXT},
    {"cuLibraryUnload", DESTROY, LIBRARY},
    {"cuLinkCreate", MAKE, LINK_STATE, DRIVER_OBJECT, .at = 3},
    {"cuLinkDestroy", DESTROY, LINK_STATE},

    {"cuGraphCreate", MAKE, A_GRAPH, GRAPH, NO_CONTEXT},
    {"cuGraphClone", MAKE, A_GRAPH, GRAPH, NO_CONTEXT},
    {"cuStreamBeginCapture", BEGIN_CAPTURE},
    {"cuStreamBeginCaptureToGraph", BEGIN_CAPTURE, .at = 1},
    {"cuStreamBeginRecaptureToGraph", BEGIN_CAPTURE, .at = 2},
    {"cuStreamEndCapture", END_CAPTURE, A_GRAPH, GRAPH, NO_CONTEXT, .at = 1},
    {"cuGraphAddNode", ADD_NODE, .at = 5},
    {"cuGraphAddMemAllocNode", ADD_ALLOCATION_NODE, .at = 4},
    {"cuGraphAddMemFreeNode", ADD_FREE_NODE, .at = 4},
    {"cuGraphDestroy", DESTROY_GRAPH, A_GRAPH},
    {"cuGraphInstantiate", INSTANTIATE, GRAPH_EXEC, GRAPH},
    {"cuGraphInstantiateWithFlags", INSTANTIATE, GRAPH_EXEC, GRAPH},
    {"cuGraphInstantiateWithParams", INSTANTIATE, GRAPH_EXEC, GRAPH},
    {"cuGraphExecUpdate", UPDATE_GRAPH},
    {"cuGraphLaunch", LAUNCH_GRAPH},
    {"cuGraphExecDestroy", DESTROY_GRAPH, GRAPH_EXEC},
    {"cuUserObjectCreate", MAKE_USER_OBJECT, USER_OBJECT, DRIVER_OBJECT, NO_CONTEXT},
    {"cuUserObjectRetain", RETAIN_USER_OBJECT},
    {"cuUserObjectRelease", RELEASE_USER_OBJECT},
    {"cuGraphRetainUserObject", GIVE_USER_OBJECT, .at = 1},

    {"cuTexObjectCreate", MAKE, A_TEXTURE, TEXTURE},
    {"cuTexObjectDestroy", DESTROY, A_TEXTURE},
    {"cuSurfObjectCreate", MAKE, SURFACE, TEXTURE},
    {"cuSurfObjectDestroy", DESTROY, SURFACE},
    {"cuTexRefCreate", MAKE, TEXTURE_REFERENCE, TEXTURE},
    {"cuTexRefDestroy", DESTROY, TEXTURE_REFERENCE},

    {"cuIpcOpenMemHandle", OPEN_IPC, IPC_MEMORY, IMPORT},
    {"cuIpcCloseMemHandle", CLOSE_IPC, IPC_MEMORY},
    {"cuMemPoolImportPointer", MAKE, POINTER, IMPORT, NO_CONTEXT},
    {"cuImportExternalMemory", MAKE, EXTERNAL_MEMORY, IMPORT},
    {"cuExternalMemoryGetMappedBuffer", MAKE, POINTER, IMPORT},
    {"cuExternalMemoryGetMappedMipmappedArray", MAKE, MIPMAP, IMPORT},
    {"cuDestroyExternalMemory", DESTROY, EXTERNAL_MEMORY},
    {"cuImportExternalSemaphore", MAKE, EXTERNAL_SEMAPHORE, IMPORT},
    {"cuDestroyExternalSemaphore", DESTROY, EXTERNAL_SEMAPHORE},
    {"cuGraphicsGLRegisterBuffer", MAKE, GRAPHICS_RESOURCE, IMPORT},
    {"cuGraphicsGLRegisterImage", MAKE, GRAPHICS_RESOURCE, IMPORT},
    {"cuGraphicsEGLRegisterImage", MAKE, GRAPHICS_RESOURCE, IMPORT},
    {"cuGraphicsVDPAURegisterVideoSurface", MAKE, GRAPHICS_RESOURCE, IMPORT},
    {"cuGraphicsVDPAURegisterOutputSurface", MAKE, GRAPHICS_RESOURCE, IMPORT},
    {"cuGraphicsUnregisterResource", DESTROY, GRAPHICS_RESOURCE},
    {"cuEGLStreamConsumerConnect", MAKE, EGL_CONNECTION, IMPORT},
    {"cuEGLStreamConsumerConnectWithFlags", MAKE, EGL_CONNECTION, IMPORT},
    {"cuEGLStreamProducerConnect", MAKE, EGL_CONNECTION, IMPORT},
    {"cuEGLStreamConsumerDisconnect", DESTROY_INDIRECT, EGL_CONNECTION},
    {"cuEGLStreamProducerDisconnect", DESTROY_INDIRECT, EGL_CONNECTION},

    {"cuDeviceRegisterAsyncNotification", MAKE, NOTIFICATION, DRIVER_OBJECT, NO_CONTEXT, .at = 3},
    {"cuDeviceUnregisterAsyncNotification", DESTROY, NOTIFICATION, .at = 1},
    {"cuLogsRegisterCallback", MAKE, LOG_CALLBACK, DRIVER_OBJECT, NO_CONTEXT, .at = 2},
    {"cuLogsUnregisterCallback", DESTROY, LOG_CALLBACK},

    // CUPTI reports contexts apart from the calls that make them, and a conditional handle ends with its graph.
    {"cuCtxCreate", IGNORE},
    {"cuGLCtxCreate", IGNORE},
    {"cuVDPAUCtxCreate", IGNORE},
    {"cuGraphConditionalHandleCreate", IGNORE},
};

// The first versions of these calls have other arguments. All but one are the 32-bit calls of CUDA 3.1.
static const struct rule first_versions[] = {
    {"cuGraphAddNode", ADD_NODE, .at = 4},
    {"cuMemAlloc", UNCOUNTED},
    {"cuMemAllocPitch", UNCOUNTED},
    {"cuMemAllocHost", UNCOUNTED},
    {"cuArrayCreate", UNCOUNTED},
    {"cuArray3DCreate", UNCOUNTED},
    {"cuMemFree", IGNORE},
};

// A call without a rule, such as one of a later driver, is taken to make something if its name says so.
static int seems_to_create(const char *name) {
  static const char *const words[] = {"Create", "Import", "Register", "Open", "Connect", "Reserve", "cuMemAlloc"};
  for (size_t i = 0; i < LENGTH(words); i++)
    if (strstr(name, words[i])) return 1;
  return 0;
}

static const struct rule *search(const struct rule *table, size_t count, const char *name, size_t length) {
  for (size_t i = 0; i < count; i++)
    if (!strncmp(table[i].name, name, length) && !table[i].name[length]) return &table[i];
  return NULL;
}

// Returns null for a call that need not be watched.
const struct rule *rule_named(const char *name) {
  static const struct rule uncounted = {"", UNCOUNTED};
  const struct rule *rule = search(first_versions, LENGTH(first_versions), name, strlen(name));
  if (!rule) rule = search(rules, LENGTH(rules), name, strcspn(name, "_"));
  if (!rule) return seems_to_create(name) ? &uncounted : NULL;
  return rule->action == IGNORE ? NULL : rule;
}
