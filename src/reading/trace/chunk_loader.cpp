#include "reading/trace/chunk_loader.h"

#include <fcntl.h>

namespace strait::trace {

const format::ChunkHeader* ChunkLoader::load(const Chunk& chunk, std::vector<uint8_t>& payload) {
  // Left to grow by itself, it could take twice the room.
  if (const size_t size = chunk.header().length + format::kPayloadPadding; size > payload.capacity()) {
    payload = std::vector<uint8_t>();
    payload.reserve(size);
  }
  for (const auto& [file_index, stored] : chunk.copies) {
    const File file = File::try_open(process_.files[file_index], O_RDONLY);
    if (file && format::read_payload(file.fd(), stored, payload)) return &stored.header;
  }
  if (process_.files[chunk.copies.front().first].extension() == format::kPackedSuffix) return nullptr;
  // While a job runs, its launcher packs chunks and then replaces the tail. With the tail opened first, a
  // chunk that is not packed yet is therefore in it.
  const File tail =
      File::try_open(fs::path(process_.packed_file).replace_extension(format::kTailSuffix), O_RDONLY);
  const format::ChunkHeader* header = load_packed(chunk.header().sequence, payload);
  return header != nullptr || !tail ? header : load_from_tail(tail, chunk.header().sequence, payload);
}

const format::ChunkHeader* ChunkLoader::load_from_tail(const File& tail, uint32_t sequence,
                                                       std::vector<uint8_t>& payload) {
  for (const format::StoredChunk& stored : format::index_chunks(tail.fd(), false).chunks) {
    if (stored.header.sequence == sequence && format::read_payload(tail.fd(), stored, payload)) {
      return &tail_headers_.emplace_back(stored.header);
    }
  }
  return nullptr;
}

const format::ChunkHeader* ChunkLoader::load_packed(uint32_t sequence, std::vector<uint8_t>& payload) {
  const File packed = File::try_open(process_.packed_file, O_RDONLY);
  if (!packed) return nullptr;
  if (!packed_.contains(sequence)) {
    for (const format::StoredChunk& stored : format::index_chunks(packed.fd(), false).chunks) {
      packed_.emplace(stored.header.sequence, stored);
    }
  }
  const auto found = packed_.find(sequence);
  if (found == packed_.end() || !format::read_payload(packed.fd(), found->second, payload)) return nullptr;
  return &found->second.header;
}

}  // namespace strait::trace
