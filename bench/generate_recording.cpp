// Writes the recording that a large job would leave: generate_recording FOLDER SIDE CALLS [sampled]
//

// SIDE × SIDE ranks, 32 to a host, exchange halos on a torus and reduce every fifth step. Work and latency
// vary at random, rank 3 has a third more work, and each host's clock is off by up to 5 s and 50 ppm.
// With `sampled`, every rank has a sample in most steps, and rank 3's excess is in the function chemistry.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <utility>

#include "recording/format/checksum.h"
#include "recording/format/chunk_file.h"
#include "recording/format/manifest.h"
#include "recording/format/mpi_functions.h"
#include "recording/format/sampling.h"
#include "recording/format/stored_meaning.h"
#include "recording/format/varint.h"

namespace {

using namespace strait::format;
using Values = std::initializer_list<int64_t>;

constexpr int64_t kRanksPerHost = 32;
constexpr int64_t kWorld = 0x5c1e'09a7'3d4b'8f21;
constexpr int64_t kSlowRank = 3;
constexpr int64_t kWorkNs = 300'000;
constexpr int64_t kSamplePeriodNs = 371'000;
constexpr int64_t kLines = 40;  // of each of the two sampled functions
constexpr int64_t kUnixNs = 1'700'000'000'000'000'000;
constexpr int64_t kBootNs = 1'000'000'000'000;

// Each is a slot, a call site and an index into `event_types`.
enum Point : uint8_t {
  kInit,
  kIrecv,
  kIsend,
  kWaitall,
  kAllreduce,
  kFinalize,
  kReceived,
  kCompleted,
  kSample,
  kPoints
};

const EventType& event_type_named(std::string_view name) {
  return std::find_if(mpi::kFunctions.begin(), mpi::kFunctions.end(),
                      [&](const auto& f) { return f.name() == name; })
      ->event_type;
}

const std::array<EventType, kPoints> event_types{event_type_named("MPI_Init"),
                                                 event_type_named("MPI_Irecv"),
                                                 event_type_named("MPI_Isend"),
                                                 event_type_named("MPI_Waitall"),
                                                 event_type_named("MPI_Allreduce"),
                                                 event_type_named("MPI_Finalize"),
                                                 mpi::kReceivedLater,
                                                 mpi::kCompleted,
                                                 sampling::kRealTimeSample};

void put(std::string& out, uint64_t value) {
  std::array<uint8_t, kMaxVarintBytes> bytes{};
  out.append(reinterpret_cast<const char*>(bytes.data()), put_varint(bytes.data(), value) - bytes.data());
}

void define(std::string& out, Definition kind, const std::vector<int64_t>& numbers,
            const std::vector<std::string>& texts = {}) {
  put(out, static_cast<uint64_t>(kind));
  put(out, numbers.size());
  for (const int64_t number : numbers) put(out, zigzag(number));
  put(out, texts.size());
  for (const std::string& text : texts) {
    put(out, text.size());
    out += text;
  }
}

// Its chunks grow as the recorder's do. A tick is a nanosecond of true time.
class Log {
 public:
  Log(const std::filesystem::path& folder, int64_t rank, int64_t ranks)
      : folder_(folder),
        path_(folder / log_file(rank, std::to_string(rank + 1), kPackedSuffix)),
        rank_(rank),
        ranks_(ranks) {
    std::mt19937_64 random(rank / kRanksPerHost);
    offset_ns_ = static_cast<int64_t>(random() % 10'000'000'000) - 5'000'000'000;
    drift_ = static_cast<double>(static_cast<int64_t>(random() % 101) - 50) * 1e-6;
    std::ofstream(path_) << std::string(sizeof(FileHeader), '\0');
    start_chunk();
  }

  void enter(Point point, int64_t at_ns, Values values = {}) {
    if (events_.size() + 256 > chunk_bytes_) {
      write_chunk(ChunkKind::kEvents, events_);
      chunk_bytes_ = std::min<size_t>(2 * chunk_bytes_, 256U << 10U);
      start_chunk();
    }
    put(events_, head(Head::kEnter, point));
    put_changes(point, values);
    put(events_, at_ns - std::exchange(now_ns_, at_ns));
  }
  void note(Point point, Values values) {
    put(events_, head(Extended::kFirstNote, point));
    put_changes(point, values);
  }
  // Takes the samples that are due in the work from now on. `stack_at(time_ns)` says where that is.
  void sample(int64_t work_ns, auto stack_at) {
    for (; sample_due_ns_ < now_ns_ + work_ns; sample_due_ns_ += kSamplePeriodNs) {
      if (sample_due_ns_ <= now_ns_) continue;
      put(events_, head(Extended::kSpan));
      put(events_, kSample);
      put_changes(kSample, {kSamplePeriodNs, kSamplePeriodNs, stack_at(sample_due_ns_ - now_ns_), 1});
      put(events_, zigzag(sample_due_ns_ - std::exchange(span_ns_, sample_due_ns_)));
      put(events_, 0);
    }
  }
  void leave(int64_t at_ns) { put(events_, head(Head::kLeave, at_ns - std::exchange(now_ns_, at_ns))); }
  [[nodiscard]] int64_t now_ns() const { return now_ns_; }

  void finish() {
    write_chunk(ChunkKind::kEvents, events_);
    const std::string host = "node" + std::to_string(rank_ / kRanksPerHost);
    std::string out;
    define(out, Definition::kProcess, {1000 + rank_, 1, rank_, 1, 0, kBootNs, kUnixNs + offset_ns_ - kBootNs},
           {host, host, "halo"});
    for (int64_t point = 0; point < kPoints; ++point) {
      std::vector<int64_t> numbers{event_types[point].id, point == kSample ? kSpanEventType : 0};
      std::vector<std::string> texts{event_types[point].name.data(),
                                     point == kSample ? "sampling" : mpi::kLayer};
      for (const Field& field : event_types[point].fields) {
        numbers.push_back(static_cast<int64_t>(field.kind));
        texts.emplace_back(field.name);
      }
      texts.emplace_back(event_types[point].category);
      texts.emplace_back(StoredMeaning(event_types[point].meaning, event_types[point].fields).text());
      define(out, Definition::kEventType, numbers, texts);
      if (point == 0) define(out, Definition::kModule, {1, 0}, {"halo", ""});
      define(out, Definition::kSite, {point + 1, 1, 0x1000 + 0x10 * point});
    }
    if (sample_due_ns_ != 0) define_stacks(out);
    define(out, Definition::kRank, {rank_, ranks_, 0}, {"generated"});
    define(out, Definition::kCommunicator, {1, kWorld, 0, 1, 0, 1, ranks_}, {"MPI_COMM_WORLD"});
    define(out, Definition::kFinished, {});
    write_chunk(ChunkKind::kDefinitions, out);

    FileHeader header{kFileMagic, kVersion, static_cast<uint32_t>(1000 + rank_),
                      static_cast<uint64_t>(rank_ + 1), chunks_};
    header.checksum = checksum_of(header);
    std::fstream(path_).write(reinterpret_cast<const char*>(&header), sizeof header);
    std::ofstream(folder_ / rank_file(rank_, kStartSuffix))
        << to_json(RankStart{host, "none", kUnixNs + offset_ns_, ranks_});
    std::ofstream(folder_ / rank_file(rank_, kEndSuffix))
        << to_json(RankEnd{.end_unix_ns = kUnixNs + offset_ns_ + drifted_ns(), .logs = 1});
  }

 private:
  // The frames of a script have names without a program.
  void define_stacks(std::string& out) const {
    define(out, Definition::kSampledThread, {1, 1000 + rank_}, {"halo"});
    define(out, Definition::kScriptFunction, {1}, {"halo.py", "stencil"});
    define(out, Definition::kScriptFunction, {2}, {"halo.py", "chemistry"});
    for (int64_t id = 1; id <= 2 * kLines; ++id) {
      define(out, Definition::kScriptFrame, {id, 0, id <= kLines ? 1 : 2, id, 1});
      define(out, Definition::kMixedStack, {id, 0, id});
    }
  }

  [[nodiscard]] int64_t drifted_ns() const {
    return now_ns_ + std::llround(drift_ * static_cast<double>(now_ns_));
  }

  void put_changes(Point point, Values values) {
    std::array<int64_t, kMaxFields>& last = slots_[point];
    uint64_t mask = 0;
    for (size_t i = 0; i < values.size(); ++i) mask |= uint64_t{values.begin()[i] != last[i]} << i;
    put(events_, mask);
    for (size_t i = 0; i < values.size(); ++i) {
      if (const int64_t value = values.begin()[i]; value != last[i]) {
        put(events_, zigzag(value - std::exchange(last[i], value)));
      }
    }
  }

  void start_chunk() {
    events_.assign(sizeof(PendingCall), '\0');
    first_ns_ = now_ns_;
    span_ns_ = now_ns_;
    slots_ = {};
    for (uint64_t point = 0; point < kPoints; ++point) {
      for (const uint64_t word :
           {head(Extended::kDefine), point, uint64_t{event_types[point].id}, point + 1}) {
        put(events_, word);
      }
    }
  }

  void write_chunk(ChunkKind kind, const std::string& payload) {
    std::string packed;
    pack_chunk({.magic = kChunkMagic,
                .process = static_cast<uint64_t>(rank_ + 1),
                .sequence = chunks_++,
                .kind = kind,
                .thread = 1,
                .tid = static_cast<uint32_t>(1000 + rank_),
                .length = static_cast<uint32_t>(payload.size()),
                .first_ticks = static_cast<uint64_t>(first_ns_),
                .last_ticks = static_cast<uint64_t>(now_ns_),
                .clock = {static_cast<uint64_t>(now_ns_), static_cast<uint64_t>(kBootNs + drifted_ns())}},
               reinterpret_cast<const uint8_t*>(payload.data()), packed);
    if (!(std::ofstream(path_, std::ios::app) << packed << std::flush)) {
      throw std::runtime_error("cannot write " + path_.string());
    }
  }

  std::filesystem::path folder_;
  std::filesystem::path path_;
  int64_t rank_;
  int64_t ranks_;
  int64_t offset_ns_;
  double drift_;
  std::string events_;
  std::array<std::array<int64_t, kMaxFields>, kPoints> slots_{};
  size_t chunk_bytes_ = 4U << 10U;
  uint32_t chunks_ = 0;
  int64_t first_ns_ = 0;
  int64_t now_ns_ = 0;
  int64_t span_ns_ = 0;
  int64_t sample_due_ns_ = 0;
};

class Job {
 public:
  Job(const std::filesystem::path& folder, int64_t side, bool is_sampled)
      : side_(side), is_sampled_(is_sampled), sent_ns_(side * side) {
    for (int64_t rank = 0; rank < side * side; ++rank) logs_.emplace_back(folder, rank, side * side);
  }

