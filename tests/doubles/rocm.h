// A ROCm stack without a GPU: hip_runtime.c, rocprofiler_register.c and rocprofiler_sdk.c, which find each
// other and a tool as the real ones do. Link support.rocm.hip_runtime() into a program or another double, and
// call the functions below. A kernel is its symbol's name, and runs for two microseconds inside its launch:
//
//   hipLaunchKernel("_Z4stepPf", (dim3){4, 1, 1}, (dim3){64, 1, 1}, NULL, 0, stream);
//
// HIP_VISIBLE_DEVICES takes indices. Variables that start with SDK_DOUBLE_ shape the SDK:
//   VERSION  10304 unless set. ROCSHMEM_API exists from that version on. 10000 has ROCm 7.0's shorter agents,
//            and 600 has ROCm 6.4's layouts
//   GPUS     4 unless set. Their unique ids and PCI addresses are those of rocm_smi.cpp
//   FAIL     a function's name without "rocprofiler_", or a kind's name: that call or subscription fails
//   DROP     the number of kernel records to lose
//   EARLY_NS how far the GPU's times lie before the host's
//   LONG_HIP HIP's operations are numbered from 500. Before version 10300 a list has room for only 512
//   SHIFT    is added to the number of every kind
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  uint32_t x, y, z;
} dim3;
typedef struct Stream* hipStream_t;
// Under version 10000 and a subscriber to HIP_STREAM, a call on it aborts.
#define hipStreamPerThread ((hipStream_t)2)
// What hipGraphLaunch takes: kernels of one thread each, up to a null.
typedef const char* const* hipGraphExec_t;
enum { hipMemcpyHostToHost, hipMemcpyHostToDevice, hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice };

int hipGetDeviceCount(int* count);
int hipGetDevice(int* ordinal);
int hipSetDevice(int ordinal);
int hipMalloc(void** memory, size_t bytes);  // fails with 2 from a terabyte on
int hipFree(void* memory);
int hipStreamCreate(hipStream_t* stream);  // on the current device; ids count from 1
int hipStreamSynchronize(hipStream_t stream);
int hipDeviceSynchronize(void);
// A kernel with "spill" in its name takes 4096 bytes of scratch memory.
int hipLaunchKernel(const void* symbol, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                    hipStream_t stream);
int hipGraphLaunch(hipGraphExec_t graph, hipStream_t stream);
// These move nothing.
int hipMemcpy(void* to, const void* from, size_t bytes, int direction);
int hipMemcpyAsync(void* to, const void* from, size_t bytes, int direction, hipStream_t stream);
int hipMemcpyPeerAsync(void* to, int to_ordinal, const void* from, int from_ordinal, size_t bytes,
                       hipStream_t stream);

void roctxMarkA(const char* text);
int roctxRangePushA(const char* text);
int roctxRangePop(void);
uint64_t roctxRangeStartA(const char* text);
void roctxRangeStop(uint64_t id);

// Stands for a call to any other library that the SDK traces: ("ROCJPEG_API", "rocJpegDecode").
void call_traced_function(const char* kind, const char* name);
// Dispatches through HSA alone, as OpenMP's offloading does.
void dispatch_without_hip(const char* symbol, uint32_t work_items, uint32_t group);

// The rest is between the doubles. A runtime registers this table, and the SDK fills it.
typedef struct {
  const char* kind;
  const char* name;
  void* payload;
  uint64_t correlation, outer;
} Call;

typedef struct {
  void (*enter)(Call* call);
  void (*leave)(Call* call);
  void (*dispatch)(int gpu, const char* symbol, dim3 work_items, dim3 group, uint32_t shared_bytes);
  void (*copy)(int direction, int from_gpu, int to_gpu, uint64_t bytes);  // -1 is the host
  void (*allocate)(int operation, int gpu, const void* address, uint64_t bytes);
} Tracer;

int rocprofiler_register_library_api_table(const char* name, void* import, uint32_t version, void** tables,
                                           uint64_t count, uint64_t* id);

#ifdef __cplusplus
}
#endif
