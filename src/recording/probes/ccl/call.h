// One call of the program into NCCL or RCCL.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "recording/probes/gpu/options.h"

namespace strait::ccl {

// False when the layer is off, and for what the library calls itself, as ncclAllToAll does ncclAlltoAll.
bool is_traced();

// Stands in for a function that no loaded library has.
int refuse(const char* name);

struct Call {
  size_t function;  // in format::ccl::kFunctions
  const void* real;
  uintptr_t site;
  int (*forward)(const void* arguments);  // calls the real function
  const void* arguments;

  [[nodiscard]] gpu::Vendor vendor() const;
  // Whether what is put on the stream goes into a graph.
  [[nodiscard]] bool is_capturing(const void* stream) const;
  // Makes the real call and records it. What it launches belongs to `batch`.
  [[nodiscard]] int run(std::initializer_list<int64_t> values, uint32_t batch = 0,
                        bool is_captured = false) const;
};

}  // namespace strait::ccl
