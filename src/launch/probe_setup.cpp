#include "launch/probe_setup.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "format/mpi_functions.h"
#include "format/probe_environment.h"
#include "settings/outputs.h"

namespace strait::launch {
namespace {

using format::mpi::Function;
using format::mpi::kFunctions;
using settings::Key;
namespace probe = format::probe_environment;

// A name without MPI_ is accepted, and a name stands for its large-count form too.
bool matches(const std::string& word, const Function& function) {
  if (word == "all" || word == function.category) return true;
  const std::string pattern = word.starts_with("mpi_") ? word : "mpi_" + word;
  const std::string name = to_lower(function.name());
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0 ||
         fnmatch((pattern + "_c").c_str(), name.c_str(), 0) == 0;
}

std::string hint_for(const std::string& word) {
  std::vector<std::string> names;
  for (const Function& function : kFunctions) {
    names.emplace_back(function.name());
    if (!function.category.empty()) names.emplace_back(function.category);
  }
  const std::string hint = suggestion(word, names);
  return !hint.empty() ? hint : suggestion("MPI_" + word, names);
}

std::string in_front_of(const char* variable, const std::string& value) {
  return environment(variable).empty() ? value : value + ":" + environment(variable);
}

void preload(const char* library, Variables& variables) {
  const fs::path path = own_executable().parent_path().parent_path() / STRAIT_PROBE_FOLDER / library;
  if (!path_exists(path)) {
    throw Error(fmt::format("{} is missing, so Strait's installation is incomplete", path.string()));
  }
  if (path.string().find(':') != std::string::npos) {
    throw Error(fmt::format("{} cannot be preloaded, because its path has a colon", path.string()));
  }
  // LD_PRELOAD is split at spaces, and the search path is not.
  const bool has_space = path.string().find(' ') != std::string::npos;
  if (has_space) {
    variables.emplace_back("LD_LIBRARY_PATH", in_front_of("LD_LIBRARY_PATH", path.parent_path()));
  }
  variables.emplace_back("LD_PRELOAD", in_front_of("LD_PRELOAD", has_space ? library : path.string()));
  // AddressSanitizer refuses to start behind any other library, unless told that this one does not matter.
  variables.emplace_back("ASAN_OPTIONS", in_front_of("ASAN_OPTIONS", "verify_asan_link_order=0"));
}

std::string skipped_mpi_functions(const settings::Settings& settings) {
  const std::vector<std::string> permitted = settings.list(Key::kMpiPermitList);
  const std::vector<std::string> rejected = settings.list(Key::kMpiRejectList);
  std::string skipped;
  for (const Function& function : kFunctions) {
    const auto names_it = [&](const std::string& word) { return matches(to_lower(word), function); };
    const bool traced = (permitted.empty() || std::any_of(permitted.begin(), permitted.end(), names_it)) &&
                        std::none_of(rejected.begin(), rejected.end(), names_it);
    skipped += traced ? '0' : '1';
  }
  return skipped;
}

}  // namespace

fs::path own_executable() { return fs::read_symlink("/proc/self/exe"); }

std::vector<std::string> check_mpi_lists(const settings::Settings& settings) {
  std::vector<std::string> warnings;
  for (const Key key : {Key::kMpiPermitList, Key::kMpiRejectList}) {
    for (const std::string& word : settings.list(key)) {
      const auto is_named = [&](const Function& function) { return matches(to_lower(word), function); };
      if (std::any_of(kFunctions.begin(), kFunctions.end(), is_named)) continue;
      warnings.push_back(
          fmt::format("{}: '{}' names no traced MPI function.{}", settings.name(key), word, hint_for(word)));
    }
  }
  return warnings;
}

Variables probe_variables(const settings::Settings& settings, const Spool& spool, const Console& console) {
  const bool measures_usage = settings::chosen_components(settings) != std::vector<std::string>{"wall_clock"};
  Variables variables{{probe::kLogFolder, spool.path()},
                      {probe::kNoticeFolder, spool.recording()},
                      {probe::kSlot, std::to_string(spool.slot())},
                      {probe::kClock, settings.text(Key::kClock)},
                      {probe::kMeasureUsage, measures_usage ? "1" : "0"},
                      {probe::kQuiet, console.shows(0) ? "0" : "1"}};
  if (settings.is_on(Key::kUseMpi)) {
    variables.emplace_back(probe::kSkippedMpi, skipped_mpi_functions(settings));
    preload("libstrait-mpi.so", variables);
  }
  return variables;
}

}  // namespace strait::launch
