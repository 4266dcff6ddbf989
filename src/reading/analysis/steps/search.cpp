#include "reading/analysis/steps/search.h"

#include <algorithm>

#include "reading/analysis/channel_table.h"
#include "reading/analysis/steps/main_loop.h"
#include "reading/parallel/for_each.h"
#include "reading/parallel/wire.h"
#include "reading/trace/process_reader.h"

namespace strait::analysis {
namespace {

using steps::VisitTree;

// Before it, a site is only a return address, and every caller of a wrapper would count as a step.
constexpr uint32_t kVersionWithContexts = 3;
constexpr size_t kMostFollowed = 3;
constexpr size_t kMostThreads = 8;
constexpr size_t kMostLeaves = size_t{1} << 14U;
constexpr size_t kMostPeers = 32;  // that are told apart at one site

// What a program does once for all, or whenever a pool runs dry, says nothing about its steps.
bool may_mark_steps(const trace::Function& function) {
  using enum format::Operation;
  using format::Topic;
  if (function.is_span || function.is_region || function.is(format::kSetUp)) return false;
  if (function.is(Topic::kGpu)) {
    return function.is(kLaunch) || function.is(kSynchronise) || function.is(kCopy);
  }
  return !function.is(Topic::kOther) && !function.is(Topic::kCommunicator) &&
         !function.is(format::Paradigm::kTransport);
}

// The first, the middle and the last rank of a job, or else the processes that logged the most.
std::vector<const trace::Process*> choose_followed(const trace::Recording& recording) {
  if (recording.job.version < kVersionWithContexts) return {};
  std::vector<const trace::Process*> ranks;
  std::vector<const trace::Process*> others;
  for (const trace::Process& process : recording.processes) {
    if (process.launch != 0) return {};
    const auto marks_steps = [](const trace::Function* f) { return f != nullptr && may_mark_steps(*f); };
    if (std::ranges::any_of(process.functions, marks_steps) ||
        std::ranges::any_of(process.named, marks_steps)) {
      (process.must_finish ? ranks : others).push_back(&process);
    }
  }
  if (ranks.size() > kMostFollowed) return {ranks.front(), ranks[ranks.size() / 2], ranks.back()};
  if (!ranks.empty()) return ranks;
  std::ranges::stable_sort(others, std::greater(), &trace::Process::event_bytes);
  others.resize(std::min(others.size(), kMostFollowed));
  std::ranges::sort(others);
  return others;
}

// By line where that is known, since a compiler may make several calls of one. The system's frames are left
// out, because an interpreter takes another way to a function once it has specialised the call.
std::vector<std::vector<uint64_t>> number_places(std::span<const trace::Location> locations) {
  const std::hash<std::string> hash;
  std::vector<std::vector<uint64_t>> places(locations.size());
  for (size_t site = 0; site < locations.size(); ++site) {
    for (const trace::Frame& frame : locations[site].frames) {
      if (frame.owner == trace::Owner::kSystem && !frame.is_script) continue;
      const uint64_t function = frame.line != 0 ? mix(hash(frame.file), hash(frame.function))
                                                : mix(hash(frame.module), frame.address);
      places[site].push_back(steps::place_in(function, frame.line));
    }
  }
  return places;
}

// The part of the stack that ends with its innermost frame of a script, or 0.
uint32_t innermost_script(const trace::Recording& recording, uint32_t stack) {
  while (stack != 0 && !recording.modules[recording.sites[recording.stacks[stack].site].module].is_script()) {
    stack = recording.stacks[stack].caller;
  }
  return stack;
}

class StepFinder final : public Consumer {
 public:
  StepFinder(Pass& pass, const std::vector<std::vector<uint64_t>>& places, const Focus& focus,
             std::optional<Steps>& found)
      : Consumer(pass), places_(places), focus_(focus), found_(found), threads_(process_.threads.size()) {}

  [[nodiscard]] bool wants(const trace::Function& function) const override {
    return may_mark_steps(function) || (function.is(format::kSetUp) && !function.is_span);
  }

  void add(const trace::Call& call) override {
    if (!call.returned() || call.empty_polls || !is_outermost(call)) return;
    Thread& thread = threads_[call.thread];
    if (!call.function->is(format::kSetUp)) {
      if (const VisitTree::Node leaf = leaf_of(thread, call)) thread.tree->add_call(leaf, call);
    }
    thread.calls.end_ns = call.end_ns;
  }

