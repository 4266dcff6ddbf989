/* See cuda_double.h. */
#include "cuda_double.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { kDriver = 1, kRuntime = 2, kStreams = 64 };
enum { kOutOfMemory = 2, kNotInitialised = 3, kShutDown = 4, kInvalidDevice = 101, kNoContext = 201 };

struct double_tool double_tool;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static int state = kNotInitialised;
static int visible_count;
static struct device {
  int ordinal, index, is_mig, has_context;
  int64_t busy_until_ns[kStreams];
} devices[kDoubleGpus];
static uint32_t last_correlation;
static __thread uint32_t correlation;
static __thread int depth, current, has_current;

int64_t double_now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* A UUID is known by its second digit, and so is that of a MIG instance. */
static void read_mask(void) {
  const char* order = getenv("DOUBLE_CUDA_ORDER") != NULL ? getenv("DOUBLE_CUDA_ORDER") : "0,1,2,3";
  char* mask = strdup(getenv("CUDA_VISIBLE_DEVICES") != NULL ? getenv("CUDA_VISIBLE_DEVICES") : "0,1,2,3");
  for (char *rest = mask, *entry; visible_count < kDoubleGpus && (entry = strsep(&rest, ",")) != NULL;) {
    const int is_uuid = strlen(entry) > 5;
    const int number = entry[is_uuid ? 5 : 0] - '0';
    if (number < 0 || number >= kDoubleGpus) break;
    devices[visible_count] = (struct device){.ordinal = visible_count,
                                             .index = is_uuid ? number : order[2 * number] - '0',
                                             .is_mig = entry[0] == 'M'};
    ++visible_count;
  }
  free(mask);
}

static void after_fork(void) { state = kNotInitialised; }

static void initialise(void) {
  read_mask();
  const char* path = getenv("CUDA_INJECTION64_PATH");
  void* tool = path != NULL ? dlopen(path, RTLD_NOW) : NULL;
  int (*inject)(void) = tool != NULL ? (int (*)(void))dlsym(tool, "InitializeInjection") : NULL;
  if (inject != NULL) inject();
  pthread_atfork(NULL, NULL, after_fork);
  state = 0;
}

int cuInit(unsigned flags) {
  (void)flags;
  pthread_once(&once, initialise);
  return state;
}

static void enter(uint32_t domain, uint32_t id) {
  if (domain == kRuntime) cuInit(0);
  if (depth++ == 0) correlation = __atomic_add_fetch(&last_correlation, 1, __ATOMIC_RELAXED);
  if (double_tool.on_call != NULL) double_tool.on_call(domain, id, correlation, NULL);
}

static int leave(uint32_t domain, uint32_t id, int result) {
  if (double_tool.on_call != NULL) double_tool.on_call(domain, id, correlation, &result);
  --depth;
  return result;
}

#define DRIVER(id, body) (enter(kDriver, id), leave(kDriver, id, state != 0 ? state : (body)))
#define RUNTIME(id, body) (enter(kRuntime, id), leave(kRuntime, id, (body)))

static int use_device(int ordinal) {
  if (ordinal < 0 || ordinal >= visible_count) return kInvalidDevice;
  current = ordinal;
  has_current = 1;
  if (!__atomic_exchange_n(&devices[ordinal].has_context, 1, __ATOMIC_RELAXED) &&
      double_tool.on_context != NULL) {
    double_tool.on_context(&devices[ordinal]);
  }
  return 0;
}

static int submit(struct double_work work, cudaStream_t stream) {
  if (use_device(current) != 0) return kInvalidDevice;
  const int64_t duration_ns = work.kernel != NULL ? work.kernel->duration_ns : 1000;
  work.device = current;
  work.stream = stream != 0 ? stream : 7;
  work.correlation = correlation;
  pthread_mutex_lock(&lock);
  int64_t* busy_until_ns = &devices[current].busy_until_ns[work.stream % kStreams];
  work.start_ns = *busy_until_ns - (work.kernel != NULL ? work.kernel->overlap_ns : 0);
  if (work.start_ns < double_now_ns() + 3000) work.start_ns = double_now_ns() + 3000;
  if (__builtin_add_overflow(work.start_ns, duration_ns, &work.end_ns)) work.end_ns = DOUBLE_HANGS;
  if (work.end_ns > *busy_until_ns) *busy_until_ns = work.end_ns;
  pthread_mutex_unlock(&lock);
  if (double_tool.on_work != NULL) double_tool.on_work(&work);
  return 0;
}

static int synchronise(void) {
  for (int stream = 0; stream < kStreams; ++stream) {
    while (double_now_ns() <= __atomic_load_n(&devices[current].busy_until_ns[stream], __ATOMIC_RELAXED))
      usleep(200);
  }
  return 0;
}

