#include "compiling/cache/pack.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

#include <algorithm>

namespace strait::cache {
namespace {

constexpr std::string_view kPackSuffix = ".pack";
// A hint that spares the other nodes the same work. Nobody waits for it, and two who compact at once lose
// nothing.
constexpr const char* kCompacting = "compacting";
constexpr int64_t kCompactorGoneAfterS = 600;

struct PackHeader {
  std::array<char, 8> magic{'S', 'T', 'R', 'A', 'I', 'T', 'P', 'K'};
  uint64_t version = kVersion;
  uint64_t count = 0;
  uint64_t index_checksum = 0;
};

PackState check(const PackHeader& header, uint64_t size) {
  if (header.magic != PackHeader().magic) return PackState::kNoPack;
  if (header.version != kVersion) return PackState::kOtherVersion;
  return header.count <= (size - sizeof header) / sizeof(Record) ? PackState::kWhole : PackState::kDamaged;
}

bool lies_within(const Record& record, uint64_t size) {
  return record.size <= size && record.offset <= size - record.size;
}

// Nothing if the frame cannot hold what it claims: a zstd block that gives any bytes takes at least four.
std::optional<uint64_t> expanded_size(std::string_view frame) {
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  return size / (ZSTD_BLOCKSIZE_MAX / 4) <= frame.size() ? std::optional(size) : std::nullopt;
}

// Frames do not overlap, so together they are smaller than their pack. The rest is room for damaged records.
constexpr uint64_t kMostPassesOverPack = 4;

// A pack that outweighs all smaller ones stays, so a large store is not rewritten for a few new kernels.
bool merge_small_packs(const Folder& folder, const std::vector<std::string>& names) {
  std::multimap<uint64_t, std::string, std::greater<>> by_size;
  uint64_t rest_bytes = 0;
  for (const std::string& name : names) {
    if (struct stat status{}; stat(folder.at(name).c_str(), &status) == 0) {
      by_size.emplace(status.st_size, name);
      rest_bytes += status.st_size;
    }
  }
  std::vector<std::string> large;
  std::vector<std::string> merged;
  Entries entries;
  for (const auto& [size, name] : by_size) {
    rest_bytes -= size;
    if (merged.empty() && large.size() < kMostPacks / 2 && size > rest_bytes) {
      large.push_back(name);
    } else if (const std::optional<std::string> bytes = folder.read(name)) {
      decode_pack(*bytes, entries);
      merged.push_back(name);
    }
  }
  for (const std::string& name : large) {
    const PackFile pack(folder, name);
    std::erase_if(entries, [&](const auto& entry) { return pack.find(entry.first) != nullptr; });
  }
  return merged.size() > 1 && replace_packs(folder, merged, entries);
}

}  // namespace

Packed compress(std::string_view bytes, uint32_t used_s) {
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  return {frame.substr(0, size), used_s};
}

Value expand(std::string_view frame) {
  const std::optional<uint64_t> size = expanded_size(frame);
  if (!size) return nullptr;
  auto bytes = std::make_shared<std::string>(*size, '\0');
  return ZSTD_decompress(bytes->data(), *size, frame.data(), frame.size()) == size ? bytes : nullptr;
}

std::string encode_pack(const Entries& entries) {
  std::string index;
  uint64_t offset = sizeof(PackHeader) + entries.size() * sizeof(Record);
  for (const auto& [key, packed] : entries) {
    const Record record{key, offset, packed.frame.size(), checksum_of(key, packed.frame), packed.used_s, 0};
    index += view_of(&record);
    offset += record.size;
  }
  const PackHeader header{.count = entries.size(), .index_checksum = checksum_of({}, index)};
  std::string bytes;
  bytes.reserve(offset);
  bytes.append(view_of(&header)).append(index);
  for (const auto& [key, packed] : entries) bytes += packed.frame;
  return bytes;
}

PackState decode_pack(std::string_view bytes, Entries& into) {
  PackHeader header;
  if (bytes.size() < sizeof header) return PackState::kNoPack;
  std::memcpy(&header, bytes.data(), sizeof header);
  PackState state = check(header, bytes.size());
  if (state != PackState::kWhole) return state;
  const std::string_view index = bytes.substr(sizeof header, header.count * sizeof(Record));
  if (checksum_of({}, index) != header.index_checksum) state = PackState::kDamaged;
  uint64_t allowed_bytes = kMostPassesOverPack * bytes.size();
  for (size_t at = 0; at < index.size(); at += sizeof(Record)) {
    Record record;
    std::memcpy(&record, &index[at], sizeof record);
    const bool is_possible = lies_within(record, bytes.size()) && record.size <= allowed_bytes;
    const std::string_view frame = is_possible ? bytes.substr(record.offset, record.size) : "";
    allowed_bytes -= frame.size();
    if (frame.empty() || checksum_of(record.key, frame) != record.checksum || !expanded_size(frame)) {
      state = PackState::kDamaged;
      continue;
    }
    Packed& packed = into[record.key];
    if (packed.frame.empty()) packed.frame = frame;
    packed.used_s = std::max(packed.used_s, record.used_s);
  }
  return state;
}

bool is_pack(const Descriptor& file) {
  PackHeader header;
  return file.read_at(0, header.magic.data(), header.magic.size()) && header.magic == PackHeader().magic;
}

PackFile::PackFile(const Folder& folder, const std::string& name)
    : file_(folder.open(name, O_RDONLY).kept()), size_(file_.size()) {
  PackHeader header;
  if (size_ < sizeof header || !file_.read_at(0, &header, sizeof header)) return;
  if (check(header, size_) != PackState::kWhole) return;
  records_.resize(header.count);
  if (!file_.read_at(sizeof header, records_.data(), header.count * sizeof(Record))) records_.clear();
}

Value PackFile::find(const Key& key) const {
  const auto record =
      std::lower_bound(records_.begin(), records_.end(), key,
                       [](const Record& each, const Key& wanted) { return each.key < wanted; });
  if (record == records_.end() || record->key != key || !lies_within(*record, size_)) return nullptr;
  std::string frame(record->size, '\0');
  const bool is_read = file_.read_at(record->offset, frame.data(), frame.size());
  return is_read && checksum_of(key, frame) == record->checksum ? expand(frame) : nullptr;
}

std::vector<std::string> pack_names(std::vector<std::string> names) {
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(kPackSuffix); });
  return names;
}

