#include "job/job_outputs.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "base/write_error.h"
#include "reading/analysis/diagnosis.h"
#include "reading/analysis/problems.h"
#include "reading/export/cost.h"
#include "reading/export/folded.h"
#include "reading/report/report.h"
#include "reading/trace/stored_locations.h"
#include "recording/format/probe_environment.h"
#include "settings/render.h"
#include "settings/sampling.h"

namespace strait::job {
namespace {

using settings::Key;

// The summary reads a recording about this many times faster than the slowest format is written.
constexpr uint64_t kSummaryFactor = 8;

// The kernel enforces the cap, exactly and for any format. SIGXFSZ is caught, so a write just fails.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(uint64_t bytes) {
    getrlimit(RLIMIT_FSIZE, &previous_);
    const rlimit lowered{std::min<rlim_t>(bytes, previous_.rlim_cur), previous_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &lowered);
  }
  ~FileSizeLimit() { setrlimit(RLIMIT_FSIZE, &previous_); }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;

 private:
  rlimit previous_{};
};

bool is_run_metadata(const fs::path& file) {
  return starts_like(file, R"(\{"rocprofiler-systems": \{"metadata": \{"command": )");
}

}  // namespace

JobOutputs::JobOutputs(const launch::JobFolder& folder, const settings::Settings& settings,
                       settings::TokenContext tokens, const Console& console)
    : folder_(folder),
      settings_(settings),
      tokens_(std::move(tokens)),
      console_(console),
      outputs_(settings::chosen_outputs(settings)) {
  tokens_.launch_unix_ns = folder.job().start_unix_ns;
}

void JobOutputs::guarded(const std::function<void()>& work) const {
  try {
    work();
  } catch (const std::exception& error) {
    if (launch::is_first_to_say(folder_.recording(), format::probe_environment::kDiskTopic, true)) {
      console_.error(
          fmt::format("{}. The recording is kept; `strait export` can convert it later.", error.what()));
    }
  }
}

JobOutputs::Afforded JobOutputs::afforded(const trace::Recording& recording) const {
  const uint64_t limit = settings_.size_bytes(Key::kExportLimit);
  if (limit == 0) return Afforded::kAll;
  // The cost is at least the records' size, and finding it may take a reading of them.
  const uint64_t cost =
      recording.event_bytes() > limit ? recording.event_bytes() : exports::cost_in_record_bytes(recording);
  if (cost <= limit) return Afforded::kAll;
  return cost / kSummaryFactor <= limit ? Afforded::kSummary : Afforded::kNothing;
}

bool JobOutputs::may_write(const fs::path& path, const OutputKind& kind) const {
  if (may_replace(path, kind)) return true;
  console_.warning(fmt::format(
      "{} is not {} that Strait wrote, so it is left as it is. `strait export {} -o FILE` writes elsewhere.",
      display_path(path), kind.name, shell_word(display_path(folder_.path()))));
  return false;
}

void JobOutputs::print_later_commands(bool with_report) const {
  if (!console_.shows(0)) return;
  const std::string folder = printable(shell_word(display_path(folder_.path())));
  std::string commands = with_report ? fmt::format("  strait report {}\n", folder) : "";
  for (const std::string& format : outputs_.formats) {
    commands += fmt::format("  strait export {} --format {}\n", folder, format);
  }
  write_to_stderr(
      fmt::format("strait: the recording is above the export limit of {}, so the job does not wait for this. "
                  "Run later:\n{}",
                  format_bytes(settings_.size_bytes(Key::kExportLimit)), commands));
}

fs::path JobOutputs::path_for(const fs::path& name, const Naming& naming) const {
  const std::string file = name.stem().string() + naming.suffix + name.extension().string();
  const std::string pattern = settings_.text(Key::kOutputPrefix) + (name.parent_path() / file).string();
  fs::path path =
      folder_.path() / fs::path(expand_tokens(pattern, naming.tokens, settings_).text).relative_path();
  make_folders(path.parent_path());
  return path;
}

