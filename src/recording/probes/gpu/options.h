// What the launcher asked of the GPU layers. It is copied when the library loads.
#pragma once

#include <climits>
#include <cstdint>

#include <array>
#include <string_view>

namespace strait::gpu {

enum class Vendor : uint8_t { kNvidia, kAmd };

// Words between commas.
struct WordList {
  std::array<char, PATH_MAX> text;

  [[nodiscard]] bool empty() const { return text[0] == '\0'; }
  [[nodiscard]] bool has(std::string_view word) const;
};

struct Options {
  WordList domains;  // as ROCM_DOMAINS names them, without aliases
  bool all_calls;
  std::array<char, PATH_MAX> cupti_library;
  bool flushes_cupti;
  bool storage;
  bool storage_asked_for;  // and not merely on by default
  WordList storage_metrics;
  WordList device_metrics;
  int64_t sampling_period_ns;
  WordList sampled_gpus;

  [[nodiscard]] bool samples(int64_t gpu) const;
};

// Everything is off in a process that records nothing.
const Options& options();

}  // namespace strait::gpu
