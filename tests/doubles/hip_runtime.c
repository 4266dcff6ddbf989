// libamdhip64, with the HSA calls beneath it and ROCTx. See rocm.h.
#include <stdlib.h>
#include <string.h>

#include "rocm.h"

struct Stream {
  uint64_t id;
  int gpu;
};

// The result follows a union of every function's arguments, whose size changes with the version.
typedef struct {
  uint64_t size;
  const void* arguments[13];
  union {
    uint64_t word;
    int status;
    int channel_format[5];
  } result;
} HipPayload;

typedef struct {
  Call call, set_stream;
  HipPayload payload;
  uint64_t stream_payload[3];
} HipCall;

static Tracer tracer;
static int visible[64], visible_count;
static _Thread_local int current;

static void enter(Call* call) {
  if (tracer.enter) tracer.enter(call);
}

static void leave(Call* call) {
  if (tracer.leave) tracer.leave(call);
}

void call_traced_function(const char* kind, const char* name) {
  uint64_t payload[16] = {sizeof payload};
  Call call = {.kind = kind, .name = name, .payload = payload};
  enter(&call);
  leave(&call);
}

// Programs register their kernels before main, and that starts the runtime.
__attribute__((constructor)) static void start(void) {
  char* mask = getenv("HIP_VISIBLE_DEVICES");
  const int gpus = getenv("SDK_DOUBLE_GPUS") ? atoi(getenv("SDK_DOUBLE_GPUS")) : 4;
  for (; mask == NULL && visible_count < gpus; ++visible_count) visible[visible_count] = visible_count;
  for (; mask != NULL && *mask >= '0' && *mask <= '9'; mask += *mask == ',') {
    visible[visible_count++] = (int)strtol(mask, &mask, 10);
  }
  void* table = &tracer;
  uint64_t id;
  rocprofiler_register_library_api_table("hip", NULL, 70000, &table, 1, &id);
  call_traced_function("HIP_COMPILER_API", "__hipRegisterFatBinary");
}

static int is_created(hipStream_t stream) { return stream != NULL && stream != hipStreamPerThread; }

static void begin(HipCall* hip, const char* name, const void* first_argument, const hipStream_t* stream) {
  *hip = (HipCall){.call = {.kind = "HIP_RUNTIME_API", .name = name, .payload = &hip->payload},
                   .payload = {.size = sizeof hip->payload, .arguments = {first_argument}}};
  if (stream != NULL) {
    const uint64_t payload[3] = {sizeof payload, is_created(*stream) ? (*stream)->id : 0, (uintptr_t)*stream};
    memcpy(hip->stream_payload, payload, sizeof payload);
    hip->set_stream = (Call){.kind = "HIP_STREAM", .name = "HIP_STREAM_SET", .payload = hip->stream_payload};
    enter(&hip->set_stream);
  }
  enter(&hip->call);
}

static int end(HipCall* hip, int status) {
  hip->payload.result.status = status;
  leave(&hip->call);
  if (hip->set_stream.kind) leave(&hip->set_stream);
  return status;
}

static int plain_call(const char* name, const hipStream_t* stream, int status) {
  HipCall hip;
  begin(&hip, name, NULL, stream);
  return end(&hip, status);
}

#define IN_HSA_CALL(kind_name, function, statement)                       \
  do {                                                                    \
    uint64_t payload[16] = {sizeof payload};                              \
    Call hsa = {.kind = kind_name, .name = function, .payload = payload}; \
    enter(&hsa);                                                          \
    if (tracer.enter) statement;                                          \
    leave(&hsa);                                                          \
  } while (0)

static int gpu_of(hipStream_t stream) { return is_created(stream) ? stream->gpu : visible[current]; }

static void dispatch(int gpu, const char* symbol, dim3 work_items, dim3 group, uint32_t shared_bytes) {
  IN_HSA_CALL("HSA_CORE_API", "hsa_signal_store_screlease",
              tracer.dispatch(gpu, symbol, work_items, group, shared_bytes));
}

static void copy(int direction, int from_gpu, int to_gpu, size_t bytes) {
  const int from_host = direction == hipMemcpyHostToHost || direction == hipMemcpyHostToDevice;
  const int to_host = direction == hipMemcpyHostToHost || direction == hipMemcpyDeviceToHost;
  IN_HSA_CALL("HSA_AMD_EXT_API", "hsa_amd_memory_async_copy",
              tracer.copy(direction + 1, from_host ? -1 : from_gpu, to_host ? -1 : to_gpu, bytes));
}

int hipGetDeviceCount(int* count) {
  *count = visible_count;
  return plain_call("hipGetDeviceCount", NULL, 0);
}

