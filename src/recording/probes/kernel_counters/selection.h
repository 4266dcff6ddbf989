// Which launches are collected.
#pragma once

#include "recording/probes/kernel_counters/abi.h"

namespace strait::kernel_counters {

// Says why if it cannot.
bool load_selection();

// Counts the launch. Returns the kernel's demangled name, which stays valid, if the launch is wanted, and
// otherwise null. Any thread may call this.
const char* select(const char* symbol, const Shape& shape, int device);

}  // namespace strait::kernel_counters