  void run(int64_t calls) {
    const auto ranks = static_cast<int64_t>(logs_.size());
    together(kInit, {});
    for (int64_t step = 0, made = 0; made < calls; ++step) {
      for (int64_t rank = 0; rank < ranks; ++rank) post(rank, 8 * step);
      for (int64_t rank = 0; rank < ranks; ++rank) wait(rank, 8 * step);
      if (step % 5 == 4) together(kAllreduce, {1, step / 5 + 1, 0, 8, 8});
      made += ranks * (step % 5 == 4 ? 10 : 9);
    }
    together(kFinalize, {});
    for (Log& log : logs_) log.finish();
  }

 private:
  static constexpr int64_t kBytes = 8192;

  int64_t about(int64_t time_ns, int64_t spread_ns) {
    return time_ns + static_cast<int64_t>(random_() % spread_ns);
  }
  // Direction d ^ 1 is the opposite of d.
  [[nodiscard]] int64_t neighbour(int64_t rank, int64_t direction) const {
    const int64_t step = direction % 2 == 0 ? 1 : side_ - 1;
    return direction < 2 ? rank / side_ * side_ + (rank + step) % side_
                         : (rank + step * side_) % (side_ * side_);
  }

  void post(int64_t rank, int64_t requests) {
    Log& log = logs_[rank];
    const int64_t work_ns = about(rank == kSlowRank ? kWorkNs * 4 / 3 : kWorkNs, kWorkNs / 50);
    const auto stack_at = [&](int64_t time_ns) {
      return about(time_ns < kWorkNs + kWorkNs / 50 ? 1 : kLines + 1, kLines);
    };
    if (is_sampled_) log.sample(work_ns, stack_at);
    for (int64_t d = 0; d < 4; ++d) {
      log.enter(kIrecv, log.now_ns() + (d == 0 ? work_ns : about(20, 20)),
                {1, neighbour(rank, d), d ^ 1, 0, requests + d + 1});
      log.leave(about(log.now_ns() + 100, 100));
    }
    for (int64_t d = 0; d < 4; ++d) {
      sent_ns_[rank][d] = about(log.now_ns() + 20, 20);
      log.enter(kIsend, sent_ns_[rank][d], {1, neighbour(rank, d), d, 0, kBytes, requests + d + 5});
      log.leave(about(log.now_ns() + 200, 200));
    }
  }

