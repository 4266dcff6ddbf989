#include "settings/unsupported.h"

#include <vector>

#include "base/text.h"

namespace strait::settings {
namespace {

constexpr std::string_view kSettings =
#if !STRAIT_HIPFILE_SUPPORT
    "USE_HIPFILE HIPFILE_METRICS "
#endif
    "USE_OMPT "
    "USE_KOKKOSP USE_CAUSAL "
    "ROCM_EVENTS PAPI_EVENTS ENABLE_CATEGORIES DISABLE_CATEGORIES SELECTED_REGIONS "
    "TRACE_PERIODS SAMPLING_OVERFLOW SAMPLING_TIDS SAMPLING_CPUS SAMPLING_CPUTIME_FREQ "
    "SAMPLING_REALTIME_FREQ SAMPLING_CPUTIME_DELAY SAMPLING_REALTIME_DELAY PROCESS_SAMPLING_DURATION "
    "PERFETTO_BUFFER_SIZE_KB "
    "PERFETTO_FILL_POLICY PERFETTO_COMBINE_TRACES PERFETTO_ANNOTATIONS PERFETTO_FLUSH_PERIOD_MS "
    "PERFETTO_BACKEND TIMELINE_PROFILE COLLAPSE_THREADS COLLAPSE_PROCESSES TREE_OUTPUT FILE_OUTPUT "
    "COUT_OUTPUT MAX_WIDTH TIMING_PRECISION TIMING_UNITS MEMORY_UNITS OUTPUT_FILE USE_TEMPORARY_FILES "
    "STRICT_CONFIG DEBUG LOG_FILE MONOCHROME TRACE_THREAD_LOCKS TRACE_THREAD_RW_LOCKS "
    "TRACE_THREAD_SPIN_LOCKS TRACE_THREAD_BARRIERS TRACE_THREAD_JOIN";

constexpr std::string_view kFlagsWithoutValue =
    "-D --device --debug --monochrome --fork -i --inlines --export-config";
constexpr std::string_view kFlagsWithValue =
    "-l --launcher --trace-buffer-size --trace-fill-policy "
    "--trace-clock-id --process-wait --process-duration --selected-regions";
constexpr std::string_view kFlagsWithList =
    "-I --include -E --exclude --trace-periods --profile-diff --cpus -t --tids -C --cpu-events";

}  // namespace

std::span<const std::string> unsupported_settings() {
  static const std::vector<std::string> kNames = split(kSettings, " ");
  return kNames;
}

FlagValues unsupported_flag(std::string_view flag) {
  if (is_listed(kFlagsWithoutValue, flag)) return FlagValues::kNone;
  if (is_listed(kFlagsWithValue, flag)) return FlagValues::kOne;
  return is_listed(kFlagsWithList, flag) ? FlagValues::kAny : FlagValues::kUnknownFlag;
}

}  // namespace strait::settings
