// CUPTI's range profiler and the driver's launches in one library. It aborts when it is called out of order.
// With REAL_HOST the functions that need no GPU are left to the real CUPTI, which it is then linked with.
//
//   DOUBLE_CHIP   the chip's name; unset, GH100
//   DOUBLE_FAIL   "FUNCTION RESULT [TIMES]": what one of CUPTI's functions gives instead of working
//   DOUBLE_LACKS  a metric that the chip lacks
//   DOUBLE_QUIRK  "nameless": callbacks name no kernel; "unfinished": not all passes are run;
//                 "context": initialising the profiler makes a context
#include <dlfcn.h>

#include <atomic>
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "recording/probes/kernel_counters/abi.h"

using namespace strait::kernel_counters;

namespace {

constexpr struct {
  uint32_t id;
  const char* name;
} kCalls[] = {{307, "cuLaunchKernel"},       {477, "cuLaunchCooperativeKernel"},
              {497, "cuStreamEndCapture"},   {514, "cuGraphLaunch"},
              {527, "cuLaunchHostFunc"},     {539, "cuStreamBeginCapture_v2"},
              {653, "cuLaunchKernelEx_ptsz"}};

enum class Stage { kOff, kEnabled, kConfigured, kStarted, kPushed, kPopped, kStopped, kDecoded };

struct Gpu {
  std::atomic<Stage> stage;
  std::atomic<size_t> ranges;
};

Gpu gpus[2];
thread_local int device = 0;
Callback* callback = nullptr;
bool enabled[1024];
bool is_capturing = false;
std::atomic<int> replayed = 0;
double (*value_of)(const char* metric) = nullptr;

Result outcome(const char* function) {
  static std::atomic<int> failures = 0;
  char name[100];
  int result = 0;
  int times = 1 << 30;
  const char* fail = std::getenv("DOUBLE_FAIL");
  if (fail == nullptr || std::sscanf(fail, "%99s %d %d", name, &result, &times) < 2) return {};
  return Result{std::strcmp(name, function) == 0 && failures++ < times ? result : 0};
}

bool has_quirk(const char* name) {
  const char* quirk = std::getenv("DOUBLE_QUIRK");
  return quirk != nullptr && std::strcmp(quirk, name) == 0;
}

Result advance(const char* function, void* profiler, Stage from, Stage to) {
  std::atomic<Stage>& stage = static_cast<Gpu*>(profiler)->stage;
  assert(stage == from);
  const Result result = outcome(function);
  if (result == Result::kSuccess) stage = to;
  return result;
}

}  // namespace

