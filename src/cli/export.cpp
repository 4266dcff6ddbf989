#include "reading/export/export.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/arguments.h"
#include "cli/destination.h"
#include "cli/open.h"
#include "cli/output_kinds.h"
#include "reading/analysis/problems.h"
#include "reading/export/folded.h"
#include "reading/trace/stored_locations.h"
#include "recording/format/checksum.h"
#include "settings/outputs.h"
#include "settings/rank_filter.h"

namespace strait::cli {
namespace {

using settings::Key;

std::string read_format(const Arguments& arguments) {
  const std::vector<std::string> formats{"perfetto", "pftrace", "proto",  "rocpd", "text",
                                         "txt",      "json",    "folded", "otf2"};
  std::string format = arguments.has("format") ? to_lower(arguments.value("format")) : "perfetto";
  if (std::count(formats.begin(), formats.end(), format) == 0) {
    throw UsageError(fmt::format("--format: '{}' is not one of perfetto, rocpd, text, json, folded, otf2.{}",
                                 format, suggestion(format, formats)));
  }
  return format;
}

settings::Settings read_choices(const Arguments& arguments, const std::string& format) {
  settings::Settings chosen(settings::Flavour::kStrait);
  chosen.read_environment();
  chosen.read_config_files();
  chosen.set(Key::kOutputFormat, format, settings::Source::kFlag, "--format");
  if (arguments.has("components")) {
    chosen.set(Key::kComponents, arguments.value("components"), settings::Source::kFlag, "--components");
  }
  settings::settle_outputs(chosen);
  return chosen;
}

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
  if (is_default && analysis::has_samples(recording)) {
    components.insert(components.end(), exports::kSampledComponents.begin(),
                      exports::kSampledComponents.end());
  }
  return components;
}

struct UsualFile {
  const char* name;
  const OutputKind* kind;  // null for OTF2, whose writer checks the several files of an archive
};

UsualFile usual_file(const settings::Outputs& outputs) {
  if (outputs.perfetto) return {"perfetto-trace.pftrace", &kPerfettoTrace};
  if (outputs.rocpd) return {"rocpd.db", &kRocpdDatabase};
  if (outputs.folded) return {exports::kFoldedFile, &kFoldedStacks};
  if (outputs.text) return {"wall_clock.txt", &kTextProfile};
  if (outputs.json) return {"wall_clock.json", &kJsonProfile};
  return {"traces.otf2", nullptr};
}

int64_t read_time_ns(const Arguments& arguments, std::string_view flag, int64_t absent) {
  if (!arguments.has(flag)) return absent;
  const std::string text = to_lower(trim(arguments.value(flag)));
  for (const auto& [unit, unit_ns] : {std::pair<std::string_view, double>{"ns", 1},
                                      {"us", 1e3},
                                      {"ms", 1e6},
                                      {"s", 1e9},
                                      {"min", 6e10},
                                      {"", 1e9}}) {
    if (!text.ends_with(unit)) continue;
    const std::optional<double> number = parse_number(text.substr(0, text.size() - unit.size()));
    if (number && *number >= 0 && *number * unit_ns < 0x1p62) return std::llround(*number * unit_ns);
  }
  throw UsageError(
      fmt::format("--{}: '{}' is not a time since the start of the run, such as 2.5, 300ms or 4min.", flag,
                  arguments.value(flag)));
}

trace::Window read_window(const Arguments& arguments) {
  const trace::Window window{read_time_ns(arguments, "from", INT64_MIN),
                             read_time_ns(arguments, "to", INT64_MAX)};
  if (window.end_ns <= std::max<int64_t>(window.start_ns, 0)) {
    throw UsageError("--to must be later than --from, and than 0.");
  }
  return window;
}

settings::RankList read_ranks(const Arguments& arguments) {
  if (arguments.has("ranks") && trim(arguments.value("ranks")).empty()) {
    throw UsageError("--ranks needs a list, such as 0-3,8.");
  }
  try {
    return settings::RankList::parse(arguments.value("ranks"));
  } catch (const Error& error) {
    throw UsageError(fmt::format("--ranks: {}", error.what()));
  }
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
fs::path name_of_part(const fs::path& whole, const std::string& ranks, const trace::Window& window) {
  constexpr size_t kLongestList = 64;
  std::string name = whole.stem();
  if (ranks.size() > kLongestList) {
    name += fmt::format("-ranks-{:016x}", format::hash_bytes(ranks.data(), ranks.size()));
  } else if (!ranks.empty()) {
    name += "-ranks-" + ranks;
  }
  if (window.start_ns != INT64_MIN) name += "-from-" + time_in_name(window.start_ns);
  if (window.end_ns != INT64_MAX) name += "-to-" + time_in_name(window.end_ns);
  return name + whole.extension().string();
}

// An OTF2 archive is several files, so any name but an anchor's is a folder for them.
fs::path destination(const std::string& named, const trace::Recording& recording, const fs::path& name,
                     const fs::path& name_beside_recording) {
  fs::path path = named.empty() ? recording.folder : fs::path(named);
  std::error_code ignored;
  const bool lacks_anchor = name.extension() == ".otf2" && path.extension() != ".otf2";
  if (!path.has_filename() || fs::is_directory(path, ignored) || lacks_anchor) {
    path /= fs::equivalent(path, recording.folder, ignored) ? name_beside_recording : name;
  }
  refuse_inside_recording(path, recording.folder);
  make_folders(path.parent_path());
  return path;
}

}  // namespace

int export_recording(Words words) {
  const Arguments arguments(
      words,
      "strait export DIR --format FORMAT [-o PATH]\n\nWrites the ranks of a recording into one file, or one "
      "OTF2 archive.",
      {{"format", 'f', "FORMAT",
        "perfetto (the default), rocpd, otf2, folded stacks, or a timemory profile as text or json"},
       {"output", 'o', "PATH", "the file, or a folder for it; the default is DIR"},
       {"force", '\0', "", "replace a file that is no earlier export in this format"},
       {"ranks", '\0', "LIST", "only these ranks, such as 0-3,8"},
       {"from", '\0', "TIME", "only from this time since the start of the run: 2.5 (seconds), 300ms, 4min"},
       {"to", '\0', "TIME", "only until this time"},
       {"flat", '\0', "", "a profile by function instead of a call tree"},
       {"components", '\0', "LIST", "of wall_clock, cpu_clock and peak_rss; the default is those measured"}});
  const std::string format = read_format(arguments);
  // `strait run` does not write OTF2, so the settings do not know it.
  const bool otf2 = format == "otf2";
  const settings::Settings chosen = read_choices(arguments, otf2 ? "raw" : format);
  const settings::Outputs outputs = settings::chosen_outputs(chosen);
  const trace::Window window = read_window(arguments);
  const settings::RankList ranks = read_ranks(arguments);
  const trace::Recording recording = open_named_recording(arguments.operands(1, 1)[0]);
  if (outputs.folded && !analysis::has_samples(recording)) {
    throw Error("the recording has no sampled call stacks. Record with `strait run --sample`.");
  }
  const analysis::Profile profile = analysis::check_recording(recording);
  if (window.start_ns > profile.end_ns) {
    Console().warning(fmt::format("--from is after the run's end, at {}", format_duration(profile.end_ns)));
  }
  const std::vector<trace::Process> processes = select_processes(recording, ranks);
  const UsualFile usual = usual_file(outputs);
  const std::string some_ranks = processes.size() < recording.processes.size() ? ranks.text() : "";
  const fs::path path = destination(arguments.value("output"), recording, usual.name,
                                    name_of_part(usual.name, some_ranks, window));
  if (usual.kind != nullptr) check_replaceable(path, *usual.kind, arguments.has("force"));
  const std::vector<trace::Location> locations = trace::symbolise(recording);
  {
    uint64_t event_bytes = 0;
    for (const trace::Process& process : processes) event_bytes += process.event_bytes;
    Progress progress(Console(), "writing " + display_path(path), event_bytes);
    const exports::Source source{recording, processes, locations, &progress, window};
    if (otf2) exports::write_otf2(source, path, arguments.has("force"));
    if (outputs.folded) exports::write_folded(source, path);
    if (outputs.perfetto) exports::write_perfetto(source, path);
    if (outputs.rocpd) exports::write_rocpd(source, path, false);
    if (outputs.text || outputs.json) {
      const std::array requests{
          exports::ProfileRequest{components_for(recording, chosen), outputs.json, path}};
      exports::write_timemory(source, arguments.has("flat") || chosen.is_on(Key::kFlatProfile), requests);
    }
  }
  for (const std::string& problem : analysis::describe_problems(profile)) {
    Console().warning("the recording is incomplete: " + problem);
  }
  for (const std::string& line :
       trace::describe_lost_locations(recording, locations, trace::LostFiles::kChanged)) {
    Console().warning(line);
  }
  if (profile.dropped != 0 && (outputs.perfetto || outputs.rocpd || otf2 || !window.is_whole())) {
    Console().warning(fmt::format("{} calls are only in the totals, because room ran out", profile.dropped));
  }
  Console().info(0, "wrote " + display_path(path));
  return 0;
}

}  // namespace strait::cli
