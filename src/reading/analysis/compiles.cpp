#include "reading/analysis/compiles.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/units.h"
#include "reading/analysis/habits/places.h"
#include "reading/analysis/shares.h"
#include "reading/parallel/wire.h"
#include "reading/trace/each_call.h"
#include "recording/format/rtc_event_types.h"

namespace strait::analysis {
namespace {

namespace event_types = format::rtc;

struct Compile {
  Habit habit;  // `subject` is the program's name
  int64_t kernel;
  int64_t start_ns;
  ptrdiff_t process;  // an index into Recording::processes
  bool is_cached;
};

void add_process(const Evidence& evidence, const trace::Process& process, std::vector<Compile>& compiles) {
  const trace::Function* result = process.function(event_types::kResult.id);
  if (result == nullptr) return;
  const auto is_request = [&](const trace::Call& call) { return call.function->layer == result->layer; };
  trace::for_each_call(process, nullptr, [&](const trace::Call& call) {
    if (call.notes.empty() || call.notes[0].function != result) return;
    // The compile of a library that uses the C API is counted there.
    if (std::any_of(call.ancestors().begin(), call.ancestors().end(), is_request)) return;
    const std::string& outcome =
        evidence.recording.strings[process.text(call.notes[0].get(format::FieldKind::kText))];
    const int64_t kernel = call.notes[0].get(format::FieldKind::kAddress);
    const bool is_cached = outcome == event_types::kCachedCompile;
    if (kernel == 0 || (!is_cached && outcome != event_types::kUncachedCompile)) return;
    const Habit habit{.site = call.site,
                      .function = call.function->name,
                      .subject = process.text(call.get(format::FieldKind::kText)),
                      .rank = process.rank,
                      .run_ns = process.end_after(call.end_ns) - process.start_ns,
                      .time_ns = call.time_ns(),
                      .count = 1};
    compiles.push_back(
        {habit, kernel, call.start_ns, &process - evidence.recording.processes.data(), is_cached});
  });
}

}  // namespace

std::optional<Finding> find_repeated_compiles(const Evidence& evidence, const parallel::Team& team) {
  std::vector<Compile> all;
  for (const trace::Process* process : own_processes(evidence.recording, team)) {
    add_process(evidence, *process, all);
  }
  parallel::gather(
      team, all, [&](const std::vector<Compile>& more) { all.insert(all.end(), more.begin(), more.end()); });
  if (!team.leads()) return {};
  // A cache compiles once on each host, so its compiles are told apart by their host too.
  std::map<std::pair<int64_t, std::string>, std::vector<Compile>> compiles;
  for (const Compile& compile : all) {
    const std::string& host = evidence.recording.processes[compile.process].host;
    compiles[{compile.kernel, compile.is_cached ? host : ""}].push_back(compile);
  }

  Place place;
  uint64_t kernels = 0;
  uint64_t within_a_process = 0;
  uint64_t despite_cache = 0;
  for (auto& [kernel, alike] : compiles) {
    std::stable_sort(alike.begin(), alike.end(),
                     [](const Compile& a, const Compile& b) { return a.start_ns < b.start_ns; });
    kernels += alike.size() > 1 ? 1 : 0;
    std::set<ptrdiff_t> processes{alike[0].process};
    for (const Compile& again : std::span(alike).subspan(1)) {
      place.add(again.habit, again.habit.time_ns);
      within_a_process += processes.insert(again.process).second ? 0 : 1;
      despite_cache += again.is_cached ? 1 : 0;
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
  return finding;
}

}  // namespace strait::analysis
