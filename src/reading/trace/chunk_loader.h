#pragma once

#include <deque>
#include <map>

#include "reading/trace/recording.h"

namespace strait::trace {

// Reads a process's chunks, wherever they are by now. It keeps no file open, since thousands of
// processes may be read side by side.
class ChunkLoader {
 public:
  explicit ChunkLoader(const Process& process) : process_(process) {}

  // The header of the copy that was read, or null if every copy is damaged.
  const format::ChunkHeader* load(const Chunk& chunk, std::vector<uint8_t>& payload);

 private:
  const format::ChunkHeader* load_packed(uint32_t sequence, std::vector<uint8_t>& payload);
  const format::ChunkHeader* load_from_tail(const File& tail, uint32_t sequence,
                                            std::vector<uint8_t>& payload);

  const Process& process_;
  std::map<uint32_t, format::StoredChunk> packed_;  // by sequence number
  std::deque<format::ChunkHeader> tail_headers_;
};

}  // namespace strait::trace
