#include "compiling/cache/cache.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace strait::cache {

struct OpenCaches {
  static inline std::vector<std::shared_ptr<Cache>>* all = nullptr;  // never freed: threads outlive an exit

  static void add(const std::shared_ptr<Cache>& cache) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
      all = new std::vector<std::shared_ptr<Cache>>;
      pthread_atfork(nullptr, nullptr, forget_counts);
      std::atexit(close_all);
    });
    const Guard guard;
    all->push_back(cache);
  }

  // They are the parent's to save.
  static void forget_counts() {
    for (const std::shared_ptr<Cache>& cache : *all) cache->unsaved_ = {};
  }

  static void close_all() {
    const Boundary boundary;
    try {
      std::vector<std::shared_ptr<Cache>> caches;
      {
        const Guard guard;
        caches.swap(*all);
      }
      for (const std::shared_ptr<Cache>& cache : caches) cache->close();
    } catch (const std::exception&) {
      warn("out of memory");
    }
  }
};

Boundary::Boundary() : errno_(errno) { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }

Boundary::~Boundary() {
  pthread_setcancelstate(cancel_state_, nullptr);
  errno = errno_;
}

std::shared_ptr<Cache> Cache::open(const Options& options) {
  auto cache = std::make_shared<Cache>(options);
  OpenCaches::add(cache);
  return cache;
}

Cache::Cache(const Options& options) : options_(options) {
  if (options.policy == Policy::kOff) return;
  for (const std::string& path : options.system_dirs) system_stores_.push_back(options.store_at(path));
  const Places places = find_places(options);
  if (places.local) open_local(*places.local);
  if (places.shared && node_locks_) {
    shared_ = std::make_unique<SharedStore>(*places.shared, *local_, *node_locks_);
    membership_ = node_locks_->join_session();
  } else if (places.shared) {
    system_stores_.push_back(*places.shared);
  }
  if (!node_locks_ || options.policy == Policy::kReadOnly) {
    own_locks_ = LockFile::in_memory(options.timeout_s);
  }
}

void Cache::open_local(const Folder& store) {
  std::string problem;
  const std::optional<Folder> folder = open_part(store, kLocalFolder, Access::kCreate, problem);
  if (folder) {
    node_locks_ = LockFile::in_folder(*folder, options_.timeout_s);
    if (!node_locks_) problem = "cannot write " + folder->path + ": " + std::strerror(errno);
    local_ = std::make_unique<LocalStore>(*folder, node_locks_.get(), options_.max_bytes);
  }
  // `strait cache merge` may have left packs there.
  if (std::string refused; open_part(store, kPackFolder, Access::kRead, refused)) {
    system_stores_.push_back(store);
  }
  if (!problem.empty() && (!folder || options_.policy == Policy::kReadWrite)) {
    warn(problem + "; new kernels stay in memory");
  }
}

void Cache::remember(const Key& key, const Value& value) {
  const Guard guard;
  memory_[key] = value;
}

Value Cache::find_in_system(const Key& key) {
  std::shared_ptr<const std::vector<PackFile>> packs;
  {
    const Guard guard;
    packs = system_packs_;
  }
  if (packs == nullptr) {
    auto opened = std::make_shared<std::vector<PackFile>>();
    for (const Folder& store : system_stores_) {
      std::string problem;
      if (const std::optional<Folder> folder = open_part(store, kPackFolder, Access::kRead, problem)) {
        for (const std::string& name : pack_names(folder->list())) opened->emplace_back(*folder, name);
      }
      if (!problem.empty()) warn(problem);
    }
    const Guard guard;
    packs = system_packs_ = std::move(opened);
  }
  for (const PackFile& pack : *packs) {
    if (Value value = pack.find(key)) {
      remember(key, value);
      return value;
    }
  }
  return nullptr;
}

Value Cache::find(const Key& key) {
  {
    const Guard guard;
    if (const auto found = memory_.find(key); found != memory_.end()) return found->second;
  }
  return local_ ? local_->find(key) : nullptr;
}

// Null when the caller is to compile, with the claim or because waiting is of no use.
Value Cache::find_or_claim(const Key& key, LockFile::Lock& claim) {
  const LockFile& lock_file = own_locks_ ? *own_locks_ : *node_locks_;
  for (Patience patience(options_.timeout_s); !claim.try_take();) {
    if (lock_file.was_in_vain(key) || !patience.wait()) break;
    if (Value value = find(key)) return value;
  }
  if (Value value = find(key)) return value;
  if (!shared_) return nullptr;
  shared_->fetch();
  return find(key);
}

