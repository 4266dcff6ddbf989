// The one notion of a GPU target, for assembly and source, AMD and NVIDIA. For the commands, and not for code
// in the user's process: link strait_targets.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiling/compiler/rtc.h"

namespace strait::compiler {

// What one block of threads may use.
struct Limits {
  uint32_t wave_threads;
  uint32_t block_threads;
  uint32_t shared_bytes;      // declared in the kernel: catalogs ask for no dynamic shared memory
  uint32_t thread_registers;  // of 32 bits
  uint32_t block_registers;
};

struct Architecture {
  std::string_view name;       // gfx90a, sm_90
  std::string_view code_name;  // aldebaran; empty if it has none
  Vendor vendor;
  Limits limits;
  std::string_view features;  // that a target may switch on or off, with spaces between them
  bool is_in_all;
};

std::span<const Architecture> architectures();
// By its name or code name, in any letter case. Null if there is none.
const Architecture* find_architecture(std::string_view name);

// An architecture with the features that were asked for. Code that leaves a feature out runs in both modes.
struct Target {
  const Architecture* architecture = nullptr;
  std::string features;  // empty, or such as ":sramecc+:xnack-", in this order

  [[nodiscard]] Vendor vendor() const { return architecture->vendor; }
  // As compilers want it: gfx90a:xnack-
  [[nodiscard]] std::string name() const { return std::string(architecture->name) + features; }
  // As it is in the names of files: gfx90a-xnack-
  [[nodiscard]] std::string file_name() const;

  bool operator==(const Target&) const = default;
};

// Takes both spellings, and code names. Throws UsageError, which gives the nearest valid names.
Target parse_target(std::string_view text);

// Commas, semicolons, spaces or Tensile's underscores separate them, and `all` stands for the AMD
// architectures of rocBLAS. The result is sorted and has no repeats, so the order of a list changes no
// output.
std::vector<Target> parse_targets(std::string_view list);

}  // namespace strait::compiler
