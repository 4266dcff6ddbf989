#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "recording/format/layout.h"

namespace strait::format {

uint64_t hash_bytes(const void* data, size_t size, uint64_t seed = 0);

// An identity, such as a communicator's, that processes work out alike from the same words. It is never 0.
inline uint64_t hash_of(std::initializer_list<uint64_t> words) {
  return hash_bytes(words.begin(), words.size() * sizeof(uint64_t)) | 1U;
}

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
