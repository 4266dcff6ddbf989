#include "compiling/library/runtime/catalog.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "compiling/library/runtime/document.h"
#include "compiling/library/runtime/failure.h"

namespace strait::runtime {
namespace {

constexpr std::string_view kVersionPrefix = "strait-";
constexpr std::string_view kVersion = "strait-1";

// By Distance.
constexpr std::array<std::string_view, 7> kDistances{"Euclidean", "Equality", "GridBased", "Manhattan",
                                                     "Ratio",     "JSD",      "Random"};

// A solution that has any of these above its plain value needs other arguments, or further kernels.
struct Obstacle {
  std::string_view map;
  std::string_view key;
  int64_t plain;
  const char* refusal;
};
constexpr const char* kSplitsK = "it splits K among blocks, which takes further kernels";
constexpr const char* kHasOtherArguments = "its kernel takes more arguments than a plain GEMM's";
constexpr auto kObstacles = std::to_array<Obstacle>({
    {"sizeMapping", "globalSplitU", 1, kSplitsK},
    {"sizeMapping", "globalAccumulation", 0, kSplitsK},
    {"sizeMapping", "streamK", 0, kSplitsK},
    {"sizeMapping", "persistentKernel", 0, kHasOtherArguments},
    {"sizeMapping", "packBatchDims", 0, kHasOtherArguments},
    {"sizeMapping", "packSummationDims", 0, kHasOtherArguments},
    {"problemType", "useInitialStridesAB", 0, kHasOtherArguments},
    {"problemType", "useInitialStridesCD", 0, kHasOtherArguments},
    {"problemType", "stochasticRounding", 0, kHasOtherArguments},
});

int64_t integer_or(const Value& map, std::string_view key, int64_t otherwise) {
  const std::optional<Value> value = map.find(key);
  return value ? value->integer() : otherwise;
}

const char* refusal_of(const Value& solution, bool is_source) {
  if (!is_source) return "it is one of Tensile's assembly kernels, which take other arguments";
  for (const Obstacle& obstacle : kObstacles) {
    const int64_t value = integer_or(solution[obstacle.map], obstacle.key, 0);
    if (value < 0 || value > obstacle.plain) return obstacle.refusal;
  }
  if (integer_or(solution, "debugKernel", 0) != 0) return kHasOtherArguments;
  if (!solution.find("taskPredicate")) {
    return "it is from an older Tensile, whose kernels may take other arguments";
  }
  return nullptr;
}

std::array<uint32_t, 3> read_extents(const Value& value) {
  std::array<uint32_t, 3> extents{1, 1, 1};
  size_t count = 0;
  value.for_each_item([&](const Value& item) {
    if (count == extents.size()) value.fail("has more than three numbers");
    extents.at(count++) = static_cast<uint32_t>(item.integer(1, 65536));
  });
  if (count < 2) value.fail("has fewer than two numbers");
  return extents;
}

void read_problem_type(const Value& type, Solution& solution) {
  const auto equal = [](Fact fact, uint64_t value) { return Predicate{Test::kEqual, fact, kZero, value}; };
  const uint64_t types = read_types_fact({type["aType"], type["bType"], type["cType"], type["dType"]});
  const uint64_t is_high_precision = type["highPrecisionAccumulate"].integer(0, 1);
  solution.operation = type["operationIdentifier"].text();
  solution.uses_beta = type["useBeta"].integer() != 0;
  for (const uint64_t code : {types >> 24, types & 0xff}) {
    solution.types += code < gemm::kDataTypes.size() ? gemm::kDataTypes.at(code).letters : "?";
  }
  if (is_high_precision != 0) solution.types += "_HPA";
  solution.own_type = all_of({equal(kTypes, types), equal(kHighPrecision, is_high_precision),
                              equal(kOperation, operation_fact(solution.operation)),
                              equal(kStrided, integer_or(type, "stridedBatched", 1)),
                              solution.uses_beta ? Predicate{} : equal(kBeta, kScalarZero)});
}

class Reader {
 public:
  explicit Reader(Catalog& catalog) : catalog_(catalog) {}

  void read(const Value& top) {
    if (const std::optional<Value> version = top.find("version"); version && version->kind() == Kind::kText) {
      catalog_.version = version->text();
    }
    if (catalog_.version.starts_with(kVersionPrefix) && catalog_.version != kVersion) {
      throw Failure(STRAIT_LIBRARY_OTHER_VERSION, catalog_.path + " has the format " + catalog_.version +
                                                      ", and this Strait reads " + std::string(kVersion));
    }
    top["solutions"].for_each_item([&](const Value& value) { read_solution(value); });
    catalog_.root = read_node(top["library"]);
  }

