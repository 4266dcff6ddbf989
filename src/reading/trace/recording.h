// This folder reads a recording as calibrated, symbolised calls. open_recording gives its tables and the
// index of its chunks, and events stay on disk until a ProcessReader streams them. Code that reads calls asks
// what a function means (format/meaning.h), and never what it is called. To pass on a new kind of definition,
// add it to format/layout.h, give it a place here, and fill that in definitions.cpp.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/files.h"
#include "recording/format/chunk_file.h"
#include "recording/format/event_type.h"
#include "recording/format/file_stamp.h"
#include "recording/format/manifest.h"
#include "recording/format/workers.h"

namespace strait::trace {

// Larger ranks are damage. The limit keeps a bad number from sizing a table.
inline constexpr int64_t kMaxRanks = int64_t{1} << 24U;

// An index into Recording::strings, which starts with these.
using StringId = uint32_t;
enum Word : StringId {
  kEmptyWord,
  kNoneWord,
  kAnyWord,
  kUnknownWord,
  kHostWord,
  kBlockXWord,
  kBlockYWord,
  kBlockZWord
};

struct Field {
  StringId name;
  format::FieldKind kind;
  format::FieldRole role = format::FieldRole::kNone;
};

struct Counter {
  StringId key;
  StringId unit;
  int64_t gpu;
  int64_t divisor;  // samples are whole numbers, this many to the unit
};

// A traced function, a kernel, a named range, a counter or a kind of note. Processes that define it alike
// share one.
struct Function {
  uint32_t index;  // in Recording::functions
  StringId name;
  StringId layer;
  StringId category;
  StringId symbol;  // a kernel's name before demangling, or a counter's short name
  bool hidden;
  bool is_region;  // these three are the flags of format/event_type.h
  bool is_span;
  bool has_own_track;
  format::Meaning meaning;
  std::vector<Field> fields;
  format::FieldPositions at;
  bool has_volume = false;
  std::optional<Counter> counter;

  // Takes a paradigm, a topic, an operation or a trait.
  [[nodiscard]] bool is(auto part) const { return meaning.is(part); }
  [[nodiscard]] bool runs_on_gpu() const { return is_span && at.has(format::FieldKind::kStream); }
  [[nodiscard]] bool is_kernel() const { return at.has(format::FieldKind::kGridX); }
  [[nodiscard]] bool is_sample() const { return at.has(format::FieldKind::kSample); }
};

struct Gpu {
  std::string vendor;
  std::string model;
  std::string uuid;
};

// A copy between two of the host's buffers may have no GPU.
inline std::string gpu_name(int64_t gpu) { return gpu >= 0 ? "GPU " + std::to_string(gpu) : "host"; }

// A function of a script counts as a module, whose addresses are the lines of its file.
struct Module {
  std::string path;
  std::string build_id;
  format::FileStamp stamp;  // only without a build id
  std::string function;     // only of a script

  [[nodiscard]] bool is_script() const { return !function.empty(); }
  auto operator<=>(const Module&) const = default;
};

struct Site {
  uint32_t module;
  uint64_t address;  // the return address, as the module's file has it
  // The calling context, in Recording::stacks, with that address as its innermost frame. It is 0 for the site
  // of a frame, and for a call of which only the return address is known.
  uint32_t stack = 0;
};

// A calling context, or a sampled stack. Python's frames are in the place of the interpreter's.
struct Stack {
  uint32_t caller;  // in Recording::stacks, and before this one; 0 at the outermost frame
  uint32_t site;
};

struct SampledThread {
  uint32_t tid = 0;
  std::string name;
};

struct Communicator {
  uint64_t identity = 0;
  StringId label = 0;
  format::Meaning meaning;
  // Of an intercommunicator: the first rank of the process's own group, or kUnknownPeer if the other group
  // reaches into another job.
  int32_t side = format::kNoPeer;

  [[nodiscard]] bool is_inter() const { return side != format::kNoPeer; }
};

struct Chunk {
  // Places where the chunk can be read, best first.
  std::vector<std::pair<uint32_t, format::StoredChunk>> copies;

  [[nodiscard]] const format::ChunkHeader& header() const { return copies.front().second.header; }
};

struct Thread {
  uint32_t tid = 0;
  int32_t unique_tid = 0;  // the same, unless another thread or process of the recording has it
  std::string name;
  std::vector<Chunk> chunks;
};

// Converts a process's ticks to nanoseconds since the recording's origin.
struct Timebase {
  uint64_t ticks = 0;
  int64_t ns = 0;
  // In fixed point, because going through double would add a third to the time that a call takes to decode.
  static constexpr unsigned kFractionBits = 48;
  int64_t ns_per_tick = int64_t{1} << kFractionBits;

  [[nodiscard]] int64_t duration_ns(uint64_t span) const {
    return static_cast<int64_t>(__int128_t{static_cast<int64_t>(span)} * ns_per_tick >> kFractionBits);
  }
  [[nodiscard]] int64_t time_ns(uint64_t at) const { return ns + duration_ns(at - ticks); }
};

struct Process {
  int64_t slot = 0;
  int64_t rank = 0;          // in its job, or that of the worker that started it, or else the slot
  int64_t world_size = 0;    // 0 unless it is a rank of a job
  uint32_t launch = 0;       // which of the jobs, or of one job's restarts, that the command ran
  bool must_finish = false;  // it stands for its rank in a job of MPI, OpenSHMEM, NCCL or RCCL
  bool is_worker = false;    // workers.h has given it its rank, and no call marks its joining or its leaving
  bool finished = false;
  bool exited = false;  // in order; older logs do not say
  bool measured_usage = false;

