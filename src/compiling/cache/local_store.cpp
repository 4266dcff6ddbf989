#include "compiling/cache/local_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace strait::cache {
namespace {

constexpr const char* kIndexFile = "index";
constexpr std::string_view kDataPrefix = "data-";
constexpr uint32_t kUseResolutionS = 600;

struct IndexHeader {
  std::array<char, 8> magic{'S', 'T', 'R', 'A', 'I', 'T', 'I', 'X'};
  uint64_t version = kVersion;
  uint64_t generation = 0;  // names the data file
  std::array<uint64_t, 5> unused{};
};
static_assert(sizeof(IndexHeader) == sizeof(Record), "so that no record lies across two pages");

std::string data_file(uint64_t generation) { return std::string(kDataPrefix) + std::to_string(generation); }

uint64_t generation_of(const Descriptor& index) {
  IndexHeader header;
  const bool is_known = index && index.read_at(0, &header, sizeof header) &&
                        header.magic == IndexHeader().magic && header.version == kVersion;
  return is_known ? header.generation : 0;
}

// A writer that was killed may have left part of a record.
uint64_t whole_records(uint64_t bytes) { return bytes / sizeof(Record) * sizeof(Record); }

}  // namespace

void LocalStore::refresh() {
  const Guard guard;
  // First, since a file that is opened below may get its number.
  if (data_ != nullptr && data_->is_lost()) data_ = nullptr;
  const Descriptor index = folder_.open(kIndexFile, O_RDONLY);
  const uint64_t generation = generation_of(index);
  const uint64_t index_bytes = whole_records(index.size());
  if ((data_ == nullptr && generation_ != 0) || generation != generation_ || index_bytes < index_bytes_) {
    slots_.clear();
    data_ = std::make_shared<const Descriptor>(folder_.open(data_file(generation), O_RDONLY).kept());
    generation_ = *data_ ? generation : 0;
    index_bytes_ = generation_ != 0 ? sizeof(IndexHeader) : 0;
  }
  if (generation_ == 0 || index_bytes <= index_bytes_) return;
  std::vector<Record> records((index_bytes - index_bytes_) / sizeof(Record));
  if (!index.read_at(index_bytes_, records.data(), index_bytes - index_bytes_)) return;
  data_bytes_ = data_->size();
  for (const Record& record : records) {
    slots_[record.key] = {record, index_bytes_};
    index_bytes_ += sizeof record;
  }
}

Value LocalStore::read(const Key& key, bool is_use) {
  Record record;
  std::shared_ptr<const Descriptor> data;
  {
    const Guard guard;
    const auto found = slots_.find(key);
    if (found == slots_.end() || found->second.record.size > data_bytes_) return nullptr;
    record = found->second.record;
    data = data_;
  }
  auto bytes = std::make_shared<std::string>(record.size, '\0');
  if (!data->read_at(record.offset, bytes->data(), bytes->size())) return nullptr;
  if (checksum_of(key, *bytes) != record.checksum) return nullptr;
  if (is_use && lock_file_ != nullptr && now_s() - record.used_s > kUseResolutionS) {
    write_field(key, offsetof(Record, used_s), now_s());
  }
  return bytes;
}

Value LocalStore::find(const Key& key) {
  if (Value value = read(key, true)) return value;
  refresh();
  return read(key, true);
}

Value LocalStore::peek(const Key& key) {
  if (Value value = read(key, false)) return value;
  refresh();
  return read(key, false);
}

// Needs no lock: the checksum covers neither of the two fields that change.
bool LocalStore::write_field(const Key& key, size_t offset, uint32_t value) {
  const Guard guard;
  const auto found = slots_.find(key);
  if (found == slots_.end()) return true;
  std::memcpy(reinterpret_cast<char*>(&found->second.record) + offset, &value, sizeof value);
  const Descriptor index = folder_.open(kIndexFile, O_RDWR);
  return generation_of(index) == generation_ &&
         index.write_at(found->second.position + offset, view_of(&value));
}

std::vector<Record> LocalStore::records() {
  {
    // Other processes change fields of records that were read already.
    const Guard guard;
    index_bytes_ = std::min<uint64_t>(index_bytes_, sizeof(IndexHeader));
  }
  refresh();
  const Guard guard;
  std::vector<Record> records;
  records.reserve(slots_.size());
  for (const auto& [key, slot] : slots_) records.push_back(slot.record);
  std::sort(records.begin(), records.end(),
            [](const Record& a, const Record& b) { return a.offset < b.offset; });
  return records;
}

