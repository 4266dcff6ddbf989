// usage: hip_work SCENE. With -DUSE_MPI, each rank works on the GPU of its own number.
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef USE_MPI
#include <mpi.h>
#endif

#include "rocm.h"

static void launch(const char* symbol, int times, hipStream_t stream) {
  for (int i = 0; i < times; ++i)
    hipLaunchKernel(symbol, (dim3){8, 4, 2}, (dim3){64, 2, 1}, NULL, 512, stream);
}

// Something of every domain, on the devices 0 and 1.
static void everything(void) {
  void* memory;
  hipStream_t first, second;
  hipMalloc(&memory, 1000);
  hipStreamCreate(&first);
  hipSetDevice(1);
  hipStreamCreate(&second);
  hipSetDevice(0);

  const uint64_t epoch = roctxRangeStartA("epoch");
  const uint64_t upload = roctxRangeStartA("upload");
  hipMemcpy(memory, "", 1000, hipMemcpyHostToDevice);
  roctxRangeStop(epoch);
  roctxRangePushA("step <1>");
  launch("_Z5scalePfi", 3, first);
  roctxMarkA("half");
  launch("spill", 2, second);
  roctxRangePop();
  roctxRangeStop(upload);

  const char* const graph[] = {"_Z4headv", "_Z4tailv", NULL};
  for (int i = 0; i < 2; ++i) hipGraphLaunch(graph, first);
  dispatch_without_hip("offloaded", 1000, 256);
  hipMemcpyPeerAsync(memory, 0, memory, 1, 300, second);
  hipMemcpyAsync(memory, memory, 20, hipMemcpyDeviceToHost, first);
  hipMemcpyAsync(memory, memory, 4, hipMemcpyHostToHost, first);
  hipStreamSynchronize(first);
  hipFree(memory);
  hipMalloc(&memory, (size_t)1 << 50);

  call_traced_function("HSA_IMAGE_EXT_API", "hsa_ext_image_create");
  call_traced_function("HSA_FINALIZE_EXT_API", "hsa_ext_program_create");
  call_traced_function("ROCDECODE_API", "rocDecDecodeFrame");
  call_traced_function("ROCJPEG_API", "rocJpegDecode");
}

// Both children inherit records that the parent has not collected yet.
static void forks(void) {
  launch("parent", 3, NULL);
  if (fork() == 0) return;
  wait(NULL);
  if (fork() == 0) {
    launch("parent", 1, NULL);
    launch("child", 5, NULL);
    return;
  }
  wait(NULL);
  launch("parent", 3, NULL);
}

static void pause_between(void) {
  launch("before", 1, NULL);
  call_traced_function("MARKER_CONTROL_API", "roctxProfilerPause");
  launch("paused", 2, NULL);
  call_traced_function("MARKER_CONTROL_API", "roctxProfilerResume");
  launch("after", 3, NULL);
}

int main(int argc, char** argv) {
  const char* scene = argc > 1 ? argv[1] : "";
#ifdef USE_MPI
  int rank, devices;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  hipGetDeviceCount(&devices);
  hipSetDevice(rank % devices);
  launch("_Z5scalePfi", 10 + rank, NULL);
  hipMemcpy(NULL, NULL, 100 * (rank + 1), hipMemcpyDeviceToHost);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
#endif
  if (strcmp(scene, "everything") == 0) everything();
  if (strcmp(scene, "forks") == 0) forks();
  if (strcmp(scene, "per-thread") == 0) launch("own", 2, hipStreamPerThread);
  if (strcmp(scene, "pause") == 0) pause_between();
  if (strcmp(scene, "many") == 0) launch("small", 50000, NULL);
  if (strcmp(scene, "hang") == 0) {
    launch("before", 7, NULL);
    printf("%d\n", getpid());
    fflush(stdout);
    pause();
  }
  puts("done");
  return 0;
}
