// The process's live file: hands out mapped chunks whose disk space is already reserved.
#pragma once

#include <cstddef>
#include <cstdint>

#include "recording/format/layout.h"

namespace strait::record {

// Creates the file. On failure it tells the user and returns false.
bool create_log_file();

struct ChunkRequest {
  format::ChunkKind kind;
  size_t bytes;  // header included; rounded up to whole pages
  uint32_t thread = 0;
  uint64_t first_ticks = 0;
  // Events leave part of the size cap to definitions and totals, without which nothing could be read.
  bool essential = false;
};

// Null when the size cap is reached or the disk is full.
format::ChunkHeader* allocate_chunk(const ChunkRequest& request);

// Checksums the chunk and unmaps it, which is what keeps the process's memory flat.
void seal_chunk(format::ChunkHeader* chunk, uint64_t last_ticks = 0);

inline uint8_t* payload_of(format::ChunkHeader* chunk) { return reinterpret_cast<uint8_t*>(chunk + 1); }

// In the child of a fork: the file is the parent's.
void abandon_log_file();

}  // namespace strait::record
