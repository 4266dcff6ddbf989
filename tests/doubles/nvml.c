/* Stands in for libnvidia-ml.so.1, on the node of cuda_double.h. monitors.h has its settings. */
#include "cuda_double.h"
#include "monitors.h"

enum { kInvalidArgument = 2, kDriverNotLoaded = 9, kWrongVersion = 25 };
static const int kResults[] = {[kOk] = 0, [kFailed] = 999, [kUnsupported] = 3};

/* A handle points to its GPU's index. */
static const int kIndexes[kDoubleGpus] = {0, 1, 2, 3};

static int query_word(enum metric metric, const int* gpu, uint32_t* word) {
  uint64_t value = 0;
  const int result = kResults[query(metric, *gpu, &value)];
  *word = value;
  return result;
}

int nvmlInit_v2(void) { return starts() ? 0 : kDriverNotLoaded; }
int nvmlShutdown(void) { return 0; }
const char* nvmlErrorString(int result) {
  return result == kDriverNotLoaded ? "Driver Not Loaded" : "Unknown Error";
}

int nvmlDeviceGetCount_v2(uint32_t* count) {
  *count = kDoubleGpus;
  return 0;
}

#ifndef WITHOUT_HANDLES
int nvmlDeviceGetHandleByIndex_v2(uint32_t index, const int** gpu) {
  if (index >= kDoubleGpus) return kInvalidArgument;
  *gpu = &kIndexes[index];
  return 0;
}
#endif

int nvmlDeviceGetName(const int* gpu, char* name, uint32_t size) {
  return snprintf(name, size, DOUBLE_GPU_MODEL, *gpu) < 0;
}
int nvmlDeviceGetUUID(const int* gpu, char* uuid, uint32_t size) {
  return snprintf(uuid, size, DOUBLE_GPU_UUID, *gpu) < 0;
}

int nvmlDeviceGetPciInfo_v3(const int* gpu, uint32_t* words) {
  memset(words, 0, 68);
  words[4] = 1;
  words[5] = DOUBLE_GPU_BUS(kIndexes[*gpu]);
  return 0;
}

int nvmlDeviceGetUtilizationRates(const int* gpu, uint32_t* rates) {
  rates[1] = 99;
  return query_word(kBusy, gpu, rates);
}

int nvmlDeviceGetTemperature(const int* gpu, uint32_t sensor, uint32_t* degrees) {
  return sensor == 0 ? query_word(kTemperature, gpu, degrees) : kInvalidArgument;
}

int nvmlDeviceGetPowerUsage(const int* gpu, uint32_t* milliwatts) {
  return query_word(kPower, gpu, milliwatts);
}

int nvmlDeviceGetMemoryInfo_v2(const int* gpu, uint64_t* memory) {
  if ((uint32_t)memory[0] != 0x02000028) return kWrongVersion;
  memory[1] = memory[2] = memory[3] = 7;
  return kResults[query(kMemory, *gpu, &memory[4])];
}

int nvmlDeviceGetClockInfo(const int* gpu, uint32_t clock, uint32_t* megahertz) {
  *megahertz = double_setting("DOUBLE_MONITOR_MEGAHERTZ", 0);
  return gpu != NULL && clock == 1 && *megahertz != 0 ? 0 : kResults[kUnsupported];
}

int nvmlDeviceGetCurrentClocksThrottleReasons(const int* gpu, uint64_t* reasons) {
  *reasons = double_setting("DOUBLE_MONITOR_THROTTLE", 0);
  return gpu != NULL && *reasons != 0 ? 0 : kResults[kUnsupported];
}

/* With DOUBLE_MONITOR_LINKS, NVLink moves 3 KiB in and 7 KiB out after the first query. */
int nvmlDeviceGetFieldValues(const int* gpu, int count, uint32_t* words) {
  static int queries[2][kDoubleGpus];
  if (count != 1 || words[0] / 2 != 138 / 2 || words[1] != UINT32_MAX) return kInvalidArgument;
  const int is_received = words[0] == 139;
  words[7] = kResults[getenv("DOUBLE_MONITOR_LINKS") != NULL ? kOk : kUnsupported];
  words[8] = 900 + (queries[is_received][*gpu]++ > 0) * (is_received ? 3 : 7);
  words[9] = 0;
  return 0;
}

static int answer_of_link(const int* gpu, uint32_t value, uint32_t* number) {
  *number = value;
  return kResults[gpu != NULL && getenv("DOUBLE_MONITOR_LINKS") != NULL ? kOk : kUnsupported];
}

int nvmlDeviceGetCurrPcieLinkWidth(const int* gpu, uint32_t* lanes) { return answer_of_link(gpu, 16, lanes); }
int nvmlDeviceGetPcieSpeed(const int* gpu, uint32_t* speed) { return answer_of_link(gpu, 32000, speed); }
