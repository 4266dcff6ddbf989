#include <dlfcn.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"
#include "recording/format/mpi_functions.h"
#include "recording/format/probe_environment.h"
#include "recording/launch/function_filter.h"
#include "recording/launch/layers.h"

namespace strait::launch {
namespace {

using format::mpi::Function;
using format::mpi::kFunctions;
using settings::Key;

// A name without MPI_ is accepted, and a name stands for its large-count form too.
bool matches(const std::string& word, size_t index) {
  const Function& function = kFunctions[index];
  if (word == "all" || word == function.category) return true;
  const std::string pattern = word.starts_with("mpi_") ? word : "mpi_" + word;
  const std::string name = to_lower(function.name());
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0 ||
         fnmatch((pattern + "_c").c_str(), name.c_str(), 0) == 0;
}

std::vector<std::string> all_names() {
  std::vector<std::string> names;
  for (const Function& function : kFunctions) {
    names.emplace_back(function.name());
    if (!function.category.empty()) names.emplace_back(function.category);
  }
  return names;
}

constexpr FunctionFilter kFilter{
    Key::kMpiPermitList, Key::kMpiRejectList, matches, "MPI function", "MPI_", all_names};

bool set_up(const settings::Settings& settings, LayerSetup& setup) {
  setup.variables.emplace_back(format::probe_environment::kSkippedMpi,
                               kFilter.apply(std::string(kFunctions.size(), '0'), settings, setup.warnings));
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
