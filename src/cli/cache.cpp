// The commands that look after stores.
#include "cli/cache.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/console.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "compiling/cache/rocfft.h"
#include "reading/report/table.h"

namespace strait::cli {
namespace {

using cache::Entries;
using cache::Folder;

// By PackState.
constexpr std::array kPackFaults{"", "is damaged", "is not a pack of kernels",
                                 "is from another version of Strait"};

std::vector<std::string> packs_of(const Store& store) {
  return store.packs ? cache::pack_names(store.packs->list()) : std::vector<std::string>();
}

std::unique_ptr<cache::LockFile> lock_file_of(const Folder& folder, const cache::Options& options) {
  std::unique_ptr<cache::LockFile> lock_file = cache::LockFile::in_folder(folder, options.timeout_s);
  if (!lock_file) throw_errno("write", folder.path);
  return lock_file;
}

// Empty if it is whole.
std::string read_pack(const Folder& folder, const std::string& name, Entries& into) {
  const std::optional<std::string> bytes = folder.read(name);
  const std::string fault = bytes ? kPackFaults[static_cast<size_t>(cache::decode_pack(*bytes, into))]
                            : errno == EPERM ? "is refused, because someone else can write it"
                                             : fmt::format("cannot be read: {}", std::strerror(errno));
  return fault.empty() ? fault : folder.at(name) + " " + fault;
}

int stats(Words words) {
  const Arguments arguments(words,
                            "strait cache stats [--dir DIR] [--json]\n\n"
                            "Shows what a store holds, and the compiles and hits of this node.",
                            with_store_flags({{"json", '\0', "", "for scripts"}}));
  std::ignore = arguments.operands(0, 0);
  const Store store = open_store(read_cache_options(arguments));
  std::set<cache::Key> keys;
  uint64_t bytes = 0;
  const auto count = [&](const std::vector<cache::Record>& records) {
    for (const cache::Record& record : records) keys.insert(record.key);
  };
  const std::vector<std::string> packs = packs_of(store);
  if (store.packs) {
    for (const std::string& name : packs) count(cache::PackFile(*store.packs, name).records());
    bytes += disk_usage_bytes(store.packs->path);
  }
  cache::Counts counts;
  if (store.local) {
    count(cache::LocalStore(*store.local, nullptr).records());
    bytes += disk_usage_bytes(store.local->path);
    counts = cache::LockFile::read_counts(*store.local);
  }
  const std::array<std::pair<const char*, uint64_t>, 6> figures{{{"entries", keys.size()},
                                                                 {"compiles", counts.compiles},
                                                                 {"hits", counts.hits},
                                                                 {"failures", counts.failures},
                                                                 {"packs", packs.size()},
                                                                 {"bytes", bytes}}};
  std::string json = "{\"dir\": " + json_string(store.path);
  report::Table table("<>");
  for (const auto& [name, figure] : figures) {
    json += fmt::format(", \"{}\": {}", name, figure);
    table.add({name, format_count(figure)});
  }
  print(arguments.has("json") ? json + "}\n" : printable(store.path) + "\n" + table.render());
  return 0;
}

int verify(Words words) {
  const Arguments arguments(words,
                            "strait cache verify [--dir DIR]\n\n"
                            "Checks every entry of a store. The status is 1 if any is damaged.",
                            with_store_flags({}));
  std::ignore = arguments.operands(0, 0);
  const Store store = open_store(read_cache_options(arguments));
  std::vector<std::string> faults;
  std::set<cache::Key> intact;
  if (store.local) {
    cache::LocalStore local(*store.local, nullptr);
    if (local.is_broken()) faults.push_back(store.local->path + " has an index or data that cannot be used");
    for (const cache::Record& record : local.records()) {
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
  for (const std::string& fault : faults) print(printable(fault) + "\n");
  print(fmt::format("{} intact, {}\n", format_count(intact.size(), "kernel"),
                    format_count(faults.size(), "fault")));
  if (!faults.empty()) print("What is damaged is only a miss. `strait cache trim` removes it.\n");
  return faults.empty() ? 0 : 1;
}

cache::Limits limits_from(const Arguments& arguments) {
  cache::Limits limits;
  if (arguments.has("max-size")) {
    const std::optional<uint64_t> bytes = parse_size(arguments.value("max-size"));
    if (!bytes) {
      throw UsageError(
          fmt::format("--max-size: '{}' is not a size such as 500M or 2G.", arguments.value("max-size")));
    }
    limits.max_bytes = *bytes;
  }
  if (arguments.has("max-age")) {
    constexpr std::string_view kUnits = "smhdw";
    constexpr std::array kUnitsS{1.0, 60.0, 3600.0, 86400.0, 604800.0};
    const std::string age = to_lower(trim(arguments.value("max-age")));
    const size_t unit = age.empty() ? std::string::npos : kUnits.find(age.back());
    const double number =
        unit < kUnits.size() ? parse_number(age.substr(0, age.size() - 1)).value_or(-1) : -1;
    if (number < 0) {
      throw UsageError(fmt::format("--max-age: '{}' is not an age such as 90m, 12h or 30d.", age));
    }
    limits.oldest_s = static_cast<uint32_t>(std::max(cache::now_s() + 1 - number * kUnitsS[unit], 0.0));
  }
  return limits;
}

size_t trim_packs(const Folder& folder, cache::Limits limits) {
  Entries entries;
  std::vector<std::string> names = cache::pack_names(folder.list());
  std::erase_if(names, [&](const std::string& name) {
    const std::optional<std::string> bytes = folder.read(name);
    if (bytes) cache::decode_pack(*bytes, entries);
    return !bytes;
  });
  std::multimap<uint32_t, cache::Key, std::greater<>> by_use;
  for (const auto& [key, packed] : entries) by_use.emplace(packed.used_s, key);
  for (const auto& [used_s, key] : by_use) {
    if (!limits.admit(entries.at(key).frame.size(), used_s)) entries.erase(key);
  }
  if (!cache::replace_packs(folder, names, entries)) throw_errno("write", folder.path);
  folder.sweep(folder.list());
  return entries.size();
}

int trim_store(Words words) {
  const Arguments arguments(
      words,
      "strait cache trim [--dir DIR] [--max-size SIZE] [--max-age AGE]\n\n"
      "Drops the kernels that were used least lately, and any that are damaged. Jobs may be running.",
      with_store_flags(
          {{"max-size", '\0', "SIZE", "keep at most this much, such as 2G"},
           {"max-age", '\0', "AGE", "keep what was used within this time, such as 12h or 30d"}}));
  std::ignore = arguments.operands(0, 0);
  const cache::Limits limits = limits_from(arguments);
  const cache::Options options = read_cache_options(arguments);
  const Store store = open_store(options);
  const auto tell = [](const Folder& folder, size_t kept) {
    print(fmt::format("{} keeps {}\n", printable(folder.path), format_count(kept, "kernel")));
  };
  if (store.local) {
    const std::unique_ptr<cache::LockFile> lock_file = lock_file_of(*store.local, options);
    cache::LocalStore local(*store.local, lock_file.get());
    if (!local.trim(limits)) throw_errno("write", store.local->path);
    tell(*store.local, local.records().size());
  }
  if (store.packs) tell(*store.packs, trim_packs(*store.packs, limits));
  return 0;
}

int merge(Words words) {
  const Arguments arguments(
      words,
      "strait cache merge -o OUTPUT INPUT...\n\n"
      "Adds the kernels of stores and saved packs to the store OUTPUT, or those of rocFFT's\n"
      "cache files to the cache file OUTPUT.",
      with_store_flags({{"output", 'o', "PATH", "where they go; --dir, unless it is given"}}));
  const std::vector<std::string>& inputs = arguments.operands(1, SIZE_MAX);
  const cache::Options options = read_cache_options(arguments);
  const std::string output = arguments.has("output") ? arguments.value("output") : arguments.value("dir");
  if (output.empty()) throw UsageError("-o is missing. Usage: strait cache merge -o OUTPUT INPUT...");
  for (const std::string& input : inputs) {
    if (!path_exists(input)) throw_errno("read", input);
  }
  const auto databases =
      static_cast<size_t>(std::count_if(inputs.begin(), inputs.end(), cache::is_sqlite_file));
  if (databases != 0 && databases != inputs.size()) {
    throw UsageError(
        "rocFFT's cache files can only be merged with each other, since their keys have no source.");
  }
  uint64_t added = 0;
  Entries entries;
  for (const std::string& input : inputs) {
    if (databases != 0) {
      if (!path_exists(output) || !fs::equivalent(input, output)) added += cache::merge_rocfft(input, output);
    } else if (fs::is_directory(input)) {
      read_store(open_store(options, input), entries);
    } else {
      const auto [folder, name] = cache::split_path(options.store_at(input).path);
      const size_t before = entries.size();
      const std::string fault = read_pack(options.store_at(folder.path + "/"), name, entries);
      if (!fault.empty() && entries.size() == before) throw Error(fault);
      if (!fault.empty()) Console().warning(fault + "; its intact kernels are merged");
    }
  }
  if (databases == 0) added = add_to_packs(open_output(options, output), std::move(entries));
  print(fmt::format("added {} to {}\n", format_count(added, "kernel"), printable(output)));
  return 0;
}

constexpr auto kSubcommands = std::to_array<Subcommand>({
    {"run", cache_run, "run a program with its NVRTC and hipRTC compiles cached"},
    {"stats", stats, "show what a store holds, and its compiles and hits"},
    {"merge", merge, "join stores, saved packs or rocFFT's cache files"},
    {"verify", verify, "check every entry"},
    {"trim", trim_store, "drop kernels by size and age"},
    {"warm", cache_warm, "compile what a program used for other targets, into a system store"},
});

}  // namespace

void read_store(const Store& store, Entries& into) {
  for (const std::string& name : packs_of(store)) {
    const std::string fault = store.packs ? read_pack(*store.packs, name, into) : "";
    if (!fault.empty()) Console().warning(fault);
  }
  if (!store.local) return;
  cache::LocalStore local(*store.local, nullptr);
  for (const cache::Record& record : local.records()) {
    if (const cache::Value value = local.peek(record.key)) {
      into[record.key] = cache::compress(*value, record.used_s);
    }
  }
}

size_t add_to_packs(const Folder& packs, Entries entries) {
  for (const std::string& name : cache::pack_names(packs.list())) {
    const cache::PackFile pack(packs, name);
    std::erase_if(entries, [&](const auto& entry) { return pack.find(entry.first) != nullptr; });
  }
  if (!cache::replace_packs(packs, {}, entries)) throw_errno("write", packs.path);
  cache::compact(packs);
  return entries.size();
}

int kernel_cache(Words words) {
  return run_subcommand("strait cache", kSubcommands, "mpirun -n 4 strait cache run -- ./app", words);
}

}  // namespace strait::cli
