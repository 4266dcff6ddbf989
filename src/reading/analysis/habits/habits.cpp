#include "reading/analysis/habits/habits.h"

#include <algorithm>
#include <map>
#include <memory>

#include "base/text.h"
#include "reading/analysis/habits/finder.h"
#include "reading/trace/process_reader.h"

namespace strait::analysis {
namespace {

using format::FieldKind;

Activity activity_of(const trace::Recording& recording, const trace::Function& function) {
  const std::string& name = recording.strings[function.name];
  const std::string& layer = recording.strings[function.layer];
  const auto has = [&](std::initializer_list<const char*> parts) {
    return std::any_of(parts.begin(), parts.end(),
                       [&](const char* part) { return name.find(part) != std::string::npos; });
  };
  if (function.is_region) return Activity::kOwnCode;
  if (has({"Init", "_init", "inalize", "Destroy", "Driver", "Load", "Instantiate"})) return Activity::kSetUp;
  if (is_listed("cuda hip hsa", layer)) {
    if (has({"Synchronize", "Query", "_wait"})) return Activity::kAwaitGpu;
    if (has({"Launch"})) return Activity::kLaunch;
    if (has({"Memcpy", "Memset"})) return Activity::kCopy;
    return has({"lloc", "Free", "Mem", "egister"}) ? Activity::kAllocate : Activity::kOtherCall;
  }
  if (is_listed("cufile hipfile", layer)) {
    return name.ends_with("Read") || name.ends_with("Write") ? Activity::kDirectIo : Activity::kOtherCall;
  }
  if (function.at.has(FieldKind::kBatch)) return Activity::kLaunch;
  if (function.at.has(FieldKind::kDestination) || function.at.has(FieldKind::kWantedSource) ||
      function.at.has(FieldKind::kTarget) ||
      has({"MPI_Wait", "MPI_Test", "MPI_Start", "MPI_Mrecv", "MPI_Win_flush"})) {
    return Activity::kMessage;
  }
  return is_listed("mpi shmem", layer) && !has({"MPI_File"}) ? Activity::kCollective : Activity::kOtherCall;
}

// A rank may have thousands of peers, or of regions. The lesser ones keep only their place.
void fold_the_lesser(std::vector<Habit>& habits) {
  constexpr size_t kMostOfAKind = 16;
  const auto order = [](const Habit& h) { return std::tuple(h.kind, -h.time_ns, h.peer); };
  std::sort(habits.begin(), habits.end(),
            [&](const Habit& a, const Habit& b) { return order(a) < order(b); });
  std::vector<Habit> kept;
  std::map<Habit::Kind, size_t> counts;
  std::map<std::tuple<Habit::Kind, Activity, trace::StringId, uint32_t>, Habit> folded;
  for (Habit& habit : habits) {
    if (++counts[habit.kind] <= kMostOfAKind) {
      kept.push_back(habit);
      continue;
    }
    habit.peer = format::kNoPeer;
    habit.subject = trace::kEmptyWord;
    const auto [entry, is_new] =
        folded.try_emplace({habit.kind, habit.activity, habit.function, habit.site}, habit);
    if (!is_new) entry->second += habit;
  }
  for (const auto& [place, habit] : folded) kept.push_back(habit);
  habits = std::move(kept);
}

}  // namespace

Activity Activities::learn(const trace::Call& call) {
  by_point_.resize(std::max<size_t>(by_point_.size(), call.point + 1));
  return by_point_[call.point].emplace(activity_of(recording_, *call.function));
}

HabitFinder::HabitFinder(const trace::Recording& recording, const trace::Process& process)
    : process_(process),
      activities_(recording),
      threads_(process.threads.size()),
      fallbacks_(process),
      end_ns_(process.end_ns) {
  if (IdleGpu::can_tell(process)) idle_gpu_ = std::make_unique<IdleGpu>(recording, process, activities_);
}

std::vector<Habit> HabitFinder::finish(const trace::ReadState& state) {
  std::vector<Habit> habits;
  for (size_t thread = 0; thread < threads_.size(); ++thread) {
    threads_[thread].finish(habits, process_.threads[thread].tid == process_.pid);
  }
  if (idle_gpu_ && state.damaged_chunks == 0) idle_gpu_->finish(habits);
  fold_the_lesser(habits);
  fallbacks_.finish(habits);
  for (Habit& habit : habits) {
    habit.rank = process_.rank;
    habit.run_ns = std::max<int64_t>(end_ns_ - process_.start_ns - set_up_ns_, 1);
  }
  return habits;
}

std::vector<Habit> find_habits(const trace::Recording& recording, const trace::Process& process) {
  HabitFinder finder(recording, process);
  trace::ProcessReader reader(process, nullptr, trace::NoCoreSpans::kDelivered);
  while (const trace::Call* call = reader.next()) finder.add(*call);
  return finder.finish(reader.state());
}

}  // namespace strait::analysis
