// librocprofiler-sdk 0.6 or 1.x, for one tool with one context and one buffer. See rocm.h.
// Records are written at the byte offsets of the real ones. -DLACKS_FLUSH and -DLACKS_REQUESTS leave
// functions out.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "rocm.h"

#define PUT(type, record, offset, value) memcpy((char*)(record) + (offset), &(type){value}, sizeof(type))
#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct {
  uint64_t context, thread, internal, external, ancestor;
  uint32_t kind, operation, phase;
  void* payload;
} CallbackRecord;
typedef void (*Callback)(CallbackRecord, uint64_t*, void*);
typedef struct {
  uint64_t context, thread, internal, external;
  uint32_t kind, operation, phase;
  void* payload;
} OldCallbackRecord;
typedef void (*OldCallback)(OldCallbackRecord, uint64_t*, void*);
typedef struct {
  uint32_t category, kind;
  void* payload;
} Header;
typedef void (*BufferCallback)(uint64_t, uint64_t, Header**, size_t, void*, uint64_t);
typedef int (*Request)(uint64_t, uint64_t, uint32_t, uint32_t, uint64_t, uint64_t*, void*);
typedef struct {
  size_t size;
  int (*initialize)(void*, void*);
  void (*finalize)(void*);
  void* data;
} Tool;

enum { kContext = 7001, kBuffer = 8001, kFirstAgent = 9001, kCpus = 2, kError = 1, kLocked = 16 };

// By number. Each callback kind's name is followed by its operations'.
static const char* const kCallbackKinds[][16] = {
    {"NONE"},
    {"HSA_CORE_API", "hsa_init", "hsa_signal_store_screlease"},
    {"HSA_AMD_EXT_API", "hsa_amd_memory_pool_allocate", "hsa_amd_memory_pool_free",
     "hsa_amd_memory_async_copy"},
    {"HSA_IMAGE_EXT_API", "hsa_ext_image_create"},
    {"HSA_FINALIZE_EXT_API", "hsa_ext_program_create"},
    {"HIP_RUNTIME_API", "hipDeviceSynchronize", "hipFree", "hipGetDevice", "hipGetDeviceCount",
     "hipGetErrorString", "hipGraphLaunch", "hipLaunchKernel", "hipMalloc", "hipMemcpy", "hipMemcpyAsync",
     "hipMemcpyPeerAsync", "hipSetDevice", "hipStreamCreate", "hipStreamSynchronize"},
    {"HIP_COMPILER_API", "__hipPopCallConfiguration", "__hipPushCallConfiguration", "__hipRegisterFatBinary"},
    {"MARKER_CORE_API", "roctxMarkA", "roctxRangePushA", "roctxRangePop", "roctxRangeStartA",
     "roctxRangeStop", "roctxGetThreadId"},
    {"MARKER_CONTROL_API", "roctxProfilerPause", "roctxProfilerResume"},
    {"MARKER_NAME_API"},
    {"CODE_OBJECT", "CODE_OBJECT_NONE", "CODE_OBJECT_LOAD", "CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER"},
    {"SCRATCH_MEMORY"},
    {"KERNEL_DISPATCH"},
    {"MEMORY_COPY"},
    {"RCCL_API"},
    {"OMPT"},
    {"MEMORY_ALLOCATION"},
    {"RUNTIME_INITIALIZATION"},
    {"ROCDECODE_API", "rocDecDecodeFrame"},
    {"ROCJPEG_API", "rocJpegDecode"},
    {"HIP_STREAM", "HIP_STREAM_NONE", "HIP_STREAM_CREATE", "HIP_STREAM_DESTROY", "HIP_STREAM_SET"},
    {"MARKER_CORE_RANGE_API"},
    {"HIP_GRAPH"},
    {"ROCSHMEM_API", "barrier_all_on_stream", "quiet_on_stream", "sync_all_on_stream",
     "alltoallmem_on_stream", "broadcastmem_on_stream", "getmem_on_stream", "putmem_on_stream",
     "putmem_signal_on_stream", "signal_wait_until_on_stream", "signal_add_on_stream"}};
enum { kHipRuntime = 5, kKindsOfOldSdk = 19 };
enum { kCopy = 10, kKernel = 11, kScratch = 12, kAllocation = 16 };
static const char* const kBufferKinds[] = {[kCopy] = "MEMORY_COPY",
                                           [kKernel] = "KERNEL_DISPATCH",
                                           [kScratch] = "SCRATCH_MEMORY",
                                           [kAllocation] = "MEMORY_ALLOCATION"};

