/* See cuda_double.h. The offsets are those of CUDA 13.0. As on an H100:
 * - A record has its place from the launch, but its kind is 0 until its work has finished and a flush has
 *   completed it. cuptiActivityGetNextRecord stops there with an error.
 * - A flush that is not forced gives back only the buffers whose records are all complete.
 * - The first launch after a flush takes a new buffer.
 */
#include <pthread.h>
#include <string.h>

#include "cuda_double.h"

enum { kInvalidParameter = 1, kNoMore = 12, kInvalidKind = 21, kNoPrivileges = 35, kHasSubscriber = 39 };
enum { kDriver = 1, kRuntime = 2, kResource = 3, kIds = 1024 };

static const char* const kNames[][kIds] = {[kDriver] = {[3] = "cuDeviceGet",
                                                        [4] = "cuDeviceGetCount",
                                                        [5] = "cuDeviceGetName",
                                                        [16] = "cuCtxGetDevice",
                                                        [17] = "cuCtxSynchronize",
                                                        [243] = "cuMemAlloc_v2",
                                                        [245] = "cuMemFree_v2",
                                                        [249] = "cuMemsetD8_v2",
                                                        [303] = "cuCtxSetCurrent",
                                                        [306] = "cuMemcpyAsync",
                                                        [307] = "cuLaunchKernel",
                                                        [318] = "cuMemcpyPeer",
                                                        [332] = "cuDeviceGetPCIBusId",
                                                        [514] = "cuGraphLaunch",
                                                        [647] = "cuDeviceGetUuid_v2"},
                                           [kRuntime] = {[16] = "cudaSetDevice_v3020",
                                                         [17] = "cudaGetDevice_v3020",
                                                         [20] = "cudaMalloc_v3020",
                                                         [22] = "cudaFree_v3020",
                                                         [41] = "cudaMemcpyAsync_v3020",
                                                         [49] = "cudaMemset_v3020",
                                                         [160] = "cudaMemcpyPeer_v4000",
                                                         [165] = "cudaDeviceSynchronize_v3020",
                                                         [169] = "cudaProfilerStart_v4000",
                                                         [170] = "cudaProfilerStop_v4000",
                                                         [211] = "cudaLaunchKernel_v7000",
                                                         [311] = "cudaGraphLaunch_v10000"}};