static int allocate(void** memory, size_t bytes) {
  if (use_device(current) != 0) return kInvalidDevice;
  *memory = bytes <= 1 << 30 ? malloc(bytes) : NULL;
  return *memory != NULL ? 0 : kOutOfMemory;
}

static int run_graph(const struct graph* graph, cudaStream_t stream) {
  struct double_work work = {
      .kind = kDoubleKernel, .graph = graph->id, .grid = {1, 1, 1}, .block = {1, 1, 1}};
  int result = 0;
  for (work.kernel = graph->kernels; work.kernel != graph->kernels + graph->size; ++work.kernel) {
    result = submit(work, stream);
  }
  return result;
}

int cuDriverGetVersion(int* version) {
  *version = double_setting("DOUBLE_CUDA_VERSION", 13000);
  return 0;
}

int cuDeviceGetCount(int* count) {
  return DRIVER(4, getenv("DOUBLE_CUDA_SHUT_DOWN") != NULL ? kShutDown : (*count = visible_count, 0));
}

int cuDeviceGet(int* device, int ordinal) {
  return DRIVER(3, (*device = ordinal, ordinal < visible_count ? 0 : kInvalidDevice));
}

int cuDeviceGetName(char* name, int size, int device) {
  return DRIVER(5, snprintf(name, size, DOUBLE_GPU_MODEL, devices[device].index) < 0);
}

int cuDeviceGetPCIBusId(char* text, int size, int device) {
  return DRIVER(332, snprintf(text, size, "0001:%02X:00.0", DOUBLE_GPU_BUS(devices[device].index)) < 0);
}

int cuDeviceGetUuid_v2(char uuid[16], int ordinal) {
  for (int i = 1; i < 16; ++i) uuid[i] = (char)i;
  return DRIVER(647, (uuid[0] = (char)((devices[ordinal].is_mig ? 0xb0 : 0xa0) + devices[ordinal].index), 0));
}

int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  *flags = 0;
  return DRIVER(392, device < visible_count ? (*active = devices[device].has_context, 0) : kInvalidDevice);
}

int cuCtxGetDevice(int* ordinal) { return DRIVER(16, (*ordinal = current, has_current ? 0 : kNoContext)); }

int cuLaunchKernel(const struct kernel* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   cudaStream_t stream, void** arguments, void** extra) {
  (void)arguments, (void)extra;
  const struct double_work work = {.kind = kDoubleKernel,
                                   .kernel = kernel,
                                   .grid = {grid_x, grid_y, grid_z},
                                   .block = {block_x, block_y, block_z},
                                   .shared_bytes = shared_bytes};
  return DRIVER(307, submit(work, stream));
}

int cudaSetDevice(int ordinal) { return RUNTIME(16, DRIVER(303, use_device(ordinal))); }
int cudaGetDevice(int* ordinal) { return RUNTIME(17, (*ordinal = current, state)); }
int cudaMalloc(void** memory, size_t bytes) { return RUNTIME(20, DRIVER(243, allocate(memory, bytes))); }
int cudaFree(void* memory) { return RUNTIME(22, DRIVER(245, (free(memory), 0))); }
int cudaProfilerStart(void) { return RUNTIME(169, 0); }
int cudaProfilerStop(void) { return RUNTIME(170, 0); }
int cudaDeviceSynchronize(void) { return RUNTIME(165, DRIVER(17, synchronise())); }

int cudaLaunchKernel(const struct kernel* kernel, dim3 grid, dim3 block, void** arguments,
                     size_t shared_bytes, cudaStream_t stream) {
  return RUNTIME(211, cuLaunchKernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes,
                                     stream, arguments, NULL));
}

int cudaGraphLaunch(const struct graph* graph, cudaStream_t stream) {
  return RUNTIME(311, DRIVER(514, run_graph(graph, stream)));
}

int cudaMemcpyAsync(void* to, const void* from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream) {
  (void)to, (void)from;
  static const uint8_t kDirections[] = {9, 1, 2, 8};
  const struct double_work work = {.kind = kDoubleCopy, .bytes = bytes, .direction = kDirections[kind]};
  return RUNTIME(41, DRIVER(306, submit(work, stream)));
}

int cudaMemcpyPeer(void* to, int to_ordinal, const void* from, int from_ordinal, size_t bytes) {
  (void)to, (void)from;
  const struct double_work work = {.kind = kDoublePeerCopy,
                                   .bytes = bytes,
                                   .direction = 10,
                                   .from_device = from_ordinal,
                                   .to_device = to_ordinal};
  return RUNTIME(160, DRIVER(318, submit(work, 0)));
}

int cudaMemset(void* memory, int value, size_t bytes) {
  (void)memory, (void)value;
  return RUNTIME(49, DRIVER(249, submit((struct double_work){.kind = kDoubleFill, .bytes = bytes}, 0)));
}
