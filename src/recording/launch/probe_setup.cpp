#include "recording/launch/probe_setup.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "base/error.h"
#include "base/text.h"
#include "recording/format/probe_environment.h"
#include "settings/outputs.h"

namespace strait::launch {
namespace {

using settings::Key;
namespace probe = format::probe_environment;

std::string in_front_of(const char* variable, const std::string& value) {
  return environment(variable).empty() ? value : value + ":" + environment(variable);
}

// Every process of the rank gets the same edges, however late it starts.
void add_window(const settings::Settings& settings, Variables& variables) {
  const auto setting_ns = [&](Key key) {
    constexpr double kLongestSeconds = 1e9;
    return static_cast<int64_t>(std::clamp(settings.number(key), 0.0, kLongestSeconds) * 1e9);
  };
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  const int64_t delay_ns = setting_ns(Key::kTraceDelay);
  const int64_t duration_ns = setting_ns(Key::kTraceDuration);
  const int64_t start_ns = now.tv_sec * 1'000'000'000 + now.tv_nsec + delay_ns;
  variables.emplace_back(probe::kWindowStartNs, std::to_string(delay_ns != 0 ? start_ns : 0));
  variables.emplace_back(probe::kWindowEndNs, std::to_string(duration_ns != 0 ? start_ns + duration_ns : 0));
}

}  // namespace

void preload(std::vector<fs::path> probes, Variables& variables) {
  // The loader would end the program if the probes' own dependency were missing.
  const fs::path recorder = installed_probe("libstrait-record.so");
  const fs::path folder = recorder.parent_path();
  // Last, since it takes the next library to be none of Strait's. It brings the recorder, which answers
  // <strait/regions.h> even when every layer is off.
  probes.push_back(installed_probe("libstrait-loader.so"));
  // LD_PRELOAD is split at spaces, and the search path is not.
  const bool has_space = folder.string().find(' ') != std::string::npos;
  if (has_space) variables.emplace_back("LD_LIBRARY_PATH", in_front_of("LD_LIBRARY_PATH", folder));
  std::vector<std::string> entries;
  entries.reserve(probes.size());
  for (const fs::path& path : probes) entries.push_back(has_space ? path.filename() : path);
  variables.emplace_back("LD_PRELOAD", in_front_of("LD_PRELOAD", join(entries, ":")));
  // AddressSanitizer refuses to start behind any other library, unless told that this one does not matter.
  variables.emplace_back("ASAN_OPTIONS", in_front_of("ASAN_OPTIONS", "verify_asan_link_order=0"));
}

fs::path own_executable() { return fs::read_symlink("/proc/self/exe"); }

fs::path installed_probe(const char* library) {
  fs::path path = own_executable().parent_path().parent_path() / STRAIT_PROBE_FOLDER / library;
  if (!path_exists(path)) {
    throw InstallationError(
        fmt::format("{} is missing, so Strait's installation is incomplete", path.string()));
  }
  if (path.string().find(':') != std::string::npos) {
    throw InstallationError(
        fmt::format("{} cannot be preloaded, because its path has a colon", path.string()));
  }
  return path;
}

Variables probe_variables(const settings::Settings& settings, const LayerSetup& layers, const Spool& spool,
                          const Console& console) {
  const bool measures_usage = settings::chosen_components(settings) != std::vector<std::string>{"wall_clock"};
  Variables variables{{probe::kLogFolder, spool.path()},
                      {probe::kNoticeFolder, spool.recording()},
                      {probe::kSlot, std::to_string(spool.slot())},
                      {probe::kClock, settings.text(Key::kClock)},
                      {probe::kMeasureUsage, measures_usage ? "1" : "0"},
                      {probe::kQuiet, console.shows(0) ? "0" : "1"}};
  add_window(settings, variables);
  variables.insert(variables.end(), layers.variables.begin(), layers.variables.end());
  for (const auto& [variable, library] : layers.injections) {
    variables.emplace_back(variable, installed_probe(library));
  }
  std::vector<fs::path> probes;
  probes.reserve(layers.probes.size());
  for (const char* library : layers.probes) probes.push_back(installed_probe(library));
  preload(std::move(probes), variables);
  return variables;
}

}  // namespace strait::launch
