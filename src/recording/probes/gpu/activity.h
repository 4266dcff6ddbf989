// Records what ran on a GPU, in the same form for both vendors.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "recording/format/event_type.h"

namespace strait::gpu {

// Vendors hold records back. Asking for them this often bounds what a kill can lose.
inline constexpr int64_t kFlushPeriodNs = 200'000'000;

struct Work {
  int64_t gpu;     // its index on the node
  int64_t stream;  // 0 when the vendor does not say
  uint64_t correlation;
  uint64_t start_ticks;
  uint64_t end_ticks;
  int64_t graph = 0;
};

struct KernelLaunch {
  std::string_view symbol;
  std::array<uint32_t, 3> grid;  // in blocks
  std::array<uint32_t, 3> block;
  int64_t shared_bytes;
  uint32_t captured_batch = 0;  // of a graph's kernel
};

// Each moves the work later if it would start before its launch, which only the clocks' error can cause.
void record_kernel(const Work& work, const KernelLaunch& kernel);
// `from` and `to` are GPUs, or format::kHost, whose memory may be pageable.
void record_copy(const Work& work, int64_t from, int64_t to, uint64_t bytes, bool is_pageable = false);
void record_fill(const Work& work, uint64_t bytes);

// `who` reads as the subject of "dropped 3 records".
void record_dropped(const char* who, uint64_t count);

}  // namespace strait::gpu