  uint32_t pid = 0;
  uint32_t parent_pid = 0;
  int32_t unique_pid = 0;
  int32_t child_end = -1;           // where in RankEnd::children its worker's end is
  std::vector<uint32_t> ancestors;  // their ids, from the parent to the launcher; older logs do not say
  std::vector<format::RankClaim> claims;
  std::string host;
  std::string boot_id;
  std::string kernel;
  std::string machine;
  std::string library;
  std::string standard;  // of the job that it joined, such as "MPI"
  std::vector<std::string> command;

  Timebase timebase;
  int64_t start_ns = 0;
  int64_t end_ns = 0;         // it ran at least until then, though its last call may be later
  int64_t open_until_ns = 0;  // when the calls end that never returned
  // From here on a message may be missing from the log, so counting no longer matches them up.
  int64_t gap_ns = INT64_MAX;
  uint64_t chunk_count = 0;
  uint64_t missing_chunks = 0;
  uint64_t event_bytes = 0;  // before compression

  std::vector<fs::path> files;
  fs::path packed_file;  // where its launcher moves the chunks to; it may not exist yet
  std::vector<Thread> threads;
  std::vector<Chunk> totals;

  // By the ids that the log uses.
  std::vector<const Function*> functions;
  std::vector<uint32_t> sites;  // indexes into Recording::sites
  std::vector<StringId> texts;
  std::vector<Communicator> communicators;
  std::vector<const Function*> named;  // by the id that stands in for a site
  std::vector<uint32_t> stacks;        // indexes into Recording::stacks
  std::vector<SampledThread> sampled_threads;

  std::map<int64_t, Gpu> gpus;              // by their index on the node
  std::map<std::string, uint64_t> dropped;  // records that never reached the log, by who dropped them
  std::vector<std::string> notices;

  [[nodiscard]] int64_t end_after(int64_t last_call_ns) const {
    return std::max({start_ns, end_ns, last_call_ns});
  }
  [[nodiscard]] std::string program() const { return command.empty() ? "" : fs::path(command[0]).filename(); }
  [[nodiscard]] const Function* function(uint64_t id) const {
    return id < functions.size() ? functions[id] : nullptr;
  }
  [[nodiscard]] const Function* function(uint64_t id, uint64_t site) const {
    return site < named.size() && named[site] != nullptr ? named[site] : function(id);
  }
  // Whether any event of the process can have such a field.
  [[nodiscard]] bool uses(format::FieldKind kind) const;
  [[nodiscard]] uint32_t site(uint64_t id) const { return id < sites.size() ? sites[id] : 0; }
  [[nodiscard]] uint32_t stack(uint64_t id) const { return id < stacks.size() ? stacks[id] : 0; }
  [[nodiscard]] StringId text(int64_t id) const {
    return static_cast<uint64_t>(id) < texts.size() ? texts[id] : 0;
  }
  [[nodiscard]] Communicator communicator(int64_t id) const {
    return static_cast<uint64_t>(id) < communicators.size() ? communicators[id] : Communicator{};
  }
};

// What a rank's launcher reported.
struct Launch {
  std::optional<format::RankStart> start;
  std::optional<format::RankEnd> end;
  bool spool_elsewhere =
      false;  // its live logs were on a host, or in a folder, that cannot be seen from here
  // Its program has started workers, as torchrun does, so its slot is no rank.
  bool has_workers = false;
  std::set<int64_t> ranks;    // of those workers
  int64_t logs_left_out = 0;  // of the processes that are no rank's
};

struct Recording {
  fs::path folder;  // the one that holds `recording`
  format::JobManifest job;
  int64_t origin_unix_ns = 0;
  std::map<int64_t, Launch> launches;  // by slot
  std::vector<Process> processes;      // by rank, then by start
  std::vector<std::string> problems;   // files that could not be used
  std::vector<std::string> notices;    // warnings about no rank in particular

  std::vector<std::string> strings{"", "none", "any", "unknown", "host", "block_x", "block_y", "block_z"};
  std::deque<Function> functions;
  std::map<StringId, format::Paradigm> paradigms;  // by layer
  std::map<format::Operation, StringId> layers;    // the first that has the operation
  std::vector<Module> modules{{}};
  std::vector<Site> sites{{}};    // 0 is the unknown site
  std::vector<Stack> stacks{{}};  // 0 is the empty stack

  // Stands in for a program that made no traced call, and so left no log.
  void add_idle_process(int64_t slot, int64_t pid, const std::vector<std::string>& command);

  // These three are for those who have kept only a layer or a name.
  [[nodiscard]] format::Paradigm paradigm_of(StringId layer) const;
  [[nodiscard]] StringId layer_of(format::Operation operation) const;  // kEmptyWord for none
  [[nodiscard]] format::Meaning meaning_of(StringId name) const;       // searches all the traced calls

  [[nodiscard]] uint64_t event_bytes() const;
  // How the process's rank ended, as its launcher or the worker's parent saw it.
  [[nodiscard]] const format::RankEnd* end_of(const Process& process) const;
};

// Accepts an output folder, its `recording`, or a folder of time-stamped runs, of which it takes the newest.
// Throws Error when there is no recording.
fs::path locate_recording(const fs::path& path);

// Names one rank's files, so that thousands of ranks need not each list the whole folder.
struct RankFiles {
  int64_t slot = 0;
  std::vector<std::string> logs;  // their ids

  [[nodiscard]] std::vector<fs::path> paths(const fs::path& folder) const;
};

// Damage is noted and never fatal. With `only`, the other ranks are not read.
Recording open_recording(const fs::path& folder, const std::optional<RankFiles>& only = {});

}  // namespace strait::trace
