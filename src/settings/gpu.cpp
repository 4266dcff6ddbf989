#include "settings/gpu.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "settings/rank_filter.h"
#include "settings/sampling.h"

namespace strait::settings {
namespace {

struct Alias {
  std::string_view word;
  std::string_view meaning;
};

constexpr std::string_view kDomains =
    "hip_runtime_api hip_compiler_api hsa_core_api hsa_amd_ext_api hsa_image_ext_api hsa_finalize_ext_api "
    "marker_api kernel_dispatch memory_copy scratch_memory memory_allocation rccl_api rocshmem_api "
    "rocdecode_api rocjpeg_api";
constexpr std::string_view kHsaDomains =
    "hsa_core_api hsa_amd_ext_api hsa_image_ext_api hsa_finalize_ext_api";
constexpr auto kDomainAliases = std::to_array<Alias>({
    {"hip_api", "hip_runtime_api hip_compiler_api"},
    {"hsa_api", kHsaDomains},
    {"roctx", "marker_api"},
    {"nvtx", "marker_api"},
    {"cuda_api", "hip_runtime_api"},
    {"nccl_api", "rccl_api"},
    {"nvshmem_api", "rocshmem_api"},
    {"hip", "hip_runtime_api"},
    {"hsa", kHsaDomains},
    {"marker", "marker_api"},
    {"kernel", "kernel_dispatch"},
    {"memory", "memory_copy"},
    {"rccl", "rccl_api"},
    {"hipfile_api", ""},  // the storage layer traces it
});
constexpr auto kMetricAliases = std::to_array<Alias>(
    {{"temperature", "temp"}, {"usage", "busy"}, {"utilization", "busy"}, {"memory", "mem_usage"}});
constexpr std::string_view kDeviceMetrics = "busy temp power mem_usage clock throttle xgmi pcie";
[[maybe_unused]] constexpr std::string_view kStorageMetrics =
    "fastpath fallback bandwidth bytes errors ops unaligned";

constexpr int64_t kMostGpus = 1024;

bool means_all(const std::string& word) { return word == "all" || word == "on"; }
bool means_none(const std::string& word) { return word == "none" || word == "off"; }

// The words of `known` that the setting selects, in their order there.
std::vector<std::string> select(const Settings& settings, Key key, std::string_view known,
                                std::span<const Alias> aliases, std::vector<std::string>& warnings) {
  std::vector<std::string> words = split(known, " ");
  std::string selected;
  // rocprof-sys takes colons in these lists too.
  for (const std::string& written : split(join(settings.list(key), ":"), ":")) {
    const std::string word = to_lower(written);
    const auto alias =
        std::find_if(aliases.begin(), aliases.end(), [&](const Alias& a) { return a.word == word; });
    if (means_all(word)) {
      selected += fmt::format(" {}", known);
    } else if (alias != aliases.end() || is_listed(known, word)) {
      selected += fmt::format(" {}", alias != aliases.end() ? alias->meaning : word);
    } else if (!means_none(word)) {
      const std::string hint = suggestion(word, words);
      warnings.push_back(fmt::format("{}: '{}' is not recognised, and is ignored.{}", settings.name(key),
                                     written,
                                     hint.empty() ? " Strait knows " + join(words, ", ") + "." : hint));
    }
  }
  std::erase_if(words, [&](const std::string& word) { return !is_listed(selected, word); });
  return words;
}

std::vector<std::string> select_gpus(const Settings& settings, std::vector<std::string>& warnings) {
  std::vector<std::string> gpus;
  for (const std::string& word : settings.list(Key::kSampledGpus)) {
    if (means_all(to_lower(word))) return {"all"};
    if (means_none(to_lower(word))) continue;
    try {
      for (const auto& [first, last] : RankList::parse(word).ranges) {
        for (int64_t gpu = first; gpu <= std::min(last, kMostGpus); ++gpu) {
          gpus.push_back(std::to_string(gpu));
        }
      }
    } catch (const Error&) {
      warnings.push_back(fmt::format("{}: '{}' is not a GPU's index or a range such as 0-3, and is ignored.",
                                     settings.name(Key::kSampledGpus), word));
    }
  }
  return gpus;
}

}  // namespace

bool GpuPlan::has_domain(std::string_view domain) const {
  return std::find(domains.begin(), domains.end(), domain) != domains.end();
}

GpuPlan plan_gpu_layers(const Settings& settings) {
  GpuPlan plan{.all_calls = settings.text(Key::kGpuCalls) == "all",
               .cupti_library = settings.text(Key::kCuptiLibrary),
               .flushes_cupti = settings.is_on(Key::kCuptiFlush),
               .sampling_period_ns = period_ns(settings, Key::kSamplingFrequency)};
  if (settings.is_on(Key::kUseGpu)) {
    plan.domains = select(settings, Key::kGpuDomains, kDomains, kDomainAliases, plan.warnings);
  }
  if (settings.is_on(Key::kUseCcl) && !plan.has_domain("rccl_api")) plan.domains.emplace_back("rccl_api");
  plan.sampled_gpus = select_gpus(settings, plan.warnings);
  if (settings.is_on(Key::kUseDeviceTelemetry) && !plan.sampled_gpus.empty()) {
    plan.device_metrics =
        select(settings, Key::kDeviceMetrics, kDeviceMetrics, kMetricAliases, plan.warnings);
  }
#if STRAIT_HIPFILE_SUPPORT
  plan.storage = settings.is_on(Key::kUseStorage);
  plan.storage_asked_for = plan.storage && settings.source(Key::kUseStorage) != Source::kDefault;
  if (plan.storage) {
    plan.storage_metrics = select(settings, Key::kStorageMetrics, kStorageMetrics, {}, plan.warnings);
  }
  const std::string domains = join(split(to_lower(settings.text(Key::kGpuDomains)), ",;: \t"), " ");
  plan.storage |= settings.is_on(Key::kUseGpu) && is_listed(domains, "hipfile_api");
#endif
  return plan;
}

}  // namespace strait::settings
