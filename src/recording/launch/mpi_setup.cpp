#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"
#include "recording/format/mpi_functions.h"
#include "recording/format/probe_environment.h"
#include "recording/launch/layers.h"

namespace strait::launch {
namespace {

using format::mpi::Function;
using format::mpi::kFunctions;
using settings::Key;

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

std::string skipped_functions(const settings::Settings& settings) {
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

LayerSetup set_up_mpi(const settings::Settings& settings) {
  LayerSetup setup;
  for (const Key key : {Key::kMpiPermitList, Key::kMpiRejectList}) {
    for (const std::string& word : settings.list(key)) {
      const auto is_named = [&](const Function& function) { return matches(to_lower(word), function); };
      if (std::any_of(kFunctions.begin(), kFunctions.end(), is_named)) continue;
      setup.warnings.push_back(
          fmt::format("{}: '{}' names no traced MPI function.{}", settings.name(key), word, hint_for(word)));
    }
  }
  if (settings.is_on(Key::kMpiPcontrol)) setup.probes.push_back("libstrait-pcontrol.so");
  if (!settings.is_on(Key::kUseMpi)) return setup;
  setup.probes.push_back("libstrait-mpi.so");
  setup.variables.emplace_back(format::probe_environment::kSkippedMpi, skipped_functions(settings));
  return setup;
}

}  // namespace strait::launch
