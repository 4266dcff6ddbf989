#pragma once

#include <cstddef>
#include <cstdint>

#include "format/layout.h"

namespace strait::format {

uint64_t hash_bytes(const void* data, size_t size, uint64_t seed = 0);

// The bytes of the payload that hold data. A live chunk has unused room behind them.
constexpr uint32_t used_bytes(const ChunkHeader& header) {
  return header.encoding == Encoding::kPlain ? header.length : header.stored;
}

// Neither is ever 0, which means "not sealed".
uint64_t checksum_of(const ChunkHeader& header, const uint8_t* stored_payload);
uint64_t checksum_of(const FileHeader& header);

// Checks a sealed header without reading its payload.
bool is_intact(const ChunkHeader& header);

}  // namespace strait::format
