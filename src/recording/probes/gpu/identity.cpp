#include "recording/probes/gpu/identity.h"

#include <algorithm>
#include <cctype>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace strait::gpu {
namespace {

// HIP gives the hexadecimal digits as text. rocprofiler-sdk gives the number.
uint64_t unique_id_in(UuidBytes bytes) {
  std::array<char, 17> digits{};
  std::copy(bytes.begin(), bytes.end(), digits.begin());
  if (std::all_of(bytes.begin(), bytes.end(), [](unsigned char c) { return std::isxdigit(c) != 0; })) {
    return std::strtoull(digits.data(), nullptr, 16);
  }
  uint64_t number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

}  // namespace

bool Inventory::has_uuids() const {
  return std::any_of(all().begin(), all().end(), [](const Identity& gpu) { return gpu.uuid[0] != '\0'; });
}

std::optional<size_t> Inventory::find(const Identity& wanted) const {
  std::optional<size_t> best;
  int best_score = 0;
  for (size_t i = 0; i < size; ++i) {
    const bool same_uuid =
        wanted.uuid[0] != '\0' && std::strcmp(wanted.uuid.data(), gpus[i].uuid.data()) == 0;
    const bool same_address = wanted.pci_address != 0 && wanted.pci_address == gpus[i].pci_address;
    const int score = (same_uuid ? 2 : 0) + (same_address ? 1 : 0);
    if (score > best_score) best = i;
    best_score = std::max(best_score, score);
  }
  return best;
}

UuidText amd_uuid(uint64_t unique_id) {
  UuidText text{};
  if (unique_id != 0) std::snprintf(text.data(), text.size(), "GPU-%016" PRIx64, unique_id);
  return text;
}

UuidText uuid_text(Vendor vendor, UuidBytes bytes) {
  if (vendor == Vendor::kAmd) return amd_uuid(unique_id_in(bytes));
  if (std::all_of(bytes.begin(), bytes.end(), [](char byte) { return byte == 0; })) return {};
  UuidText text{"GPU"};
  size_t length = 3;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    length += std::snprintf(&text[length], text.size() - length, "%s%02x", starts_group ? "-" : "",
                            static_cast<unsigned char>(bytes[i]));
  }
  return text;
}

}  // namespace strait::gpu