static Tool* tool;
static int configuring, started, finalized;
static uint32_t version, shift;
static long to_drop, early_ns;
static struct {
  Callback callback;
  void* data;
  uint32_t operations;  // one bit each; none stands for all
} services[COUNT(kCallbackKinds)];
static int buffered[COUNT(kBufferKinds)], requested[COUNT(kBufferKinds)];
static Request request;
static _Atomic uint64_t last_correlation;
static _Thread_local uint64_t correlation;

static struct {
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  BufferCallback callback;
  void* data;
  int has_thread, flushing;
  size_t count;
  uint64_t dropped;  // since the start
  Header headers[512];
  char records[512][184];
} buffer = {.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static long setting(const char* name, long otherwise) {
  return getenv(name) ? atol(getenv(name)) : otherwise;
}

static int fails(const char* name) {
  const char* failing = getenv("SDK_DOUBLE_FAIL");
  return failing != NULL && name != NULL && strcmp(failing, name) == 0;
}
#define MAY_FAIL \
  if (fails(__func__ + strlen("rocprofiler_"))) return kError
#define ONLY_WHILE_CONFIGURING \
  MAY_FAIL;                    \
  if (!configuring) return kLocked

static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static int answer(const char* text, const char** name, uint64_t* length) {
  if (name) *name = text;
  if (length) *length = text ? strlen(text) : 0;
  return text ? 0 : kError;
}

static const char* callback_name(uint32_t kind, uint32_t column) {
  const size_t kinds = version < 10000 ? kKindsOfOldSdk : COUNT(kCallbackKinds) - (version < 10304);
  return kind - shift < kinds && column < COUNT(*kCallbackKinds) ? kCallbackKinds[kind - shift][column]
                                                                 : NULL;
}

static uint32_t first_operation(uint32_t kind) {
  return kind - shift == kHipRuntime && getenv("SDK_DOUBLE_LONG_HIP") != NULL ? 500 : 0;
}

static int fits_list(uint32_t operation) { return operation < 512 || version >= 10300; }

static const char* buffer_name(uint32_t kind) {
  return kind - shift < COUNT(kBufferKinds) ? kBufferKinds[kind - shift] : NULL;
}

int rocprofiler_query_callback_tracing_kind_name(uint32_t kind, const char** name, uint64_t* length) {
  return answer(callback_name(kind, 0), name, length);
}

int rocprofiler_query_callback_tracing_kind_operation_name(uint32_t kind, uint32_t operation,
                                                           const char** name, uint64_t* length) {
  const uint32_t first = first_operation(kind);
  return answer(operation >= first ? callback_name(kind, operation - first + 1) : NULL, name, length);
}

int rocprofiler_query_buffer_tracing_kind_name(uint32_t kind, const char** name, uint64_t* length) {
  return answer(buffer_name(kind), name, length);
}

const char* rocprofiler_get_status_string(int status) {
  return status == kLocked ? "Locked" : "General error";
}

int rocprofiler_get_timestamp(uint64_t* ns) {
  *ns = now();
  return 0;
}

static uint64_t agent_of(int gpu) { return kFirstAgent + kCpus + gpu; }

int rocprofiler_query_available_agents(int agent_version, int (*callback)(int, const void**, size_t, void*),
                                       size_t size, void* data) {
  MAY_FAIL;
  static char agents[kCpus + 64][312];
  const size_t own_size = version < 10000 ? 296 : version == 10000 ? 304 : sizeof *agents;
  if (agent_version != 1 || size > own_size) return kError;
  const void* pointers[COUNT(agents)];
  const int count = kCpus + (int)setting("SDK_DOUBLE_GPUS", 4);
  for (int node = 0; node < count; ++node) {
    const int gpu = node - kCpus;
    char* agent = agents[node];
    PUT(uint64_t, agent, 0, own_size);
    PUT(uint64_t, agent, 8, agent_of(gpu));
    PUT(uint32_t, agent, 16, gpu < 0 ? 1 : 2);
    PUT(uint32_t, agent, 108, gpu < 0 ? 0 : (0x10 + gpu) << 8);
    PUT(uint32_t, agent, 112, 2);
    PUT(char*, agent, 248, gpu < 0 ? "EPYC" : "gfx942");
    PUT(char*, agent, 256, "AMD");
    PUT(char*, agent, 264, gpu < 0 ? "EPYC" : "AMD Instinct MI300X");
    PUT(uint32_t, agent, 280, node);
    PUT(int32_t, agent, 284, node);
    PUT(int32_t, agent, 288, gpu < 0 ? node : gpu);
    PUT(uint64_t, agent, 296, gpu < 0 ? 0 : (0xabc0ULL + gpu) << 48 | 0xbeef);
    memset(agent + own_size, 0xee, sizeof *agents - own_size);
    pointers[node] = agent;
  }
  return callback(agent_version, pointers, count, data);
}

int rocprofiler_create_context(uint64_t* context) {
  ONLY_WHILE_CONFIGURING;
  if (*context != 0) return kError;
  *context = kContext;
  return 0;
}

int rocprofiler_start_context(uint64_t context) {
  MAY_FAIL;
  started = context == kContext;
  return started ? 0 : kError;
}

int rocprofiler_configure_callback_tracing_service(uint64_t context, uint32_t kind,
                                                   const uint32_t* operations, size_t count,
                                                   Callback callback, void* data) {
  ONLY_WHILE_CONFIGURING;
  const char* name = callback_name(kind, 0);
  if (context != kContext || name == NULL || fails(name) || services[kind - shift].callback) return kError;
  services[kind - shift].callback = callback;
  services[kind - shift].data = data;
  for (size_t i = 0; i < count; ++i) {
    if (!fits_list(operations[i])) return kError;
    services[kind - shift].operations |= 1U << (operations[i] - first_operation(kind));
  }
  return 0;
}

int rocprofiler_create_buffer(uint64_t context, size_t size, size_t watermark, int policy,
                              BufferCallback callback, void* data, uint64_t* id) {
  ONLY_WHILE_CONFIGURING;
  if (context != kContext || watermark > size || policy != 2) return kError;
  buffer.callback = callback;
  buffer.data = data;
  *id = kBuffer;
  return 0;
}

int rocprofiler_configure_buffer_tracing_service(uint64_t context, uint32_t kind, const uint32_t* operations,
                                                 size_t count, uint64_t id) {
  ONLY_WHILE_CONFIGURING;
  const char* name = buffer_name(kind);
  if (context != kContext || id != kBuffer || operations || count || name == NULL || fails(name))
    return kError;
  buffered[kind - shift] = 1;
  return 0;
}

#ifndef LACKS_REQUESTS
int rocprofiler_query_external_correlation_id_request_kind_name(uint32_t kind, const char** name,
                                                                uint64_t* length) {
  return answer(version >= 10000 ? buffer_name(kind) : NULL, name, length);
}

int rocprofiler_configure_external_correlation_id_request_service(uint64_t context, const uint32_t* kinds,
                                                                  size_t count, Request callback,
                                                                  void* data) {
  ONLY_WHILE_CONFIGURING;
  if (context != kContext || data != NULL) return kError;
  for (size_t i = 0; i < count; ++i) requested[kinds[i] - shift] = 1;
  request = callback;
  return 0;
}
#endif

// The tool gets its records on a thread of the SDK's.
static void* deliver(void* unused) {
  pthread_mutex_lock(&buffer.mutex);
  for (;;) {
    while (!buffer.flushing) pthread_cond_wait(&buffer.changed, &buffer.mutex);
    Header* headers[COUNT(buffer.headers)];
    for (size_t i = 0; i < buffer.count; ++i) headers[i] = &buffer.headers[i];
    if (buffer.count != 0)
      buffer.callback(kContext, kBuffer, headers, buffer.count, buffer.data, buffer.dropped);
    memset(buffer.records, 0xee, buffer.count * sizeof *buffer.records);
    buffer.count = buffer.flushing = 0;
    pthread_cond_broadcast(&buffer.changed);
  }
  return unused;
}

static void flush_locked(void) {
  pthread_t thread;
  if (!buffer.has_thread) buffer.has_thread = pthread_create(&thread, NULL, deliver, NULL) == 0;
  buffer.flushing = 1;
  pthread_cond_broadcast(&buffer.changed);
  while (buffer.flushing) pthread_cond_wait(&buffer.changed, &buffer.mutex);
}

#ifndef LACKS_FLUSH
int rocprofiler_flush_buffer(uint64_t id) {
  MAY_FAIL;
  if (finalized || id != kBuffer) abort();
  pthread_mutex_lock(&buffer.mutex);
  flush_locked();
  pthread_mutex_unlock(&buffer.mutex);
  return 0;
}
#endif

static void emit(uint32_t kind, uint32_t operation, char* record, uint64_t size) {
  if (!started || !buffered[kind]) return;
  const uint64_t internal = correlation ? correlation : ++last_correlation;
  uint64_t external = 0;
  if (requested[kind] && request(gettid(), kContext, kind + shift, operation, internal, &external, NULL)) {
    external = 0;
  }
  PUT(uint64_t, record, 0, size);
  PUT(uint32_t, record, 8, kind + shift);
  PUT(uint32_t, record, 12, operation);
  PUT(uint64_t, record, 16, internal);
  PUT(uint64_t, record, 24, external);
  const size_t thread_at = kind == kScratch ? 56 : kind == kAllocation ? 40 : 32;
  const uint64_t start = now();
  while (now() < start + 2000) continue;
  PUT(uint64_t, record, thread_at, gettid());
  PUT(uint64_t, record, thread_at + 8, start - early_ns);
  PUT(uint64_t, record, thread_at + 16, start + 2000 - early_ns);
  if (version < 10000 && thread_at != 32) {
    size -= 8;
    PUT(uint64_t, record, 0, size);
    memmove(record + 32, record + 40, size - 32);
  }

  pthread_mutex_lock(&buffer.mutex);
  while (buffer.count == COUNT(buffer.headers)) flush_locked();
  if (kind == kKernel && to_drop-- > 0) {
    ++buffer.dropped;
  } else {
    buffer.headers[buffer.count] =
        (Header){1, kind + shift, memcpy(buffer.records[buffer.count], record, size)};
    ++buffer.count;
  }
  pthread_mutex_unlock(&buffer.mutex);
}

// Returns whether the tool has subscribed to the call.
static int announce(const Call* call, uint32_t phase) {
  uint32_t kind = 0, operation = 0;
  while (strcmp(kCallbackKinds[kind][0], call->kind) != 0) ++kind;
  while (strcmp(kCallbackKinds[kind][operation + 1], call->name) != 0) ++operation;
  const uint32_t wanted = services[kind].operations;
  const uint32_t number = operation + first_operation(kind + shift);
  if (started && wanted && !fits_list(number)) abort();
  if (!started || !services[kind].callback || (wanted && !(wanted >> operation & 1))) return 0;
  const int is_of_stream = strcmp(call->kind, "HIP_STREAM") == 0;
  if (version == 10000 && is_of_stream && ((hipStream_t*)call->payload)[2] == hipStreamPerThread) abort();
  uint64_t user = 0;
  if (version < 10000) {
    const OldCallbackRecord old = {kContext, gettid(), call->correlation, 0, kind + shift,
                                   number,   phase,    call->payload};
    ((OldCallback)(void (*)(void))services[kind].callback)(old, &user, services[kind].data);
    return 1;
  }
  const CallbackRecord record = {kContext, gettid(), call->correlation, 0, call->outer, kind + shift,
                                 number,   phase,    call->payload};
  services[kind].callback(record, &user, services[kind].data);
  return 1;
}

// GPU work has the id of the innermost call that is traced.
static void enter(Call* call) {
  call->outer = correlation;
  call->correlation = strcmp(call->kind, "HIP_STREAM") != 0 ? ++last_correlation : 0;
  if (announce(call, 1) && call->correlation) correlation = call->correlation;
}

static void leave(Call* call) {
  announce(call, 2);
  correlation = call->outer;
}

// The name lasts only as long as the callback.
static uint64_t kernel_id(const char* symbol) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static char* known[256];
  size_t i = 0;
  pthread_mutex_lock(&mutex);
  while (known[i] && strcmp(known[i], symbol) != 0) ++i;
  if (known[i] == NULL) {
    static char name[4096];
    known[i] = strdup(symbol);
    snprintf(name, sizeof name, "%s.kd", symbol);
    uint64_t payload[11] = {sizeof payload, i + 1, 1, (uintptr_t)name};
    announce(&(Call){"CODE_OBJECT", "CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER", payload, 0, 0}, 1);
    memset(name, '?', strlen(name));
  }
  pthread_mutex_unlock(&mutex);
  return i + 1;
}

