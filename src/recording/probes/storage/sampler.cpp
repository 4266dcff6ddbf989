#include "recording/probes/storage/sampler.h"

#include <algorithm>
#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>

#include "recording/probes/gpu/api_calls.h"
#include "recording/probes/gpu/devices.h"
#include "recording/probes/storage/discovery.h"
#include "recording/probes/storage/statistics.h"
#include "recording/record/clock.h"
#include "recording/record/definitions.h"
#include "recording/record/messages.h"
#include "recording/record/system.h"
#include "recording/record/ticker.h"

namespace strait::storage {
namespace {

struct Group {
  const char* word;  // in HIPFILE_METRICS
  const char* unit;
  std::array<const char*, 2> symbols;  // by Direction
};

// By Metric.
constexpr std::array<Group, kMetricCount> kGroups{{
    {"bytes", "bytes", {"Read Bytes", "Write Bytes"}},
    {"ops", "count", {"Read Ops", "Write Ops"}},
    {"fastpath", "count", {"Fastpath Reads", "Fastpath Writes"}},
    {"fallback", "count", {"Fallback Reads", "Fallback Writes"}},
    {"unaligned", "count", {"Unaligned Reads", "Unaligned Writes"}},
    {"errors", "count", {"Read Errors", "Write Errors"}},
    {"bandwidth", "bytes/s", {"Read Bandwidth", "Write Bandwidth"}},
}};

struct Tracks {
  std::optional<int64_t> gpu;
  uint64_t last_ns;  // 0 before the first sample
  std::array<int64_t, 2> last_bytes;
  std::array<std::array<uintptr_t, kMetricCount>, 2> sites;
};

struct Sampler {
  // Not a record::Mutex, under which nothing is recorded.
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  bool running;
  bool ended;  // by exit, so the library may be gone
  Readings readings;
  std::array<Tracks, kMostOrdinals> tracks;
};

constinit ByLibrary<Sampler> samplers{};
ByLibrary<std::atomic<bool>> started;
ByLibrary<std::atomic<bool>> initialised;  // the library, by the program
// A signal handler may call exit on a thread that is taking a sample.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool holds_mutex = false;

void lock(Library library) {
  pthread_mutex_lock(&samplers(library).mutex);
  holds_mutex = true;
}

void unlock(Library library) {
  holds_mutex = false;
  pthread_mutex_unlock(&samplers(library).mutex);
}

uintptr_t define_track(Library library, int64_t gpu, const char* symbol, const char* unit) {
  std::array<char, 80> track{};
  std::snprintf(track.data(), track.size(), "GPU [%" PRId64 "] Storage %s (S)", gpu, symbol);
  std::array<char, 48> key{};
  std::snprintf(key.data(), key.size(), "device_storage_%s", symbol);
  for (char& letter : key) {
    if (letter == ' ') letter = '_';
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return record::counter_site(event_type_of(library, format::storage::kSample),
                              {track.data(), symbol, key.data(), unit, gpu});
}

void say_unmapped(Library library) {
  record::give_notice(
      "storage-mask",
      "%s telemetry is disabled for a GPU whose ordinal cannot be mapped to an index on the node. Set %s to "
      "an increasing integer list, such as 4,5, in place of UUIDs.",
      name_of(library).data(),
      library == Library::kCuFile ? "CUDA_VISIBLE_DEVICES" : "HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES");
}

std::optional<int64_t> index_of(Library library, size_t ordinal, const Reading& reading) {
  const std::optional<int64_t> index = gpu::index_of_uuid(vendor_of(library), reading.uuid);
  return index ? index : gpu::index_of_ordinal(vendor_of(library), static_cast<int64_t>(ordinal));
}

int64_t bytes_per_second(const Tracks& tracks, Direction direction, int64_t bytes, uint64_t now_ns) {
  if (tracks.last_ns == 0 || now_ns <= tracks.last_ns || bytes < tracks.last_bytes[direction]) return 0;
  const double rate = static_cast<double>(bytes - tracks.last_bytes[direction]) * 1e9 /
                      static_cast<double>(now_ns - tracks.last_ns);
  return static_cast<int64_t>(std::min(rate + 0.5, 9e18));
}

void write_tracks(Library library, int64_t gpu, Tracks& tracks, Reading& reading, format::ClockPair now) {
  for (const Direction direction : {kReading, kWriting}) {
    auto& values = reading.values[direction];
    values[kBandwidth] = bytes_per_second(tracks, direction, values[kBytes], now.boot_ns);
    tracks.last_bytes[direction] = values[kBytes];
    for (size_t metric = 0; metric < kMetricCount; ++metric) {
      const Group& group = kGroups[metric];
      if (values[metric] < 0 || !gpu::options().storage_metrics.has(group.word)) continue;
      uintptr_t& site = tracks.sites[direction][metric];
      if (site == record::kNoSite) site = define_track(library, gpu, group.symbols[direction], group.unit);
      record::record_sample(event_type_of(library, format::storage::kSample), site, now.ticks,
                            values[metric]);
    }
  }
  tracks.last_ns = now.boot_ns;
}

void end_at_exit(Library library);

// What a library constructs on first use is destroyed before the exit handlers that were registered earlier.
void note_initialised(Library library) {
  if (!initialised(library).exchange(true)) end_at_exit(library);
}

void sample_locked(Library library) {
  Sampler& sampler = samplers(library);
  if (!sampler.running) return;
  const gpu::OwnCalls own;
  // cuFile answers only while its driver is open.
  if (read_statistics(library, sampler.readings) && library == Library::kCuFile) note_initialised(library);
  std::optional<format::ClockPair> now;
  for (size_t ordinal = 0; ordinal < kMostOrdinals; ++ordinal) {
    Reading& reading = sampler.readings[ordinal];
    Tracks& tracks = sampler.tracks[ordinal];
    // The log chooses the clock, and a process that has done no I/O may need none.
    if (!reading.is_active || !record::open_process_log()) continue;
    note_initialised(library);
    if (!now) now = format::ClockPair{record::now_ticks(), record::boot_time_ns()};
    if (!tracks.gpu) {
      tracks.gpu = index_of(library, ordinal, reading);
      if (!tracks.gpu) say_unmapped(library);
      tracks.gpu = tracks.gpu && gpu::options().samples(*tracks.gpu) ? *tracks.gpu : -1;
    }
    if (*tracks.gpu >= 0) write_tracks(library, *tracks.gpu, tracks, reading, *now);
  }
}

template <Library kLibrary>
void tick(bool last) {
  if (holds_mutex) return;
  const record::Undisturbed undisturbed;
  lock(kLibrary);
  Sampler& sampler = samplers(kLibrary);
  // Our first query has constructed hipFile's statistics. cuFile's come when the program opens its driver.
  const bool may_be_gone = sampler.ended || (last && kLibrary == Library::kCuFile && !initialised(kLibrary));
  if (!may_be_gone) sample_locked(kLibrary);
  sampler.ended |= last;
  unlock(kLibrary);
}

void end_at_exit(Library library) {
  std::atexit(library == Library::kCuFile ? +[] { tick<Library::kCuFile>(true); }
                                          : +[] { tick<Library::kHipFile>(true); });
}

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    for (const Library library : format::storage::kLibraries) {
      initialised(library) = false;
      if (started(library).exchange(false)) samplers(library) = {};
    }
  });
}

}  // namespace

bool wants_counters() {
  return !gpu::options().storage_metrics.empty() && !gpu::options().sampled_gpus.empty();
}

void start_sampling(Library library) {
  if (started(library).exchange(true)) return;
  const record::Undisturbed undisturbed;
  note_library_in_use();
  if (!wants_counters() || !find_statistics(library)) return;
  lock(library);
  samplers(library).running = true;
  sample_locked(library);
  unlock(library);
  record::repeat(gpu::options().sampling_period_ns,
                 library == Library::kCuFile ? tick<Library::kCuFile> : tick<Library::kHipFile>);
}

void sample_library_in_use(Library library) {
  if (initialised(library).load(std::memory_order_relaxed)) return;
  const record::Undisturbed undisturbed;
  start_sampling(library);
  note_initialised(library);
}

SamplingPause::SamplingPause(Library library) : library_(library) {
  const record::Undisturbed undisturbed;
  lock(library);
  sample_locked(library);
}

SamplingPause::~SamplingPause() { unlock(library_); }

}  // namespace strait::storage