void Cache::keep(const Key& key, const Value& value) {
  if (own_locks_) return remember(key, value);
  const LocalStore::Addition addition{key, *value};
  if (local_->add({&addition, 1})) return;
  if (!has_warned_.exchange(true)) {
    warn("cannot write " + local_->folder().path + ": " + std::strerror(errno) +
         "; new kernels stay in memory");
  }
  remember(key, value);
  node_locks_->note_in_vain(key);
}

Cache::Result Cache::get_or_compile(const Key& key, const Compile& compile) {
  const auto run = [&] {
    std::optional<std::string> bytes = compile ? compile() : std::nullopt;
    return bytes ? std::make_shared<const std::string>(std::move(*bytes)) : nullptr;
  };
  if (options_.policy == Policy::kOff) {
    const Value value = run();
    return {value, value ? Outcome::kUncached : Outcome::kFailed};
  }
  Result result{find(key), Outcome::kHit};
  if (!result.value) result.value = find_in_system(key);
  if (!result.value && !compile) {
    if (shared_) shared_->fetch();
    result.value = find(key);
    if (!result.value) return {nullptr, Outcome::kFailed};
  }
  if (!result.value) {
    LockFile& lock_file = own_locks_ ? *own_locks_ : *node_locks_;
    LockFile::Lock claim(lock_file, key);
    result.value = find_or_claim(key, claim);
    if (!result.value) {
      result.value = run();
      result.outcome = result.value ? Outcome::kCompiled : Outcome::kFailed;
      if (result.value) keep(key, result.value);
      if (!result.value) lock_file.note_in_vain(key);
    }
  }
  {
    const Guard guard;
    ++(result.outcome == Outcome::kHit ? unsaved_.hits
       : result.value                  ? unsaved_.compiles
                                       : unsaved_.failures);
  }
  if (result.outcome != Outcome::kHit) save_counts();
  if (result.outcome == Outcome::kCompiled && shared_ && !own_locks_) publish_later();
  return result;
}

bool Cache::publish_if_due() {
  return !shared_ || own_locks_ || shared_->publish(options_.publish_interval_s);
}

// A job is more often killed than it ends, and its node is wiped then. So new kernels do not wait for the
// exit.
void Cache::publish_later() {
  if (is_closed_) {
    shared_->publish();
    return;
  }
  if (publisher_of_.exchange(getpid()) == getpid()) return;
  const auto work = [](void* argument) -> void* {
    const std::unique_ptr<std::shared_ptr<Cache>> held(static_cast<std::shared_ptr<Cache>*>(argument));
    Cache& cache = **held;
    try {
      do {
        sleep_for(cache.options_.publish_interval_s);
        cache.publisher_of_ = 0;
      } while (!cache.publish_if_due() && cache.publisher_of_.exchange(getpid()) != getpid());
    } catch (const std::exception&) {
      warn("out of memory");
    }
    return nullptr;
  };
  // The thread must take none of the program's signals.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  auto* held = new std::shared_ptr<Cache>(shared_from_this());
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (pthread_t thread; pthread_create(&thread, nullptr, work, held) == 0) {
    pthread_detach(thread);
  } else {
    delete held;
    publisher_of_ = 0;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

std::string Cache::save(const Selection& selection) {
  std::set<Key> keys = selection.value_or(std::set<Key>());
  if (!selection) {
    for (const Record& record : local_ ? local_->records() : std::vector<Record>()) keys.insert(record.key);
    const Guard guard;
    for (const auto& [key, value] : memory_) keys.insert(key);
  }
  Entries entries;
  for (const Key& key : keys) {
    Value value = find(key);
    if (!value) value = find_in_system(key);
    if (value) entries[key] = compress(*value, now_s());
  }
  return encode_pack(entries);
}

PackState Cache::load(std::string_view pack, const Selection& selection) {
  Entries entries;
  const PackState state = decode_pack(pack, entries);
  for (const auto& [key, packed] : entries) {
    if (selection && !selection->contains(key)) continue;
    if (const Value value = expand(packed.frame)) remember(key, value);
  }
  return state;
}

void Cache::save_counts() {
  Counts counts;
  {
    const Guard guard;
    counts = std::exchange(unsaved_, {});
  }
  if (node_locks_ && counts.compiles + counts.hits + counts.failures != 0) node_locks_->add(counts);
}

void Cache::close() {
  const std::shared_ptr<Cache> self = shared_from_this();
  std::unique_ptr<LockFile::Lock> membership;
  {
    const Guard guard;
    membership = std::move(membership_);
    std::erase(*OpenCaches::all, self);
  }
  is_closed_ = true;
  save_counts();
  if (membership && node_locks_->leave_session(std::move(membership)) && !own_locks_) shared_->publish();
}

}  // namespace strait::cache