static void dispatch(int gpu, const char* symbol, dim3 work_items, dim3 group, uint32_t shared_bytes) {
  static _Atomic uint64_t last_dispatch;
  const uint64_t queue = 40 + gpu;
  if (strstr(symbol, "spill")) {
    char scratch[96] = {0};
    PUT(uint64_t, scratch, 40, agent_of(gpu));
    PUT(uint64_t, scratch, 48, queue);
    PUT(uint64_t, scratch, 88, 4096);
    emit(kScratch, 1, scratch, sizeof scratch);
  }
  char record[184] = {0};
  PUT(uint64_t, record, 56, sizeof record - 56);
  PUT(uint64_t, record, 64, agent_of(gpu));
  PUT(uint64_t, record, 72, queue);
  PUT(uint64_t, record, 80, kernel_id(symbol));
  PUT(uint64_t, record, 88, ++last_dispatch);
  PUT(uint32_t, record, 100, shared_bytes);
  memcpy(record + 104, &group, sizeof group);
  memcpy(record + 116, &work_items, sizeof work_items);
  emit(kKernel, 2, record, sizeof record);
}

static void copy(int direction, int from_gpu, int to_gpu, uint64_t bytes) {
  char record[96] = {0};
  PUT(uint64_t, record, 56, agent_of(to_gpu));
  PUT(uint64_t, record, 64, agent_of(from_gpu));
  PUT(uint64_t, record, 72, bytes);
  emit(kCopy, direction, record, sizeof record);
}

