#include "compiling/cache/stores.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/console.h"
#include "base/error.h"
#include "base/files.h"
#include "compiling/cache/rocfft.h"

namespace strait::cache {
namespace {

// By PackState.
constexpr std::array kPackFaults{"", "is damaged", "is not a pack of kernels",
                                 "is from another version of Strait"};

std::vector<std::string> packs_of(const Store& store) {
  return store.packs ? pack_names(store.packs->list()) : std::vector<std::string>();
}

// Empty if it is whole.
std::string read_pack(const Folder& folder, const std::string& name, Entries& into) {
  const std::optional<std::string> bytes = folder.read(name);
  const std::string fault = bytes            ? kPackFaults[static_cast<size_t>(decode_pack(*bytes, into))]
                            : errno == EPERM ? "is refused, because someone else can write it"
                                             : fmt::format("cannot be read: {}", std::strerror(errno));
  return fault.empty() ? fault : folder.at(name) + " " + fault;
}

std::optional<Folder> part_of(const Folder& store, const char* part, Access access) {
  std::string problem;
  std::optional<Folder> folder = open_part(store, part, access, problem);
  if (!problem.empty()) throw Error(problem);
  return folder;
}

}  // namespace

Store open_store(const Options& options, const std::string& path) {
  const Folder store = options.store_at(path);
  if (!path_exists(store.path)) throw_errno("read", path);
  return {store.path, part_of(store, kLocalFolder, Access::kRead),
          part_of(store, kPackFolder, Access::kRead)};
}

Store open_store(const Options& options) {
  const Places places = find_places(options);
  if (!places.shared && !places.local) {
    throw Error("the cache is in memory, so there is no store. Name one with --dir.");
  }
  if (!places.shared) return open_store(options, places.local->path);
  const bool has_local = places.local && path_exists(places.local->path);
  if (!has_local && !path_exists(places.shared->path)) throw_errno("read", places.shared->path);
  return {places.shared->path, has_local ? part_of(*places.local, kLocalFolder, Access::kRead) : std::nullopt,
          part_of(*places.shared, kPackFolder, Access::kRead)};
}

Folder open_output(const Options& options, const std::string& path) {
  return part_of(options.store_at(path), kPackFolder, Access::kCreate).value_or(Folder());
}

void read_store(const Store& store, Entries& into) {
  for (const std::string& name : packs_of(store)) {
    const std::string fault = store.packs ? read_pack(*store.packs, name, into) : "";
    if (!fault.empty()) Console().warning(fault);
  }
  if (!store.local) return;
  LocalStore local(*store.local, nullptr);
  for (const Record& record : local.records()) {
    if (const Value value = local.peek(record.key)) {
      into[record.key] = compress(*value, record.used_s);
    }
  }
}

size_t add_to_packs(const Folder& packs, Entries entries) {
  for (const std::string& name : pack_names(packs.list())) {
    const PackFile pack(packs, name);
    std::erase_if(entries, [&](const auto& entry) { return pack.find(entry.first) != nullptr; });
  }
  if (!replace_packs(packs, {}, entries)) throw_errno("write", packs.path);
  compact(packs);
  return entries.size();
}

std::unique_ptr<LockFile> open_lock_file(const Folder& folder, const Options& options) {
  std::unique_ptr<LockFile> lock_file = LockFile::in_folder(folder, options.timeout_s);
  if (!lock_file) throw_errno("write", folder.path);
  return lock_file;
}

StoreFigures measure_store(const Store& store) {
  std::set<Key> keys;
  uint64_t bytes = 0;
  const auto count = [&](const std::vector<Record>& records) {
    for (const Record& record : records) keys.insert(record.key);
  };
  const std::vector<std::string> packs = packs_of(store);
  if (store.packs) {
    for (const std::string& name : packs) count(PackFile(*store.packs, name).records());
    bytes += disk_usage_bytes(store.packs->path);
  }
  Counts counts;
  if (store.local) {
    count(LocalStore(*store.local, nullptr).records());
    bytes += disk_usage_bytes(store.local->path);
    counts = LockFile::read_counts(*store.local);
  }
  return {keys.size(), packs.size(), bytes, counts};
}

Verified verify_store(const Store& store) {
  std::vector<std::string> faults;
  std::set<Key> intact;
  if (store.local) {
    LocalStore local(*store.local, nullptr);
    if (local.is_broken()) faults.push_back(store.local->path + " has an index or data that cannot be used");
    for (const Record& record : local.records()) {
      if (local.peek(record.key)) {
        intact.insert(record.key);
      } else {
        faults.push_back(
            fmt::format("{} has a damaged entry, {}", store.local->path, compiler::short_hex(record.key)));
      }
    }
  }
  for (const std::string& name : packs_of(store)) {
    Entries entries;
    const std::string fault = store.packs ? read_pack(*store.packs, name, entries) : "";
    // A running job may have compacted it.
    if (!fault.empty() && store.packs && path_exists(store.packs->at(name))) faults.push_back(fault);
    for (const auto& [key, packed] : entries) intact.insert(key);
  }
  return {intact.size(), faults};
}

size_t trim_local(const Folder& folder, const Options& options, const Limits& limits) {
  const std::unique_ptr<LockFile> lock_file = open_lock_file(folder, options);
  LocalStore local(folder, lock_file.get());
  if (!local.trim(limits)) throw_errno("write", folder.path);
  return local.records().size();
}

size_t trim_packs(const Folder& folder, Limits limits) {
  Entries entries;
  std::vector<std::string> names = pack_names(folder.list());
  std::erase_if(names, [&](const std::string& name) {
    const std::optional<std::string> bytes = folder.read(name);
    if (bytes) decode_pack(*bytes, entries);
    return !bytes;
  });
  std::multimap<uint32_t, Key, std::greater<>> by_use;
  for (const auto& [key, packed] : entries) by_use.emplace(packed.used_s, key);
  for (const auto& [used_s, key] : by_use) {
    if (!limits.admit(entries.at(key).frame.size(), used_s)) entries.erase(key);
  }
  if (!replace_packs(folder, names, entries)) throw_errno("write", folder.path);
  folder.sweep(folder.list());
  return entries.size();
}

uint64_t merge_stores(const std::vector<std::string>& inputs, const std::string& output,
                      const Options& options) {
  for (const std::string& input : inputs) {
    if (!path_exists(input)) throw_errno("read", input);
  }
  const auto databases = static_cast<size_t>(std::count_if(inputs.begin(), inputs.end(), is_sqlite_file));
  if (databases != 0 && databases != inputs.size()) {
    throw UsageError(
        "rocFFT's cache files can only be merged with each other, since their keys have no source.");
  }
  uint64_t added = 0;
  Entries entries;
  for (const std::string& input : inputs) {
    if (databases != 0) {
      if (!path_exists(output) || !fs::equivalent(input, output)) added += merge_rocfft(input, output);
    } else if (fs::is_directory(input)) {
      read_store(open_store(options, input), entries);
    } else {
      const auto [folder, name] = split_path(options.store_at(input).path);
      const size_t before = entries.size();
      const std::string fault = read_pack(options.store_at(folder.path + "/"), name, entries);
      if (!fault.empty() && entries.size() == before) throw Error(fault);
      if (!fault.empty()) Console().warning(fault + "; its intact kernels are merged");
    }
  }
  return databases != 0 ? added : add_to_packs(open_output(options, output), std::move(entries));
}

}  // namespace strait::cache