void JobOutputs::write_capped(exports::Source source, Naming& naming,
                              std::span<const outputs::Target> targets) const {
  const uint64_t cap = settings_.size_bytes(Key::kMaxSize);
  const uint64_t share = cap / static_cast<uint64_t>(naming.sharers);
  uint64_t used = 0;
  for (const fs::path& path : cap != 0 ? naming.counted : std::vector<fs::path>()) {
    used += disk_usage_bytes(path);
  }
  const uint64_t room = cap == 0 ? RLIM_INFINITY : (share - std::min(share, used)) / targets.size();
  try {
    // Ranks that write at the same time would fight over the line.
    Progress progress(
        {.verbosity = naming.sharers == 1 ? console_.verbosity : -1, .silenced = console_.silenced},
        "writing " + display_path(targets[0].path), source.recording.event_bytes());
    source.progress = &progress;
    const FileSizeLimit limit(room);
    targets[0].format->write(
        source, targets,
        {.is_flat = settings_.is_on(Key::kFlatProfile),
         .is_one_of_several = !naming.suffix.empty() && source.processes.front().world_size > 1});
  } catch (const WriteError& error) {
    if (cap == 0 || error.number() != EFBIG) throw;
    console_.info(
        0, fmt::format("{} would exceed --max-size, so it was not written. `strait export {}` makes it.",
                       targets[0].path.filename().string(), shell_word(display_path(folder_.path()))));
    return;
  }
  for (const outputs::Target& target : targets) {
    const fs::path& path = target.path;
    if (!naming.suffix.empty()) naming.counted.push_back(path);
    const bool is_trace = path.extension() == ".pftrace" || path.extension() == ".proto";
    console_.info(
        0, fmt::format("wrote {}{}", display_path(path),
                       is_trace && naming.suffix.empty() ? " (open it at https://ui.perfetto.dev)" : ""));
  }
}

void JobOutputs::write_files(const exports::Source& source, const std::vector<std::string>& formats,
                             Naming& naming) const {
  const bool beside_ranks = naming.suffix.empty() && settings_.is_on(Key::kUsePid);
  std::vector<const outputs::Format*> profile_formats;
  for (const outputs::Format& format : outputs::formats()) {
    if (std::ranges::count(formats, format.name) == 0) continue;
    if (format.content == outputs::Content::kProfile) {
      profile_formats.push_back(&format);
      continue;
    }
    const fs::path name = format.file_setting ? settings_.text(*format.file_setting) : format.file;
    const outputs::Target target{
        &format,
        path_for(beside_ranks ? fs::path("merged").replace_extension(name.extension()) : name, naming)};
    if (may_write(target.path, format.kind)) write_capped(source, naming, {&target, 1});
  }
  std::vector<std::string> components = settings::chosen_components(settings_);
  if (settings::asks_for_samples(settings_)) {
    components.insert(components.end(), exports::kSampledComponents.begin(),
                      exports::kSampledComponents.end());
  }
  std::vector<outputs::Target> profiles;
  for (const std::string& component : components) {
    for (const outputs::Format* format : profile_formats) {
      const fs::path path = path_for(component + fs::path(format->file).extension().string(), naming);
      if (may_write(path, format->kind)) profiles.push_back({format, path, {component}});
    }
  }
  if (!profiles.empty()) write_capped(source, naming, profiles);
}

void JobOutputs::write_metadata(const trace::Process& process, const Naming& naming) const {
  const std::string text =
      settings::render_with_metadata(settings_, {{"command", shell_command(tokens_.command)},
                                                 {"host", process.host},
                                                 {"pid", process.pid},
                                                 {"rank", process.rank},
                                                 {"mpi", process.library}});
  const fs::path path = path_for("metadata.json", naming);
  if (may_write(path, {"the metadata of a run", is_run_metadata})) write_output(path, text);
}