bool publish_pack(const Folder& folder, const Entries& entries, uint64_t salt) {
  compiler::Hasher hasher;
  hasher.add(salt);
  for (const auto& [key, packed] : entries) hasher.add(key);
  return entries.empty() ||
         folder.publish(compiler::short_hex(hasher.finish()).append(kPackSuffix), encode_pack(entries));
}

bool replace_packs(const Folder& folder, const std::vector<std::string>& names, const Entries& entries) {
  if (!publish_pack(folder, entries, random_word())) return false;
  for (const std::string& name : names) folder.remove(name);
  return true;
}

void compact(const Folder& folder) {
  // Packs keep coming while a job ends. Each round takes all that there are.
  constexpr int kMostRounds = 64;
  for (int round = 0; round < kMostRounds; ++round) {
    const std::vector<std::string> names = folder.list();
    const std::vector<std::string> packs = pack_names(names);
    if (packs.size() <= kMostPacks) return;
    if (std::binary_search(names.begin(), names.end(), kCompacting)) {
      if (folder.age_s(kCompacting) > kCompactorGoneAfterS) folder.remove(kCompacting);
    }
    if (!folder.open(kCompacting, O_WRONLY | O_CREAT | O_EXCL)) return;
    // The first listing may be older than the last compaction.
    const std::vector<std::string> current = pack_names(folder.list());
    const bool is_merged = current.size() <= kMostPacks || merge_small_packs(folder, current);
    folder.sweep(names);
    folder.remove(kCompacting);
    if (!is_merged) return;
  }
}

}  // namespace strait::cache
