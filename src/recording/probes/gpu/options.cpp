#include "recording/probes/gpu/options.h"

#include <pthread.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <span>

#include "recording/format/probe_environment.h"
#include "recording/record/configuration.h"

namespace strait::gpu {
namespace {

namespace environment = format::probe_environment;

Options current;
pthread_once_t loaded = PTHREAD_ONCE_INIT;

void load() {
  if (record::configuration().log_folder[0] == '\0') return;
  record::copy_variable(environment::kGpuDomains, current.domains.text);
  record::copy_variable(environment::kCuptiLibrary, current.cupti_library);
  record::copy_variable(environment::kStorageMetrics, current.storage_metrics.text);
  record::copy_variable(environment::kDeviceMetrics, current.device_metrics.text);
  record::copy_variable(environment::kSampledGpus, current.sampled_gpus.text);
  current.all_calls = record::number_in(environment::kAllGpuCalls) != 0;
  current.flushes_cupti = record::number_in(environment::kCuptiFlush) != 0;
  current.storage = record::number_in(environment::kStorage) != 0;
  current.storage_asked_for = record::number_in(environment::kStorage) == 2;
  current.sampling_period_ns = std::max<int64_t>(record::number_in(environment::kSamplingPeriodNs), 100'000);
}

[[gnu::constructor]] void load_early() { options(); }

}  // namespace

bool WordList::has(std::string_view word) const {
  for (std::string_view rest(text.data()); !rest.empty();) {
    const size_t length = std::min(rest.find(','), rest.size());
    if (std::string_view(rest.data(), length) == word) return true;
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
  return false;
}

bool Options::samples(int64_t gpu) const {
  std::array<char, 24> index{};
  std::snprintf(index.data(), index.size(), "%" PRId64, gpu);
  return sampled_gpus.has("all") || sampled_gpus.has(index.data());
}

const Options& options() {
  pthread_once(&loaded, load);
  return current;
}

}  // namespace strait::gpu
