// The finding busy_polling: polls that found nothing. A tally's groups are runs of them, its other time goes
// from the first poll of each run to its last, and its peer is the rank whose message ended them.
#include <fmt/core.h>

#include "base/units.h"
#include "reading/analysis/findings/activity.h"
#include "reading/analysis/findings/places.h"

namespace strait::analysis {
namespace {

// Fewer are how a program keeps a transfer moving.
constexpr uint64_t kLeastPolls = 16;

// A probe shows the sender without receiving from it.
int64_t sender_of(const trace::Call& call) {
  using enum format::FieldKind;
  for (const trace::Event& note : call.notes) {
    const int64_t peer = note.get(kSource, note.get(kPeer, format::kNoPeer));
    if (peer >= 0) return peer;
  }
  return format::kNoPeer;
}

class PollFinder final : public Consumer {
 public:
  using Consumer::Consumer;

  [[nodiscard]] bool wants(const trace::Function& function) const override {
    return communicates(activity_of(function));
  }

  void add(const trace::Call& call) override {
    if (call.empty_polls || run_.count != 0) add_to_run(call);
  }

  void merge(const Results& results) override {
    end_run(format::kNoPeer);
    for (const auto& [place, tally] : polls_) results.tallies.push_back(tally);
    fold_the_lesser(results.tallies);
  }

  [[nodiscard]] size_t entries() const override { return 2 * polls_.size(); }

 private:
  // A loop that polls in several places is one run, which is put down to the first.
  void add_to_run(const trace::Call& call) {
    if (!call.returned() || !is_outermost(call)) return;
    if (call.empty_polls) pass_.call_is_charged = true;
    // Another thread that polls is there to do so, and holds nobody up.
    if (process_.threads[call.thread].tid != process_.pid) return;
    if (!call.empty_polls) return end_run(sender_of(call));
    if (run_.count == 0) {
      run_ = {.site = call.site, .function = call.function->name, .groups = 1};
      run_start_ns_ = loop_start_ns_ = call.start_ns;
    }
    run_.count += call.count;
    run_.time_ns += call.time_ns();
    // Readers lay the records of one loop end to end, so only the first has its true start.
    if (call.start_ns != std::exchange(polls_end_ns_, call.end_ns)) loop_start_ns_ = call.start_ns;
    run_.other_ns = std::max(run_.other_ns, loop_start_ns_ + call.span_ns - run_start_ns_);
  }

  void end_run(int64_t peer) {
    if (run_.count >= kLeastPolls) {
      run_.peer = peer;
      run_.time_ns = polling_ns(run_.time_ns, run_.other_ns, run_.count);
      add_to(polls_, {run_.function, run_.site, peer}, run_);
    }
    run_.count = 0;
  }

  Tally run_;
  int64_t run_start_ns_ = 0;
  int64_t loop_start_ns_ = 0;  // later than that, once a call of another layer has come between two polls
  int64_t polls_end_ns_ = -1;
  std::map<std::tuple<trace::StringId, uint32_t, int64_t>, Tally> polls_;  // by function, site and peer
};

bool may_poll(const trace::Function* function) {
  using enum format::Operation;
  return function != nullptr && (function->is(kTest) || function->is(kProbe) || function->is(kOtherMessage) ||
                                 function->is(kOtherRequest) || function->is(format::Topic::kOneSided));
}

std::unique_ptr<Consumer> find_polls(Pass& pass) {
  return std::ranges::any_of(pass.process.functions, may_poll) ? std::make_unique<PollFinder>(pass) : nullptr;
}

std::vector<Finding> explain(const Evidence& evidence, const Clues& clues) {
  Places places;
  for (const Tally& polls : clues.tallies) places.add(polls, polls.time_ns);
  return places.explain(evidence, "busy_polling", [&](const Place& place, Finding& finding) {
    const Tally& sum = place.sum();
    finding.summary = fmt::format("{} polls with {}; {} that find nothing take {}.", place.who(finding),
                                  call_at(evidence, place.worst()), format_count(sum.count, "call"),
                                  format_duration(finding.cost_ns));
    finding.evidence = {fmt::format("They are spread over {}, in {} with no message in between.",
                                    format_duration(sum.other_ns), format_count(sum.groups, "run")),
                        place.share()};
    finding.advice = "Do useful work between the polls, and poll less often.";
    std::map<int64_t, int64_t> awaited_ns;
    for (const Place::Row& row : place.rows()) awaited_ns[row.tally->peer] += row.cost_ns;
    const auto [peer, peer_ns] = largest(awaited_ns).front();
    if (peer < 0) return;
    finding.evidence.push_back(
        fmt::format("{} of it ends with a message from rank {}.", format_duration(peer_ns), peer));
    finding.advice += fmt::format(
        " If there is no such work, have rank {} send sooner: a blocking wait would take as long.", peer);
  });
}

}  // namespace

const Detector kBusyPolling{find_polls, explain};

}  // namespace strait::analysis
