// This folder keeps compiled kernels, so that each is compiled once. What runs in a program is in the target
// cache_core, and what only commands need, such as stores.h, is in cache_tools.
//
// The tiers together: memory, the node-local store, the read-only system stores and the shared store.
// Any thread may call any member. Nothing throws but for lack of memory.
#pragma once

#include <functional>

#include "compiling/cache/options.h"
#include "compiling/cache/shared_store.h"

namespace strait::cache {

enum class Outcome : uint8_t {
  kHit,
  kCompiled,
  kFailed,
  kUncached,  // compiled with no cache to keep it
};

// Nothing stands for every entry.
using Selection = std::optional<std::set<Key>>;

class Cache : public std::enable_shared_from_this<Cache> {
 public:
  struct Result {
    Value value;
    Outcome outcome;
  };
  // Gives nothing if it failed.
  using Compile = std::function<std::optional<std::string>()>;

  // Warns of each store that cannot be used, and works without it. A cache that is still open when the
  // process exits is closed then.
  static std::shared_ptr<Cache> open(const Options& options);
  explicit Cache(const Options& options);

  // Of the processes of a node that miss the same key, one compiles and the others wait. With no
  // `compile` it only looks.
  Result get_or_compile(const Key& key, const Compile& compile);

  // A pack. Without a selection it has what is in memory and in the node-local store.
  std::string save(const Selection& selection);
  // Into memory.
  PackState load(std::string_view pack, const Selection& selection);

  [[nodiscard]] const Options& options() const { return options_; }
  // Hits are counted in memory until this, the next compile or the close.
  void save_counts();
  // Unless the node has done so within the interval, which is the only case of false.
  bool publish_if_due();
  // The last process of the node to close publishes. Hits and compiles work afterwards, for exit handlers.
  void close();

 private:
  void open_local(const Folder& store);
  Value find(const Key& key);
  Value find_in_system(const Key& key);
  Value find_or_claim(const Key& key, LockFile::Lock& claim);
  void remember(const Key& key, const Value& value);
  void keep(const Key& key, const Value& value);
  void publish_later();

  const Options options_;
  std::vector<Folder> system_stores_;
  std::unique_ptr<LockFile> node_locks_;
  std::unique_ptr<LockFile> own_locks_;  // where new kernels cannot reach other processes
  std::unique_ptr<LocalStore> local_;
  std::unique_ptr<SharedStore> shared_;
  std::atomic<bool> has_warned_ = false;
  std::atomic<pid_t> publisher_of_ = 0;  // the process in which the thread runs
  std::atomic<bool> is_closed_ = false;

  // Under the Guard.
  std::unique_ptr<LockFile::Lock> membership_;
  std::map<Key, Value> memory_;
  std::shared_ptr<const std::vector<PackFile>> system_packs_;
  Counts unsaved_;

  friend struct OpenCaches;
};

// What runs in the user's process holds one: errno stays, and no thread is cancelled with a lock in its
// hands.
class Boundary {
 public:
  Boundary();
  ~Boundary();
  Boundary(const Boundary&) = delete;
  Boundary& operator=(const Boundary&) = delete;

 private:
  int errno_;
  int cancel_state_ = 0;
};

}  // namespace strait::cache