  void wait(int64_t rank, int64_t requests) {
    Log& log = logs_[rank];
    log.enter(kWaitall, about(log.now_ns() + 20, 20), {8});
    int64_t end_ns = log.now_ns() + 500;
    for (int64_t d = 0; d < 4; ++d) {
      const int64_t peer = neighbour(rank, d);
      end_ns = std::max(
          end_ns,
          about(sent_ns_[peer][d ^ 1] + (peer / kRanksPerHost == rank / kRanksPerHost ? 800 : 2000), 1000));
      log.note(kReceived, {1, peer, d ^ 1, kBytes, requests + d + 1, event_types[kIrecv].id});
    }
    for (int64_t d = 0; d < 4; ++d) log.note(kCompleted, {requests + d + 5});
    log.leave(end_ns);
  }

  void together(Point point, Values values) {
    int64_t last_ns = 0;
    for (Log& log : logs_) {
      log.enter(point, about(log.now_ns() + 1000, 1000), values);
      last_ns = std::max(last_ns, log.now_ns());
    }
    for (Log& log : logs_) log.leave(about(last_ns + 12'000, 4000));
  }

  int64_t side_;
  bool is_sampled_;
  std::vector<Log> logs_;
  std::vector<std::array<int64_t, 4>> sent_ns_;
  std::minstd_rand random_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4 && argc != 5) {
    std::fputs("usage: generate_recording FOLDER SIDE CALLS [sampled]\n", stderr);
    return 2;
  }
  const std::filesystem::path folder = std::filesystem::path(argv[1]) / kRecordingFolder;
  std::filesystem::create_directories(folder);
  std::ofstream(folder / kJobFile) << to_json(JobManifest{kVersion, "generated", kUnixNs, {"halo"}});
  Job(folder, std::stoll(argv[2]), argc == 5).run(std::stoll(argv[3]));
  return 0;
}
