// The node-local store. Readers take no lock and keep the index in memory, so a hit is one read and a
// checksum. Writers append the bytes and then the record, so one that is killed leaves only bytes that
// nothing names. A trim writes new files, and readers keep the old ones until they miss.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "compiling/cache/lock_file.h"

namespace strait::cache {

class LocalStore {
 public:
  struct Addition {
    Key key;
    std::string_view bytes;
    uint32_t shared_id = 0;
  };

  // Without a lock file it is only read. It trims itself past `max_bytes`, unless that is 0.
  LocalStore(Folder folder, LockFile* lock_file, uint64_t max_bytes = 0)
      : folder_(std::move(folder)), lock_file_(lock_file), max_bytes_(max_bytes) {}

  [[nodiscard]] const Folder& folder() const { return folder_; }

  Value find(const Key& key);
  // The same, but it does not count as a use.
  Value peek(const Key& key);
  // The latest record of each key, in the order of the index.
  std::vector<Record> records();
  // Changes with every trim; 0 while there is no index that can be read.
  uint64_t generation();
  // Whether there is an index, and it cannot be used.
  bool is_broken();

  // These leave errno on failure.
  bool add(std::span<const Addition> additions);
  bool mark_shared(std::span<const Key> keys, uint32_t shared_id);
  // Drops what is damaged, too.
  bool trim(Limits limits);

 private:
  struct Slot {
    Record record;
    uint64_t position;  // in the index file
  };
  struct HashKey {
    size_t operator()(const Key& key) const { return first_word(key); }
  };

  void refresh();
  Value read(const Key& key, bool is_use);
  bool write_field(const Key& key, size_t offset, uint32_t value);
  bool append(std::span<const Addition> additions, uint64_t& data_bytes);
  bool rewrite(Limits limits);

  const Folder folder_;
  LockFile* const lock_file_;
  const uint64_t max_bytes_;

  // Under the Guard.
  uint64_t generation_ = 0;
  uint64_t index_bytes_ = 0;
  uint64_t data_bytes_ = 0;
  std::shared_ptr<const Descriptor> data_;
  std::unordered_map<Key, Slot, HashKey> slots_;
};

}  // namespace strait::cache
