// The ranges that a program names through NVTX or ROCTx.
#pragma once

#include <cstdint>
#include <string_view>

#include "recording/probes/gpu/options.h"

namespace strait::markers {

// These nest with the thread's calls. Both return the level of the range, from 0; pop_range returns -1 when
// there was none.
int push_range(gpu::Vendor vendor, std::string_view name);
int pop_range();

void mark(gpu::Vendor vendor, std::string_view name);

// These may overlap, and end on another thread. A range is recorded when it ends.
void start_range(gpu::Vendor vendor, uint64_t id, std::string_view name);
void end_range(gpu::Vendor vendor, uint64_t id);

}  // namespace strait::markers
