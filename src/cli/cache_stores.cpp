// The cache's settings and stores as the commands see them.
#include <fmt/core.h>

#include <cstdlib>

#include "base/console.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/cache.h"

namespace strait::cli {
namespace {

using settings::Key;

struct StoreFlag {
  Option option;
  Key key;
};

constexpr auto kStoreFlags = std::to_array<StoreFlag>({
    {{"dir", '\0', "DIR", "the store, or :memory: (STRAIT_CACHE_DIR)"}, Key::kCacheDir},
    {{"shared", '\0', "DIR", "a store for all nodes (STRAIT_CACHE_SHARED_DIR)"}, Key::kCacheSharedDir},
    {{"system", '\0', "DIRS", "read-only stores (STRAIT_CACHE_SYSTEM_DIRS)"}, Key::kCacheSystemDirs},
    {{"trust", '\0', "DIRS", "stores that someone else may write (STRAIT_CACHE_TRUSTED_DIRS)"},
     Key::kCacheTrustedDirs},
    {{"policy", '\0', "POLICY", "read-write, read-only or off (STRAIT_CACHE_POLICY)"}, Key::kCachePolicy},
});

// The program may change its working directory.
std::string absolute_paths(const std::string& text, bool is_list) {
  if (text.empty() || text == cache::kMemory) return text;
  std::vector<std::string> paths = is_list ? split(text, ":") : std::vector{text};
  for (std::string& path : paths) path = cache::Options().store_at(path).path;
  return join(paths, ":");
}

std::optional<cache::Folder> part_of(const cache::Folder& store, const char* part, cache::Access access) {
  std::string problem;
  std::optional<cache::Folder> folder = cache::open_part(store, part, access, problem);
  if (!problem.empty()) throw Error(problem);
  return folder;
}

}  // namespace

std::vector<Option> with_store_flags(std::vector<Option> options) {
  for (const StoreFlag& flag : kStoreFlags) options.push_back(flag.option);
  return options;
}

settings::Settings export_cache_settings(const Arguments& arguments) {
  settings::Settings settings(settings::Flavour::kStrait);
  for (const auto& [option, key] : kStoreFlags) {
    if (!arguments.has(option.name)) continue;
    settings.set(key, arguments.value(option.name), settings::Source::kFlag,
                 fmt::format("--{}", option.name));
  }
  settings.read_environment();
  settings.read_config_files();
  for (const std::string& warning : settings.warnings()) Console().warning(warning);
  for (const settings::Row& row : settings::table()) {
    if (!row.name.starts_with("CACHE_") || settings.source(row.key) == settings::Source::kDefault) continue;
    const std::string& text = settings.text(row.key);
    const std::string value =
        row.type == settings::Type::kPath ? absolute_paths(text, row.name.ends_with("DIRS")) : text;
    setenv(fmt::format("STRAIT_{}", row.name).c_str(), value.c_str(), 1);
  }
  return settings;
}

cache::Options read_cache_options(const Arguments& arguments) {
  export_cache_settings(arguments);
  return cache::Options::from_environment();
}

Store open_store(const cache::Options& options, const std::string& path) {
  const cache::Folder store = options.store_at(path);
  if (!path_exists(store.path)) throw_errno("read", path);
  return {store.path, part_of(store, cache::kLocalFolder, cache::Access::kRead),
          part_of(store, cache::kPackFolder, cache::Access::kRead)};
}

Store open_store(const cache::Options& options) {
  const cache::Places places = cache::find_places(options);
  if (!places.shared && !places.local) {
    throw Error("the cache is in memory, so there is no store. Name one with --dir.");
  }
  if (!places.shared) return open_store(options, places.local->path);
  const bool has_local = places.local && path_exists(places.local->path);
  if (!has_local && !path_exists(places.shared->path)) throw_errno("read", places.shared->path);
  return {places.shared->path,
          has_local ? part_of(*places.local, cache::kLocalFolder, cache::Access::kRead) : std::nullopt,
          part_of(*places.shared, cache::kPackFolder, cache::Access::kRead)};
}

cache::Folder open_output(const cache::Options& options, const std::string& path) {
  return part_of(options.store_at(path), cache::kPackFolder, cache::Access::kCreate)
      .value_or(cache::Folder());
}

}  // namespace strait::cli
