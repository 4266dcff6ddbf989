#include "settings/table.h"

#include <algorithm>
#include <array>

namespace strait::settings {
namespace {

using enum Key;
using T = Type;

// clang-format off
constexpr auto kRows = std::to_array<Row>({
  {kOutputPath, "OUTPUT_PATH", T::kPath, "strait-%tag%-output", "output",
   "Folder for the recording and the outputs. If it holds an earlier run, a numbered sibling is used.",
   "output", 'o', "", "rocprofsys-%tag%-output"},
  {kOutputPrefix, "OUTPUT_PREFIX", T::kText, "", "output",
   "Put before each output's file name. It may hold tokens, and end in a slash to name a subfolder.",
   "output-prefix"},
  {kOutputFormat, "OUTPUT_FORMAT", T::kList, "", "output",
   "Write exactly these outputs, whatever TRACE, PROFILE and USE_ROCPD say. summary is the recording and the "
   "terminal summary, raw the recording alone, and folded the sampled call stacks.",
   "output-format", '\0', "perfetto pftrace proto rocpd text txt json folded summary raw"},
  {kTrace, "TRACE", T::kBool, "true", "output", "Write a Perfetto trace.", "trace", 'T'},
  {kProfile, "PROFILE", T::kBool, "false", "output",
   "Write timemory profiles. Unless it is set, it is the opposite of TRACE.", "profile", 'P'},
  {kFlatProfile, "FLAT_PROFILE", T::kBool, "false", "output",
   "Profiles have one row for each function, not a call tree. As a flag it also turns PROFILE on.",
   "flat-profile", 'F'},
  {kProfileFormat, "PROFILE_FORMAT", T::kList, "", "output",
   "Write profiles, in exactly these forms.", "profile-format", '\0', "text json"},
  {kUseRocpd, "USE_ROCPD", T::kBool, "false", "output", "Write a rocpd database.", "use-rocpd"},
  {kTextOutput, "TEXT_OUTPUT", T::kBool, "true", "output", "Profiles are written as text."},
  {kJsonOutput, "JSON_OUTPUT", T::kBool, "true", "output", "Profiles are written as JSON."},
  {kComponents, "TIMEMORY_COMPONENTS", T::kList, "wall_clock", "output",
   "What profiles measure: wall_clock, cpu_clock, peak_rss. The last two cost system calls in every traced call.",
   "components"},
  {kPerfettoFile, "PERFETTO_FILE", T::kText, "perfetto-trace.pftrace", "output",
   "File name of the Perfetto trace.", "trace-file", '\0', "", "perfetto-trace.proto"},
  {kUsePid, "USE_PID", T::kBool, "false", "output",
   "Each rank writes outputs of its own, named by its rank, or by its process id outside a parallel job.",
   "use-pid", '\0', "", "true"},
  {kTimeOutput, "TIME_OUTPUT", T::kBool, "false", "output",
   "Use a subfolder named by the launch time.", "", '\0', "", "true"},
  {kTimeFormat, "TIME_FORMAT", T::kText, "%F_%H.%M", "output", "The launch time's form, for strftime."},
  {kExportLimit, "EXPORT_LIMIT", T::kSize, "32M", "output",
   "For a recording larger than this, print the commands that convert it instead of holding the job's nodes. "
   "0 is no limit.", "export-limit"},
  {kSummaryRows, "SUMMARY_ROWS", T::kInteger, "0", "output",
   "The summary has every table, with this many functions, call sites and ranges. At 0 it has a few of each, and that "
   "of a healthy run fits one screen.", "top"},

  {kUseMpi, "USE_MPIP", T::kBool, "true", "mpi", "Trace MPI."},
  {kMpiPermitList, "MPIP_PERMIT_LIST", T::kList, "", "mpi",
   "Trace only these MPI functions, patterns with * or categories: init, p2p, request, collective, communicator, "
   "rma, io.", "mpi-permit"},
  {kMpiRejectList, "MPIP_REJECT_LIST", T::kList, "", "mpi",
   "Do not trace these. It wins over the permit list.", "mpi-reject"},
  {kMpiPcontrol, "MPIP_PCONTROL", T::kBool, "false", "mpi",
   "Pause recording at MPI_Pcontrol(0), and resume it at MPI_Pcontrol(1).", "mpi-pcontrol"},

  {kUseUcx, "USE_UCX", T::kBool, "false", "ucx", "Trace UCX, under the MPI or OpenSHMEM calls that use it.", "ucx"},

  {kUseShmem, "USE_OPENSHMEM", T::kBool, "true", "shmem", "Trace OpenSHMEM.", "", '\0', "", "false"},
  {kShmemPermitList, "SHMEM_PERMIT_LIST", T::kList, "", "shmem",
   "Trace only these OpenSHMEM functions, patterns with * or categories: init, sync, rma, collective, reduction, "
   "atomics, memory, all. Empty is the first five.", "shmem-permit"},
  {kShmemRejectList, "SHMEM_REJECT_LIST", T::kList, "", "shmem",
   "Do not trace these. It wins over the permit list.", "shmem-reject"},

  {kUseGpu, "USE_ROCM", T::kBool, "true", "gpu",
   "Trace the domains of ROCM_DOMAINS, on AMD and NVIDIA GPUs alike.", "gpu"},
  {kGpuDomains, "ROCM_DOMAINS", T::kList,
   "hip_runtime_api,marker_api,kernel_dispatch,memory_copy,scratch_memory,rocshmem_api", "gpu",
   "What to trace of the GPU. docs/gpu.md lists the domains, and what each means on NVIDIA.",
   "gpu-domains", '\0', "", "hip_runtime_api,marker_api,kernel_dispatch,memory_copy,scratch_memory"},
  {kGpuCalls, "GPU_API_CALLS", T::kChoice, "work", "gpu",
   "Which CUDA and HIP calls to trace. work is those that launch, copy, allocate, load or wait.",
   "gpu-api-calls", '\0', "work all", "all"},
  {kCuptiLibrary, "CUPTI_LIBRARY", T::kPath, "", "gpu",
   "The CUPTI library to load if the program has none. Unless it is set, the CUDA toolkit's is searched for."},
  {kCuptiFlush, "CUPTI_FLUSH", T::kBool, "true", "gpu",
   "Ask CUPTI for its records five times a second. When it is off, a kill loses those that CUPTI still holds."},
  {kUseCcl, "USE_RCCLP", T::kBool, "true", "gpu", "Trace RCCL and NCCL.", "", '\0', "", "false"},
  {kUseDeviceTelemetry, "USE_AMD_SMI", T::kBool, "true", "gpu",
   "Sample the GPUs that the program uses, through AMD SMI, ROCm SMI or NVML."},
  {kDeviceMetrics, "AMD_SMI_METRICS", T::kList, "busy,temp,power,mem_usage,clock,throttle", "gpu",
   "What to sample of each GPU: all, none, or any of busy, temp, power, mem_usage, clock, throttle, xgmi (or NVLink), pcie."},
  {kSamplingFrequency, "PROCESS_SAMPLING_FREQ", T::kHertz, "10", "gpu",
   "Samples of GPU and process counters in a second. 0 or less means the default.", "process-freq"},
  {kSampledGpus, "SAMPLING_GPUS", T::kList, "all", "gpu",
   "The GPUs to sample: all, none, or indexes on the node such as 0-3,6.", "gpus"},
#if STRAIT_HIPFILE_SUPPORT
  {kUseStorage, "USE_HIPFILE", T::kBool, "true", "storage",
   "Trace hipFile and cuFile, and sample their statistics.", "", '\0', "", "false"},
  {kStorageMetrics, "HIPFILE_METRICS", T::kList, "fastpath,fallback,bandwidth,bytes,errors", "storage",
   "The storage counters: all, none, or any of fastpath, fallback, bandwidth, bytes, errors, ops, unaligned."},
#endif

  {kMode, "MODE", T::kText, "trace", "sampling",
   "trace, or sampling: call stacks are sampled, and no call is traced.", "mode"},
  {kUseSampling, "USE_SAMPLING", T::kBool, "true", "sampling",
   "Sample call stacks. Unless it is set, threads are sampled lightly, whether they run or sleep. Turning it on "
   "samples every thread by CPU time, or by the clock that the flag names: cputime or realtime.",
   "sample", 'S', "", "false"},
  {kStackFrequency, "SAMPLING_FREQ", T::kHertz, "300", "sampling",
   "Samples of each thread's call stack in a second. 0 or less means the default. Unless it or USE_SAMPLING is set, "
   "the rate falls to about 100 after a thread's first two seconds.", "sampling-freq", 'f'},
  {kSampleCpuTime, "SAMPLING_CPUTIME", T::kBool, "false", "sampling",
   "Sample threads only while they run, as --sample does. As a flag it also turns sampling on.",
   "sampling-cputime"},
  {kSampleRealTime, "SAMPLING_REALTIME", T::kBool, "false", "sampling",
   "Sample threads also while they sleep or wait. As a flag it also turns sampling on.", "sampling-realtime"},
  {kSamplingDelay, "SAMPLING_DELAY", T::kSeconds, "0", "sampling",
   "Time from a program's start until its call stacks are sampled.", "sampling-wait"},
  {kSamplingDuration, "SAMPLING_DURATION", T::kSeconds, "0", "sampling",
   "How long call stacks are sampled, after the delay. 0 is until the end.", "sampling-duration"},
  {kUseProcessSampling, "USE_PROCESS_SAMPLING", T::kBool, "false", "sampling",
   "Sample each process's CPU use, memory, page faults, context switches and I/O. rocprof-sys-sample turns it on.",
   "host", 'H'},

  {kTraceDelay, "TRACE_DELAY", T::kSeconds, "0", "recording",
   "Time from the program's start until calls are recorded.", "trace-wait"},
  {kTraceDuration, "TRACE_DURATION", T::kSeconds, "0", "recording",
   "How long calls are recorded, after the delay. 0 is until the end.", "trace-duration"},
  {kMaxSize, "MAX_SIZE", T::kSize, "0", "recording",
   "Cap on the disk that the job uses, shared evenly by its ranks. Past it, only totals are kept. 0 is no cap.",
   "max-size"},
  {kTmpdir, "TMPDIR", T::kPath, "", "recording",
   "Node-local folder for the live logs. Unless it is set, they are in the output folder if that is on a local "
   "disk, and otherwise in $TMPDIR, /tmp or /dev/shm.", "tmpdir"},
  {kFlushInterval, "FLUSH_INTERVAL", T::kSeconds, "3", "recording",
   "Time between copies of node-local logs to the output folder.", "flush-interval"},
  {kClock, "CLOCK", T::kChoice, "auto", "recording",
   "Source of time. auto is the TSC where it is invariant, and otherwise the system clock.",
   "clock", '\0', "auto tsc system"},

  {kRankFilterOutput, "RANK_FILTER_OUTPUT", T::kRanks, "", "ranks",
   "Record only these ranks, such as 0-3,8. Empty is all.", "rank-filter-output"},
  {kRankFilterLogs, "RANK_FILTER_LOGS", T::kRanks, "", "ranks",
   "Only these ranks print messages. Errors always show.", "rank-filter-logs"},
  {kRankFilterId, "RANK_FILTER_ID", T::kText, "", "ranks",
   "The environment variable that gives the filters this process's rank.", "rank-filter-id"},
  {kJobId, "JOB_ID", T::kText, "", "ranks",
   "Any text that the ranks of one job share and other jobs do not, for launchers that Strait does not know.",
   "job-id"},
  {kHangTimeout, "HANG_TIMEOUT", T::kSeconds, "300", "ranks",
   "Print where every rank is, once ranks have waited this long for others. 0 is never.", "hang-timeout"},
  {kOnHang, "ON_HANG", T::kChoice, "report", "ranks",
   "What to do when ranks wait and none is working: report, or abort, which also ends the job with status 124.",
   "on-hang", '\0', "report abort"},

  {kUseRtc, "USE_RTC", T::kBool, "true", "cache",
   "Trace run-time compiles and the kernel cache's hits, unless USE_ROCM is off."},
  {kCacheDir, "CACHE_DIR", T::kPath, "", "cache",
   "The kernel cache's folder, or :memory:. One on a network filesystem is used as the shared store. Unless it "
   "is set, it is the first of ~/.cache, $TMPDIR, /tmp and /dev/shm that is local."},
  {kCacheSharedDir, "CACHE_SHARED_DIR", T::kPath, "", "cache",
   "A store that all nodes read, and publish their new kernels to."},
  {kCacheSystemDirs, "CACHE_SYSTEM_DIRS", T::kPath, "", "cache", "Read-only stores, separated by colons."},
  {kCacheTrustedDirs, "CACHE_TRUSTED_DIRS", T::kPath, "", "cache",
   "Stores to use although someone else can write them, separated by colons."},
  {kCachePolicy, "CACHE_POLICY", T::kChoice, "read-write", "cache",
   "read-only keeps new kernels in memory, and off compiles every time.", "", '\0', "read-write read-only off"},
  {kCacheMaxSize, "CACHE_MAX_SIZE", T::kSize, "4G", "cache",
   "Past this size the node-local store drops the kernels that were used least lately. 0 is no limit."},
  {kCacheTimeout, "CACHE_TIMEOUT", T::kSeconds, "600", "cache",
   "How long to wait for a process that is alive and compiling the same kernel."},
  {kCachePublishInterval, "CACHE_PUBLISH_INTERVAL", T::kSeconds, "30", "cache",
   "Time between a node's writes to the shared store, while it has new kernels."},
  {kLibrarySkipUnsupported, "LIBRARY_SKIP_UNSUPPORTED", T::kBool, "false", "cache",
   "Build a kernel library without the logic that cannot be built, such as that for 8-bit floats."},

  {kConfigFile, "CONFIG_FILE", T::kPath, "", "general",
   "Config files, separated by colons. Later ones win.", "config", 'c'},
  {kVerbose, "VERBOSE", T::kInteger, "0", "general",
   "-1 prints errors only, 1 adds what each rank does, and 2 the settings in force.", "verbose", 'v'},
});
// clang-format on

constexpr bool rows_follow_keys() {
  for (size_t i = 0; i < kRows.size(); ++i) {
    if (static_cast<size_t>(kRows[i].key) != i) return false;
  }
  return kRows.size() == kKeyCount;
}
static_assert(rows_follow_keys());

}  // namespace

std::span<const Row> table() { return kRows; }

const Row& row_of(Key key) { return kRows[static_cast<size_t>(key)]; }

const Row* find_row(std::string_view name) {
  if (name == "USE_PERFETTO") return &row_of(kTrace);
  if (name == "USE_SHMEM") return &row_of(kUseShmem);
  if (name == "USE_TIMEMORY") return &row_of(kProfile);
  const auto* found =
      std::find_if(kRows.begin(), kRows.end(), [&](const Row& row) { return row.name == name; });
  return found != kRows.end() ? found : nullptr;
}

std::string_view type_name(Type type) {
  switch (type) {
    case T::kBool: return "bool";
    case T::kInteger: return "integer";
    case T::kSeconds: return "seconds";
    case T::kHertz: return "hertz";
    case T::kSize: return "size";
    case T::kPath: return "path";
    case T::kChoice: return "choice";
    case T::kList: return "list";
    case T::kRanks: return "ranks";
    case T::kText: break;
  }
  return "text";
}

std::string_view prefix_of(Flavour flavour) { return flavour == Flavour::kRocm ? "ROCPROFSYS_" : "STRAIT_"; }

}  // namespace strait::settings