extern "C" {

// For the program.

void double_initialise(double (*values)(const char*)) {
  value_of = values;
  const char* tool = std::getenv("CUDA_INJECTION64_PATH");
  if (tool != nullptr) reinterpret_cast<int (*)()>(dlsym(dlopen(tool, RTLD_NOW), "InitializeInjection"))();
  if (enabled[1]) callback(nullptr, Domain::kResource, 1, gpus);
}

int double_replayed() { return replayed; }

int double_has_counters(int on_device) { return gpus[on_device].stage != Stage::kOff ? 1 : 0; }

void double_end_context(int on_device) {
  void* context = &gpus[on_device];
  if (enabled[2]) callback(nullptr, Domain::kResource, 2, static_cast<const void*>(&context));
  assert(gpus[on_device].stage == Stage::kOff);
}

// A launch of no blocks fails.
void double_call(const char* function, const char* symbol, uint32_t blocks, int on_device) {
  device = on_device;
  uint32_t id = 0;
  for (const auto& call : kCalls) id = std::strcmp(call.name, function) == 0 ? call.id : id;
  const LaunchParameters plain{&symbol, {{blocks, 1, 1}, {128, 2, 1}, 512}};
  const LaunchExParameters extended{&plain.shape, &symbol};
  const int result = blocks == 0 ? 1 : 0;
  CallbackData data{0, function, &plain, &result, symbol, &gpus[device], 0, nullptr, 0};
  if (has_quirk("nameless")) data.symbol = nullptr;
  if (id == 653) data.parameters = &extended;
  if (enabled[id]) callback(nullptr, Domain::kDriver, id, &data);
  if (id == 539 || id == 497) is_capturing = id == 539;
  if (result == 0 && gpus[device].stage == Stage::kPushed) {
    ++gpus[device].ranges;
    ++replayed;
  }
  data.is_exit = 1;
  if (enabled[id]) callback(nullptr, Domain::kDriver, id, &data);
}

// The driver, with an H100.

int cuCtxGetDevice(int* current) {
  *current = device;
  return 0;
}

int cuCtxSynchronize() {
  assert(!is_capturing);
  return 0;
}

int cuDeviceGetName(char* name, int bytes, int /*device*/) {
  std::snprintf(name, bytes, "H100, a \"double\"");
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  constexpr int kValues[][2] = {{13, 1980000}, {16, 132}, {36, 2619000}, {37, 5120}, {38, 50 << 20},
                                {39, 2048},    {75, 9},   {76, 0},       {111, 1024}};
  for (const auto& pair : kValues) *value = pair[0] == attribute ? pair[1] : *value;
  return 0;
}

// The runtime launches with the handle of a kernel, not of a function.
int cuFuncGetAttribute() { return 400; }
int cuFuncGetName() { return 400; }

int cuKernelGetName(const char** name, void* kernel) {
  *name = *static_cast<const char**>(kernel);
  return 0;
}

int cuKernelGetAttribute(int* value, FunctionAttribute attribute) {
  *value = attribute == FunctionAttribute::kRegisters ? 20 : 64;
  return 0;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, void* /*function*/, int threads) {
  *blocks = 2048 / threads;
  return 0;
}

// CUPTI, where it needs a GPU.

int cuptiGetVersion() { return 0; }

Result cuptiSubscribe(void** /*subscriber*/, Callback* function) {
  callback = function;
  return outcome(__func__);
}

int cuptiEnableCallback(uint32_t enable, void* /*subscriber*/, Domain /*domain*/, uint32_t id) {
  enabled[id] = enable != 0;
  return 0;
}

Result cuptiProfilerInitialize() {
  if (has_quirk("context")) callback(nullptr, Domain::kResource, 1, gpus);
  return outcome(__func__);
}

Result cuptiDeviceGetChipName(ChipName* name) {
  name->chip = std::getenv("DOUBLE_CHIP") != nullptr ? std::getenv("DOUBLE_CHIP") : "GH100";
  return outcome(__func__);
}

// The real CUPTI does without the image, but takes no empty one.
Result cuptiProfilerGetCounterAvailability(Image* available) {
  available->image = nullptr;
  return outcome(__func__);
}

Result cuptiRangeProfilerEnable(Enable* enable) {
  enable->profiler = enable->context;
  return advance(__func__, enable->profiler, Stage::kOff, Stage::kEnabled);
}

Result cuptiRangeProfilerGetCounterDataSize(DataSize* size) {
  size->bytes = sizeof(void*);
  Gpu& gpu = *static_cast<Gpu*>(size->profiler);
  if (gpu.stage == Stage::kDecoded) gpu.stage = Stage::kEnabled;
  gpu.ranges = 0;
  return advance(__func__, size->profiler, Stage::kEnabled, Stage::kEnabled);
}

Result cuptiRangeProfilerCounterDataImageInitialize(Image* data) {
  *static_cast<void**>(data->image) = data->owner;
  return advance(__func__, data->owner, Stage::kEnabled, Stage::kEnabled);
}

Result cuptiRangeProfilerSetConfig(SetConfig* config) {
  assert(config->config_bytes > 0 && *static_cast<void**>(config->data) == config->profiler);
  return advance(__func__, config->profiler, Stage::kEnabled, Stage::kConfigured);
}

Result cuptiRangeProfilerStart(Step* step) {
  return advance(__func__, step->profiler, Stage::kConfigured, Stage::kStarted);
}
Result cuptiRangeProfilerPushRange(Push* push) {
  return advance(__func__, push->profiler, Stage::kStarted, Stage::kPushed);
}
Result cuptiRangeProfilerPopRange(Step* step) {
  return advance(__func__, step->profiler, Stage::kPushed, Stage::kPopped);
}
Result cuptiRangeProfilerStop(Stop* stop) {
  stop->all_submitted = has_quirk("unfinished") ? 0 : 1;
  return advance(__func__, stop->profiler, Stage::kPopped, Stage::kStopped);
}
Result cuptiRangeProfilerDecodeData(Decode* decode) {
  return advance(__func__, decode->profiler, Stage::kStopped, Stage::kDecoded);
}

Result cuptiRangeProfilerGetCounterDataInfo(DataInfo* info) {
  info->ranges = (*static_cast<Gpu* const*>(info->data))->ranges;
  assert(info->ranges == 1);
  return outcome(__func__);
}

Result cuptiProfilerHostEvaluateToGpuValues(Evaluate* evaluate) {
  for (size_t i = 0; i < evaluate->count; ++i) evaluate->values[i] = value_of(evaluate->names[i]);
  return advance(__func__, *static_cast<Gpu* const*>(evaluate->data), Stage::kDecoded, Stage::kDecoded);
}

Result cuptiRangeProfilerDisable(Step* step) {
  static_cast<Gpu*>(step->profiler)->stage = Stage::kOff;
  return outcome(__func__);
}

#ifndef REAL_HOST

int cuptiGetResultString(Result /*result*/, const char** text) {
  *text = "THE_DOUBLES_ERROR";
  return 0;
}

Result cuptiProfilerHostInitialize(HostInitialize* host) {
  host->host = gpus;
  return outcome(__func__);
}

int cuptiProfilerHostGetMetricProperties(MetricProperties* metric) {
  const char* lacking = std::getenv("DOUBLE_LACKS");
  return lacking != nullptr && std::strcmp(lacking, metric->name) == 0 ? 17 : 0;
}

Result cuptiProfilerHostConfigAddMetrics() { return outcome(__func__); }

Result cuptiProfilerHostGetConfigImageSize(ConfigSize* size) {
  size->bytes = 8;
  return outcome(__func__);
}

#ifndef TOO_OLD
Result cuptiProfilerHostGetConfigImage() { return outcome(__func__); }
#endif

Result cuptiProfilerHostGetNumOfPasses(PassCount* count) {
  count->passes = 1;
  return outcome(__func__);
}

#endif
}
