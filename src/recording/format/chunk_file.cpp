#include "recording/format/chunk_file.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <cerrno>
#include <cstring>
#include <memory>

#include "recording/format/checksum.h"

namespace strait::format {
namespace {

constexpr uint64_t kNowhere = UINT64_MAX;
// Higher levels gain a few per cent, at several times the CPU time on the user's node.
constexpr int kZstdLevel = 1;
// Readers hold one for each live thread. The recorder's have at most 256 KiB.
constexpr uint32_t kMaxEventChunkBytes = 4U << 20U;

size_t read_at(int fd, uint64_t offset, void* into, size_t size) {
  size_t done = 0;
  while (done < size) {
    const ssize_t length =
        pread(fd, static_cast<char*>(into) + done, size - done, static_cast<off_t>(offset + done));
    if (length < 0 && errno == EINTR) continue;
    if (length <= 0) break;
    done += static_cast<size_t>(length);
  }
  return done;
}

std::optional<ChunkHeader> read_header(int fd, uint64_t offset, bool live) {
  ChunkHeader header;
  if (read_at(fd, offset, &header, sizeof header) != sizeof header || header.magic != kChunkMagic) return {};
  if (header.checksum != 0 ? !is_intact(header) : !live || header.encoding != Encoding::kPlain) return {};
  const uint32_t most_bytes = header.kind == ChunkKind::kEvents ? kMaxEventChunkBytes : kMaxChunkBytes;
  if (header.length > most_bytes || header.stored > kMaxChunkBytes || used_bytes(header) > header.stored) {
    return {};
  }
  return header;
}

uint64_t find_magic(int fd, uint64_t offset) {
  std::vector<char> window(size_t{16} << 10U);
  while (true) {
    const off_t data = lseek(fd, static_cast<off_t>(offset), SEEK_DATA);
    if (data < 0 && errno == ENXIO) return kNowhere;
    if (data >= 0) offset = static_cast<uint64_t>(data);
    const size_t size = read_at(fd, offset, window.data(), window.size());
    if (const void* found = memmem(window.data(), size, &kChunkMagic, sizeof kChunkMagic)) {
      return offset + static_cast<uint64_t>(static_cast<const char*>(found) - window.data());
    }
    if (size < window.size()) return kNowhere;
    offset += size - sizeof kChunkMagic;
  }
}

}  // namespace

ChunkIndex index_chunks(int fd, bool live) {
  ChunkIndex index;
  FileHeader header;
  if (read_at(fd, 0, &header, sizeof header) == sizeof header && header.magic == kFileMagic &&
      (live || !is_readable(header.version) || header.checksum == checksum_of(header))) {
    index.header = header;
  }
  for (uint64_t offset = sizeof header; offset != kNowhere;) {
    if (const std::optional<ChunkHeader> found = read_header(fd, offset, live)) {
      index.chunks.push_back({*found, offset});
      offset = index.chunks.back().end();
    } else {
      offset = find_magic(fd, offset + 1);
    }
  }
  return index;
}

bool read_payload(int fd, const StoredChunk& chunk, std::vector<uint8_t>& payload) {
  const ChunkHeader& header = chunk.header;
  thread_local std::vector<uint8_t> compressed;
  const bool plain = header.encoding == Encoding::kPlain;
  payload.resize(header.length + kPayloadPadding);
  std::memset(payload.data() + header.length, 0, kPayloadPadding);
  if (!plain) compressed.resize(header.stored);
  uint8_t* stored = plain ? payload.data() : compressed.data();
  if (read_at(fd, chunk.offset + sizeof header, stored, used_bytes(header)) != used_bytes(header)) {
    return false;
  }
  if (header.checksum != 0 && checksum_of(header, stored) != header.checksum) return false;
  // An unsealed chunk may have been sealed, packed and freed meanwhile, and then reads as zeros.
  if (header.checksum == 0) return read_header(fd, chunk.offset, true).has_value();
  if (plain) return true;
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  return header.encoding == Encoding::kZstd &&
         ZSTD_decompressDCtx(context.get(), payload.data(), header.length, stored, header.stored) ==
             header.length;
}

void pack_chunk(ChunkHeader header, const uint8_t* payload, std::string& out) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  const size_t start = out.size();
  out.resize(start + sizeof header + header.length);
  auto* stored = reinterpret_cast<uint8_t*>(out.data()) + start + sizeof header;
  // With no more room than the payload takes, compression fails exactly when it would not pay.
  const size_t size =
      ZSTD_compressCCtx(context.get(), stored, header.length, payload, header.length, kZstdLevel);
  const bool compressed = ZSTD_isError(size) == 0;
  if (!compressed) std::memcpy(stored, payload, header.length);
  header.encoding = compressed ? Encoding::kZstd : Encoding::kPlain;
  header.stored = compressed ? static_cast<uint32_t>(size) : header.length;
  header.checksum = checksum_of(header, stored);
  std::memcpy(out.data() + start, &header, sizeof header);
  out.resize(start + sizeof header + header.stored);
}

}  // namespace strait::format
