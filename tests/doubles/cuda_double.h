/* Stands in for NVIDIA's driver and CUDA's runtime (cuda.c, libcuda.so.1), CUPTI (cupti.c, libcupti.so.13)
 * and NVML (nvml.c). tests/support/nvidia.py builds them. A program includes this and links the driver, which
 * loads CUDA_INJECTION64_PATH at the first call. Work takes real time, in order within each stream, and moves
 * no data.
 *
 *   DOUBLE_CUDA_ORDER      the node's GPUs in CUDA's order, which the mask's numbers count; "0,1,2,3" by
 * default DOUBLE_CUDA_VERSION    of the driver; 13000 by default DOUBLE_CLOCK_EARLY_NS  CUPTI's records have
 * times that are early by this much DOUBLE_CUPTI_VERSION   of its interface DOUBLE_CUPTI_DROPS     it drops
 * this many records, the first DOUBLE_CUPTI_HELD      it has a subscriber from the start DOUBLE_CUPTI_REFUSES
 * it enables no activity, for lack of privileges
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
  unsigned x, y, z;
} dim3;

/* A stream is its id, with 0 for the default one, whose id is 7. */
typedef uintptr_t cudaStream_t;

#define DOUBLE_HANGS INT64_MAX

struct kernel {
  const char* symbol;
  int64_t duration_ns;
  int static_shared_bytes;
  int64_t overlap_ns; /* with the work before it in the stream, as programmatic launches have */
};

struct graph {
  unsigned id;
  int size;
  const struct kernel* kernels;
};

enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice
};

int cudaSetDevice(int ordinal);
int cudaGetDevice(int* ordinal);
int cudaMalloc(void** memory, size_t bytes); /* fails above 1 GiB */
int cudaFree(void* memory);
int cudaLaunchKernel(const struct kernel*, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                     cudaStream_t);
int cudaGraphLaunch(const struct graph*, cudaStream_t);
int cudaMemcpyAsync(void* to, const void* from, size_t bytes, enum cudaMemcpyKind, cudaStream_t);
int cudaMemcpyPeer(void* to, int to_ordinal, const void* from, int from_ordinal, size_t bytes);
int cudaMemset(void* memory, int value, size_t bytes);
int cudaDeviceSynchronize(void);
int cudaProfilerStart(void);
int cudaProfilerStop(void);

int cuInit(unsigned flags);
int cuCtxGetDevice(int* ordinal);
int cuDeviceGetUuid_v2(char uuid[16], int ordinal);
int cuLaunchKernel(const struct kernel*, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, cudaStream_t, void** arguments,
                   void** extra);

static inline int double_launch(const struct kernel* kernel, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, stream);
}

/* The rest is what the doubles share. */

enum { kDoubleGpus = 4 };
#define DOUBLE_GPU_MODEL "Double H%d00"
#define DOUBLE_GPU_UUID "GPU-a%d010203-0405-0607-0809-0a0b0c0d0e0f"
#define DOUBLE_GPU_BUS(index) (0x1b + 0x20 * (index))

static inline int64_t double_setting(const char* name, int64_t otherwise) {
  return getenv(name) != NULL ? atoll(getenv(name)) : otherwise;
}

struct double_work {
  enum { kDoubleCopy = 1, kDoubleFill = 2, kDoubleKernel = 10, kDoublePeerCopy = 22 } kind;
  uint32_t device, stream, correlation, graph;
  int64_t start_ns, end_ns;
  const struct kernel* kernel;
  dim3 grid, block;
  uint32_t shared_bytes;
  uint64_t bytes;
  uint8_t direction;
  uint32_t from_device, to_device;
};

extern struct double_tool {
  /* `result` is null at the entry. */
  void (*on_call)(uint32_t domain, uint32_t id, uint32_t correlation, const int* result);
  void (*on_context)(void* context); /* which points to its device's ordinal */
  void (*on_work)(const struct double_work*);
} double_tool;

int64_t double_now_ns(void);
