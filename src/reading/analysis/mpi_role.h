#pragma once

#include <optional>
#include <string_view>

#include "reading/trace/recording.h"
#include "recording/format/mpi_rows.h"

namespace strait::analysis {

// What format/mpi_rows.h says of a function, in any of its forms.
struct MpiRole {
  std::string_view category;  // "p2p", "request", "collective", "rma", "io", "communicator" or "init"
  format::mpi::Rule rule;
};

// Nothing for a function of another layer. It searches by name, so keep the answer.
std::optional<MpiRole> mpi_role(const trace::Recording& recording, const trace::Function& function);

}  // namespace strait::analysis
