// One process's part of the profile, and its habits.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "reading/analysis/channel_table.h"
#include "reading/analysis/habits/finder.h"
#include "reading/analysis/profile.h"
#include "reading/trace/thread_reader.h"

namespace strait::analysis {

// It must stay where it was made.
class ProcessSums {
 public:
  ProcessSums(const trace::Recording& recording, const trace::Process& process, bool finds_habits);

  // Either of these takes a pass of its own. The second decodes no call.
  void read(Progress* progress);
  void verify();

  // Or else one who reads the process anyway adds every call, and then finishes.
  static bool can_be_fed(const trace::Process& process);
  void add(const trace::Call& call);
  void finish(const trace::ReadState& state);
  // Its memory grows with this: the places and the peers that it has met.
  [[nodiscard]] size_t entries() const;
  void prefetch() const;

  void merge_into(Profile& profile, RankProfile& rank);
  std::vector<Habit> take_habits() { return std::move(habits_); }

 private:
  struct Point {
    const trace::Function* function = nullptr;
    uint32_t site = 0;
    uint64_t count = 0;
    int64_t time_ns = 0;
    int64_t nested_ns = 0;  // the part of that inside a call of the same function from another site
  };
  struct Bytes {
    uint64_t sent = 0;
    uint64_t received = 0;
  };
  // Of the thread that is being read.
  struct Thread {
    bool any_call = false;
    bool any_open = false;
    bool in_function = false;
    std::unique_ptr<Whereabouts> last;
  };

  void add_call(const trace::Call& call);
  void add_transfer(const trace::Call& call, const trace::Event& event);
  void add_flow(trace::StringId layer, bool outward, int64_t rank, uint64_t messages, uint64_t bytes);
  Bytes& bytes_of(const trace::Function& function);
  void add_to_point(const trace::Call& call);
  void add_span(const trace::Call& span);
  void add_open_call(const trace::Call& call);
  void note_latest(const trace::Call& call);
  void keep(const Whereabouts& where);
  void end_thread(uint32_t thread);
  void end_calls(const trace::ReadState& state);
  void add_totals();
  void add_cell(const format::TotalsCell& cell);
  void add_problems(Profile& profile) const;

  // What every call touches comes first.
  const trace::Process& process_;
  const bool finds_habits_;
  bool unfinished_ = false;
  bool totals_lost_ = false;
  const trace::StringId transport_layer_;
  Thread thread_;
  int64_t traced_ns_ = 0;
  int64_t last_ns_ = 0;
  uint64_t records_ = 0;
  std::vector<Point> points_;     // by Call::point
  std::vector<Bytes> functions_;  // by Function::index
  std::vector<Traffic> flows_;
  ChannelTable flow_numbers_;
  std::optional<HabitFinder> finder_;

  const trace::Recording& recording_;
  std::vector<Point> total_points_;
  std::vector<Whereabouts> whereabouts_;
  std::vector<OpenRequest> open_requests_;
  std::vector<Habit> habits_;
  GpuSums gpu_;
  Collectives collectives_;
  Storage storage_;
  Transport transport_;
  Samples samples_;
  NoCore no_core_;
  uint64_t threads_ = 0;
  uint64_t dropped_ = 0;
  uint64_t damaged_chunks_ = 0;
};

// By index into Recording::processes. Null where a process has not been summed.
using SummedProcesses = std::vector<std::unique_ptr<ProcessSums>>;

// make_profile with habits, which reads only the processes that are not summed yet.
Profile complete_profile(const trace::Recording& recording, SummedProcesses summed, Progress* progress,
                         const parallel::Team& team, std::vector<Habit>& habits);

}  // namespace strait::analysis