 private:
  void read_solution(const Value& value) {
    Solution& solution = catalog_.solutions.emplace_back();
    const Value sizes = value["sizeMapping"];
    const std::array<uint32_t, 3> tile = read_extents(sizes["macroTile"]);
    const std::array<uint32_t, 3> group = read_extents(sizes["workGroup"]);
    const uint64_t threads = uint64_t{group[0]} * group[1] * group[2];
    if (threads > 1024) sizes["workGroup"].fail("has more than 1024 threads");
    solution.catalog = &catalog_;
    solution.kernel = value["name"].text();
    if (solution.kernel.empty() || solution.kernel.find('\0') != std::string::npos) {
      value["name"].fail("is not the name of a kernel");
    }
    solution.is_source = sizes["sourceKernel"].integer() != 0;
    solution.has_stagger = sizes["staggerU"].integer() != 0;
    static_cast<strait_library_solution&>(solution) = {
        .struct_size = sizeof(strait_library_solution),
        .name = solution.kernel.c_str(),
        .index = value["index"].integer(),
        .logic_index = integer_or(value, "libraryLogicIndex", -1),
        .tile_m = tile[0],
        .tile_n = tile[1],
        .tile_k = static_cast<uint32_t>(sizes["depthU"].integer(0, 65536)),
        .threads = static_cast<uint32_t>(threads),
        .refusal = refusal_of(value, solution.is_source)};
    if (!by_index_.emplace(solution.index, &solution).second) {
      value["index"].fail(std::to_string(solution.index) + " is that of two solutions");
    }
    read_problem_type(value["problemType"], solution);

    // Stream-K's need depends on Tensile's model of the grid. All that is sure is that it is not zero.
    const bool needs_model =
        integer_or(sizes, "streamK", 0) > 0 && integer_or(sizes, "streamKAtomic", 0) == 0;
    std::optional<uint64_t> workspace;
    if (!needs_model) workspace = integer_or(sizes, "workspaceSizePerElemC", 0);
    std::vector<Predicate> parts;
    if (needs_model) parts.push_back({Test::kAtLeast, kHasWorkspace, kZero, 1});
    if (solution.refusal != nullptr) parts.push_back({Test::kEqual, kLaunchableOnly, kZero, 0});
    parts.push_back(read_predicate(value["problemPredicate"], catalog_.unknowns, workspace));
    parts.push_back(read_predicate(value["hardwarePredicate"], catalog_.unknowns));
    if (const auto task = value.find("taskPredicate")) {
      parts.push_back(read_predicate(*task, catalog_.unknowns, workspace));
    }
    solution.predicate = all_of(std::move(parts));
  }

  [[nodiscard]] const Solution* solution_at(const Value& index) const {
    const auto found = by_index_.find(index.integer());
    if (found == by_index_.end()) index.fail(std::to_string(index.integer()) + " is that of no solution");
    return found->second;
  }

  Node unknown(const Value& where, const char* kind, std::string_view name) {
    const std::string message =
        catalog_.unknowns.add(where, "the " + std::string(kind) + " " + std::string(name));
    return {.predicate = {.test = Test::kUnknown, .message = message}};
  }

  void add_row(Node& node, Predicate predicate, const Value& library) {
    Node row = read_node(library);
    row.predicate = all_of({std::move(predicate), std::move(row.predicate)});
    node.rows.push_back(std::move(row));
  }

  Node read_node(const Value& value) {
    const std::string_view type = value["type"].text();
    Node node;
    if (type == "Hardware" || type == "Problem") {
      value["rows"].for_each_item([&](const Value& row) {
        add_row(node, read_predicate(row["predicate"], catalog_.unknowns), row["library"]);
      });
    } else if (type == "ProblemMap") {
      const std::string_view property = value["property"]["type"].text();
      if (property != "OperationIdentifier") return unknown(value, "map by", property);
      value["map"].for_each_member([&](std::string_view operation, const Value& library) {
        add_row(node, {Test::kEqual, kOperation, kZero, operation_fact(operation)}, library);
      });
    } else if (type == "Matching") {
      return read_table(value);
    } else if (type == "Single") {
      node.solution = solution_at(value["index"]);
    } else if (type == "Placeholder") {
      node.shard = shard_named(value["value"]);
    } else {
      return unknown(value, "node", type);
    }
    // Most levels of the tree have one row, and need no node of their own.
    if (node.rows.size() == 1) return std::move(node.rows[0]);
    return node;
  }

