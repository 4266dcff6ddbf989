// What all stores have in common. An entry is a key and any bytes; an index is an array of records.
//
//   STORE/local-1/index      IndexHeader, Record...            appended to, on one node
//   STORE/local-1/data-N     the bytes of the entries
//   STORE/local-1/board      locks and counts (lock_file.h)
//   STORE/packs-1/NAME.pack  PackHeader, Record..., zstd frames    immutable, on any filesystem
//
// The version is in the folders' names, so two releases can share a store, and in the headers, for a pack
// that travels alone. Numbers are little-endian. An entry's checksum covers its key too, so a damaged record,
// or an index that belongs to other data, can only give a miss.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <ctime>
#include <memory>
#include <string>
#include <string_view>

#include "compiling/compiler/digest.h"
#include "recording/format/checksum.h"

namespace strait::cache {

using Key = compiler::Digest;
using Value = std::shared_ptr<const std::string>;  // null: not there

inline constexpr uint64_t kVersion = 1;
inline constexpr const char* kLocalFolder = "local-1";
inline constexpr const char* kPackFolder = "packs-1";

struct Record {
  Key key;
  uint64_t offset;
  uint64_t size;
  uint64_t checksum;
  uint32_t used_s;     // Unix time
  uint32_t shared_id;  // of the shared store that is known to have the entry; 0 for none
};
static_assert(sizeof(Record) == 64);

inline uint64_t first_word(const Key& key) {
  uint64_t word = 0;
  std::memcpy(&word, key.data(), sizeof word);
  return word;
}

inline uint32_t now_s() { return static_cast<uint32_t>(std::time(nullptr)); }

// The same result as format::hash_bytes. Verifying is a third of a hit's time with this, and half without.
uint64_t hash_with_avx2(const void* data, size_t size);

inline uint64_t checksum_of(const Key& key, std::string_view bytes) {
  const uint64_t of_key = format::hash_bytes(key.data(), key.size());
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return of_key ^ hash_with_avx2(bytes.data(), bytes.size());
#endif
  return of_key ^ format::hash_bytes(bytes.data(), bytes.size());
}

// Which entries a trim keeps.
struct Limits {
  uint64_t max_bytes = UINT64_MAX;
  uint32_t oldest_s = 0;

  // To be asked about the entry that was used last first.
  bool admit(uint64_t size, uint32_t used_s) {
    const bool fits = used_s >= oldest_s && size + sizeof(Record) <= max_bytes;
    max_bytes = fits ? max_bytes - size - sizeof(Record) : 0;
    return fits;
  }
};

}  // namespace strait::cache
