#include "reading/trace/stored_locations.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <set>

#include "base/text.h"
#include "reading/trace/definition_entry.h"
#include "recording/format/checksum.h"

namespace strait::trace {
namespace {

constexpr uint32_t kLocationsVersion = 1;
enum class Kind : uint8_t { kModule = 1, kSite = 2, kFrame = 3 };

// A bad byte costs about this much.
constexpr size_t kChunkBytes = size_t{256} << 10U;
// More than a compiler inlines at one address.
constexpr size_t kMostFramesAtSite = 1024;

fs::path path_of_locations(const Recording& recording) {
  return recording.folder / format::kRecordingFolder / "locations";
}

// A context's location follows from those of its frames, and a script's is in the log.
bool needs_file(const Recording& recording, size_t site) {
  return recording.sites[site].stack == 0 && !recording.modules[recording.sites[site].module].is_script();
}

class Writer {
 public:
  void add(const Module& module, uint64_t address, const Location& location) {
    if (payload_.size() >= kChunkBytes) end_chunk();
    if (std::exchange(module_, &module) != &module) {
      put(Kind::kModule, {module.stamp.size_bytes, module.stamp.modified_ns}, {module.path, module.build_id});
    }
    put(Kind::kSite, {static_cast<int64_t>(address), location.line}, {location.function, location.file});
    for (const Frame& frame : location.frames) put(Kind::kFrame, {frame.line}, {frame.function, frame.file});
  }

  // Empty if nothing was added.
  std::string finish() && {
    if (payload_.empty()) return "";
    end_chunk();
    format::FileHeader header{
        .magic = format::kFileMagic, .version = kLocationsVersion, .chunk_count = count_};
    header.checksum = format::checksum_of(header);
    return std::string(bytes_of(header)) + chunks_;
  }

 private:
  void put_number(uint64_t number) {
    std::array<uint8_t, format::kMaxVarintBytes> bytes{};
    payload_.insert(payload_.end(), bytes.data(), format::put_varint(bytes.data(), number));
  }

  void put(Kind kind, std::initializer_list<int64_t> numbers, std::initializer_list<std::string_view> texts) {
    put_number(static_cast<uint64_t>(kind));
    put_number(numbers.size());
    for (const int64_t number : numbers) put_number(format::zigzag(number));
    put_number(texts.size());
    for (const std::string_view text : texts) {
      put_number(text.size());
      payload_.insert(payload_.end(), text.begin(), text.end());
    }
  }

  void end_chunk() {
    format::pack_chunk({.magic = format::kChunkMagic,
                        .sequence = count_++,
                        .kind = format::ChunkKind::kDefinitions,
                        .length = static_cast<uint32_t>(payload_.size())},
                       payload_.data(), chunks_);
    payload_.clear();
    module_ = nullptr;
  }

  std::string chunks_;
  uint32_t count_ = 0;
  std::vector<uint8_t> payload_;
  const Module* module_ = nullptr;  // the last that the open chunk names
};

// Keeps only what the recording has a site for.
class Reader {
 public:
  Reader(const Recording& recording, std::vector<std::optional<Location>>& by_site) : by_site_(by_site) {
    for (uint32_t i = 1; i < recording.modules.size(); ++i) modules_.emplace(recording.modules[i], i);
    for (uint32_t i = 1; i < recording.sites.size(); ++i) {
      if (needs_file(recording, i)) {
        sites_.emplace(std::pair(recording.sites[i].module, recording.sites[i].address), i);
      }
    }
  }

  // False if the chunk is malformed.
  bool read(std::span<const uint8_t> payload) {
    module_ = site_ = 0;
    return for_each_definition(payload, [&](const DefinitionEntry& entry) { apply(entry); });
  }

 private:
  template <class Indexes>
  static uint32_t index_in(const Indexes& indexes, const Indexes::key_type& key) {
    const auto found = indexes.find(key);
    return found != indexes.end() ? found->second : 0;
  }

  static int line_in(const DefinitionEntry& entry, size_t index) {
    return static_cast<int>(std::clamp<int64_t>(entry.number(index), 0, INT32_MAX));
  }