  // The main thread has the loop, unless it only looks in on the busiest now and then.
  void finish(const Ending& ending) override {
    const auto calls = [](const Thread& thread) { return thread.tree ? thread.tree->calls() : 0; };
    const auto busiest = std::ranges::max_element(threads_, {}, calls);
    const auto main =
        threads_.begin() +
        (std::ranges::find(process_.threads, process_.pid, &trace::Thread::tid) - process_.threads.begin());
    const bool has_main = main != threads_.end();
    found_ = has_main ? steps_of(*main, ending) : std::nullopt;
    if (busiest != main && (!has_main || calls(*main) < calls(*busiest) / 20)) {
      std::optional<Steps> steps = steps_of(*busiest, ending);
      if (steps && (!found_ || steps->count() >= 2 * found_->count())) found_ = std::move(steps);
    }
    threads_.clear();
  }

  void merge(const Results& /*results*/) override {}

 private:
  struct Leaf {
    int64_t peer;
    VisitTree::Node node;
    uint32_t site;
    trace::StringId function;
    int64_t since_ns;  // the end of the call before its first
  };
  struct Thread {
    std::unique_ptr<VisitTree> tree;
    std::vector<std::vector<Leaf>> leaves;  // by Call::point
    trace::Window calls{0, 0};
  };

  // The peer is part of the context, so that a loop over the neighbours shows where it starts again.
  [[gnu::always_inline]] VisitTree::Node leaf_of(Thread& thread, const trace::Call& call) {
    using enum format::FieldKind;
    const int64_t peer = call.get(kDestination, call.get(kWantedSource, call.get(kTarget)));
    if (call.point < thread.leaves.size()) {
      const std::vector<Leaf>& leaves = thread.leaves[call.point];
      for (const Leaf& leaf : leaves) {
        if (leaf.peer == peer) return leaf.node;
      }
      if (leaves.size() == kMostPeers) return leaves.back().node;
    }
    return add_leaf(thread, call, peer);
  }

  // 0 where there is no room.
  [[gnu::noinline]] VisitTree::Node add_leaf(Thread& thread, const trace::Call& call, int64_t peer) {
    if (!thread.tree) {
      if (trees_ >= kMostThreads && process_.threads[call.thread].tid != process_.pid) return 0;
      ++trees_;
      thread.tree = std::make_unique<VisitTree>(focus_);
      thread.calls.start_ns = call.start_ns;
      if (thread.calls.end_ns == 0) thread.calls.end_ns = call.start_ns;
    }
    if (thread.tree->leaves() == kMostLeaves) return 0;
    std::vector<uint64_t> path{static_cast<uint64_t>(peer), call.function->index};
    const auto add_frames = [&](uint32_t site) {
      path.insert(path.end(), places_[site].rbegin(), places_[site].rend());
    };
    const trace::Recording& recording = pass_.recording;
    uint32_t stack = recording.sites[call.site].stack;
    if (stack == 0) add_frames(call.site);
    for (; stack != 0; stack = recording.stacks[stack].caller) add_frames(recording.stacks[stack].site);
    std::ranges::reverse(path);
    const VisitTree::Node node = thread.tree->add_leaf(std::move(path), thread.calls.end_ns);
    thread.leaves.resize(std::max<size_t>(thread.leaves.size(), call.point + 1));
    thread.leaves[call.point].push_back({peer, node, call.site, call.function->name, thread.calls.end_ns});
    return node;
  }

  std::optional<Steps> steps_of(Thread& thread, const Ending& ending) const {
    if (!thread.tree || thread.tree->leaves() == kMostLeaves) return {};
    // Where calls are missing, so may steps be.
    if (ending.gap_ns != INT64_MAX || ending.damaged_chunks != 0) return {};
    const std::vector<steps::Visits> nodes = thread.tree->finish();
    // A rank that is alone has no neighbours, and makes its few calls only when it prints.
    const auto is_between_ranks = [](const steps::Visits& node) {
      return node.function->meaning.is_between_ranks();
    };
    if (process_.world_size == 1 && std::ranges::all_of(nodes, is_between_ranks)) return {};
    const bool was_cut_short = process_.must_finish ? !process_.finished : !process_.exited;
    std::optional<Steps> steps = steps::find_main_loop(nodes, thread.calls, was_cut_short);
    if (!steps) return {};
    steps->rank = process_.rank;
    add_compiling_step(thread, *steps);
    return steps;
  }

