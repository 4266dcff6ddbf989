// One pass over a recording: time and bytes by function and call site, traffic, and where unfinished ranks
// are.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/console.h"
#include "reading/analysis/collectives.h"
#include "reading/analysis/gpu.h"
#include "reading/analysis/no_core.h"
#include "reading/analysis/samples.h"
#include "reading/analysis/storage.h"
#include "reading/analysis/totals.h"
#include "reading/analysis/transport.h"
#include "reading/parallel/team.h"
#include "reading/trace/window.h"

namespace strait::analysis {

enum class FunctionKind : uint8_t { kCall, kRegion, kGpuWork };

struct FunctionKey {
  trace::StringId layer;
  trace::StringId name;
  FunctionKind kind;
  auto operator<=>(const FunctionKey&) const = default;
};

struct Traffic {
  trace::StringId layer;
  int32_t from;
  int32_t to;
  uint64_t messages;
  uint64_t bytes;
};

// What a thread of an unfinished process was doing when its log ends.
struct Whereabouts {
  enum class Kind : uint8_t { kInside, kPolling, kAfter };

  Kind kind;
  const trace::Process* process;
  trace::Call call;  // without its notes and ancestors
};

// Where the main thread of a rank's unfinished process was last sampled.
struct LastSample {
  const trace::Process* process;
  uint32_t stack;
  bool is_asleep;
  int64_t since_ns;  // every sample from then on had this stack
  int64_t end_ns;
};

struct OpenRequest {
  const trace::Process* process;
  const trace::Function* started_by;
  uint32_t site;
  trace::Event event;  // the call or the note that started it
};

struct RankProfile {
  int64_t rank = 0;
  const trace::Process* process = nullptr;  // the one that joined the job, if the rank had several
  std::map<FunctionKey, Totals> functions;
  std::map<std::pair<trace::StringId, uint32_t>, Totals> sites;  // by function name and site; without bytes
  std::map<trace::StringId, int64_t> self_ns;                    // of instrumented functions, by name
  int64_t start_ns = INT64_MAX;
  int64_t end_ns = 0;
  int64_t in_jobs_ns = 0;  // the lifetimes of its processes that joined an MPI job
  int64_t traced_ns = 0;   // inside outermost calls, which a named range is not, summed over threads
  uint64_t threads = 0;
  std::vector<Whereabouts> whereabouts;
  std::vector<LastSample> last_samples;
  std::vector<OpenRequest> open_requests;  // of the processes that have whereabouts, oldest first
  GpuProfile gpu;
  Collectives collectives;
  Storage storage;
  Transport transport;
  Samples samples;
  NoCore no_core;

  [[nodiscard]] int64_t wall_ns() const { return in_jobs_ns != 0 ? in_jobs_ns : end_ns - start_ns; }
};

struct Problem {
  int64_t rank;  // -1: the recording as a whole
  std::string text;
};

struct Profile {
  trace::Window window;  // that all figures are of
  int64_t world_size = 0;
  std::vector<RankProfile> ranks;
  std::vector<Traffic> traffic;  // sorted by layer, sender and receiver
  uint64_t calls = 0;            // of traced functions: no kernels, copies or ranges
  uint64_t records = 0;          // slices on a timeline: open calls count, and a run of polls counts once
  uint64_t dropped = 0;          // calls that are only in the totals, and records that a vendor lost
  uint64_t totalled = 0;         // the first of those
  int64_t end_ns = 0;
  std::vector<Problem> problems;  // why the recording is not complete

  [[nodiscard]] bool complete() const { return problems.empty(); }
};

// Every worker of a team calls this, and the leader gets the whole.
Profile make_profile(const trace::Recording& recording, Progress* progress = nullptr,
                     const parallel::Team& team = {}, const trace::Window& window = {});

// Much faster, since it decodes no call. Only `problems` and `dropped` are whole.
Profile check_recording(const trace::Recording& recording);

}  // namespace strait::analysis
