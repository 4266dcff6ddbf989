// Finds what the threads of an unfinished process were doing where its log ends.
#include <map>
#include <set>

#include "reading/analysis/consumer.h"
#include "reading/analysis/sample.h"

namespace strait::analysis {
namespace {

using Kind = Whereabouts::Kind;

class WhereaboutsFinder final : public Consumer {
 public:
  explicit WhereaboutsFinder(Pass& pass) : Consumer(pass) {
    const format::RankEnd* end = pass.recording.end_of(process_);
    was_cut_short_ = process_.must_finish || end == nullptr || end->signal != 0;
    has_sites_ = std::ranges::any_of(process_.sites, [](uint32_t site) { return site != 0; });
  }

  [[nodiscard]] bool wants(const trace::Function& function) const override {
    if (function.is_span) return was_cut_short_ && function.at.has(format::FieldKind::kStack);
    return !function.hidden && (was_cut_short_ || has_sites_);
  }

  void add(const trace::Call& call) override {
    if (call.function->is_span) return add_sample(call);
    if (call.state == trace::CallState::kOpen) return add_open_call(call);
    if (!was_cut_short_ || call.function->is_region) return;
    // Of the threads that are outside any call, most have simply ended.
    if (call.empty_polls || process_.threads[call.thread].tid == process_.pid) {
      latest_[call.thread] = {call.empty_polls ? Kind::kPolling : Kind::kAfter, &process_, call};
    } else {
      latest_.erase(call.thread);
    }
  }

  void merge(const Results& results) override {
    if (sample_.process != nullptr) results.rank.last_samples.push_back(sample_);
    for (const auto& [thread, where] : latest_) found_.push_back(where);
    std::multimap<uint32_t, const Whereabouts*> by_thread;
    for (const Whereabouts& where : found_) by_thread.emplace(where.call.thread, &where);
    for (const auto& [thread, where] : by_thread) {
      trace::Call& kept = results.rank.whereabouts.emplace_back(*where).call;
      kept.notes = {};
      kept.depth = 0;
    }
  }

 private:
  void add_sample(const trace::Call& call) {
    const std::optional<Sample> sample = read_sample(process_, call);
    if (!sample || sample->tid != process_.pid || sample->end_ns < sample_.end_ns) return;
    const bool is_same = sample_.process != nullptr && sample->stack == sample_.stack;
    sample_ = {&process_, sample->stack, sample->is_asleep, is_same ? sample_.since_ns : sample->start_ns,
               sample->end_ns};
  }

  // A thread's open calls come after all its others, the innermost first.
  void add_open_call(const trace::Call& call) {
    if (!call.function->is_region) latest_.erase(call.thread);
    // Of the program's own functions, only the innermost.
    if (call.function->is(format::Operation::kFunction) && !in_functions_.insert(call.thread).second) return;
    // A program may exit in order from inside a range, or while another thread waits for a GPU. Neither has a
    // site.
    if (was_cut_short_ || call.site != 0) found_.push_back({Kind::kInside, &process_, call});
  }

  bool was_cut_short_;
  bool has_sites_;
  LastSample sample_{};
  std::map<uint32_t, Whereabouts> latest_;  // by thread
  std::set<uint32_t> in_functions_;
  std::vector<Whereabouts> found_;
};

}  // namespace

std::unique_ptr<Consumer> find_whereabouts(Pass& pass) {
  return pass.process.finished ? nullptr : std::make_unique<WhereaboutsFinder>(pass);
}

}  // namespace strait::analysis
