// Tells, from the frames of its samples and calls, what kind of cause each part of a GPU's idle time has.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "reading/analysis/finding.h"
#include "reading/trace/window.h"

namespace strait::analysis {

struct IdlePlace {
  enum class Relation : uint8_t {
    kIn,     // the host was in that code, or in that call
    kAfter,  // it was not sampled, and that call came before
  };

  Relation relation = Relation::kIn;
  CallPlace call;                               // a sample's place has only a site
  const trace::Frame* frame = nullptr;          // the user's, if any is known
  trace::StringId subject = trace::kEmptyWord;  // see HostWork
  uint8_t activity = 0;
  int64_t time_ns = 0;
};

// What curing one kind of cause would save on one rank. No time is in two kinds.
struct IdleCause {
  Cause::Kind kind = Cause::Kind::kHostCode;
  int64_t cost_ns = 0;
  std::vector<IdlePlace> places;  // one for each line, the costliest first
  // How much of the cost would also go if the host had not waited for the GPU before, and the costliest wait.
  int64_t hidden_ns = 0;
  CallPlace wait;
  IdlePeriod worst;  // empty for what is spread thin
};

// It remembers what it has found out about stacks, which ranks share.
class IdleJudge {
 public:
  explicit IdleJudge(const Evidence& evidence) : evidence_(evidence) {}

  // Of what the rank's host did in that part of the run, the costliest first.
  std::vector<IdleCause> find_causes(const RankProfile& rank, const trace::Window& part);

 private:
  struct Verdict {
    Cause::Kind kind = Cause::Kind::kHostCode;
    IdlePlace place;
    bool is_in_script = false;
    bool is_in_framework = false;
    bool waits_for_threads = false;
    bool is_direct = false;  // a script's line calls the framework itself, and not through a model
  };
  struct Share;
  class Trial;

  const Verdict& judge_sample(const Sighted& sighted);
  const Verdict& judge_call(const CallPlace& call);

  const Evidence& evidence_;
  std::map<std::pair<uint32_t, bool>, Verdict> samples_;
  std::map<CallPlace, Verdict> calls_;
};

// The time against which a cost in that part of the run is weighed.
int64_t time_in(const RankProfile& rank, const trace::Window& part);

// The steady steps and what lies before and after them, or without steps the whole run.
struct Phase {
  const char* name;  // "steady", "warm_up", "shutdown" or "run"
  const char* when;  // " in the steady steps"
  trace::Window window;
  bool is_main = false;
};
std::vector<Phase> list_phases(const Steps* steps);

// "data loading"
const char* name_of(Cause::Kind kind);
// "in decode at train.py:21", or "in its own code after MPI_Recv at main.c:15 (main)"
std::string describe(const Evidence& evidence, const IdlePlace& place);

}  // namespace strait::analysis
