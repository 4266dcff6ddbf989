// What some calls add up to.
#pragma once

#include <cstdint>

namespace strait::analysis {

struct Totals {
  uint64_t count = 0;   // of those that returned
  int64_t time_ns = 0;  // of open calls too; a call inside another of the same function adds none
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;

  Totals& operator+=(const Totals& other) {
    count += other.count;
    time_ns += other.time_ns;
    bytes_sent += other.bytes_sent;
    bytes_received += other.bytes_received;
    return *this;
  }
};

}  // namespace strait::analysis
