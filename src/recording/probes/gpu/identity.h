// What tells one GPU from another when two libraries number them differently.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "recording/probes/gpu/options.h"

namespace strait::gpu {

inline constexpr size_t kMostGpus = 128;

using UuidText = std::array<char, 48>;
using UuidBytes = std::span<const char, 16>;

// What is unknown is empty, or 0.
struct Identity {
  std::array<char, 96> model;
  UuidText uuid;  // as a mask spells it, in lower case after "GPU-"
  uint64_t pci_address;
};

struct Inventory {
  size_t size;
  std::array<Identity, kMostGpus> gpus;

  [[nodiscard]] std::span<const Identity> all() const { return {gpus.data(), size}; }
  [[nodiscard]] bool has_uuids() const;
  // The position of the GPU that agrees in UUID and PCI address, or failing that in one of them.
  [[nodiscard]] std::optional<size_t> find(const Identity& wanted) const;
};

// `location` is bus << 8 | device << 3 | function.
constexpr uint64_t pci_address(uint64_t domain, uint64_t location) {
  return domain << 32U | (location & 0xffffU);
}

UuidText amd_uuid(uint64_t unique_id);
// Of the 16 bytes that the vendor's runtime gives.
UuidText uuid_text(Vendor vendor, UuidBytes bytes);

}  // namespace strait::gpu
