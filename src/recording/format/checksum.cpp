#include "recording/format/checksum.h"

// Inlined, so that the probes need no library but libc.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace strait::format {

uint64_t hash_bytes(const void* data, size_t size, uint64_t seed) {
  return XXH3_64bits_withSeed(data, size, seed);
}

namespace {

uint64_t combine(const ChunkHeader& header, uint64_t payload_hash) {
  const uint64_t upper = payload_hash >> 32U << 32U;
  return upper | hash_bytes(&header, offsetof(ChunkHeader, checksum), upper) >> 32U | 1U;
}

}  // namespace

uint64_t checksum_of(const ChunkHeader& header, const uint8_t* stored_payload) {
  return combine(header, hash_bytes(stored_payload, used_bytes(header)));
}

bool is_intact(const ChunkHeader& header) { return combine(header, header.checksum) == header.checksum; }

uint64_t checksum_of(const FileHeader& header) {
  return hash_bytes(&header.chunk_count, sizeof header.chunk_count, header.process) | 1U;
}

}  // namespace strait::format
