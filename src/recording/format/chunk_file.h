// Reads the chunks of a live or packed file, and packs them. Nothing here trusts the file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "recording/format/layout.h"

namespace strait::format {

inline constexpr const char* kPackedSuffix = ".strait";
// The chunks that were still being written at the last copy from a node. It is replaced as a whole.
inline constexpr const char* kTailSuffix = ".tail";

struct StoredChunk {
  ChunkHeader header;
  uint64_t offset;  // of the header

  [[nodiscard]] uint64_t end() const { return offset + sizeof header + header.stored; }
};

struct ChunkIndex {
  std::optional<FileHeader> header;  // empty when it is damaged
  std::vector<StoredChunk> chunks;
};

// Steps over holes and damage by searching for the next chunk. Only a live file may have unsealed chunks.
ChunkIndex index_chunks(int fd, bool live);

// Zeros behind a payload, so that a decoder can check its position once per record.
inline constexpr size_t kPayloadPadding = 256;

// Fills `payload` with header.length bytes and the padding. False when the chunk is cut short or damaged.
bool read_payload(int fd, const StoredChunk& chunk, std::vector<uint8_t>& payload);

// Appends the chunk, compressed and sealed, to `out`.
void pack_chunk(ChunkHeader header, const uint8_t* payload, std::string& out);

}  // namespace strait::format
