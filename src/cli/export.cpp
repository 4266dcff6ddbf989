#include "export/export.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/problems.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/open.h"
#include "settings/outputs.h"

namespace strait::cli {
namespace {

using settings::Key;

settings::Settings read_choices(const Arguments& arguments) {
  settings::Settings chosen(settings::Flavour::kStrait);
  const std::vector<std::string> formats{"perfetto", "pftrace", "proto", "rocpd", "text", "txt", "json"};
  const std::string format = arguments.has("format") ? to_lower(arguments.value("format")) : "perfetto";
  if (std::count(formats.begin(), formats.end(), format) == 0) {
    throw UsageError(fmt::format("--format: '{}' is not one of perfetto, rocpd, text, json.{}", format,
                                 suggestion(format, formats)));
  }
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
  if (measured && chosen.source(Key::kComponents) == settings::Source::kDefault) {
    return {"wall_clock", "cpu_clock", "peak_rss"};
  }
  std::vector<std::string> components = settings::chosen_components(chosen);
  if (!measured && components != std::vector<std::string>{"wall_clock"}) {
    Console().warning(
        "this run measured CPU time and memory only for whole processes. To have them for each call, "
        "give --components to `strait run`.");
  }
  return components;
}

const char* usual_name(const settings::Outputs& outputs) {
  if (outputs.perfetto) return "perfetto-trace.pftrace";
  if (outputs.rocpd) return "rocpd.db";
  return outputs.text ? "wall_clock.txt" : "wall_clock.json";
}

fs::path destination(const std::string& named, const trace::Recording& recording,
                     const settings::Outputs& outputs) {
  fs::path path = named.empty() ? recording.folder : fs::path(named);
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(path, ignored)) path /= usual_name(outputs);
  if (fs::weakly_canonical(path, ignored).parent_path() == recording.folder / format::kRecordingFolder) {
    throw UsageError(fmt::format("{} is inside the recording. Name a place outside it.", path.string()));
  }
  make_folders(path.parent_path());
  return path;
}

}  // namespace

int export_recording(Words words) {
  const Arguments arguments(
      words, "strait export DIR --format FORMAT [-o PATH]\n\nWrites all ranks of a recording into one file.",
      {{"format", 'f', "FORMAT", "perfetto (the default), rocpd, or a timemory profile as text or json"},
       {"output", 'o', "PATH", "the file, or a folder for it; the default is DIR"},
       {"flat", '\0', "", "a profile by function instead of a call tree"},
       {"components", '\0', "LIST", "of wall_clock, cpu_clock and peak_rss; the default is those measured"}});
  const settings::Settings chosen = read_choices(arguments);
  const settings::Outputs outputs = settings::chosen_outputs(chosen);
  const trace::Recording recording = open_named_recording(arguments.operands(1, 1)[0]);
  const fs::path path = destination(arguments.value("output"), recording, outputs);
  const std::vector<trace::Location> locations = trace::symbolise(recording);
  {
    Progress progress(Console(), "writing " + display_path(path), recording.event_bytes());
    const exports::Source source{recording, recording.processes, locations, &progress};
    if (outputs.perfetto) exports::write_perfetto(source, path);
    if (outputs.rocpd) exports::write_rocpd(source, path, false);
    if (outputs.text || outputs.json) {
      const std::array requests{
          exports::ProfileRequest{components_for(recording, chosen), outputs.json, path}};
      exports::write_timemory(source, arguments.has("flat") || chosen.is_on(Key::kFlatProfile), requests);
    }
  }
  const analysis::Profile profile = analysis::check_recording(recording);
  for (const std::string& problem : analysis::describe_problems(profile)) {
    Console().warning("the recording is incomplete: " + problem);
  }
  if (profile.dropped != 0 && (outputs.perfetto || outputs.rocpd)) {
    Console().warning(fmt::format("{} calls are only in the totals, because room ran out", profile.dropped));
  }
  Console().info(0, "wrote " + display_path(path));
  return 0;
}

}  // namespace strait::cli