void JobOutputs::write_for_rank(const trace::RankFiles& files, int64_t ranks) const {
  if (!settings_.is_on(Key::kUsePid) || outputs_.formats.empty()) return;
  guarded([&] {
    trace::Recording recording = trace::open_recording(folder_.path(), files);
    if (afforded(recording) != Afforded::kAll) return;
    // A program that made no traced call still gets its files, since scripts look for them.
    if (recording.processes.empty()) recording.add_idle_process(files.slot, tokens_.pid, tokens_.command);
    const std::vector<trace::Location> locations = trace::symbolise(recording);
    for (std::span<const trace::Process> rest(recording.processes); !rest.empty();) {
      const trace::Process& first = rest[0];
      const auto count = static_cast<size_t>(
          std::count_if(rest.begin(), rest.end(), [&](const auto& p) { return p.rank == first.rank; }));
      Naming naming{
          .tokens = tokens_, .sharers = std::max<int64_t>(ranks, 1), .counted = files.paths(folder_.path())};
      if (tokens_.rank || first.world_size != 0) naming.tokens.rank = first.rank;
      naming.suffix = fmt::format("-{}", naming.tokens.rank.value_or(tokens_.pid));
      write_files({recording, rest.first(count), locations}, outputs_.formats, naming);
      if (settings_.flavour() == settings::Flavour::kRocm) write_metadata(first, naming);
      rest = rest.subspan(count);
    }
  });
}

void JobOutputs::print_summary(const trace::Recording& recording, const std::string& summary) const {
  write_to_stderr("\n" + summary + "\n");
  if (settings::asks_for_samples(settings_) && !analysis::has_samples(recording)) {
    console_.info(
        0,
        "no call stack was sampled. A program has no samples if it is linked statically, if "
        "LD_PRELOAD does not reach it, or if it computes for only a few milliseconds after the delay.");
  }
  console_.info(0, "recorded " + display_path(folder_.path()));
}

void JobOutputs::write_merged(const trace::Recording& recording,
                              const std::vector<trace::Location>& locations) const {
  const bool ranks_have_files = settings_.is_on(Key::kUsePid);
  // Where each rank has its own files, only the trace is merged as well.
  std::vector<std::string> merged = outputs_.formats;
  if (ranks_have_files) {
    std::erase_if(merged, [&](const std::string& format) {
      return format != "perfetto" || analysis::world_size_of(recording) <= 1;
    });
  }
  Naming naming{.tokens = tokens_, .counted = {folder_.path()}};
  // Which rank merges is chance, and must not show in a name.
  naming.tokens.rank = 0;
  write_files({recording, recording.processes, locations}, merged, naming);
  if (settings_.flavour() == settings::Flavour::kRocm && !ranks_have_files && !recording.processes.empty()) {
    write_metadata(recording.processes[0], naming);
  }
}

void JobOutputs::write_for_job(Parts parts) const {
  guarded([&] {
    trace::Recording recording = trace::open_recording(folder_.path());
    const std::vector<trace::Location> locations = trace::symbolise(recording);
    if (parts.files) {
      guarded([&] { trace::store_locations(recording, locations, settings_.size_bytes(Key::kMaxSize)); });
    }
    if (!outputs_.summary && outputs_.formats.empty()) {
      if (parts.summary) console_.info(0, "recorded " + display_path(folder_.path()));
      return;
    }
    const Afforded work = afforded(recording);
    if (work == Afforded::kNothing) {
      if (parts.summary) print_later_commands(true);
      return;
    }
    if (parts.summary && console_.shows(0)) {
      const auto [profile, diagnosis] = analysis::examine(recording, locations, console_);
      print_summary(recording,
                    report::render_terminal(
                        {recording, profile, locations, &diagnosis},
                        report::Length::of_top(static_cast<int64_t>(settings_.number(Key::kSummaryRows)))));
    } else if (parts.files && !outputs_.formats.empty() && work == Afforded::kAll) {
      analysis::align_clocks(recording, console_);
    }
    if (outputs_.formats.empty()) return;
    if (work != Afforded::kAll) {
      if (parts.summary) print_later_commands(false);
    } else if (parts.files) {
      write_merged(recording, locations);
    }
  });
}

}  // namespace strait::job