  void apply(const DefinitionEntry& entry) {
    switch (static_cast<Kind>(entry.kind)) {
      case Kind::kModule:
        module_ = index_in(
            modules_,
            {std::string(entry.text(0)), std::string(entry.text(1)), {entry.number(0), entry.number(1)}});
        site_ = 0;
        break;
      case Kind::kSite:
        site_ = module_ != 0 ? index_in(sites_, {module_, entry.number(0)}) : 0;
        if (site_ == 0) break;
        by_site_[site_] = Location{valid_utf8(entry.text(0)), valid_utf8(entry.text(1)), line_in(entry, 1)};
        break;
      case Kind::kFrame:
        if (std::optional<Location>& site = by_site_[site_];
            site && site->frames.size() < kMostFramesAtSite) {
          site->frames.push_back({valid_utf8(entry.text(0)), valid_utf8(entry.text(1)), line_in(entry, 0)});
        }
        break;
    }
  }

  std::vector<std::optional<Location>>& by_site_;
  std::map<Module, uint32_t> modules_;
  std::map<std::pair<uint32_t, uint64_t>, uint32_t> sites_;
  uint32_t module_ = 0;  // these are 0 after an entry for one that the recording lacks
  uint32_t site_ = 0;
};

// Returns the fault, if there is one.
std::string read_chunks(const fs::path& path, Reader reader) {
  const File file = File::try_open(path, O_RDONLY);
  if (!file) return fmt::format("cannot be read: {}", std::strerror(errno));
  const format::ChunkIndex index = format::index_chunks(file.fd(), false);
  if (index.header && index.header->version > kLocationsVersion) {
    return fmt::format("has version {}, and needs a newer Strait", index.header->version);
  }
  uint64_t intact = 0;
  std::vector<uint8_t> payload;
  for (const format::StoredChunk& chunk : index.chunks) {
    intact += format::read_payload(file.fd(), chunk, payload) && reader.read(payload) ? 1 : 0;
  }
  return index.header && intact == index.header->chunk_count ? "" : "is damaged";
}

std::string describe_loss(const Module& module, FileState state) {
  return fmt::format("{} {}, so its calls and samples have no names or lines.{}", valid_utf8(module.path),
                     state == FileState::kChanged ? "has changed since it was loaded" : "cannot be read here",
                     module.build_id.empty() ? "" : " Copy the build that ran into the output folder.");
}

}  // namespace

StoredLocations read_stored_locations(const Recording& recording) {
  StoredLocations stored;
  stored.by_site.resize(recording.sites.size());
  const fs::path path = path_of_locations(recording);
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored)) stored.fault = read_chunks(path, {recording, stored.by_site});
  return stored;
}

void store_locations(const Recording& recording, std::span<const Location> locations,
                     uint64_t max_folder_bytes) {
  std::map<std::pair<uint32_t, uint64_t>, const Location*> in_order;
  for (size_t i = 1; i < locations.size(); ++i) {
    if (locations[i].file_state != FileState::kFound || !needs_file(recording, i)) continue;
    in_order.emplace(std::pair(recording.sites[i].module, recording.sites[i].address), &locations[i]);
  }
  Writer writer;
  for (const auto& [site, location] : in_order) {
    writer.add(recording.modules[site.first], site.second, *location);
  }
  const std::string bytes = std::move(writer).finish();
  if (bytes.empty()) return;
  if (max_folder_bytes != 0 && disk_usage_bytes(recording.folder) + bytes.size() > max_folder_bytes) return;
  write_file(path_of_locations(recording), bytes);
}

std::vector<std::string> describe_lost_locations(const Recording& recording,
                                                 std::span<const Location> locations, LostFiles files) {
  std::set<std::pair<uint32_t, FileState>> lost;
  for (size_t i = 1; i < locations.size(); ++i) {
    const FileState state = locations[i].file_state;
    if (state != FileState::kFound) lost.emplace(recording.sites[i].module, state);
  }
  std::set<std::string> sentences;
  bool has_loss = false;
  for (const auto& [index, state] : lost) {
    // Generated code and the kernel's never had a file.
    const Module& module = recording.modules[index];
    if (!module.path.starts_with('/') || is_straits_own(module)) continue;
    has_loss = true;
    if (state == FileState::kChanged || files == LostFiles::kAll) {
      sentences.insert(describe_loss(module, state));
    }
  }
  if (!has_loss) return {};
  std::vector<std::string> lines(sentences.begin(), sentences.end());
  if (const std::string fault = read_stored_locations(recording).fault; !fault.empty()) {
    lines.insert(lines.begin(), fmt::format("{} {}.", display_path(path_of_locations(recording)), fault));
  }
  return lines;
}

}  // namespace strait::trace
