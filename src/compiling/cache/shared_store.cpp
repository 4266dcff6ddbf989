#include "compiling/cache/shared_store.h"

#include <algorithm>
#include <cerrno>

namespace strait::cache {
namespace {

constexpr uint64_t kListAgainAfterS = 300;

std::string state_file(const Key& path_digest) { return "shared-" + compiler::short_hex(path_digest); }

}  // namespace

SharedStore::SharedStore(Folder store, LocalStore& local, LockFile& lock_file)
    : store_(std::move(store)),
      path_digest_(compiler::Hasher().add(store_.path).finish()),
      local_(local),
      lock_file_(lock_file) {}

SharedStore::State SharedStore::load() const {
  State state;
  const std::string bytes = local_.folder().read(state_file(path_digest_)).value_or("");
  if (bytes.size() < sizeof state.fixed) return state;
  std::memcpy(&state.fixed, bytes.data(), sizeof state.fixed);
  for (size_t at = sizeof state.fixed; at < bytes.size(); at += std::strlen(&bytes[at]) + 1) {
    state.seen.emplace(&bytes[at]);
  }
  return state;
}

void SharedStore::save(const State& state) const {
  std::string bytes(view_of(&state.fixed));
  for (const std::string& name : state.seen) bytes.append(name).push_back('\0');
  [[maybe_unused]] const bool saved = local_.folder().replace(state_file(path_digest_), bytes);
}

uint32_t SharedStore::id_in(const State& state) const {
  return (static_cast<uint32_t>(first_word(path_digest_)) + 2 * state.fixed.epoch) | 1U;
}

bool SharedStore::is_fresh(const State& state) const {
  return now_s() - listed_s_ < kListAgainAfterS || (state.fixed.session == lock_file_.counts().sessions &&
                                                    now_s() - state.fixed.listed_s < kListAgainAfterS);
}

bool SharedStore::copy_entries(const Entries& entries, uint32_t id) {
  // In batches, so that a large pack is never in memory expanded.
  constexpr size_t kBatchBytes = size_t{16} << 20U;
  std::vector<Key> present;
  std::vector<Value> values;
  std::vector<LocalStore::Addition> batch;
  size_t batch_bytes = 0;
  for (const auto& [key, packed] : entries) {
    if (local_.peek(key) != nullptr) {
      present.push_back(key);
    } else if (const Value& value = values.emplace_back(expand(packed.frame))) {
      batch.push_back({key, *value, id});
      batch_bytes += value->size();
    }
    if (batch_bytes < kBatchBytes) continue;
    if (!local_.add(batch)) return false;
    batch.clear();
    values.clear();
    batch_bytes = 0;
  }
  return local_.add(batch) && local_.mark_shared(present, id);
}

bool SharedStore::copy_packs(const Folder& packs, const std::vector<std::string>& names, State& state) {
  bool all_there = true;
  for (const std::string& name : names) {
    if (state.seen.contains(name)) continue;
    const std::optional<std::string> bytes = packs.read(name);
    all_there &= bytes || (errno != ENOENT && errno != ESTALE);
    Entries entries;
    if (!bytes || decode_pack(*bytes, entries) != PackState::kWhole) {
      state.fixed.salt = static_cast<uint32_t>(random_word());
    }
    if (bytes && copy_entries(entries, id_in(state))) state.seen.insert(name);
  }
  return all_there;
}

void SharedStore::fetch() {
  if (is_fresh(load())) return;
  LockFile::Lock lock(lock_file_, Topic::kSharedStore);
  if (!lock.take()) return;
  State state = load();
  if (is_fresh(state)) return;
  if (state.fixed.generation != local_.generation()) state.seen.clear();

  std::string problem;
  const std::optional<Folder> packs = open_part(store_, kPackFolder, Access::kRead, problem);
  if (!problem.empty()) warn(problem);
  std::vector<std::string> names;
  // A compaction removes packs, after it has published their entries in another.
  for (int tries = 3; packs && tries > 0; --tries) {
    names = pack_names(packs->list());
    if (copy_packs(*packs, names, state)) break;
  }
  if (packs && names.size() > kMostPacks) compact(*packs);
  if (names.empty() && problem.empty()) ++state.fixed.epoch;
  std::erase_if(state.seen, [&](const std::string& name) {
    return !std::binary_search(names.begin(), names.end(), name);
  });

  state.fixed.session = lock_file_.counts().sessions;
  state.fixed.listed_s = listed_s_ = now_s();
  state.fixed.generation = local_.generation();
  save(state);
}

bool SharedStore::publish(double interval_s) {
  LockFile::Lock lock(lock_file_, Topic::kSharedStore);
  if (!lock.take()) return true;
  State state = load();
  const uint32_t id = id_in(state);
  std::vector<Record> records = local_.records();
  std::erase_if(records, [&](const Record& record) { return record.shared_id == id; });
  if (!records.empty() && static_cast<double>(now_s() - state.fixed.published_s) < interval_s) return false;
  Entries entries;
  std::vector<Key> keys;
  for (const Record& record : records) {
    const Value value = local_.peek(record.key);
    if (value == nullptr) continue;
    entries[record.key] = compress(*value, record.used_s);
    keys.push_back(record.key);
  }
  if (entries.empty()) return true;

  state.fixed.published_s = now_s();
  save(state);
  std::string problem;
  const std::optional<Folder> packs = open_part(store_, kPackFolder, Access::kCreate, problem);
  if (packs && publish_pack(*packs, entries, state.fixed.salt)) {
    local_.mark_shared(keys, id);
    compact(*packs);
  } else {
    if (packs) problem = "cannot write " + packs->path + ": " + std::strerror(errno);
    warn(problem + "; the new kernels stay on this node");
  }
  return true;
}

}  // namespace strait::cache
