// Makes driver objects of each kind in KINDS in every step. With TIDY set, it releases them again.
#define CUDA_ENABLE_DEPRECATED  // This allows cuTexRefCreate.
#include <cuda.h>
#include <string.h>
#include <unistd.h>

#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "leakmatrix.h"

static const bool tidy = getenv("TIDY");
static const size_t GRANULE = 2 << 20;
static CUcontext context;
static CUstream stream, side_stream;
static CUdeviceptr scratch;

static CUgraph new_graph() {
  CUgraph graph;
  LM_CHECK(cuGraphCreate(&graph, 0));
  return graph;
}

static void launch_and_destroy(CUgraph graph) {
  CUgraphExec executable;
  LM_CHECK(cuGraphInstantiate(&executable, graph, 0));
  LM_CHECK(cuGraphLaunch(executable, stream));
  LM_CHECK(cuStreamSynchronize(stream));
  LM_CHECK(cuGraphExecDestroy(executable));
  LM_CHECK(cuGraphDestroy(graph));
}

static CUmemPoolProps on_device() {
  CUmemPoolProps where = {};
  where.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  where.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  return where;
}

static void mempool() {
  CUmemPoolProps where = on_device();
  where.maxSize = 16 * GRANULE;  // Otherwise each pool reserves more addresses than the GPU has memory.
  CUmemoryPool pool;
  LM_CHECK(cuMemPoolCreate(&pool, &where));
  if (tidy) LM_CHECK(cuMemPoolDestroy(pool));
}

static void link_state() {
  CUlinkState state;
  LM_CHECK(cuLinkCreate(0, nullptr, nullptr, &state));
  if (tidy) LM_CHECK(cuLinkDestroy(state));
}

static void address_range() {
  CUdeviceptr address;
  LM_CHECK(cuMemAddressReserve(&address, GRANULE, 0, 0, 0));
  if (tidy) LM_CHECK(cuMemAddressFree(address, GRANULE));
}

static void log_callback() {
  CUlogsCallbackHandle handle;
  LM_CHECK(cuLogsRegisterCallback([](void *, CUlogLevel, char *, size_t) {}, nullptr, &handle));
  if (tidy) LM_CHECK(cuLogsUnregisterCallback(handle));
}

