#include <dlfcn.h>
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

bool set_up(const settings::Settings& settings, LayerSetup& setup) {
  for (const Key key : {Key::kMpiPermitList, Key::kMpiRejectList}) {
    for (const std::string& word : settings.list(key)) {
      const auto is_named = [&](const Function& function) { return matches(to_lower(word), function); };
      if (std::any_of(kFunctions.begin(), kFunctions.end(), is_named)) continue;
      setup.warnings.push_back(
          fmt::format("{}: '{}' names no traced MPI function.{}", settings.name(key), word, hint_for(word)));
    }
  }
  setup.variables.emplace_back(format::probe_environment::kSkippedMpi, skipped_functions(settings));
  return true;
}

// MPI is not started.
Release release_of(void* handle) {
  std::array<char, 16384> text{};
  int length = 0;
  auto* describe = reinterpret_cast<int (*)(char*, int*)>(dlsym(handle, "MPI_Get_library_version"));
  if (describe != nullptr) describe(text.data(), &length);
  const std::string_view all = text.data();
  const std::string title = join(split(all.substr(0, all.find_first_of(",\n")), " \t"), " ");
  const std::vector<std::string> from_number =
      split(title.substr(std::min(title.find_first_of("0123456789"), title.size())), " ");
  return {from_number.empty() ? "" : from_number[0],
          title.starts_with("Open MPI") || title.starts_with("MPICH") ? "" : title};
}

}  // namespace

Layer pcontrol_layer() { return {.probe = "libstrait-pcontrol.so", .other_switches = {Key::kMpiPcontrol}}; }

Layer mpi_layer() {
  return {.probe = "libstrait-mpi.so",
          .tracing_switches = {Key::kUseMpi},
          .set_up = set_up,
          .libraries = {{"open_mpi", "Open MPI", "libmpi.so.40 libmpi.so.20", "ompi_mpi_comm_world",
                         release_of, kGetMpi},
                        {"mpich", "MPICH or its kin", "libmpi.so.12 libmpich.so.12 libmpi_cray.so.12",
                         "MPIR_Dup_fn", release_of, kGetMpi},
                        {"mpi_abi", "MPI-5 standard ABI", "libmpi_abi.so.1 libmpi_abi.so.0",
                         "PMPI_Abi_get_version", release_of, kGetMpi}},
          .features = {{"mpi", "tracing MPI", "probes open_mpi|mpich|mpi_abi"}}};
}

}  // namespace strait::launch
