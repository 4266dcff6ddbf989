// Moves kernels between a node's store and the shared one. Whichever process gets there first does it for the
// node, and the others never touch the shared filesystem.
#pragma once

#include <set>

#include "compiling/cache/local_store.h"
#include "compiling/cache/pack.h"

namespace strait::cache {

class SharedStore {
 public:
  SharedStore(Folder store, LocalStore& local, LockFile& lock_file);

  // Copies the packs that the node has not seen, unless it has looked lately in this session.
  void fetch();
  // Publishes what the shared store is not known to have, as one pack. False, and nothing happens, if the
  // node has published within `interval_s`.
  bool publish(double interval_s = 0);

 private:
  // What the node knows of the shared store. It is a file in the local one.
  struct State {
    struct {
      uint64_t session;
      uint64_t listed_s;
      uint64_t published_s;
      uint64_t generation;  // of the local store when it got the packs
      uint32_t epoch;       // counts the times that the shared store was found emptied
      uint32_t salt;        // not 0 once a pack was damaged: its replacement needs another name
    } fixed{};
    std::set<std::string> seen;
  };

  [[nodiscard]] State load() const;
  void save(const State& state) const;
  [[nodiscard]] uint32_t id_in(const State& state) const;
  [[nodiscard]] bool is_fresh(const State& state) const;
  // False if a pack has gone since the listing.
  bool copy_packs(const Folder& packs, const std::vector<std::string>& names, State& state);
  bool copy_entries(const Entries& entries, uint32_t id);

  const Folder store_;
  const Key path_digest_;
  LocalStore& local_;
  LockFile& lock_file_;
  std::atomic<uint32_t> listed_s_ = 0;  // by this process, in case the state cannot be saved
};

}  // namespace strait::cache
