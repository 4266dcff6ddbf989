#include "reading/analysis/mpi_role.h"

#include <unordered_map>

#include "recording/format/mpi_functions.h"

namespace strait::analysis {

std::optional<MpiRole> mpi_role(const trace::Recording& recording, const trace::Function& function) {
  static const auto kRoles = [] {
    std::unordered_map<std::string_view, MpiRole> roles;
    for (const format::mpi::Function& f : format::mpi::kFunctions) {
      roles.emplace(f.name(), MpiRole{f.category, f.rule});
    }
    return roles;
  }();
  if (recording.strings[function.layer] != format::mpi::kLayer) return std::nullopt;
  const auto found = kRoles.find(recording.strings[function.name]);
  return found != kRoles.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace strait::analysis
