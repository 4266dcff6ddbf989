// Which UCX operations each MPI or OpenSHMEM function became.
#pragma once

#include <cstdint>
#include <map>

#include "reading/analysis/totals.h"
#include "reading/trace/call.h"

namespace strait::analysis {

struct TransportKey {
  trace::StringId caller;  // the traced function around the operation; kEmptyWord when there is none
  trace::StringId operation;
  auto operator<=>(const TransportKey&) const = default;
};

// The bytes received are those of the receives that the caller posted, wherever they completed.
using Transport = std::map<TransportKey, Totals>;

}  // namespace strait::analysis
