#include "reading/analysis/waits/gpu_hang.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "reading/analysis/findings/places.h"
#include "reading/analysis/problems.h"

namespace strait::analysis::waits {
namespace {

constexpr int64_t kShortestHangNs = 2 * endpoints::kLoggedWithinNs;
constexpr size_t kMostLines = 4;

// One operation that ranks are in, with the job's ranks by how far they have come.
struct Instance {
  GpuOperation operation;  // of the first that is in it
  GpuWait wait;
  std::set<int64_t> done;
  bool is_known = true;  // where all the others are
};

class GpuHangFinder {
 public:
  GpuHangFinder(const Evidence& evidence, const Job& job, const SweepResult& result, const JobEnd& end)
      : evidence_(evidence), job_(job), summaries_(result.summaries), mismatch_(result.mismatch), end_(end) {}

  GpuHang find() && {
    if (!mismatch_.empty()) describe_mismatch();
    const auto has_not_ended = [](const Endpoint& arrival) { return arrival.end_ns == 0; };
    if (!mismatch_.empty() && job_.has_finished) {
      hang_.lines.emplace_back("The job ran to its end all the same, so its results may be wrong.");
    }
    if (job_.has_finished || std::ranges::any_of(mismatch_, has_not_ended)) return std::move(hang_);
    for (int32_t member = 0; member < job_.nobody(); ++member) add_member(member);
    for (int32_t member = 0; member < job_.nobody(); ++member) add_waits_of(member);
    for (auto& [key, instance] : instances_) place_the_others(instance);
    // After a mismatch, ranks wait in whatever it has put out of step.
    for (auto& [key, instance] : instances_) {
      if (mismatch_.empty()) find_stuck(instance);
    }
    for (auto& [key, instance] : instances_) keep(std::move(instance));
    add_creations();
    hang_.lines.resize(std::min(hang_.lines.size(), kMostLines));
    return std::move(hang_);
  }

 private:
  [[nodiscard]] const trace::Process& process_of(int64_t rank) const {
    return *job_.processes[job_.member(rank)];
  }
  [[nodiscard]] const GpuSummary& gpu_of(int64_t rank) const { return summaries_[job_.member(rank)].gpu; }
  [[nodiscard]] const trace::Function& function_of(CallSite call) const {
    return evidence_.recording.functions[call.function];
  }
  [[nodiscard]] bool is_gone(int64_t rank) const {
    return process_of(rank).finished || end_.has_failed(process_of(rank));
  }

  [[nodiscard]] std::string describe_arguments(const Endpoint& arrival) const {
    const auto& known = summaries_[arrival.member].gpu.arguments;
    const auto found = known.find(arrival.peer);
    std::string text = describe_call(evidence_, arrival.blocked_in);
    if (found == known.end() || found->second.block_bytes == 0) return text;
    const auto& [bytes, datatype, root] = found->second;
    text += fmt::format(" with {} of {}", format_count(bytes, "byte"), evidence_.recording.strings[datatype]);
    return root >= 0 ? fmt::format("{} and root {}", text, root) : text;
  }

  // The fewest come first, and are the culprits unless others are as few.
  void describe_mismatch() {
    std::map<int32_t, std::pair<std::set<int64_t>, const Endpoint*>> by_arguments;
    for (const Endpoint& arrival : mismatch_) {
      auto& [ranks, first] = by_arguments[arrival.peer];
      ranks.insert(summaries_[arrival.member].rank);
      if (first == nullptr) first = &arrival;
    }
    std::map<std::pair<size_t, std::set<int64_t>>, const Endpoint*> sides;
    for (const auto& [hash, side] : by_arguments) sides[{side.first.size(), side.first}] = side.second;
    std::vector<std::string> parts;
    for (const auto& [key, first] : sides) {
      const auto& [count, ranks] = key;
      if (count < sides.rbegin()->first.first) hang_.culprits.insert(ranks.begin(), ranks.end());
      if (parts.size() < kMostLines) {
        parts.push_back(fmt::format("{} called {}", describe_ranks(ranks), describe_arguments(*first)));
      }
    }
    const Endpoint& any = mismatch_.front();
    const bool is_message = any.is(Endpoint::kSends) || any.is(Endpoint::kReceives);
    hang_.lines.push_back(fmt::format("The ranks disagree on {} number {} of a communicator: {}.",
                                      is_message ? "message" : "collective", format_count(any.tag),
                                      join(parts, "; ")));
  }

  void add_member(int32_t member) {
    const int64_t rank = summaries_[member].rank;
    for (const trace::Communicator& communicator : job_.processes[member]->communicators) {
      if (communicator.meaning.is(format::Paradigm::kGpuCollectives)) {
        members_[communicator.identity].insert(rank);
      }
    }
    for (const auto& [channel, end] : summaries_[member].gpu.channels) {
      ranks_[channel.communicator][channel.rank] = rank;
    }
  }

