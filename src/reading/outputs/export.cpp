#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/units.h"
#include "reading/analysis/problems.h"
#include "reading/analysis/sample.h"
#include "reading/export/folded.h"
#include "reading/outputs/focus.h"
#include "reading/outputs/open.h"
#include "reading/outputs/outputs.h"
#include "reading/trace/stored_locations.h"
#include "recording/format/checksum.h"
#include "settings/outputs.h"

namespace strait::outputs {
namespace {

using settings::Key;

std::vector<std::string> components_for(const trace::Recording& recording, const settings::Settings& chosen) {
  const bool measured = std::any_of(recording.processes.begin(), recording.processes.end(),
                                    [](const trace::Process& process) { return process.measured_usage; });
  const bool is_default = chosen.source(Key::kComponents) == settings::Source::kDefault;
  std::vector<std::string> components = settings::chosen_components(chosen);
  if (measured && is_default) components = {"wall_clock", "cpu_clock", "peak_rss"};
  if (!measured && components != std::vector<std::string>{"wall_clock"}) {
    Console().warning(
        "this run measured CPU time and memory only for whole processes. To have them for each call, "
        "give --components to `strait run`.");
  }
  if (is_default && analysis::has_samples_that_were_asked_for(recording)) {
    components.insert(components.end(), exports::kSampledComponents.begin(),
                      exports::kSampledComponents.end());
  }
  return components;
}

std::vector<trace::Process> select_processes(const trace::Recording& recording,
                                             const settings::RankList& ranks) {
  std::vector<trace::Process> selected;
  std::set<int64_t> recorded;
  for (const trace::Process& process : recording.processes) {
    recorded.insert(process.rank);
    if (ranks.contains(process.rank)) selected.push_back(process);
  }
  const auto is_recorded = [&](const std::pair<int64_t, int64_t>& range) {
    return std::distance(recorded.lower_bound(range.first), recorded.upper_bound(range.second)) >
           range.second - range.first;
  };
  if (recorded.empty() || std::ranges::all_of(ranks.ranges, is_recorded)) return selected;
  const std::string problem = fmt::format("--ranks: {} of {} was recorded. The recording has {}.",
                                          selected.empty() ? "none" : "only a part", ranks.text(),
                                          analysis::describe_ranks(recorded));
  if (selected.empty()) throw UsageError(problem);
  Console().warning(problem);
  return selected;
}

// Exact, and in the largest unit that needs no point.
std::string time_in_name(int64_t time_ns) {
  constexpr std::array kUnits{"ns", "us", "ms", "s"};
  size_t unit = 0;
  for (; unit + 1 < kUnits.size() && time_ns % 1000 == 0; ++unit) time_ns /= 1000;
  return fmt::format("{}{}", time_ns, kUnits.at(unit));
}

// So that a part replaces neither the whole nor another part. `ranks` is empty for all.
fs::path name_of_part(const fs::path& whole, const std::string& ranks, const analysis::Focus& focus) {
  constexpr size_t kLongestList = 64;
  std::string name = whole.stem();
  if (ranks.size() > kLongestList) {
    name += fmt::format("-ranks-{:016x}", format::hash_bytes(ranks.data(), ranks.size()));
  } else if (!ranks.empty()) {
    name += "-ranks-" + ranks;
  }
  if (const auto& [window, steps] = focus; steps) {
    name += fmt::format("-steps-{}-{}", steps->first, steps->last);
  } else {
    if (window.start_ns != INT64_MIN) name += "-from-" + time_in_name(window.start_ns);
    if (window.end_ns != INT64_MAX) name += "-to-" + time_in_name(window.end_ns);
  }
  return name + whole.extension().string();
}

// An archive is several files, so any name but an anchor's is a folder for them.
fs::path destination(const std::string& named, const trace::Recording& recording, const Format& format,
                     const fs::path& name_beside_recording) {
  const fs::path name = format.file;
  fs::path path = named.empty() ? recording.folder : fs::path(named);
  std::error_code ignored;
  const bool lacks_anchor = format.is_archive() && path.extension() != name.extension();
  if (!path.has_filename() || fs::is_directory(path, ignored) || lacks_anchor) {
    path /= fs::equivalent(path, recording.folder, ignored) ? name_beside_recording : name;
  }
  refuse_inside_recording(path, recording.folder);
  make_folders(path.parent_path());
  return path;
}

}  // namespace

void export_recording(const ExportRequest& request, const settings::Settings& chosen) {
  const Format& format = *request.format;
  const trace::Recording recording = open_named_recording(request.recording);
  const analysis::Focus focus = locate_steps(recording, request.focus);
  const trace::Window& window = focus.window;
  if (format.content == Content::kSamples && !analysis::has_samples(recording)) {
    throw Error("the recording has no sampled call stacks. Record with `strait run --sample`.");
  }
  const analysis::Profile profile = analysis::check_recording(recording);
  if (window.start_ns > profile.end_ns) {
    Console().warning(fmt::format("--from is after the run's end, at {}", format_duration(profile.end_ns)));
  }
  const std::vector<trace::Process> processes = select_processes(recording, request.ranks);
  const std::string some_ranks = processes.size() < recording.processes.size() ? request.ranks.text() : "";
  const fs::path path =
      destination(request.output, recording, format, name_of_part(format.file, some_ranks, focus));
  if (!format.is_archive()) check_replaceable(path, format.kind, request.options.forces);
  const std::vector<trace::Location> locations = trace::symbolise(recording);
  {
    uint64_t event_bytes = 0;
    for (const trace::Process& process : processes) event_bytes += process.event_bytes;
    Progress progress(Console(), "writing " + display_path(path), event_bytes);
    const exports::Source source{recording, processes, locations, &progress, window};
    Target target{&format, path};
    if (format.content == Content::kProfile) target.components = components_for(recording, chosen);
    format.write(source, {&target, 1}, request.options);
  }
  for (const std::string& problem : analysis::describe_problems(profile)) {
    Console().warning("the recording is incomplete: " + problem);
  }
  for (const std::string& line :
       trace::describe_lost_locations(recording, locations, trace::LostFiles::kChanged)) {
    Console().warning(line);
  }
  if (profile.dropped != 0 && (format.content == Content::kTimeline || !window.is_whole())) {
    Console().warning(fmt::format("{} calls are only in the totals, because room ran out", profile.dropped));
  }
  Console().info(0, "wrote " + display_path(path));
}

}  // namespace strait::outputs
