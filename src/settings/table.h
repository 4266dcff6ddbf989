// Every setting, described once. Its variables, config key, flag, help and reference entry follow from its
// row.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace strait::settings {

// In the order of the table.
enum class Key : uint8_t {
  kOutputPath,
  kOutputPrefix,
  kOutputFormat,
  kTrace,
  kProfile,
  kFlatProfile,
  kProfileFormat,
  kUseRocpd,
  kTextOutput,
  kJsonOutput,
  kComponents,
  kPerfettoFile,
  kUsePid,
  kTimeOutput,
  kTimeFormat,
  kExportLimit,
  kSummaryRows,
  kUseMpi,
  kMpiPermitList,
  kMpiRejectList,
  kMpiPcontrol,
  kUseUcx,
  kUseShmem,
  kShmemPermitList,
  kShmemRejectList,
  kUseGpu,
  kGpuDomains,
  kGpuCalls,
  kCuptiLibrary,
  kCuptiFlush,
  kUseCcl,
  kUseDeviceTelemetry,
  kDeviceMetrics,
  kSamplingFrequency,
  kSampledGpus,
#if STRAIT_HIPFILE_SUPPORT
  kUseStorage,
  kStorageMetrics,
#endif
  kMode,
  kUseSampling,
  kStackFrequency,
  kSampleCpuTime,
  kSampleRealTime,
  kSamplingDelay,
  kSamplingDuration,
  kUseProcessSampling,
  kTraceDelay,
  kTraceDuration,
  kMaxSize,
  kTmpdir,
  kFlushInterval,
  kClock,
  kRankFilterOutput,
  kRankFilterLogs,
  kRankFilterId,
  kJobId,
  kHangTimeout,
  kOnHang,
  kUseRtc,
  kCacheDir,
  kCacheSharedDir,
  kCacheSystemDirs,
  kCacheTrustedDirs,
  kCachePolicy,
  kCacheMaxSize,
  kCacheTimeout,
  kCachePublishInterval,
  kLibrarySkipUnsupported,
  kConfigFile,
  kVerbose,
};
inline constexpr size_t kKeyCount = static_cast<size_t>(Key::kVerbose) + 1;

enum class Type : uint8_t { kBool, kInteger, kSeconds, kHertz, kSize, kText, kPath, kChoice, kList, kRanks };

// Under the ROCm command names, some defaults and the file names are those of rocprofiler-systems.
enum class Flavour : uint8_t { kStrait, kRocm };

struct Row {
  Key key;
  std::string_view name;  // without STRAIT_ or ROCPROFSYS_
  Type type;
  std::string_view fallback;
  std::string_view category;
  std::string_view help;
  std::string_view flag = {};
  char letter = '\0';
  std::string_view choices = {};  // separated by spaces; empty for a list of anything
  std::optional<std::string_view> rocm_fallback = {};

  [[nodiscard]] std::string_view default_for(Flavour flavour) const {
    return flavour == Flavour::kRocm ? rocm_fallback.value_or(fallback) : fallback;
  }
};

std::span<const Row> table();
const Row& row_of(Key key);
// `name` is in upper case, without its prefix. Older names of a setting are found too.
const Row* find_row(std::string_view name);

std::string_view type_name(Type type);
std::string_view prefix_of(Flavour flavour);

}  // namespace strait::settings
