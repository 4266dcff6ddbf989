#pragma once

#include <cstdint>

namespace strait::gpu {

// Converts a vendor's nanoseconds to the log's ticks. It is not for several threads at once.
class ForeignClock {
 public:
  // Call it before each batch of conversions, and once when tracing starts. The two clocks drift, so a time
  // converts best when it is close to a reading.
  void read(uint64_t (*now_ns)());

  [[nodiscard]] uint64_t ticks_at(uint64_t ns) const;
  [[nodiscard]] bool is_since_start(uint64_t ns) const;

 private:
  struct Pair {
    uint64_t ticks = 0;
    uint64_t ns = 0;
  };

  uint64_t start_ns_ = 0;
  Pair base_;  // the rate is measured from here
  Pair latest_;
  double ticks_per_ns_ = 1;
};

}  // namespace strait::gpu