  // The first call of a function that is compiled just in time goes through the scripts of its framework.
  // Later ones go straight from the same line to the same call, and only those have been counted.
  void add_compiling_step(const Thread& thread, Steps& steps) const {
    const trace::Recording& recording = pass_.recording;
    const uint32_t line = innermost_script(recording, recording.sites[steps.site].stack);
    int64_t start_ns = steps.loop().start_ns;
    bool is_same_work = false;
    for (const std::vector<Leaf>& leaves : thread.leaves) {
      if (line == 0 || leaves.empty() || leaves.front().since_ns >= steps.loop().start_ns) continue;
      const uint32_t stack = recording.sites[leaves.front().site].stack;
      uint32_t caller = innermost_script(recording, stack);
      const bool is_detour = caller > line;
      while (caller > line) caller = recording.stacks[caller].caller;
      if (caller != line) continue;
      start_ns = std::min(start_ns, leaves.front().since_ns);
      is_same_work |= is_detour && leaves.front().function == steps.function;
    }
    if (!is_same_work) return;
    for (Steps::End& end : steps.ends) ++end.step;
    steps.ends.insert(steps.ends.begin(), {-1, start_ns});
  }

  const std::vector<std::vector<uint64_t>>& places_;
  const Focus& focus_;
  std::optional<Steps>& found_;
  std::vector<Thread> threads_;
  size_t trees_ = 0;
};

}  // namespace

StepSearch::StepSearch(const trace::Recording& recording, std::span<const trace::Location> locations,
                       const Focus& focus, const parallel::Team& team)
    : focus_(focus), team_(team), followed_(choose_followed(recording)), found_(followed_.size()) {
  if (followed_.empty()) return;
  if (team.leads()) places_ = number_places(locations);
  parallel::broadcast(team, places_);
}

std::unique_ptr<Consumer> StepSearch::make_consumer(Pass& pass) {
  const auto process = std::ranges::find(followed_, &pass.process);
  if (process == followed_.end()) return nullptr;
  return std::make_unique<StepFinder>(pass, places_, focus_, found_[process - followed_.begin()]);
}

std::optional<Steps> StepSearch::conclude(const Focus& part) {
  parallel::gather(team_, found_, [&](std::vector<std::optional<Steps>> theirs) {
    for (size_t i = 0; i < theirs.size(); ++i) {
      if (theirs[i]) found_[i] = std::move(theirs[i]);
    }
  });
  std::vector<Steps> votes;
  for (std::optional<Steps>& steps : found_) {
    if (steps) votes.push_back(std::move(*steps));
  }
  // Ranks that were stopped are seldom in the very same step.
  const int64_t leeway = std::ranges::all_of(followed_, &trace::Process::finished) ? 0 : 1;
  for (Steps& steps : votes) {
    const auto agrees = [&](const Steps& other) { return std::abs(other.count() - steps.count()) <= leeway; };
    if (2 * std::ranges::count_if(votes, agrees) <= std::ssize(votes)) continue;
    const trace::Window window =
        part.steps ? steps.times_of(part.steps->first, part.steps->last) : part.window;
    return summarise(std::move(steps), window);
  }
  return {};
}

std::optional<Steps> find_steps(const trace::Recording& recording, std::span<const trace::Location> locations,
                                const std::optional<StepRange>& exact) {
  const parallel::Team alone;
  StepSearch search(recording, locations, {.steps = exact}, alone);
  parallel::for_each(search.followed().size(), [&](size_t index) {
    Pass pass{recording, *search.followed()[index]};
    const std::unique_ptr<Consumer> finder = search.make_consumer(pass);
    trace::ProcessReader reader(pass.process);
    while (const trace::Call* call = reader.next()) {
      if (finder->wants(*call->function)) finder->add(*call);
    }
    finder->finish({reader.state().damaged_chunks, reader.state().gap_ns});
  });
  return search.conclude({});
}

}  // namespace strait::analysis
