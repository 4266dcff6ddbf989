/* Starts its own profiler while another thread waits for the GPU. */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "cuda_double.h"
#include "nvtx.h"

int cuptiSubscribe(void** subscriber, void (*callback)(void), void* user);

static sem_t launched;

static void ignore(void) {}

static void* work(void* unused) {
  static const struct kernel kSlow = {.symbol = "slow", .duration_ns = 1000000000};
  nvtxRangePushA("step");
  double_launch(&kSlow, 0);
  sem_post(&launched);
  cudaDeviceSynchronize();
  nvtxRangePop();
  return unused;
}

int main(void) {
  pthread_t thread;
  void* subscriber;
  sem_init(&launched, 0, 0);
  pthread_create(&thread, NULL, work, NULL);
  sem_wait(&launched);
  usleep(400000);
  const int status = cuptiSubscribe(&subscriber, ignore, NULL);
  pthread_join(thread, NULL);
  return status;
}