static void allocate(int operation, int gpu, const void* address, uint64_t bytes) {
  char record[88] = {0};
  PUT(uint64_t, record, 64, gpu < 0 ? 0 : agent_of(gpu));
  PUT(uint64_t, record, 72, (uintptr_t)address);
  PUT(uint64_t, record, 80, bytes);
  emit(kAllocation, operation, record, sizeof record);
}

static void finalize(void) {
  started = 0;
  if (tool->finalize) tool->finalize(tool->data);
  finalized = 1;
}

static void lock_buffer(void) { pthread_mutex_lock(&buffer.mutex); }
static void unlock_buffer(void) { pthread_mutex_unlock(&buffer.mutex); }

// The child keeps the parent's records.
static void restart_in_child(void) {
  buffer.has_thread = buffer.flushing = 0;
  pthread_cond_init(&buffer.changed, NULL);
  unlock_buffer();
}

static pthread_once_t configured = PTHREAD_ONCE_INIT;

static void configure(void) {
  version = (uint32_t)setting("SDK_DOUBLE_VERSION", 10304);
  shift = (uint32_t)setting("SDK_DOUBLE_SHIFT", 0);
  to_drop = setting("SDK_DOUBLE_DROP", 0);
  early_ns = setting("SDK_DOUBLE_EARLY_NS", 0);
  char text[32];
  snprintf(text, sizeof text, "%u.%u.%u", version / 10000, version / 100 % 100, version % 100);
  static uint64_t client[3] = {sizeof client};
  Tool* (*ask)(uint32_t, const char*, uint32_t, void*) = dlsym(RTLD_DEFAULT, "rocprofiler_configure");
  configuring = 1;
  tool = ask(version, text, 0, version < 10000 ? client + 1 : client);
  if (client[0] != sizeof client || client[2] != 0) abort();
  if (tool != NULL) {
    atexit(finalize);
    pthread_atfork(lock_buffer, unlock_buffer, restart_in_child);
    tool->initialize(NULL, tool->data);
  }
  configuring = 0;
}

int rocprofiler_get_version(uint32_t* major, uint32_t* minor, uint32_t* patch) {
  const uint32_t number = (uint32_t)setting("SDK_DOUBLE_VERSION", 10304);
  *major = number / 10000;
  *minor = number / 100 % 100;
  *patch = number % 100;
  return 0;
}

// The second tool is told nothing but the names of the runtimes that register after it has joined.
static void (*second_tool)(const char* runtime);

int rocprofiler_force_configure(void (*joining)(const char* runtime)) {
  if (version != 0 && version < 10302) return kLocked;
  setenv("ROCPROFILER_REGISTER_FORCE_LOAD", "1", 1);
  second_tool = joining;
  return pthread_once(&configured, configure);
}

int rocprofiler_set_api_table(const char* name, uint64_t library_version, uint64_t instance, void** tables,
                              uint64_t count) {
  (void)library_version, (void)instance, (void)count;
  pthread_once(&configured, configure);
  if (second_tool != NULL) second_tool(name);
  *(Tracer*)tables[0] = (Tracer){enter, leave, dispatch, copy, allocate};
  return 0;
}