  const LazyCatalog* shard_named(const Value& value) {
    const std::string name(value.text());
    if (name.empty() || name.size() > 250 ||
        name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
      value.fail("is not the name of a shard");
    }
    const LazyCatalog*& shard = by_name_[name];
    if (shard != nullptr) return shard;
    const std::string& path = catalog_.path;
    const std::string folder = path.substr(0, path.size() - file_name_of(path).size());
    return shard = &catalog_.shards.emplace_back(folder + name + (path.ends_with(".yaml") ? ".yaml" : ".dat"),
                                                 true);
  }

  Node read_table(const Value& value) {
    Table table;
    std::optional<Node> stranger;
    value["properties"].for_each_item([&](const Value& property) {
      const std::optional<Fact> fact = read_property(property);
      if (!fact) stranger = unknown(property, "property", property["type"].text());
      table.properties.push_back(fact.value_or(kZero));
    });
    if (stranger) return std::move(*stranger);
    const size_t width = table.properties.size();
    if (width == 0 || width > kMaxProperties) value["properties"].fail("must have from 1 to 16 items");
    const Value distance = value["distance"];
    const std::string_view name = (distance.kind() == Kind::kMap ? distance["type"] : distance).text();
    const auto* known = std::ranges::find(kDistances, name);
    if (known == kDistances.end()) return unknown(distance, "distance", name);
    table.distance = static_cast<Distance>(known - kDistances.begin());
    if (width < 3 && (table.distance == Distance::kGridBased || table.distance == Distance::kJensenShannon)) {
      distance.fail(std::string(name) + " needs three properties");
    }

    std::vector<double> keys;
    std::vector<Table::Entry> entries;
    value["table"].for_each_item([&](const Value& entry) {
      const std::optional<Value> speed = entry.find("speed");
      const std::optional<Value> single = entry.find("value");
      entries.push_back({speed ? speed->real() : 0, solution_at(single.value_or(entry)["index"])});
      const Value key = entry["key"];
      key.for_each_item(
          [&](const Value& size) { keys.push_back(static_cast<double>(size.integer(0, 1LL << 52))); });
      if (keys.size() != entries.size() * width) {
        key.fail("does not have " + std::to_string(width) + " numbers");
      }
    });
    // Tensile's sort is not stable either, and the same one leaves ties in the same order.
    std::vector<size_t> order(entries.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](size_t left, size_t right) {
      const double* key = &keys[left * width];
      const auto [mine, other] = std::mismatch(key, key + width, &keys[right * width]);
      return mine == key + width ? entries[left].speed > entries[right].speed : *mine < *other;
    });
    for (const size_t entry : order) {
      table.keys.insert(table.keys.end(), &keys[entry * width], &keys[entry * width] + width);
      table.entries.push_back(entries[entry]);
    }
    return {.table = &catalog_.tables.emplace_back(std::move(table))};
  }

  Catalog& catalog_;
  std::map<int64_t, const Solution*> by_index_;
  std::map<std::string, const LazyCatalog*> by_name_;
};

std::string read_bytes(const std::string& path) {
  const auto failure = [&](const char* cause) {
    return Failure(STRAIT_LIBRARY_IO_ERROR, "cannot read " + path + ": " + cause);
  };
  // Opening a pipe must not wait for a writer.
  int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) throw failure(std::strerror(errno));
  const std::unique_ptr<int, void (*)(const int*)> owner(&fd, [](const int* owned) { close(*owned); });
  struct stat status {};
  if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) throw failure("it is not a regular file");
  if (static_cast<uint64_t>(status.st_size) > kMaxCatalogBytes) throw failure("it is larger than 1 GiB");
  std::string bytes(status.st_size, '\0');
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = read(fd, &bytes[done], bytes.size() - done);
    if (count < 0 && errno != EINTR) throw failure(std::strerror(errno));
    if (count == 0) bytes.resize(done);
    if (count > 0) done += count;
  }
  return bytes;
}

}  // namespace

std::unique_ptr<Catalog> read_catalog(std::string_view bytes, const std::string& path) {
  const Document document = read_document(bytes, path);
  auto catalog = std::make_unique<Catalog>();
  catalog->path = path;
  Reader(*catalog).read(Value(document));
  return catalog;
}

LazyCatalog::~LazyCatalog() { delete catalog_.load(); }

const Catalog& LazyCatalog::get() const {
  const Catalog* known = catalog_.load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  std::unique_ptr<Catalog> catalog = read_catalog(read_bytes(path_), path_);
  catalog->is_shard = is_shard_;
  if (is_shard_ && !catalog->shards.empty()) {
    throw Failure(STRAIT_LIBRARY_DAMAGED, path_ + " is a shard, and names further shards");
  }
  return catalog_.compare_exchange_strong(known, catalog.get()) ? *catalog.release() : *known;
}

}  // namespace strait::runtime
