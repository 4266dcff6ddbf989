#include "recording/launch/packer.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "recording/format/checksum.h"
#include "recording/format/chunk_file.h"
#include "recording/format/manifest.h"
#include "recording/format/probe_environment.h"

namespace strait::launch {
namespace {

using format::StoredChunk;

// Bounds the launcher's memory, and the disk space that a log takes twice.
constexpr size_t kBatchChunks = 16;

// The id alone proves nothing: it may have been reused, or be of a container's own numbering.
bool is_mapped_by(uint32_t pid, const fs::path& live_path) {
  const std::string mappings = read_file(fmt::format("/proc/{}/maps", pid)).value_or("");
  return mappings.find(live_path.filename().string()) != std::string::npos;
}

// A chunk that cannot be read is left out, and readers report the hole in the sequence.
std::string pack_chunks(const File& source, std::span<const StoredChunk> chunks) {
  std::string packed;
  std::vector<uint8_t> payload;
  for (const StoredChunk& chunk : chunks) {
    if (format::read_payload(source.fd(), chunk, payload)) {
      format::pack_chunk(chunk.header, payload.data(), packed);
    }
  }
  return packed;
}

void append(const fs::path& path, const format::FileHeader& header, std::string_view chunks, uint64_t& size) {
  File out(path, O_WRONLY | O_CREAT);
  try {
    out.write_at(0, bytes_of(header));
    out.write_at(size, chunks);
  } catch (const Error&) {
    // Readers would take half a write for damage, though the spool still has all of it.
    std::error_code ignored;
    fs::resize_file(path, size, ignored);
    if (size == sizeof header) fs::remove(path, ignored);
    throw;
  }
  out.close();
  size += chunks.size();
}

void release(const File& live, const StoredChunk& chunk) {
  // A filesystem that cannot punch holes keeps the space until the spool is removed.
  fallocate(live.fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(chunk.offset),
            static_cast<off_t>(chunk.end() - chunk.offset));
}

bool is_definitions(const StoredChunk& chunk) { return chunk.header.kind == format::ChunkKind::kDefinitions; }

}  // namespace

Packer::Log& Packer::log_at(const fs::path& packed_path) {
  const auto [entry, is_new] =
      logs_.try_emplace(packed_path, Log{.packed_bytes = sizeof(format::FileHeader)});
  Log& log = entry->second;
  if (const File earlier = is_new ? File::try_open(packed_path, O_RDONLY) : File()) {
    std::vector<uint8_t> payload;
    for (const StoredChunk& chunk : format::index_chunks(earlier.fd(), false).chunks) {
      if (!format::read_payload(earlier.fd(), chunk, payload)) continue;
      log.packed.insert(chunk.header.sequence);
      log.packed_bytes = chunk.end();
    }
  }
  return log;
}

bool Packer::pack(const fs::path& live_path, bool program_ended) {
  const File live(live_path, O_RDWR);
  format::FileHeader header{};
  // A process that could not reserve its header, or has not yet, has recorded nothing.
  if (pread(live.fd(), &header, sizeof header, 0) != sizeof header || header.magic != format::kFileMagic) {
    return true;
  }
  // Asked before the index is read: only what a dead process leaves is final.
  const bool finished = program_ended && !is_mapped_by(header.pid, live_path);
  format::ChunkIndex index = format::index_chunks(live.fd(), true);
  header = index.header.value_or(header);
  header.checksum = format::checksum_of(header);

  const std::string id = live_path.stem();
  const fs::path packed_path = recording_ / format::log_file(spool_.slot(), id, format::kPackedSuffix);
  const fs::path tail_path = recording_ / format::log_file(spool_.slot(), id, format::kTailSuffix);
  Log& log = log_at(packed_path);
  std::vector<StoredChunk>& chunks = index.chunks;
  std::erase_if(chunks, [&](const StoredChunk& chunk) { return log.packed.contains(chunk.header.sequence); });
  // Definitions go first, so that a file that is cut short can still be read.
  std::stable_partition(chunks.begin(), chunks.end(), is_definitions);
  const auto tails = std::stable_partition(chunks.begin(), chunks.end(), [&](const StoredChunk& chunk) {
    return finished || chunk.header.checksum != 0;
  });

  const std::string tail = pack_chunks(live, {tails, chunks.end()});
  const uint64_t tail_hash = format::hash_bytes(tail.data(), tail.size());
  std::string definitions;
  for (std::span<const StoredChunk> rest(chunks.begin(), tails); !rest.empty();) {
    const size_t count = is_definitions(rest[0]) ? 1 : std::min(rest.size(), kBatchChunks);
    const std::string batch = pack_chunks(live, rest.first(count));
    append(packed_path, header, batch, log.packed_bytes);
    if (is_definitions(rest[0])) definitions += batch;
    for (const StoredChunk& chunk : rest.first(count)) {
      log.packed.insert(chunk.header.sequence);
      if (chunk.header.checksum != 0) release(live, chunk);
    }
    rest = rest.subspan(count);
  }
  // A second copy, because one bad byte in the definitions would otherwise cost the whole log.
  if (!definitions.empty()) append(packed_path, header, definitions, log.packed_bytes);

  if (finished) {
    unlink(tail_path.c_str());
    unlink(live_path.c_str());
  } else if (tail_hash != log.tail_hash) {
    write_file(tail_path, std::string(bytes_of(header)) + tail);
    log.tail_hash = tail_hash;
  }
  return finished;
}

bool Packer::pack_all(bool program_ended) {
  bool finished = true;
  for (const fs::path& path : list_folder(spool_.path())) {
    if (path.extension() == format::probe_environment::kLiveSuffix) seen_.insert(path);
  }
  for (const fs::path& path : seen_) finished &= !path_exists(path) || pack(path, program_ended);
  return finished;
}

std::vector<std::string> Packer::log_ids() const {
  std::vector<std::string> ids;
  ids.reserve(seen_.size());
  for (const fs::path& path : seen_) ids.push_back(path.stem());
  return ids;
}

void Packer::flush() { pack_all(false); }

bool Packer::finish() { return pack_all(true); }

}  // namespace strait::launch