  void add_waits_of(int32_t member) {
    const RankSummary& summary = summaries_[member];
    if (is_gone(summary.rank)) return;
    for (const GpuOperation& operation : summary.gpu.pending) {
      add_wait(summary, operation, summary.gpu.waiting_since_ns);
    }
    if (!summary.gpu.pending.empty()) return;
    // Without kernels, all that is known is that these cannot have ended if a member has not called them.
    for (const auto& [channel, end] : summary.gpu.channels) {
      const bool must_wait = channel.receives || function_of(end.latest.call).meaning.all_wait_for_all();
      if (end.completed < 0 && must_wait) add_wait(summary, end.latest, end.latest.launched_ns);
    }
  }

  void add_wait(const RankSummary& summary, const GpuOperation& operation, int64_t since_ns) {
    if (operation.number == 0) return;
    Instance& instance = instances_
                             .try_emplace({operation.channel.identity(), operation.number},
                                          Instance{operation, {operation.call}})
                             .first->second;
    const int64_t waited_ns = end_.waited_ns(process_of(summary.rank), since_ns);
    GpuWait& wait = instance.wait;
    wait.waiting.insert(summary.rank);
    wait.waited_ns = std::max(wait.waited_ns, waited_ns);
    wait.is_unusual |= waited_ns > kShortestHangNs && JobEnd::is_unusual(summary, operation.call, waited_ns);
    if (waited_ns > kShortestHangNs) long_waiters_.insert(summary.rank);
  }

  // A member's rank in a communicator is known from its first operation there.
  [[nodiscard]] std::set<int64_t> others_in(const GpuChannel& channel) {
    if (channel.is_collective()) return members_[channel.communicator];
    const std::map<int32_t, int64_t>& ranks = ranks_[channel.communicator];
    if (const auto peer = ranks.find(channel.peer); peer != ranks.end()) return {peer->second};
    std::set<int64_t> others = members_[channel.communicator];
    for (const auto& [local, rank] : ranks) others.erase(rank);
    return others.size() == 1 ? others : std::set<int64_t>();
  }

  [[nodiscard]] ChannelEnd progress_of(int64_t rank, const GpuChannel& theirs) const {
    const auto& channels = gpu_of(rank).channels;
    for (auto at = channels.lower_bound(theirs.is_collective() ? GpuChannel{theirs.communicator}
                                                               : theirs.other_end());
         at != channels.end() && at->first.communicator == theirs.communicator; ++at) {
      if (theirs.is_collective() ? at->first.is_collective() : at->first == theirs.other_end()) {
        return at->second;
      }
      if (!theirs.is_collective()) break;
    }
    return {};
  }

  void place_the_others(Instance& instance) {
    const GpuOperation& operation = instance.operation;
    GpuWait& wait = instance.wait;
    const std::set<int64_t> others = others_in(operation.channel);
    instance.is_known =
        operation.channel.is_collective() ? std::ssize(others) == operation.ranks : !others.empty();
    for (const int64_t rank : others) {
      if (wait.waiting.contains(rank)) continue;
      const ChannelEnd end = progress_of(rank, operation.channel);
      const bool has_called = end.latest.number >= operation.number;
      if (end.completed >= operation.number) {
        instance.done.insert(rank);
      } else if (!has_called && gpu_of(rank).is_whole && !summaries_[job_.member(rank)].has_gap) {
        wait.awaited.insert(rank);
        wait.absent.insert(rank);
      } else if (has_called && end.completed >= 0 && operation.state == GpuOperation::State::kPending &&
                 (is_gone(rank) || long_waiters_.contains(rank))) {
        wait.awaited.insert(rank);
      } else {
        instance.is_known = false;
      }
    }
  }

  [[nodiscard]] const UnfinishedLaunch* launch_before_pending(int64_t rank) const {
    const GpuSummary& gpu = gpu_of(rank);
    const bool is_before = gpu.unfinished_launch && !gpu.pending.empty() &&
                           gpu.unfinished_launch->time_ns < gpu.pending.front().launched_ns;
    return is_before ? &*gpu.unfinished_launch : nullptr;
  }

  // Of a group's operations, any one may keep its kernel from ending.
  [[nodiscard]] bool may_wait_elsewhere(int64_t rank) const {
    return std::ranges::any_of(gpu_of(rank).pending, [&](const GpuOperation& operation) {
      const auto other = instances_.find({operation.channel.identity(), operation.number});
      return other == instances_.end() || !other->second.is_known || other->second.done.empty();
    });
  }

