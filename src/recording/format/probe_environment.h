// How the launcher configures the probes. The leading underscore keeps these apart from users' settings.
#pragma once

#include <cstdint>

namespace strait::format::probe_environment {

inline constexpr const char* kLogFolder = "_STRAIT_LOG_FOLDER";  // without it the probes only pass through
inline constexpr const char* kNoticeFolder = "_STRAIT_NOTICE_FOLDER";  // where the job notes what it has said
inline constexpr const char* kSlot = "_STRAIT_SLOT";    // the rank that the launcher stands for
inline constexpr const char* kClock = "_STRAIT_CLOCK";  // auto, tsc or system
inline constexpr const char* kMeasureUsage = "_STRAIT_MEASURE_USAGE";  // 1: CPU time and RSS of every call
inline constexpr const char* kQuiet = "_STRAIT_QUIET";                 // 1: errors only
inline constexpr const char* kSkippedMpi = "_STRAIT_SKIPPED_MPI";  // per function of the table, 1 to skip it

// For the workers of a launcher such as torchrun. See workers.h.
inline constexpr const char* kLauncher = "_STRAIT_LAUNCHER";                 // the id of Strait's process
inline constexpr const char* kInheritedWorker = "_STRAIT_INHERITED_WORKER";  // RankClaim::worker of that
inline constexpr const char* kRecordedWorkers = "_STRAIT_RECORDED_WORKERS";  // "0-3,8"; empty for all
inline constexpr const char* kPrintingWorkers = "_STRAIT_PRINTING_WORKERS";  // the same
inline constexpr const char* kRankVariable =
    "_STRAIT_RANK_VARIABLE";  // names what those two go by, if not RANK

// Calls are recorded between these two readings of CLOCK_BOOTTIME. 0 leaves that side open.
inline constexpr const char* kWindowStartNs = "_STRAIT_WINDOW_START_NS";
inline constexpr const char* kWindowEndNs = "_STRAIT_WINDOW_END_NS";

// The lists have their words in lower case between commas, with every alias resolved.
inline constexpr const char* kGpuDomains = "_STRAIT_GPU_DOMAINS";
inline constexpr const char* kAllGpuCalls = "_STRAIT_ALL_GPU_CALLS";  // 1: queries too
inline constexpr const char* kCuptiLibrary = "_STRAIT_CUPTI_LIBRARY";
inline constexpr const char* kCuptiFlush = "_STRAIT_CUPTI_FLUSH";  // 0: only at exit
inline constexpr const char* kStorage = "_STRAIT_STORAGE";         // 1: when used; 2: the user asked for it
inline constexpr const char* kStorageMetrics = "_STRAIT_STORAGE_METRICS";
inline constexpr const char* kDeviceMetrics = "_STRAIT_DEVICE_METRICS";
inline constexpr const char* kSamplingPeriodNs = "_STRAIT_SAMPLING_PERIOD_NS";
inline constexpr const char* kSampledGpus = "_STRAIT_SAMPLED_GPUS";  // "all", or a list of indexes

// Under a size cap the log folder holds this in a file, which all of the rank's processes map.
struct Budget {
  int64_t remaining_bytes;
  int64_t reserve_bytes;  // the part of it that events must leave to definitions and totals
};
inline constexpr const char* kBudgetFile = "budget";
inline constexpr const char* kLiveSuffix = ".live";

// Whoever creates <notice folder>/<prefix><topic> tells the user, so a job says each thing once.
inline constexpr const char* kNoticePrefix = "said-";
inline constexpr const char* kDiskTopic = "disk";

}  // namespace strait::format::probe_environment
