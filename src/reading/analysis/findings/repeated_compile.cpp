// The finding repeated_compile: the same kernel, compiled more than once. A tally is one compile, and its
// subject the name of the program that was compiled.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/units.h"
#include "reading/analysis/findings/places.h"
#include "recording/format/rtc_event_types.h"

namespace strait::analysis {
namespace {

using format::FieldRole;

enum Detail : uint8_t { kKernel, kStartNs, kIsCached };

bool is_request(const trace::Call& call) { return call.function->is(format::Operation::kCompile); }

class CompileFinder final : public Consumer {
 public:
  using Consumer::Consumer;

  [[nodiscard]] bool wants(const trace::Function& function) const override {
    return function.is(format::Operation::kCompile);
  }

  void add(const trace::Call& call) override {
    // The compile of a library that uses the C API is counted there.
    if (call.notes.empty() || std::ranges::any_of(call.ancestors(), is_request)) return;
    const std::string& outcome =
        pass_.recording.strings[process_.text(call.notes[0].get(FieldRole::kOutcome))];
    const int64_t kernel = call.notes[0].get(FieldRole::kKernelId);
    const bool is_cached = outcome == format::rtc::kCachedCompile;
    if (kernel == 0 || (!is_cached && outcome != format::rtc::kUncachedCompile)) return;
    compiles_.push_back({.site = call.site,
                         .function = call.function->name,
                         .subject = process_.text(call.get(format::FieldKind::kText)),
                         .details = {kernel, call.start_ns, is_cached ? 1 : 0},
                         .time_ns = call.time_ns(),
                         .count = 1,
                         .run_ns = process_.end_after(call.end_ns) - process_.start_ns});
  }

  void merge(const Results& results) override { results.tallies = std::move(compiles_); }

 private:
  std::vector<Tally> compiles_;
};

std::vector<Finding> explain(const Evidence& evidence, const Clues& clues) {
  // A cache compiles once on each host, so its compiles are told apart by their host too.
  std::map<std::pair<int64_t, std::string>, std::vector<Tally>> compiles;
  for (const Tally& compile : clues.tallies) {
    const std::string& host = evidence.recording.processes[compile.process].host;
    compiles[{compile.details[kKernel], compile.details[kIsCached] != 0 ? host : ""}].push_back(compile);
  }

  Place place;
  uint64_t kernels = 0;
  uint64_t within_a_process = 0;
  uint64_t despite_cache = 0;
  for (auto& [kernel, alike] : compiles) {
    std::ranges::stable_sort(alike, {}, [](const Tally& compile) { return compile.details[kStartNs]; });
    kernels += alike.size() > 1 ? 1 : 0;
    std::set<uint32_t> processes{alike[0].process};
    for (const Tally& again : std::span(alike).subspan(1)) {
      place.add(again, again.time_ns);
      within_a_process += processes.insert(again.process).second ? 0 : 1;
      despite_cache += again.details[kIsCached];
    }
  }
  std::optional<Finding> finding = place.finding(evidence, "repeated_compile");
  if (!finding) return {};
  const uint64_t repeats = place.sum().count;
  finding->summary =
      fmt::format("{} compiles what was compiled before, with {}; that takes {} in {} of {}.",
                  place.who(*finding), call_at(evidence, place.worst()), format_duration(finding->cost_ns),
                  format_count(repeats, "repeat"), format_count(kernels, "kernel"));
  finding->evidence = {fmt::format("{} of the repeats are in the same process, and {} in another.",
                                   format_count(within_a_process), format_count(repeats - within_a_process)),
                       place.share()};
  if (const std::string& name = evidence.recording.strings[place.worst().subject]; !name.empty()) {
    finding->evidence.push_back(fmt::format("The costliest is '{}'.", name));
  }
  finding->advice = despite_cache > repeats / 2 ? "The kernel cache did not keep them. Give it a node-local "
                                                  "folder that it can write, with STRAIT_CACHE_DIR."
                                                : "Put `strait cache run --` before the program: each node "
                                                  "then compiles a kernel once, and later runs not at all.";
  return {*finding};
}

}  // namespace

const Detector kRepeatedCompile{make_consumer<CompileFinder>, explain};

}  // namespace strait::analysis
