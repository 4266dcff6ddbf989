/* Runs the scenario that its first argument names. */
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cuda_double.h"

static const struct kernel kScale = {
    .symbol = "_Z5scaleIfEvPT_i", .duration_ns = 20000, .static_shared_bytes = 256};
static const struct kernel kPlain = {.symbol = "plain", .duration_ns = 1000};
static const struct kernel kHung = {.symbol = "hung", .duration_ns = DOUBLE_HANGS};

static long number;

static void launch(const struct kernel* kernel, long count, cudaStream_t stream) {
  for (long i = 0; i < count; ++i) assert(double_launch(kernel, stream) == 0);
}

static void everything(void) {
  static const struct kernel kNodes[] = {{.symbol = "_Z5firstv", .duration_ns = 1000},
                                         {.symbol = "_Z6secondv", .duration_ns = 1000}};
  void* memory = NULL;
  int ordinal = -1;
  assert(cudaMalloc(&memory, (size_t)1 << 40) == 2);
  assert(cudaMalloc(&memory, 4096) == 0);
  assert(cudaGetDevice(&ordinal) == 0 && ordinal == 0);
  cudaMemcpyAsync(memory, NULL, 4096, cudaMemcpyHostToDevice, 13);
  for (int i = 0; i < 3; ++i) cudaLaunchKernel(&kScale, (dim3){100, 2, 3}, (dim3){32, 4, 2}, NULL, 1024, 13);
  cudaMemcpyAsync(NULL, memory, 1000, cudaMemcpyDeviceToHost, 13);
  cudaMemcpyAsync(memory, memory, 200, cudaMemcpyDeviceToDevice, 0);
  cudaMemcpyAsync(NULL, NULL, 30, cudaMemcpyHostToHost, 0);
  cudaMemcpyPeer(memory, 1, memory, 0, (size_t)5 << 30);
  cudaMemset(memory, 0, 64);
  for (int i = 0; i < 2; ++i) cudaGraphLaunch(&(struct graph){5, 2, kNodes}, 14);
  cudaDeviceSynchronize();
  cudaSetDevice(1);
  cuLaunchKernel(&kPlain, 1, 1, 1, 64, 1, 1, 0, 0, NULL, NULL);
  cudaDeviceSynchronize();
  cudaFree(memory);
}

static void names(void) {
  static const struct kernel kKernels[] = {{.symbol = "say \"hi\"'); DROP TABLE x; --\\"},
                                           {.symbol = "two\nlines\x1b[2J"},
                                           {.symbol = "bad\xff\xc3"},
                                           {.symbol = "_Znot_mangled"},
                                           {.symbol = NULL}};
  for (int i = 0; i < 5; ++i) launch(&kKernels[i], 1, 0);
  cudaDeviceSynchronize();
}

/* A graph, so that each is queued before the one ahead of it ends. */
static void overlap(void) {
  static const struct kernel kKernels[] = {{.symbol = "a", .duration_ns = 100000000},
                                           {.symbol = "b", .duration_ns = 100000000, .overlap_ns = 50000000},
                                           {.symbol = "c", .duration_ns = 10000000, .overlap_ns = 30000000}};
  cudaGraphLaunch(&(struct graph){1, 3, kKernels}, 0);
  cudaDeviceSynchronize();
}

static void* launch_many(void* stream) {
  launch(&kPlain, number, (cudaStream_t)stream);
  return NULL;
}

static void many(void) {
  launch_many(NULL);
  cudaDeviceSynchronize();
}

static void two_gpus(void) {
  many();
  cudaSetDevice(1);
  many();
}

static void threads(void) {
  pthread_t workers[3];
  for (long i = 0; i < 3; ++i) pthread_create(&workers[i], NULL, launch_many, (void*)(20 + i));
  for (int i = 0; i < 3; ++i) pthread_join(workers[i], NULL);
  cudaDeviceSynchronize();
}

static void leave_running(void) {
  launch(&kPlain, 5, 20);
  cudaDeviceSynchronize();
  launch(&kHung, 1, 21);
  launch(&kScale, 4, 20);
  cudaMemcpyAsync(NULL, NULL, 77, cudaMemcpyHostToDevice, 20);
  launch(&kPlain, 2, 21);
  usleep(1000);
}

static void hang(void) {
  leave_running();
  printf("%d\n", getpid());
  fflush(stdout);
  cudaDeviceSynchronize();
}

/* Its buffer is searched, and is given back later. */
static void slow(void) {
  static const struct kernel kSlow = {.symbol = "slow", .duration_ns = 700000000};
  launch(&kPlain, 3, 20);
  launch(&kSlow, 1, 21);
  launch(&kPlain, 3, 20);
  cudaDeviceSynchronize();
}

static void in_child(void (*task)(void)) {
  int status = -1;
  const pid_t child = fork();
  if (child == 0) {
    task();
    exit(0);
  }
  assert(waitpid(child, &status, 0) == child && status == 0);
}

static void fail_to_launch(void) { assert(double_launch(&kScale, 0) == 3); }

static void forks(void) {
  in_child(many);
  many();
  in_child(fail_to_launch);
  many();
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } kScenarios[] = {{"everything", everything},
                    {"names", names},
                    {"overlap", overlap},
                    {"many", many},
                    {"two_gpus", two_gpus},
                    {"threads", threads},
                    {"leave_running", leave_running},
                    {"hang", hang},
                    {"slow", slow},
                    {"forks", forks}};
  number = argc > 2 ? atol(argv[2]) : 10;
  for (size_t i = 0; i < sizeof kScenarios / sizeof *kScenarios; ++i) {
    if (strcmp(argv[1], kScenarios[i].name) == 0) kScenarios[i].run();
  }
  puts("done");
}
