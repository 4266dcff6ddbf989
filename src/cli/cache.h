// What the commands of `strait cache` share.
#pragma once

#include "cli/arguments.h"
#include "compiling/cache/cache.h"

namespace strait::cli {

int cache_run(Words words);
int cache_warm(Words words);

// A command's own flags, with those that name stores.
std::vector<Option> with_store_flags(std::vector<Option> options);
// From the flags, the environment and the config files. The cache's are left in the environment, for the
// program.
settings::Settings export_cache_settings(const Arguments& arguments);
// The same, as the cache takes them.
cache::Options read_cache_options(const Arguments& arguments);

// The parts that a store has. For one on a network filesystem, the local part is this node's.
struct Store {
  std::string path;
  std::optional<cache::Folder> local;
  std::optional<cache::Folder> packs;
};
// These throw Error for a store that is missing or refused.
Store open_store(const cache::Options& options, const std::string& path);
cache::Folder open_output(const cache::Options& options, const std::string& path);
// Of the settings.
Store open_store(const cache::Options& options);

// Adds what is intact.
void read_store(const Store& store, cache::Entries& into);
// Adds what the folder lacks, and returns how many that is.
size_t add_to_packs(const cache::Folder& packs, cache::Entries entries);

}  // namespace strait::cli