struct buffer {
  struct buffer* next;
  uint8_t* bytes;
  size_t size, used, count;
  struct pending {
    uint32_t kind;
    uint8_t* record; /* null once it is complete */
    int64_t start_ns, end_ns;
  } records[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void (*callback)(void* user, uint32_t domain, uint32_t id, const void* data);
static void* callback_user;
static char enabled_calls[kResource + 1][kIds], enabled_kinds[64];
static void (*want_buffer)(uint8_t**, size_t*, size_t*);
static void (*give_buffer)(void*, uint32_t, uint8_t*, size_t, size_t);
static struct buffer *buffers, *current;
static size_t still_to_drop, dropped;

#define PUT(record, offset, type, value) memcpy((record) + (offset), &(type){value}, sizeof(type))

static size_t size_of(uint32_t kind) {
  return kind == kDoubleKernel                            ? 216
         : kind == kDoubleFill                            ? 88
         : kind == kDoubleCopy || kind == kDoublePeerCopy ? 96
                                                          : 0;
}

static void on_call(uint32_t domain, uint32_t id, uint32_t correlation, const int* result) {
  if (callback == NULL || !enabled_calls[domain][id]) return;
  _Alignas(8) uint8_t data[72] = {0};
  PUT(data, 0, uint32_t, result != NULL);
  PUT(data, 8, const char*, kNames[domain][id]);
  PUT(data, 24, const int*, result);
  PUT(data, 64, uint32_t, correlation);
  callback(callback_user, domain, id, data);
}

static void on_context(void* context) {
  void* data[3] = {context};
  if (callback != NULL && enabled_calls[kResource][1]) callback(callback_user, kResource, 1, data);
}

static void describe(uint8_t* record, const struct double_work* work) {
  if (work->kind == kDoubleKernel) {
    PUT(record, 6, uint16_t, 32);
    PUT(record, 40, uint32_t, work->device);
    PUT(record, 44, uint32_t, work->device + 1);
    PUT(record, 48, uint32_t, work->stream);
    memcpy(record + 52, &work->grid, sizeof(dim3));
    memcpy(record + 64, &work->block, sizeof(dim3));
    PUT(record, 76, int32_t, work->kernel->static_shared_bytes);
    PUT(record, 80, int32_t, work->shared_bytes);
    PUT(record, 92, uint32_t, work->correlation);
    PUT(record, 96, uint64_t, work->correlation);
    PUT(record, 104, const char*, work->kernel->symbol);
    PUT(record, 156, uint32_t, work->graph);
    return;
  }
  PUT(record, 4, uint8_t, work->direction);
  PUT(record, 8, uint64_t, work->bytes);
  PUT(record, 32, uint32_t, work->device);
  PUT(record, 36, uint32_t, work->device + 1);
  PUT(record, 40, uint32_t, work->stream);
  PUT(record, work->kind == kDoublePeerCopy ? 60 : 44, uint32_t, work->correlation);
  if (work->kind != kDoublePeerCopy) return;
  PUT(record, 44, uint32_t, work->from_device);
  PUT(record, 52, uint32_t, work->to_device);
}

static struct buffer* take_buffer(void) {
  uint8_t* bytes = NULL;
  size_t size = 0, most_records = 0;
  want_buffer(&bytes, &size, &most_records);
  if (bytes == NULL) return NULL;
  memset(bytes, 0, size);
  struct buffer** end = &buffers;
  while (*end != NULL) end = &(*end)->next;
  *end = malloc(sizeof **end + size / size_of(kDoubleFill) * sizeof(struct pending));
  **end = (struct buffer){.bytes = bytes, .size = size};
  return *end;
}

static void on_work(const struct double_work* work) {
  if (!enabled_kinds[work->kind == kDoublePeerCopy ? kDoubleCopy : work->kind]) return;
  pthread_mutex_lock(&lock);
  if (current == NULL || current->used + size_of(work->kind) > current->size) current = take_buffer();
  if (current == NULL || still_to_drop != 0) {
    still_to_drop -= still_to_drop != 0;
    ++dropped;
  } else {
    uint8_t* record = current->bytes + current->used;
    describe(record, work);
    current->records[current->count++] = (struct pending){work->kind, record, work->start_ns, work->end_ns};
    current->used += size_of(work->kind);
  }
  pthread_mutex_unlock(&lock);
}

static int complete_records(struct buffer* buffer) {
  const int64_t now_ns = double_now_ns(), early_ns = double_setting("DOUBLE_CLOCK_EARLY_NS", 0);
  int all = 1;
  for (struct pending* pending = buffer->records; pending != buffer->records + buffer->count; ++pending) {
    if (pending->record == NULL) continue;
    if (pending->end_ns > now_ns) {
      all = 0;
      continue;
    }
    PUT(pending->record, 16, int64_t, pending->start_ns - early_ns);
    PUT(pending->record, 24, int64_t, pending->end_ns - early_ns);
    PUT(pending->record, 0, uint32_t, pending->kind);
    pending->record = NULL;
  }
  return all;
}

__attribute__((constructor)) static void attach(void) {
  still_to_drop = double_setting("DOUBLE_CUPTI_DROPS", 0);
  double_tool = (struct double_tool){on_call, on_context, on_work};
}

int cuptiGetVersion(uint32_t* version) {
  *version = double_setting("DOUBLE_CUPTI_VERSION", 130001);
  return 0;
}

int cuptiGetResultString(int result, const char** text) {
  *text = result == kNoPrivileges ? "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES" : "CUPTI_ERROR_UNKNOWN";
  return 0;
}

int cuptiGetTimestamp(uint64_t* ns) {
  *ns = double_now_ns();
  return 0;
}

int cuptiGetDeviceId(const int* context, uint32_t* device) {
  *device = *context;
  return 0;
}

int cuptiGetGraphNodeId(void* node, uint64_t* id) {
  *id = (uintptr_t)node;
  return 0;
}

int cuptiSubscribe(void** subscriber, void* function, void* user) {
  if (callback != NULL || getenv("DOUBLE_CUPTI_HELD") != NULL) return kHasSubscriber;
  *subscriber = &callback;
  callback_user = user;
  callback = function;
  return 0;
}

int cuptiUnsubscribe(void* subscriber) {
  if (subscriber != &callback) return kInvalidParameter;
  memset(enabled_calls, 0, sizeof enabled_calls);
  callback = NULL;
  return 0;
}

int cuptiGetCallbackName(uint32_t domain, uint32_t id, const char** name) {
  *name = domain <= kRuntime && id < kIds ? kNames[domain][id] : NULL;
  return *name != NULL ? 0 : kInvalidParameter;
}

int cuptiEnableCallback(uint32_t enable, void* subscriber, uint32_t domain, uint32_t id) {
  if (subscriber != &callback || domain > kResource || id >= kIds) return kInvalidParameter;
  enabled_calls[domain][id] = enable != 0;
  return 0;
}

int cuptiActivitySetAttribute(uint32_t attribute, const size_t* bytes, const char* value) {
  return (attribute == 5 || attribute == 8) && *bytes == 1 && value != NULL ? 0 : kInvalidParameter;
}

int cuptiActivityRegisterCallbacks(void* want, void* give) {
  want_buffer = want;
  give_buffer = give;
  return 0;
}

int cuptiActivityEnable(uint32_t kind) {
  if (getenv("DOUBLE_CUPTI_REFUSES") != NULL) return kNoPrivileges;
  /* CUDA 13.0 accepts this, and later makes a graph fault. */
  if (kind == kDoublePeerCopy) abort();
  enabled_kinds[kind] = 1;
  return 0;
}

int cuptiActivityDisable(uint32_t kind) {
  enabled_kinds[kind] = 0;
  return 0;
}

int cuptiActivityFlushAll(uint32_t flags) {
  pthread_mutex_lock(&lock);
  current = NULL;
  for (struct buffer** link = &buffers; *link != NULL;) {
    struct buffer* buffer = *link;
    if (!complete_records(buffer) && (flags & 1) == 0) {
      link = &buffer->next;
      continue;
    }
    *link = buffer->next;
    give_buffer(NULL, 0, buffer->bytes, buffer->size, buffer->used);
    free(buffer);
  }
  pthread_mutex_unlock(&lock);
  return 0;
}

int cuptiActivityGetNextRecord(uint8_t* bytes, size_t used, uint8_t** record) {
  uint8_t* next = *record == NULL ? bytes : *record + size_of(*(uint32_t*)*record);
  if (next >= bytes + used) return kNoMore;
  if (size_of(*(uint32_t*)next) == 0) return kInvalidKind;
  *record = next;
  return 0;
}

#ifndef WITHOUT_DROPPED_RECORDS
int cuptiActivityGetNumDroppedRecords(void* context, uint32_t stream, size_t* count) {
  (void)context, (void)stream;
  pthread_mutex_lock(&lock);
  *count = dropped;
  dropped = 0;
  pthread_mutex_unlock(&lock);
  return 0;
}
#endif
