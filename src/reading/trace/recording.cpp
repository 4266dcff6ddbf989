#include "reading/trace/recording.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/bounded_file.h"
#include "base/error.h"
#include "base/text.h"
#include "reading/trace/chunk_loader.h"
#include "reading/trace/definitions.h"
#include "reading/trace/process_ends.h"
#include "reading/trace/timebase.h"
#include "reading/trace/workers.h"
#include "recording/format/probe_environment.h"

namespace strait::trace {
namespace {

// The longest command that Linux starts has 6 MiB, and JSON may write six bytes for one.
constexpr size_t kMaxManifestBytes = size_t{64} << 20U;

// A pipe in a file's place would never open, and a device might never end.
bool is_special(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

std::optional<std::string> read_manifest_text(const fs::path& path) {
  return is_special(path) ? "" : read_bounded_file(path, kMaxManifestBytes);
}

// All that was found of one process's log.
struct Log {
  int64_t slot = 0;
  uint64_t chunk_count = 0;
  std::vector<fs::path> files;
  std::map<uint32_t, Chunk> chunks;  // by sequence number
};

[[noreturn]] void refuse_version(const fs::path& path, uint32_t version) {
  throw Error(
      fmt::format("{} has format version {}, and this Strait reads up to version {}. Use a newer Strait.",
                  path.string(), version, format::kVersion));
}

class Loader {
 public:
  Loader(const fs::path& folder, std::optional<RankFiles> only) : only_(std::move(only)) {
    recording_.folder = folder;
  }

  Recording load() && {
    const fs::path inside = recording_.folder / format::kRecordingFolder;
    read_job(inside / format::kJobFile);
    // In the order in which chunks move: one that is packed and freed meanwhile then shows up later.
    for (const auto& [slot, path] : rank_files(inside)) read_launch(slot, path);
    const std::vector<std::pair<int64_t, fs::path>> files = rank_files(inside);
    for (const char* suffix : {format::kTailSuffix, format::kPackedSuffix}) {
      for (const auto& [slot, path] : files) {
        if (path.extension() == suffix) index_file(slot, path);
      }
    }
    if (logs_.empty() && newer_file_) refuse_version(newer_file_->first, newer_file_->second);

    std::vector<ClockReadings> clocks;
    for (auto& [token, log] : logs_) add_process(token, log, clocks);
    calibrate(recording_, clocks);
    std::ranges::stable_sort(recording_.processes, {}, &Process::start_ns);
    assign_ranks(recording_);
    std::ranges::stable_sort(recording_.processes, {}, &Process::rank);
    extend_to_ends_of_ranks(recording_);
    number_processes();
    definitions_.complete_communicators();
    return std::move(recording_);
  }

 private:
  void note_problem(const fs::path& path, std::string_view what) {
    recording_.problems.push_back(fmt::format("{} {}", path.filename().string(), what));
  }

  [[nodiscard]] std::vector<std::pair<int64_t, fs::path>> rank_files(const fs::path& inside) const {
    std::vector<std::pair<int64_t, fs::path>> files;
    for (fs::path& path : only_ ? only_->paths(recording_.folder) : list_folder(inside)) {
      const std::optional<int64_t> slot = format::slot_of_file(path.filename().string());
      if (slot && *slot < kMaxRanks) {
        files.emplace_back(*slot, std::move(path));
      }
    }
    return files;
  }

  template <class Parse>
  auto read_manifest(const fs::path& path, Parse parse) {
    const std::optional<std::string> text = read_manifest_text(path);
    if (!text) note_problem(path, fmt::format("cannot be read: {}", std::strerror(errno)));
    auto manifest = parse(text.value_or(""));
    if (text && !manifest) note_problem(path, "is damaged");
    return manifest;
  }

  void read_job(const fs::path& path) {
    recording_.job = read_manifest(path, format::parse_job).value_or(format::JobManifest{});
    if (recording_.job.version > format::kVersion) refuse_version(path, recording_.job.version);
  }

  void read_launch(int64_t slot, const fs::path& path) {
    std::error_code ignored;
    if (path.extension() == format::kEndSuffix) {
      recording_.launches[slot].end = read_manifest(path, format::parse_rank_end);
    } else if (path.extension() == format::kStartSuffix) {
      const auto& start = recording_.launches[slot].start = read_manifest(path, format::parse_rank_start);
      // The spool of a running or killed rank can be read if it is on this host.
      if (!start || !fs::path(start->log_folder).is_absolute()) return;
      recording_.launches[slot].spool_elsewhere = !path_exists(start->log_folder);
      index_spool(slot, start->log_folder);
    } else if (fs::is_directory(path, ignored)) {
      index_spool(slot, path);
    }
  }

  void index_spool(int64_t slot, const fs::path& spool) {
    for (const fs::path& path : list_folder(spool)) {
      if (path.extension() == format::probe_environment::kLiveSuffix) index_file(slot, path);
    }
  }

  void index_file(int64_t slot, const fs::path& path) {
    const bool live = path.extension() == format::probe_environment::kLiveSuffix;
    if (is_special(path)) return note_problem(path, "is a pipe or a device");
    const File file = File::try_open(path, O_RDONLY);
    if (!file) {
      // A running job removes files as it packs them.
      if (errno != ENOENT) note_problem(path, fmt::format("cannot be read: {}", std::strerror(errno)));
      return;
    }
    const format::ChunkIndex index = format::index_chunks(file.fd(), live);
    if (index.header && !format::is_readable(index.header->version)) {
      note_problem(
          path, fmt::format("has format version {}, which this Strait cannot read", index.header->version));
      newer_file_.emplace(path, index.header->version);
      return;
    }
    if (!index.header) {
      note_problem(path, index.chunks.empty() ? "is damaged beyond use" : "has a damaged header");
    }
    if (!index.header && index.chunks.empty()) return;

    const uint64_t token = index.header ? index.header->process : index.chunks[0].header.process;
    Log& log = logs_[token];
    log.slot = slot;
    log.chunk_count = std::max(log.chunk_count, index.header ? index.header->chunk_count : 0);
    const auto file_index = static_cast<uint32_t>(log.files.size());
    log.files.push_back(path);
    for (const format::StoredChunk& chunk : index.chunks) {
      if (chunk.header.process != token) continue;
      // What is in a packed file is final. Otherwise the live file is newer than a tail.
      auto& copies = log.chunks[chunk.header.sequence].copies;
      copies.emplace(path.extension() == format::kPackedSuffix ? copies.begin() : copies.end(), file_index,
                     chunk);
    }
  }

  // A lost chunk was started after the one before it, so messages are accounted for until then.
  static void find_missing_chunks(const Log& log, Process& process, ClockReadings& clock) {
    process.chunk_count = std::max<uint64_t>(
        log.chunk_count, log.chunks.empty() ? 0 : uint64_t{log.chunks.rbegin()->first} + 1);
    process.missing_chunks += process.chunk_count - log.chunks.size();
    if (process.missing_chunks == 0) return;
    uint64_t accounted_ticks = 0;
    for (uint32_t sequence = 0; log.chunks.contains(sequence); ++sequence) {
      accounted_ticks = log.chunks.at(sequence).header().clock.ticks;
    }
    clock.gap_ticks = std::min(clock.gap_ticks, accounted_ticks);
  }

  void add_process(uint64_t token, Log& log, std::vector<ClockReadings>& clocks) {
    Process process{.slot = log.slot, .rank = log.slot, .files = log.files};
    process.packed_file = recording_.folder / format::kRecordingFolder /
                          format::log_file(log.slot, fmt::format("{:016x}", token), format::kPackedSuffix);
    ClockReadings clock;
    ChunkLoader loader(process);
    std::vector<uint8_t> payload;
    std::map<uint32_t, Thread> threads;
    for (const auto& [sequence, chunk] : log.chunks) {
      const format::ChunkHeader& header = chunk.header();
      clock.pairs.push_back(header.clock);
      if (header.kind == format::ChunkKind::kDefinitions) {
        const bool intact =
            loader.load(chunk, payload) != nullptr && definitions_.read(payload, process, clock);
        process.missing_chunks += intact ? 0 : 1;
      } else if (header.kind == format::ChunkKind::kTotals) {
        process.totals.push_back(chunk);
      } else if (header.kind == format::ChunkKind::kEvents) {
        threads[header.thread].tid = header.tid;
        threads[header.thread].chunks.push_back(chunk);
        process.event_bytes += header.length;
      }
    }
    for (auto& [number, thread] : threads) process.threads.push_back(std::move(thread));
    definitions_.finish(process);
    find_missing_chunks(log, process, clock);
    if (process.pid == 0) {
      note_problem(log.files[0], "has lost its definitions, so none of its calls can be read");
      return;
    }
    log.chunks.clear();
    recording_.processes.push_back(std::move(process));
    clocks.push_back(std::move(clock));
  }

  // Viewers key on process and thread ids, which repeat across hosts and are reused on one.
  void number_processes() {
    std::set<int32_t> taken;
    int32_t spare = 1 << 22;  // above any id of the kernel's
    const auto unique = [&](uint32_t id) {
      return id > 0 && id < 1U << 22U && taken.insert(static_cast<int32_t>(id)).second
                 ? static_cast<int32_t>(id)
                 : ++spare;
    };
    for (Process& process : recording_.processes) {
      process.unique_pid = unique(process.pid);
      for (Thread& thread : process.threads) {
        thread.unique_tid = thread.tid == process.pid ? process.unique_pid : unique(thread.tid);
      }
    }
  }

  std::optional<RankFiles> only_;
  Recording recording_;
  DefinitionReader definitions_{recording_};
  std::map<uint64_t, Log> logs_;
  std::optional<std::pair<fs::path, uint32_t>> newer_file_;
};

bool holds_recording(const fs::path& folder) {
  const fs::path inside = folder / format::kRecordingFolder;
  if (path_exists(inside / format::kJobFile)) return true;
  const std::vector<fs::path> files = list_folder(inside);
  return std::any_of(files.begin(), files.end(),
                     [](const fs::path& file) { return format::slot_of_file(file.filename().string()); });
}

}  // namespace

bool Process::uses(format::FieldKind kind) const {
  return std::any_of(functions.begin(), functions.end(),
                     [&](const Function* function) { return function != nullptr && function->at.has(kind); });
}

void Recording::add_idle_process(int64_t slot, int64_t pid, const std::vector<std::string>& command) {
  Process& process = processes.emplace_back(Process{.slot = slot, .rank = slot});
  process.pid = static_cast<uint32_t>(pid);
  process.unique_pid = static_cast<int32_t>(pid);
  for (const std::string& word : command) process.command.push_back(valid_utf8(word));
  if (const std::optional<format::RankStart>& start = launches[slot].start) {
    process.host = start->host;
    process.start_ns = start->start_unix_ns - origin_unix_ns;
  }
}

format::Paradigm Recording::paradigm_of(StringId layer) const {
  const auto found = paradigms.find(layer);
  return found != paradigms.end() ? found->second : format::Paradigm::kOther;
}

StringId Recording::layer_of(format::Operation operation) const {
  const auto found = layers.find(operation);
  return found != layers.end() ? found->second : kEmptyWord;
}

format::Meaning Recording::meaning_of(StringId name) const {
  const auto found = std::ranges::find_if(functions, [&](const Function& function) {
    return function.name == name && !function.is_region && !function.is_span;
  });
  return found != functions.end() ? found->meaning : format::Meaning{};
}

uint64_t Recording::event_bytes() const {
  uint64_t bytes = 0;
  for (const Process& process : processes) bytes += process.event_bytes;
  return bytes;
}

const format::RankEnd* Recording::end_of(const Process& process) const {
  const auto launch = launches.find(process.slot);
  if (launch == launches.end() || !launch->second.end) return nullptr;
  const format::RankEnd& end = *launch->second.end;
  return process.child_end >= 0 ? &end.children[process.child_end] : &end;
}

fs::path locate_recording(const fs::path& path) {
  std::error_code error;
  fs::path folder = fs::canonical(path, error);
  if (!error) fs::directory_iterator(folder, error);
  if (error) throw_errno("read the folder", path, error.value());
  if (holds_recording(folder)) return folder;
  if (folder.filename() == format::kRecordingFolder && holds_recording(folder.parent_path())) {
    return folder.parent_path();
  }
  std::pair<int64_t, fs::path> newest{-1, {}};
  for (const fs::path& run : list_folder(folder)) {
    const auto job =
        format::parse_job(read_manifest_text(run / format::kRecordingFolder / format::kJobFile).value_or(""));
    if (job) newest = std::max(newest, {job->start_unix_ns, run});
  }
  if (newest.first >= 0) return newest.second;
  throw Error(fmt::format("{} holds no recording. Name the output folder of a `strait run`.", path.string()));
}

std::vector<fs::path> RankFiles::paths(const fs::path& folder) const {
  std::vector<std::string> names;
  for (const char* suffix : {format::kStartSuffix, format::kEndSuffix, format::kSpoolSuffix}) {
    names.push_back(format::rank_file(slot, suffix));
  }
  for (const std::string& id : logs) {
    for (const char* suffix : {format::kPackedSuffix, format::kTailSuffix}) {
      names.push_back(format::log_file(slot, id, suffix));
    }
  }
  std::vector<fs::path> existing;
  for (const std::string& name : names) {
    const fs::path path = folder / format::kRecordingFolder / name;
    if (path_exists(path)) existing.push_back(path);
  }
  return existing;
}

Recording open_recording(const fs::path& folder, const std::optional<RankFiles>& only) {
  return Loader(folder, only).load();
}

}  // namespace strait::trace
