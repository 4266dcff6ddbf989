// A kernel's record has only an id. The SDK names each id once, when it loads the kernel.
#pragma once

#include <cstdint>
#include <string_view>

namespace strait::rocm {

void track_kernel_names();

// The linker's symbol; empty when it is unknown. It outlives the kernel's module, as the records do.
std::string_view kernel_name(uint64_t id);

}  // namespace strait::rocm