  void find_stuck(const Instance& instance) {
    const GpuWait& wait = instance.wait;
    if (instance.operation.state != GpuOperation::State::kPending || !wait.is_unusual) return;
    const bool has_all = instance.is_known && wait.awaited.empty();
    const bool is_over =
        !instance.done.empty() && (has_all || function_of(wait.call).meaning.all_wait_for_all());
    if (!has_all && !is_over) return;
    std::set<int64_t> stuck;
    std::set<int64_t> rest;
    for (const int64_t rank : wait.waiting) {
      const bool is_stuck = launch_before_pending(rank) != nullptr || (is_over && !may_wait_elsewhere(rank));
      if (!hang_.culprits.contains(rank)) {
        (is_stuck && long_waiters_.contains(rank) ? stuck : rest).insert(rank);
      }
    }
    const std::string call = describe_call(evidence_, wait.call);
    const std::string time = format_duration(wait.waited_ns);
    if (!stuck.empty() && (is_over || !rest.empty())) {
      const UnfinishedLaunch* launch = launch_before_pending(*stuck.begin());
      hang_.culprits.insert(stuck.begin(), stuck.end());
      hang_.lines.push_back(fmt::format("{} called {}, and {} stuck: {}.", describe_ranks_first(stuck), call,
                                        stuck.size() == 1 ? "its GPU is" : "their GPUs are",
                                        launch != nullptr
                                            ? fmt::format("the earlier kernel of {} has not ended in {}",
                                                          describe_call(evidence_, launch->call), time)
                                            : fmt::format("it has not ended there in {}, though it has on {}",
                                                          time, describe_ranks(instance.done))));
    } else if (!is_over && std::ranges::all_of(wait.waiting, [&](int64_t rank) {
                 return gpu_of(rank).pending.size() == 1;
               })) {
      hang_.lines.push_back(fmt::format("{} called {} alike, and it has not ended in {}; {}.",
                                        describe_ranks_first(wait.waiting), call, time,
                                        stuck.empty()
                                            ? "their GPUs have reached it, so suspect the link between them"
                                            : "an earlier kernel has not ended on any of their GPUs"));
    }
  }

  void keep(Instance instance) {
    GpuWait& wait = instance.wait;
    if (instance.done.empty()) {
      for (const int64_t rank : wait.waiting) {
        if (hang_.culprits.contains(rank)) wait.awaited.insert(rank);
      }
    }
    std::erase_if(wait.waiting, [&](int64_t rank) { return hang_.culprits.contains(rank); });
    const bool is_long = wait.waited_ns > kShortestHangNs;
    if (!is_long) std::erase_if(wait.awaited, [&](int64_t rank) { return !is_gone(rank); });
    hang_.has_short_waits |= !is_long && instance.operation.state == GpuOperation::State::kPending;
    if (!wait.waiting.empty() && !wait.awaited.empty()) hang_.waits.push_back(std::move(wait));
  }

  // Who is to join a communicator is known only if it is as large as the job.
  void add_creations() {
    std::map<uint64_t, GpuWait> creations;
    for (const RankProfile& rank : evidence_.profile.ranks) {
      for (const Whereabouts& where : rank.whereabouts) {
        const trace::Call& call = where.call;
        if (job_.member(rank.rank) == job_.nobody() || where.process != &process_of(rank.rank) ||
            where.kind != Whereabouts::Kind::kInside ||
            !call.function->is(format::Operation::kCreateCommunicator) ||
            call.get(format::FieldRole::kLocalSize) != std::ssize(job_.members)) {
          continue;
        }
        GpuWait& wait = creations
                            .try_emplace(endpoints::communicator_of(*where.process, call, call),
                                         GpuWait{{call.function->index, call.site}})
                            .first->second;
        wait.waiting.insert(rank.rank);
        wait.waited_ns = std::max(wait.waited_ns, end_.waited_ns(*where.process, call.start_ns));
      }
    }
    for (auto& [communicator, wait] : creations) {
      for (const RankSummary& summary : summaries_) {
        if (!members_[communicator].contains(summary.rank)) wait.absent.insert(summary.rank);
      }
      wait.awaited = wait.absent;
      wait.is_unusual = wait.waited_ns > kShortestHangNs;
      keep({.wait = std::move(wait)});
    }
  }

  const Evidence& evidence_;
  const Job& job_;
  std::span<const RankSummary> summaries_;
  std::span<const Endpoint> mismatch_;
  const JobEnd& end_;
  std::map<uint64_t, std::set<int64_t>> members_;               // both by communicator
  std::map<uint64_t, std::map<int32_t, int64_t>> ranks_;        // the job's, by the communicator's
  std::map<std::pair<uint64_t, int64_t>, Instance> instances_;  // by channel and number
  std::set<int64_t> long_waiters_;
  GpuHang hang_;
};

}  // namespace

GpuHang find_gpu_hang(const Evidence& evidence, const Job& job, const SweepResult& result,
                      const JobEnd& end) {
  return GpuHangFinder(evidence, job, result, end).find();
}

std::string describe_call(const Evidence& evidence, CallSite call) {
  return call_at(evidence, {.site = call.site, .function = evidence.recording.functions[call.function].name});
}

}  // namespace strait::analysis::waits
