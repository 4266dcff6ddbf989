// Whole stores, as the commands that look after them see them. These throw Error, and never run in a program.
#pragma once

#include <string>
#include <vector>

#include "compiling/cache/cache.h"

namespace strait::cache {

// The parts that a store has. For one on a network filesystem, the local part is this node's.
struct Store {
  std::string path;
  std::optional<Folder> local;
  std::optional<Folder> packs;
};
// These throw Error for a store that is missing or refused.
Store open_store(const Options& options, const std::string& path);
Folder open_output(const Options& options, const std::string& path);
// Of the settings.
Store open_store(const Options& options);

// Adds what is intact.
void read_store(const Store& store, Entries& into);
// Adds what the folder lacks, and returns how many that is.
size_t add_to_packs(const Folder& packs, Entries entries);

std::unique_ptr<LockFile> open_lock_file(const Folder& folder, const Options& options);

struct StoreFigures {
  uint64_t entries = 0;
  uint64_t packs = 0;
  uint64_t bytes = 0;
  Counts counts;  // of this node
};
StoreFigures measure_store(const Store& store);

struct Verified {
  size_t intact = 0;
  std::vector<std::string> faults;
};
Verified verify_store(const Store& store);

// Each returns how many entries are kept.
size_t trim_local(const Folder& folder, const Options& options, const Limits& limits);
size_t trim_packs(const Folder& folder, Limits limits);

// The inputs are stores and packs, or else rocFFT's files. Returns how many entries were added.
uint64_t merge_stores(const std::vector<std::string>& inputs, const std::string& output,
                      const Options& options);

}  // namespace strait::cache
