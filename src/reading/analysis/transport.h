// Which UCX operations each MPI or OpenSHMEM function became.
#pragma once

#include <cstdint>
#include <map>

#include "reading/trace/call.h"

namespace strait::analysis {

struct TransportKey {
  trace::StringId caller;  // the traced function around the operation; kEmptyWord when there is none
  trace::StringId operation;
  auto operator<=>(const TransportKey&) const = default;
};

struct TransportSums {
  uint64_t count = 0;
  int64_t time_ns = 0;
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;  // by the receives that the caller posted, wherever they completed

  TransportSums& operator+=(const TransportSums& other);
};

struct Transport {
  std::map<TransportKey, TransportSums> operations;

  Transport& operator+=(const Transport& other);
};

}  // namespace strait::analysis