uint64_t LocalStore::generation() {
  refresh();
  const Guard guard;
  return generation_;
}

bool LocalStore::is_broken() {
  return access(folder_.at(kIndexFile).c_str(), F_OK) == 0 && generation() == 0;
}

bool LocalStore::append(std::span<const Addition> additions, uint64_t& data_bytes) {
  const Descriptor index = folder_.open(kIndexFile, O_RDWR);
  const Descriptor data = folder_.open(data_file(generation_of(index)), O_WRONLY);
  if (!data) return false;
  const uint64_t start = data_bytes = data.size();
  std::vector<Record> records;
  for (const auto& [key, bytes, shared_id] : additions) {
    if (!data.write_at(data_bytes, bytes)) {
      const int error = errno;
      [[maybe_unused]] const int cut = ftruncate(data.fd(), static_cast<off_t>(start));
      errno = error;
      return false;
    }
    records.push_back({key, data_bytes, bytes.size(), checksum_of(key, bytes), now_s(), shared_id});
    data_bytes += bytes.size();
  }
  return index.write_at(whole_records(index.size()), view_of(records.data(), records.size()));
}

bool LocalStore::add(std::span<const Addition> additions) {
  LockFile::Lock lock(*lock_file_, Topic::kWriting);
  if (!lock.take()) return false;
  uint64_t data_bytes = 0;
  // Only a store whose files are gone or unknown starts afresh, and not one that the process cannot open.
  errno = 0;
  if (!append(additions, data_bytes)) {
    if ((errno != ENOENT && errno != EPERM) || !rewrite({}) || !append(additions, data_bytes)) return false;
  }
  if (max_bytes_ != 0 && data_bytes > max_bytes_) rewrite({.max_bytes = max_bytes_ / 4 * 3});
  return true;
}

bool LocalStore::mark_shared(std::span<const Key> keys, uint32_t shared_id) {
  LockFile::Lock lock(*lock_file_, Topic::kWriting);
  if (!lock.take()) return false;
  refresh();
  return std::all_of(keys.begin(), keys.end(), [&](const Key& key) {
    return write_field(key, offsetof(Record, shared_id), shared_id);
  });
}

bool LocalStore::trim(Limits limits) {
  LockFile::Lock lock(*lock_file_, Topic::kWriting);
  return lock.take() && rewrite(limits);
}

bool LocalStore::rewrite(Limits limits) {
  std::vector<Record> kept = records();
  std::reverse(kept.begin(), kept.end());
  std::stable_sort(kept.begin(), kept.end(),
                   [](const Record& a, const Record& b) { return a.used_s > b.used_s; });
  std::erase_if(kept, [&](const Record& record) {
    return read(record.key, false) == nullptr || !limits.admit(record.size, record.used_s);
  });
  std::reverse(kept.begin(), kept.end());

  const auto remove_all_but = [&](const std::string& spared) {
    const std::vector<std::string> names = folder_.list();
    for (const std::string& name : names) {
      if (name.starts_with(kDataPrefix) && name != spared) folder_.remove(name);
    }
    folder_.sweep(names);
  };
  // So that a full disk can be emptied.
  if (kept.empty()) {
    folder_.remove(kIndexFile);
    remove_all_but("");
    refresh();
  }

  const IndexHeader header{.generation = random_word()};
  const std::string name = data_file(header.generation);
  const Descriptor data = folder_.open(name, O_WRONLY | O_CREAT | O_EXCL);
  std::string index(view_of(&header));
  bool is_written = static_cast<bool>(data);
  uint64_t offset = 0;
  for (Record& record : kept) {
    const Value value = is_written ? read(record.key, false) : nullptr;
    if (value == nullptr) continue;
    record.offset = std::exchange(offset, offset + value->size());
    is_written = data.write_at(record.offset, *value);
    index += view_of(&record);
  }
  if (!is_written || !folder_.replace(kIndexFile, index)) {
    folder_.remove(name);
    return false;
  }
  remove_all_but(name);
  return true;
}

}  // namespace strait::cache
