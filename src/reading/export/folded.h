// Sampled call stacks in the outputs.
#pragma once

#include <array>

#include "reading/export/export.h"

namespace strait::exports {

// Of the slices that timelines make of samples, and of their argument "file:line".
inline constexpr std::string_view kSamplingCategory = "sampling";
inline constexpr std::string_view kSourceName = "source";
inline std::string source_of(const trace::Frame& frame) {
  return frame.file + ':' + std::to_string(frame.line);
}

inline constexpr const char* kFoldedFile = "sampling.folded";
// The components of write_timemory that are made of samples.
inline constexpr std::array<const char*, 2> kSampledComponents{"sampling_wall_clock", "sampling_cpu_clock"};

// For flame graphs: a line for each sampled stack, with its functions between semicolons and its
// microseconds.
void write_folded(const Source& source, const fs::path& path);

}  // namespace strait::exports
