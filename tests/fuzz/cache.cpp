// Packs, the node-local store and the entries in them.
//
// A file whose name starts with "=" is written as it is. The others get the checksums that their bytes call
// for, so that mutations reach what lies behind those.
#include <algorithm>

#include "compiling/cache/compiled.h"
#include "target.h"

namespace strait::fuzz {
namespace {

using cache::Record;

constexpr size_t kPackHeaderBytes = 32;
constexpr size_t kCountAt = 16;
constexpr size_t kIndexChecksumAt = 24;

void seal_records(std::string& index, size_t begin, size_t end, std::string_view data) {
  for (size_t at = begin; at + sizeof(Record) <= end; at += sizeof(Record)) {
    Record record;
    std::memcpy(&record, &index[at], sizeof record);
    record.checksum =
        cache::checksum_of(record.key, data.substr(std::min(record.offset, data.size()), record.size));
    std::memcpy(&index[at], &record, sizeof record);
  }
}

void seal_pack(std::string& pack) {
  if (pack.size() < kPackHeaderBytes) return;
  uint64_t count = 0;
  std::memcpy(&count, &pack[kCountAt], sizeof count);
  const size_t index_bytes =
      std::min(count, (pack.size() - kPackHeaderBytes) / sizeof(Record)) * sizeof(Record);
  seal_records(pack, kPackHeaderBytes, kPackHeaderBytes + index_bytes, pack);
  const uint64_t checksum = cache::checksum_of({}, pack.substr(kPackHeaderBytes, index_bytes));
  std::memcpy(&pack[kIndexChecksumAt], &checksum, sizeof checksum);
}

bool check_pack(const cache::Folder& folder, const std::string& name, std::string_view bytes) {
  cache::Entries entries;
  const cache::PackState state = cache::decode_pack(bytes, entries);
  cache::Entries again;
  require(cache::decode_pack(cache::encode_pack(entries), again) == cache::PackState::kWhole &&
              std::ranges::equal(entries, again,
                                 [](const auto& a, const auto& b) {
                                   return a.first == b.first && a.second.frame == b.second.frame;
                                 }),
          "what was saved of a pack makes a whole one");
  bool all_expand = true;
  for (const auto& [key, packed] : entries) all_expand &= cache::expand(packed.frame) != nullptr;
  const cache::PackFile file(folder, name);
  for (const Record& record : file.records()) {
    const bool is_found = file.find(record.key) != nullptr;
    require(!is_found || state != cache::PackState::kWhole || entries.contains(record.key),
            "both readers of a whole pack have the same keys");
  }
  return state == cache::PackState::kWhole && all_expand;
}

bool check_store(const cache::Folder& folder) {
  const std::unique_ptr<cache::LockFile> lock_file = cache::LockFile::in_memory(1);
  cache::LocalStore store(folder, lock_file.get());
  const std::vector<Record> records = store.records();
  std::map<cache::Key, std::string> intact;
  for (const Record& record : records) {
    if (const cache::Value value = store.find(record.key)) intact[record.key] = *value;
  }
  if (!store.trim({})) return false;
  require(store.records().size() == intact.size(), "a trim drops what is damaged");
  for (const auto& [key, bytes] : intact) {
    const cache::Value value = store.find(key);
    require(value != nullptr && *value == bytes, "a trim keeps what is intact");
  }
  return !records.empty() && intact.size() == records.size();
}

bool check_entry(std::string_view bytes) {
  const std::optional<cache::Compiled> compiled = cache::decode_compiled(bytes);
  if (!compiled) return false;
  const compiler::Request& request = compiled->recipe.request;
  require(request.headers.size() == request.header_names.size(), "each header has a name");
  return true;
}

bool run(std::string_view input) {
  const cache::Folder folder{empty_folder(), true};
  bool accepted = false;
  std::string_view data;
  for (const auto& [given_name, given] : unbundle(input)) {
    const bool as_stored = given_name[0] == '=';
    const std::string name = as_stored ? "./" + given_name.substr(1) : given_name;
    std::string bytes(given);
    if (name.starts_with("data-")) data = given;
    if (!as_stored && name == "index") seal_records(bytes, sizeof(Record), bytes.size(), data);
    if (!as_stored && name.ends_with(".pack")) seal_pack(bytes);
    write_member(folder.path, name, bytes);
    if (name.ends_with(".pack")) accepted = check_pack(folder, name, bytes);
    if (name.ends_with("index")) accepted = check_store(folder);
    if (name == "entry") accepted = check_entry(bytes);
  }
  return accepted;
}

std::string compiled_entry() {
  std::string entry = "STRAITRTC1";
  const auto number = [&](uint64_t value) { entry += bytes_of(value); };
  const auto texts = [&](std::initializer_list<std::string_view> values) {
    for (const std::string_view value : values) {
      number(value.size());
      entry += value;
    }
  };
  number(0);
  texts({"libnvrtc.so", "/", "void f() {}", "f.cu"});
  for (const char* only_item : {"A=1", "h.h", "int h;", "-O3", "f"}) {
    number(1);
    texts({only_item});
  }
  number(1);
  texts({"PTX", "", "", ".entry f"});
  number(1);
  texts({"f", "_Z1fv"});
  return entry;
}

std::vector<std::string> seeds() {
  const std::string pack = contents_of(list_folder(fixture("cache-1/packs-1")).at(0));
  const fs::path data = list_folder(fixture("cache-1/local-1")).at(0);
  const std::string stored_data = bundle(data.filename().string(), contents_of(data));
  const std::string index = contents_of(fixture("cache-1/local-1/index"));
  const cache::Entries compressible{{{1}, cache::compress(compiled_entry(), 1)},
                                    {{2}, cache::compress(std::string(300'000, 'x'), 2)}};
  return {bundle("a.pack", pack),
          bundle("=a.pack", pack),
          bundle("b.pack", cache::encode_pack(compressible)),
          stored_data + bundle("index", index),
          stored_data + bundle("=index", index),
          bundle("entry", compiled_entry())};
}

}  // namespace

const Target kCache{"cache", run, seeds, "STRAITPK STRAITIX STRAITRTC1 \x28\xb5\x2f\xfd \x28\xb5\x2f\xfd\xe0",
                    3000};

}  // namespace strait::fuzz
