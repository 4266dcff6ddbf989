// A process numbers the GPUs that its mask leaves visible from 0: those are ordinals. Recordings name a GPU
// by its index on the node, which is the same in every rank.
#pragma once

#include <cstdint>
#include <optional>

#include "recording/probes/gpu/identity.h"
#include "recording/probes/gpu/options.h"

namespace strait::gpu {

// Nothing when the mask cannot be mapped. Cheap after the first call for a vendor; for any thread, but not
// from inside a vendor's callback on a thread of the program.
std::optional<int64_t> index_of_ordinal(Vendor vendor, int64_t ordinal);

// For events, which are worth having under the ordinal if the index is unknown.
inline int64_t gpu_label(Vendor vendor, int64_t ordinal) {
  return index_of_ordinal(vendor, ordinal).value_or(ordinal);
}

// For the uuid in hipFile's and cuFile's statistics. Nothing when it is all zero, or no GPU is known to have
// it.
std::optional<int64_t> index_of_uuid(Vendor vendor, UuidBytes uuid);

// As much as is known without starting a library for it.
Identity identity_of(Vendor vendor, int64_t index);

// The calling thread's current device, if it has one. It never makes the runtime create a context.
std::optional<int64_t> current_ordinal(Vendor vendor);

}  // namespace strait::gpu
