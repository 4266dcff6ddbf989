// Packs, and folders of them. A pack is never changed, and nothing here waits for another node.
#pragma once

#include <map>
#include <vector>

#include "compiling/cache/disk.h"
#include "compiling/cache/entry.h"

namespace strait::cache {

struct Packed {
  std::string frame;  // zstd
  uint32_t used_s = 0;
};
using Entries = std::map<Key, Packed>;

Packed compress(std::string_view bytes, uint32_t used_s);
Value expand(std::string_view frame);

std::string encode_pack(const Entries& entries);

enum class PackState : uint8_t { kWhole, kDamaged, kNoPack, kOtherVersion };
// Adds the entries that are intact.
PackState decode_pack(std::string_view bytes, Entries& into);

// Of any version, and whole or not.
bool is_pack(const Descriptor& file);

// Reads its index once, and then only the entries that are asked for.
class PackFile {
 public:
  PackFile(const Folder& folder, const std::string& name);

  [[nodiscard]] Value find(const Key& key) const;
  [[nodiscard]] const std::vector<Record>& records() const { return records_; }

 private:
  Descriptor file_;
  uint64_t size_ = 0;
  std::vector<Record> records_;  // by key
};

// A folder with more is compacted.
inline constexpr size_t kMostPacks = 8;

std::vector<std::string> pack_names(std::vector<std::string> names);

// A pack is named after its keys and the salt, so nodes that compiled the same kernels publish one file.
bool publish_pack(const Folder& folder, const Entries& entries, uint64_t salt);
// Publishes the entries before it removes the packs, so that a reader who looks again finds them.
bool replace_packs(const Folder& folder, const std::vector<std::string>& names, const Entries& entries);
// Leaves at most kMostPacks, unless another node is at it: that one looks again when it is done.
void compact(const Folder& folder);

}  // namespace strait::cache