// Of three references, one moves to a graph, one is released, and the last only if it is tidy.
static void user_object() {
  CUuserObject object;
  CUgraph graph = new_graph();
  LM_CHECK(cuUserObjectCreate(&object, &scratch, [](void *) {}, 2, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
  LM_CHECK(cuUserObjectRetain(object, 1));
  LM_CHECK(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  LM_CHECK(cuGraphRetainUserObject(graph, object, 1, 0));
  LM_CHECK(cuUserObjectRelease(object, tidy ? 2 : 1));
  LM_CHECK(cuGraphDestroy(graph));
}

static CUgreenCtx new_green_context() {
  static CUdevResourceDesc description;
  if (!description) {
    static CUdevResource whole, part;
    unsigned groups = 1;
    LM_CHECK(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
    LM_CHECK(cuDevSmResourceSplitByCount(&part, &groups, &whole, nullptr, 0, 8));
    LM_CHECK(cuDevResourceGenerateDesc(&description, &part, 1));
  }
  CUgreenCtx green;
  LM_CHECK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  return green;
}

static void green_context() {
  CUgreenCtx green = new_green_context();
  CUcontext converted;
  CUstream inside;
  LM_CHECK(cuCtxFromGreenCtx(&converted, green));
  LM_CHECK(cuGreenCtxStreamCreate(&inside, green, CU_STREAM_NON_BLOCKING, 0));
  LM_CHECK(cuStreamDestroy(inside));
  if (tidy) LM_CHECK(cuGreenCtxDestroy(green));
}

static void shared_handle() {
  static int descriptor = -1;
  CUmemGenericAllocationHandle handle;
  if (descriptor < 0) {
    CUmemAllocationProp where = {};
    where.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    where.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    where.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    LM_CHECK(cuMemCreate(&handle, GRANULE, &where, 0));
    LM_CHECK(cuMemExportToShareableHandle(&descriptor, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
  }
  LM_CHECK(cuMemImportFromShareableHandle(&handle, (void *)(long)descriptor, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
  if (tidy) LM_CHECK(cuMemRelease(handle));
}

// A process cannot open its own IPC handle, so a child makes one. The child ends when its parent does.
static CUipcMemHandle ipc_handle;

static void start_exporter() {
  int handles[2], parent[2];
  LM_CHECK(pipe(handles) || pipe(parent));
  if (!fork()) {
    CUdeviceptr memory;
    close(parent[1]);
    LM_CHECK(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
    LM_CHECK(cuMemAlloc(&memory, GRANULE));
    LM_CHECK(cuIpcGetMemHandle(&ipc_handle, memory));
    LM_CHECK(write(handles[1], &ipc_handle, sizeof ipc_handle) != sizeof ipc_handle);
    _exit(read(parent[0], &memory, 1));
  }
  close(handles[1]);
  LM_CHECK(read(handles[0], &ipc_handle, sizeof ipc_handle) != sizeof ipc_handle);
}

static void ipc_memory() {
  CUdeviceptr memory;
  LM_CHECK(cuIpcOpenMemHandle(&memory, ipc_handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
  if (tidy) LM_CHECK(cuIpcCloseMemHandle(memory));
}

static void allocation_node() {
  CUgraph graph = new_graph();
  CUgraphNode node;
  CUDA_MEM_ALLOC_NODE_PARAMS allocation = {};
  allocation.poolProps = on_device();
  allocation.bytesize = 4096;
  LM_CHECK(cuGraphAddMemAllocNode(&node, graph, nullptr, 0, &allocation));
  launch_and_destroy(graph);
  if (tidy) LM_CHECK(cuMemFree(allocation.dptr));
}

// The memory is allocated in a stream that has joined the capture, and freed in the one that began it.
static void captured_allocation() {
  CUgraph graph;
  CUevent event;
  CUdeviceptr memory;
  LM_CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  LM_CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  LM_CHECK(cuEventRecord(event, stream) || cuStreamWaitEvent(side_stream, event, 0));
  LM_CHECK(cuMemAllocAsync(&memory, 8192, side_stream));
  LM_CHECK(cuEventRecord(event, side_stream) || cuStreamWaitEvent(stream, event, 0));
  if (tidy) LM_CHECK(cuMemFreeAsync(memory, stream));
  LM_CHECK(cuStreamEndCapture(stream, &graph));
  LM_CHECK(cuEventDestroy(event));
  launch_and_destroy(graph);
}

// A child that is cloned stays the program's to destroy, and one that is moved does not.
static void child_graph() {
  CUgraph parent = new_graph();
  CUgraphNode node;
  CUgraphNodeParams child = {};
  child.type = CU_GRAPH_NODE_TYPE_GRAPH;
  child.graph.graph = new_graph();
  child.graph.ownership = tidy ? CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE : CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE;
  LM_CHECK(cuGraphAddEmptyNode(&node, child.graph.graph, nullptr, 0));
  LM_CHECK(cuGraphAddNode(&node, parent, nullptr, nullptr, 0, &child));
  LM_CHECK(cuGraphDestroy(parent));
}

// The body comes back from cuStreamEndCapture as a new graph would. Each parent is kept for a few steps, so
// that the bodies do not all have one address.
static void conditional_body() {
  static CUgraph parents[8];
  static unsigned steps;
  CUgraph &parent = parents[steps++ % 8], body;
  if (parent) LM_CHECK(cuGraphDestroy(parent));
  parent = new_graph();
  CUgraphNode node;
  CUgraphNodeParams condition = {};
  condition.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  condition.conditional.type = CU_GRAPH_COND_TYPE_IF;
  condition.conditional.size = 1;
  condition.conditional.ctx = context;
  LM_CHECK(cuGraphConditionalHandleCreate(&condition.conditional.handle, parent, context, 0, 0));
  LM_CHECK(cuGraphAddNode(&node, parent, nullptr, nullptr, 0, &condition));
  body = condition.conditional.phGraph_out[0];
  LM_CHECK(cuStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0, CU_STREAM_CAPTURE_MODE_GLOBAL));
  LM_CHECK(cuMemsetD8Async(scratch, 0, 4, stream));
  LM_CHECK(cuStreamEndCapture(stream, &body));
}

static void texture_reference() {
  CUtexref reference;
  LM_CHECK(cuTexRefCreate(&reference));
  if (tidy) LM_CHECK(cuTexRefDestroy(reference));
}

#define KIND(name) {#name, name}

void *setup() {
  const std::map<std::string, void (*)()> kinds = {
      KIND(mempool),         KIND(link_state),          KIND(address_range), KIND(log_callback),
      KIND(user_object),     KIND(green_context),       KIND(shared_handle), KIND(ipc_memory),
      KIND(allocation_node), KIND(captured_allocation), KIND(child_graph),   KIND(conditional_body),
      KIND(texture_reference)};
  if (strstr(getenv("KINDS"), "ipc_memory")) start_exporter();
  LM_CHECK(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
  LM_CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) || cuStreamCreate(&side_stream, CU_STREAM_NON_BLOCKING));
  LM_CHECK(cuMemAlloc(&scratch, 4));
  auto *chosen = new std::vector<void (*)()>;
  std::istringstream names(getenv("KINDS"));
  for (std::string name; names >> name;) chosen->push_back(kinds.at(name));
  return chosen;
}

void step(void *chosen) {
  for (auto make : *(std::vector<void (*)()> *)chosen) make();
}
