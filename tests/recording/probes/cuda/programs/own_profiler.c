/* Profiles itself with CUPTI, as torch.profiler does. With an argument, it launches 3 kernels before that. */
#include <assert.h>
#include <stdio.h>

#include "cuda_double.h"

int cuptiSubscribe(void** subscriber, void* callback, void* user);
int cuptiActivityRegisterCallbacks(void* want, void* give);
int cuptiActivityEnable(uint32_t kind);
int cuptiActivityFlushAll(uint32_t flags);
int cuptiActivityGetNextRecord(uint8_t* bytes, size_t used, uint8_t** record);

static int records;

static void on_call(void) {}

static void want_buffer(uint8_t** bytes, size_t* size, size_t* most_records) {
  *bytes = malloc(*size = 4096);
  *most_records = 0;
}

static void take_buffer(void* context, uint32_t stream, uint8_t* bytes, size_t size, size_t used) {
  (void)context, (void)stream, (void)size;
  for (uint8_t* record = NULL; cuptiActivityGetNextRecord(bytes, used, &record) == 0;) ++records;
  free(bytes);
}

static void launch(const struct kernel* kernel, int count) {
  for (int i = 0; i < count; ++i) double_launch(kernel, 0);
  cudaMemset(NULL, 0, 8);
  cudaDeviceSynchronize();
}

int main(int argc, char** argv) {
  static const struct kernel kEarly = {.symbol = "early"}, kProfiled = {.symbol = "profiled"};
  (void)argv;
  if (argc > 1) launch(&kEarly, 3);
  void* subscriber = NULL;
  assert(cuptiSubscribe(&subscriber, on_call, NULL) == 0);
  cuptiActivityRegisterCallbacks(want_buffer, take_buffer);
  cuptiActivityEnable(10);
  launch(&kProfiled, 5);
  cuptiActivityFlushAll(1);
  printf("%d\n", records);
}
