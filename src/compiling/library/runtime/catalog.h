// One catalog file: its solutions, and the tree that chooses among them. Nothing in it changes once it is
// read, but that a shard appears, so threads share it without a lock.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "compiling/library/runtime/predicate.h"

namespace strait::runtime {

struct Catalog;

struct Solution : strait_library_solution {
  const Catalog* catalog = nullptr;
  std::string kernel;  // what `name` points to
  std::string operation;
  std::string types;  // of A and of D, and _HPA, as in the name of a shard
  Predicate predicate;
  Predicate own_type;  // that a problem is of the type that the kernel was written for
  bool is_source = false;
  bool uses_beta = true;
  bool has_stagger = true;
};

enum class Distance : uint8_t {
  kEuclidean,
  kEquality,
  kGridBased,
  kManhattan,
  kRatio,
  kJensenShannon,
  kRandom
};

// Sorted by key, and then by falling speed.
struct Table {
  struct Entry {
    double speed;
    const Solution* solution;
  };

  Distance distance = Distance::kEuclidean;
  std::vector<Fact> properties;
  std::vector<double> keys;  // one number for each property of each entry
  std::vector<Entry> entries;
};
inline constexpr size_t kMaxProperties = 16;

// A catalog that is read when it is first needed. Threads that race each read it, and one result is kept:
// with no lock, a fork cannot leave one held.
class LazyCatalog {
 public:
  LazyCatalog(std::string path, bool is_shard) : path_(std::move(path)), is_shard_(is_shard) {}
  ~LazyCatalog();

  [[nodiscard]] const std::string& path() const { return path_; }
  // Throws Failure, and tries again the next time.
  [[nodiscard]] const Catalog& get() const;

 private:
  std::string path_;
  bool is_shard_;
  mutable std::atomic<const Catalog*> catalog_ = nullptr;
};

// It answers if its predicate holds, with the first answer of what it has.
struct Node {
  Predicate predicate;
  std::vector<Node> rows;
  const Table* table = nullptr;
  const LazyCatalog* shard = nullptr;
  const Solution* solution = nullptr;
};

struct Catalog {
  std::string path;
  std::string version;  // empty if it has none
  bool is_shard = false;
  std::deque<Solution> solutions;
  std::deque<Table> tables;
  std::deque<LazyCatalog> shards;
  Node root;
  Unknowns unknowns;
};

// From bytes in memory. `path` is for messages, and shards are looked for beside it. Throws Failure.
std::unique_ptr<Catalog> read_catalog(std::string_view bytes, const std::string& path);

constexpr std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace strait::runtime
