#include "recording/probes/storage/statistics.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "recording/probes/storage/abi.h"
#include "recording/record/messages.h"

namespace strait::storage {
namespace {

using GetStatistics = abi::Error(abi::Statistics*);

constexpr const char* kCure =
    "Its calls are still traced. The counters need hipFile 0.5.0 (ROCm 10.1) or later.";
constexpr int kLevelWithGpus = 3;

ByLibrary<GetStatistics*> get_statistics;
ByLibrary<abi::WithRoom<abi::Statistics>> answers;
std::atomic<bool> cufile_level_is_settled = false;

bool has_hipfile_statistics() {
  auto* get_version =
      find<abi::Error(unsigned*, unsigned*, unsigned*)>(Library::kHipFile, "hipFileGetVersion");
  if (get_statistics(Library::kHipFile) == nullptr || get_version == nullptr) {
    record::give_notice(
        "hipfile-statistics",
        "hipFile telemetry unavailable: the library does not export the per-GPU stats API. %s", kCure);
    return false;
  }
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  if (get_version(&major, &minor, &patch).code == 0 && major == 0 && minor < 5) {
    record::give_notice("hipfile-statistics",
                        "hipFile telemetry unavailable: the loaded version is %u.%u.%u. %s", major, minor,
                        patch, kCure);
    return false;
  }
  const char* level = std::getenv("HIPFILE_STATS_LEVEL");
  char* end = nullptr;
  if (level != nullptr && std::strtol(level, &end, 10) == 0 && end != level && *end == '\0') {
    record::give_notice(
        "hipfile-level",
        "HIPFILE_STATS_LEVEL=0 turns hipFile's statistics off, so there are no storage counters. "
        "Unset it, or set it to 1, to have them.");
  }
  return true;
}

void set_values(Reading& reading, Direction direction, const std::array<uint64_t, kBandwidth>& values) {
  std::copy(values.begin(), values.end(), reading.values[direction].begin());
  reading.is_active |= std::any_of(values.begin(), values.end(), [](uint64_t value) { return value != 0; });
}

Reading reading_of(const abi::GpuStatistics& slot) {
  Reading reading{.uuid = slot.uuid};
  const auto set = [&](Direction direction, const abi::Flow& flow, uint64_t errors) {
    set_values(reading, direction,
               {flow.bytes, flow.total, flow.direct + flow.peer_to_peer, flow.posix, flow.unaligned, errors});
  };
  set(kReading, slot.read, slot.read_errors);
  set(kWriting, slot.write, slot.write_errors);
  return reading;
}

// cuFile counts the pieces that it cuts a call into, so its counters only bound how many calls took each
// path. Where the bounds do not meet there is no answer.
int64_t fallbacks_of(const Counts& counts, const std::array<int64_t, kMetricCount>& pieces) {
  const auto certain = static_cast<int64_t>(counts.fallbacks);
  if (counts.undecided_batched != 0) return kUnknownValue;
  if (counts.undecided == 0) return certain;
  const int64_t calls = certain + static_cast<int64_t>(counts.undecided);
  const int64_t least = std::max(certain, calls - pieces[kFastpath]);
  return least == std::min(calls, pieces[kFallback]) ? least : kUnknownValue;
}

Reading reading_of(const std::array<Counts, 2>& counted, const Reading& of_library) {
  Reading reading{};
  for (const Direction direction : {kReading, kWriting}) {
    const Counts& counts = counted[direction];
    const uint64_t calls = counts.fallbacks + counts.undecided + counts.undecided_batched;
    set_values(reading, direction, {counts.bytes, calls, 0, 0, counts.unaligned, counts.errors});
    const int64_t fallbacks = fallbacks_of(counts, of_library.values[direction]);
    reading.values[direction][kFallback] = fallbacks;
    reading.values[direction][kFastpath] =
        fallbacks != kUnknownValue ? static_cast<int64_t>(calls) - fallbacks : kUnknownValue;
  }
  return reading;
}

bool ask_library(Library library, Readings& readings) {
  readings = {};
  abi::Statistics& statistics = answers(library).value;
  statistics = {};
  if (get_statistics(library) == nullptr || get_statistics(library)(&statistics).code != 0) return false;
  for (size_t slot = 0; slot < abi::kSlots; ++slot) readings[slot] = reading_of(statistics.slots[slot]);
  return true;
}

void raise_cufile_level() {
  auto* get_level = find<abi::Error(int*)>(Library::kCuFile, "cuFileGetStatsLevel");
  auto* set_level = find<abi::Error(int)>(Library::kCuFile, "cuFileSetStatsLevel");
  auto* start = find<abi::Error()>(Library::kCuFile, "cuFileStatsStart");
  int level = 0;
  if (get_level == nullptr || set_level == nullptr || start == nullptr) return;
  if (get_level(&level).code == 0 && level == 0 && set_level(kLevelWithGpus).code == 0) start();
}

bool read_cufile(Readings& readings) {
  // Ours come first, so that the library's cover at least the same calls.
  std::array<std::array<Counts, 2>, kMostOrdinals> counted{};
  for (size_t gpu = 0; gpu < kMostOrdinals; ++gpu) {
    counted[gpu] = {cufile_counts(gpu, kReading), cufile_counts(gpu, kWriting)};
  }
  const bool answered = ask_library(Library::kCuFile, readings);
  if (sees_cufile_gpus()) {
    for (size_t gpu = 0; gpu < kMostOrdinals; ++gpu) readings[gpu] = reading_of(counted[gpu], readings[gpu]);
    return answered;
  }
  // The calls do not pass through us, or do not say which GPU they are for. The library's counters are all
  // that there is.
  if (answered || cufile_level_is_settled) return answered;
  auto* use_count = find<long()>(Library::kCuFile, "cuFileUseCount");
  if (use_count != nullptr && use_count() > 0 && !cufile_level_is_settled.exchange(true)) {
    raise_cufile_level();
  }
  return false;
}

}  // namespace

bool find_statistics(Library library) {
  const bool is_cufile = library == Library::kCuFile;
  get_statistics(library) =
      find<GetStatistics>(library, is_cufile ? "cuFileGetStatsL3" : "hipFileGetStatsL3");
  return is_cufile || has_hipfile_statistics();
}

bool read_statistics(Library library, Readings& readings) {
  return library == Library::kCuFile ? read_cufile(readings) : ask_library(library, readings);
}

void turn_on_cufile_statistics() {
  if (cufile_level_is_settled.exchange(true)) return;
  if (reasons_of_library(Library::kCuFile).certain == 0 || !sees_cufile_gpus()) raise_cufile_level();
}

void leave_cufile_statistics_to_program() { cufile_level_is_settled = true; }

}  // namespace strait::storage
