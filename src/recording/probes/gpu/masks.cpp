#include "recording/probes/gpu/masks.h"

#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <string_view>

namespace strait::gpu {
namespace {

struct Mask {
  const char* text = nullptr;  // null hides nothing
  bool skips_repeats = false;  // or else a repeat ends the list
};

// Each numbers the GPUs that the one before leaves.
std::array<Mask, 2> masks_of(Vendor vendor) {
  const char* cuda = std::getenv("CUDA_VISIBLE_DEVICES");
  if (vendor == Vendor::kNvidia) return {{{cuda}}};
  // HIP takes an empty variable for one that is not set.
  const char* hip = std::getenv("HIP_VISIBLE_DEVICES");
  if (hip == nullptr || hip[0] == '\0') hip = cuda != nullptr && cuda[0] != '\0' ? cuda : nullptr;
  return {{{std::getenv("ROCR_VISIBLE_DEVICES")}, {hip, true}}};
}

std::string_view take_entry(std::string_view& rest) {
  std::string_view entry(rest.data(), std::min(rest.find(','), rest.size()));
  rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
  entry.remove_prefix(std::min(entry.find_first_not_of(" \t"), entry.size()));
  return {entry.data(), entry.find_last_not_of(" \t") + 1};
}

bool has_prefix(const char* text, std::string_view prefix) {
  return strncasecmp(text, prefix.data(), prefix.size()) == 0;
}

// These two return an index on the node, or kUnknown. They return nothing for an entry that is invalid.
std::optional<int16_t> resolve_uuid(std::string_view prefix, const VisibleGpus& among,
                                    const Inventory& node) {
  if (!node.has_uuids()) return VisibleGpus::kUnknown;
  std::optional<int16_t> found;
  for (const int16_t index : std::span(among.index_by_ordinal).first(among.size)) {
    if (index == VisibleGpus::kUnknown || !has_prefix(node.gpus[index].uuid.data(), prefix)) continue;
    if (found) return std::nullopt;
    found = index;
  }
  return found;
}

std::optional<int16_t> resolve(std::string_view entry, const VisibleGpus& among, const Inventory& node) {
  if (entry.size() > 4 && has_prefix(entry.data(), "GPU-")) return resolve_uuid(entry, among, node);
  // Only the driver knows which GPU has the instance.
  if (entry.starts_with("MIG-")) return VisibleGpus::kUnknown;
  if (entry.empty() || entry.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
  const size_t ordinal = std::strtoul(entry.data(), nullptr, 10);
  if (ordinal >= among.size) return std::nullopt;
  return among.index_by_ordinal[ordinal];
}

VisibleGpus apply(const Mask& mask, const VisibleGpus& among, const Inventory& node) {
  VisibleGpus left{};
  for (std::string_view rest = mask.text; !rest.empty() && left.size < kMostGpus;) {
    const std::optional<int16_t> index = resolve(take_entry(rest), among, node);
    if (!index) break;
    const bool repeats =
        *index != VisibleGpus::kUnknown &&
        std::count(left.index_by_ordinal.data(), &left.index_by_ordinal[left.size], *index) != 0;
    if (repeats && !mask.skips_repeats) break;
    if (!repeats) left.index_by_ordinal[left.size++] = *index;
  }
  return left;
}

}  // namespace

bool masks_name_uuids(Vendor vendor) {
  const auto masks = masks_of(vendor);
  return std::any_of(masks.begin(), masks.end(), [](const Mask& mask) {
    return mask.text != nullptr &&
           (strcasestr(mask.text, "GPU-") != nullptr || strcasestr(mask.text, "MIG-") != nullptr);
  });
}

VisibleGpus apply_masks(Vendor vendor, const Inventory& node) {
  VisibleGpus visible{node.size != 0 ? node.size : kMostGpus};
  std::iota(visible.index_by_ordinal.begin(), visible.index_by_ordinal.end(), int16_t{0});
  for (const Mask& mask : masks_of(vendor)) {
    if (mask.text != nullptr) visible = apply(mask, visible, node);
  }
  return visible;
}

}  // namespace strait::gpu