int hipGetDevice(int* ordinal) {
  *ordinal = current;
  return plain_call("hipGetDevice", NULL, 0);
}

int hipSetDevice(int ordinal) {
  const int exists = ordinal >= 0 && ordinal < visible_count;
  if (exists) current = ordinal;
  return plain_call("hipSetDevice", NULL, exists ? 0 : 101);
}

int hipMalloc(void** memory, size_t bytes) {
  HipCall hip;
  begin(&hip, "hipMalloc", memory, NULL);
  if (bytes >> 40) return end(&hip, 2);
  *memory = malloc(bytes);
  IN_HSA_CALL("HSA_AMD_EXT_API", "hsa_amd_memory_pool_allocate",
              tracer.allocate(1, gpu_of(NULL), *memory, bytes));
  return end(&hip, 0);
}

int hipFree(void* memory) {
  HipCall hip;
  begin(&hip, "hipFree", memory, NULL);
  IN_HSA_CALL("HSA_AMD_EXT_API", "hsa_amd_memory_pool_free", tracer.allocate(3, -1, memory, 0));
  free(memory);
  return end(&hip, 0);
}

int hipStreamCreate(hipStream_t* stream) {
  static _Atomic uint64_t last_id;
  *stream = malloc(sizeof **stream);
  **stream = (struct Stream){++last_id, gpu_of(NULL)};
  return plain_call("hipStreamCreate", NULL, 0);
}

int hipStreamSynchronize(hipStream_t stream) { return plain_call("hipStreamSynchronize", &stream, 0); }
int hipDeviceSynchronize(void) { return plain_call("hipDeviceSynchronize", NULL, 0); }

int hipLaunchKernel(const void* symbol, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                    hipStream_t stream) {
  (void)arguments;
  HipCall hip;
  begin(&hip, "hipLaunchKernel", symbol, &stream);
  dispatch(gpu_of(stream), symbol, (dim3){grid.x * block.x, grid.y * block.y, grid.z * block.z}, block,
           (uint32_t)shared_bytes);
  return end(&hip, 0);
}

int hipGraphLaunch(hipGraphExec_t graph, hipStream_t stream) {
  HipCall hip;
  begin(&hip, "hipGraphLaunch", graph, &stream);
  for (; *graph != NULL; ++graph) dispatch(gpu_of(stream), *graph, (dim3){1, 1, 1}, (dim3){1, 1, 1}, 0);
  return end(&hip, 0);
}

void dispatch_without_hip(const char* symbol, uint32_t work_items, uint32_t group) {
  dispatch(gpu_of(NULL), symbol, (dim3){work_items, 1, 1}, (dim3){group, 1, 1}, 0);
}

int hipMemcpy(void* to, const void* from, size_t bytes, int direction) {
  (void)from;
  HipCall hip;
  begin(&hip, "hipMemcpy", to, NULL);
  copy(direction, gpu_of(NULL), gpu_of(NULL), bytes);
  return end(&hip, 0);
}

int hipMemcpyAsync(void* to, const void* from, size_t bytes, int direction, hipStream_t stream) {
  (void)from;
  HipCall hip;
  begin(&hip, "hipMemcpyAsync", to, &stream);
  copy(direction, gpu_of(stream), gpu_of(stream), bytes);
  return end(&hip, 0);
}

int hipMemcpyPeerAsync(void* to, int to_ordinal, const void* from, int from_ordinal, size_t bytes,
                       hipStream_t stream) {
  (void)from;
  HipCall hip;
  begin(&hip, "hipMemcpyPeerAsync", to, &stream);
  copy(hipMemcpyDeviceToDevice, visible[from_ordinal], visible[to_ordinal], bytes);
  return end(&hip, 0);
}

static uint64_t marker_call(const char* name, uint64_t argument, uint64_t result) {
  uint64_t payload[4] = {sizeof payload, argument};
  Call call = {.kind = "MARKER_CORE_API", .name = name, .payload = payload};
  enter(&call);
  payload[3] = result;
  leave(&call);
  return result;
}

static _Thread_local int level;
static _Atomic uint64_t last_range;

void roctxMarkA(const char* text) { marker_call("roctxMarkA", (uintptr_t)text, 0); }
int roctxRangePushA(const char* text) {
  return (int)marker_call("roctxRangePushA", (uintptr_t)text, level++);
}
int roctxRangePop(void) { return (int)marker_call("roctxRangePop", 0, level > 0 ? --level : -1); }
uint64_t roctxRangeStartA(const char* text) {
  return marker_call("roctxRangeStartA", (uintptr_t)text, ++last_range);
}
void roctxRangeStop(uint64_t id) { marker_call("roctxRangeStop", id, 0); }
