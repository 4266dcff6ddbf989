#include "compiling/library/logic/catalog.h"

#include <algorithm>
#include <set>

#include "compiling/library/gemm/arguments.h"
#include "compiling/library/logic/emitter.h"
#include "compiling/library/logic/names.h"

namespace strait::logic {
namespace {

using Shards = std::span<const size_t>;

// Opens a map with the type and this many more keys.
Emitter& typed(Emitter& out, std::string_view type, size_t more_keys = 0) {
  out.map(1 + more_keys);
  out.key("type").word(type);
  return out;
}

// The value comes next.
Emitter& valued(Emitter& out, std::string_view type) { return typed(out, type, 1).key("value"); }

void write_integers(Emitter& out, std::initializer_list<uint32_t> values) {
  out.list(values.size());
  for (const uint32_t value : values) out.integer(value);
}

constexpr size_t kTypePredicates = 4;

void write_type_predicates(Emitter& out, const gemm::Types& types) {
  valued(out, "TypesEqual").list(4);
  for (const gemm::DataType type : {types.input, types.input, types.output, types.output}) {
    out.word(row_of(type).catalog_name);
  }
  valued(out, "HighPrecisionAccumulate").boolean(has_high_precision_accumulate(types));
  valued(out, "F32XdlMathOp").word("Float");
  valued(out, "StochasticRounding").boolean(false);
}

// The kernels take any size, so none of the solution's assertions is kept.
void write_problem_predicate(Emitter& out, const gemm::ProblemType& problem) {
  constexpr std::array kUnitStrides{"StrideAEqual", "StrideBEqual", "StrideCEqual", "StrideDEqual"};
  valued(out, "And").list(kUnitStrides.size() + (problem.use_beta ? 2 : 3) + kTypePredicates);
  for (const char* const type : kUnitStrides) {
    typed(out, type, 2).key("index").integer(0);
    out.key("value").integer(1);
  }
  valued(out, "OperationIdentifierEqual").word(operation_name(problem));
  if (!problem.use_beta) typed(out, "BetaZero");
  valued(out, "StridedBatched").boolean(problem.strided_batched);
  write_type_predicates(out, problem.types);
}

void write_problem_type(Emitter& out, const gemm::ProblemType& problem) {
  out.map(12);
  out.key("operationIdentifier").word(operation_name(problem));
  for (const char* const key : {"aType", "bType"}) {
    out.key(key).word(row_of(problem.types.input).catalog_name);
  }
  for (const char* const key : {"cType", "dType"}) {
    out.key(key).word(row_of(problem.types.output).catalog_name);
  }
  out.key("useBeta").boolean(problem.use_beta);
  out.key("highPrecisionAccumulate").boolean(has_high_precision_accumulate(problem.types));
  out.key("stridedBatched").boolean(problem.strided_batched);
  out.key("f32XdlMathOp").word("Float");
  for (const char* const key : {"useInitialStridesAB", "useInitialStridesCD", "stochasticRounding"}) {
    out.key(key).boolean(false);
  }
}

void write_size_mapping(Emitter& out, const gemm::Tile& tile) {
  // With these the loader launches one workgroup for each tile, and no second kernel.
  constexpr auto kFixed =
      std::to_array<std::pair<std::string_view, uint32_t>>({{"staggerU", gemm::kCatalogStaggerU},
                                                            {"globalSplitU", 1},
                                                            {"staggerStrideShift", 0},
                                                            {"workGroupMapping", 1},
                                                            {"packSummationDims", 0},
                                                            {"packBatchDims", 0},
                                                            {"magicDivAlg", 2},
                                                            {"streamK", 0},
                                                            {"streamKAtomic", 0},
                                                            {"persistentKernel", 0},
                                                            {"globalAccumulation", 0},
                                                            {"workspaceSizePerElemC", 0},
                                                            {"preloadKernargs", 0}});
  out.map(6 + kFixed.size());
  write_integers(out.key("workGroup"), {tile.group_m, tile.group_n, 1});
  write_integers(out.key("macroTile"), {tile.macro_m, tile.macro_n, 1});
  write_integers(out.key("threadTile"), {tile.thread_m(), tile.thread_n()});
  out.key("depthU").integer(tile.depth);
  out.key("sourceKernel").boolean(true);
  out.key("persistentKernelAlongBatch").boolean(false);
  for (const auto& [key, value] : kFixed) out.key(key).integer(value);
}

void write_solution(Emitter& out, const gemm::Kernel& kernel, uint32_t position, uint32_t index) {
  out.map(11);
  out.key("name").word(gemm::kernel_name(kernel));
  out.key("index").integer(index);
  out.key("libraryLogicIndex").integer(position);
  write_problem_type(out.key("problemType"), kernel.problem);
  typed(out.key("hardwarePredicate"), "TruePred");
  write_problem_predicate(out.key("problemPredicate"), kernel.problem);
  typed(out.key("taskPredicate"), "TruePred");
  write_size_mapping(out.key("sizeMapping"), kernel.tile);
  out.key("debugKernel").boolean(false);
  out.key("ideals").map(0);
  out.key("linearModel").map(0);
}

void write_solutions(Emitter& out, const Plan& plan, Shards shards) {
  std::vector<size_t> files;
  for (const size_t shard : shards) {
    files.insert(files.end(), plan.shards[shard].files.begin(), plan.shards[shard].files.end());
  }
  size_t count = 0;
  for (const size_t file : files) count += plan.logic[file].solutions.size();
  out.list(count);
  for (const size_t file : files) {
    const Logic& logic = plan.logic[file];
    for (uint32_t position = 0; position < logic.solutions.size(); ++position) {
      write_solution(out, {logic.problem, logic.solutions[position]}, position,
                     plan.first_index[file] + position);
    }
  }
}

void write_hardware_predicate(Emitter& out, const Logic& logic) {
  const Hardware& hardware = logic.hardware;
  if (hardware.architecture == kFallback) {
    typed(out, "TruePred");
    return;
  }
  const bool is_amd = compiler::find_architecture(hardware.architecture)->vendor == compiler::Vendor::kAmd;
  valued(out, is_amd ? "AMDGPU" : "NVIDIAGPU");
  const size_t more = (hardware.compute_units != 0 ? 1 : 0) + (hardware.package != Package::kAny ? 1 : 0);
  if (more != 0) valued(out, "And").list(1 + more);
  valued(out, "Processor").word(hardware.architecture);
  if (hardware.compute_units != 0) valued(out, "CUCount").integer(hardware.compute_units);
  if (hardware.package != Package::kAny) {
    valued(out, "IsAPU").integer(hardware.package == Package::kApu ? 1 : 0);
  }
}

// One level of the tree, whose branches are the runs of shards that `is_same` there.
struct Level {
  std::string_view type;
  bool (*is_same)(const Logic&, const Logic&);
  void (*write_test)(Emitter&, const Logic&);  // a row's predicate, or a map's key
};

template <auto kMode>
bool has_same_mode(const Logic& a, const Logic& b) {
  return a.modes.*kMode == b.modes.*kMode;
}

// In the order by which the plan sorts its shards.
constexpr auto kLevels = std::to_array<Level>({
    {"Hardware", [](const Logic& a, const Logic& b) { return a.hardware == b.hardware; },
     write_hardware_predicate},
    {"ProblemMap",
     [](const Logic& a, const Logic& b) { return operation_name(a.problem) == operation_name(b.problem); },
     [](Emitter& out, const Logic& logic) { out.key(operation_name(logic.problem)); }},
    {"Problem", has_same_mode<&Modes::cu_efficiency>,
     [](Emitter& out, const Logic& logic) {
       typed(out, logic.modes.cu_efficiency ? "CUEfficiency" : "TruePred");
     }},
    {"Problem", has_same_mode<&Modes::fp16_alt>,
     [](Emitter& out, const Logic& logic) { typed(out, logic.modes.fp16_alt ? "Fp16AltImpl" : "TruePred"); }},
    {"Problem", has_same_mode<&Modes::fp16_alt_round>,
     [](Emitter& out, const Logic& logic) {
       typed(out, logic.modes.fp16_alt_round ? "Fp16AltImplRound" : "TruePred");
     }},
    {"Problem", [](const Logic& a, const Logic& b) { return a.problem.types == b.problem.types; },
     [](Emitter& out, const Logic& logic) {
       valued(out, "And").list(kTypePredicates);
       write_type_predicates(out, logic.problem.types);
     }},
});

// The loader searches by bisection, so the rows are sorted. Equal keys keep the order of the files.
void write_matching(Emitter& out, Distance distance, std::vector<Row> rows) {
  constexpr std::array kProperties{"FreeSizeA", "FreeSizeB", "BatchSize", "BoundSize"};
  constexpr size_t kBatch = 2;
  std::vector<size_t> columns{0, 1, kBatch, 3};
  if (distance != Distance::kEquality) {
    std::erase(columns, kBatch);
    for (Row& row : rows) row.sizes[kBatch] = 0;
  }
  std::ranges::stable_sort(rows, {}, &Row::sizes);

  typed(out, "Matching", 3).key("properties").list(columns.size());
  for (const size_t column : columns) typed(out, kProperties[column], 1).key("index").integer(0);
  out.key("distance").word(kDistanceNames[static_cast<size_t>(distance)]);
  out.key("table").list(rows.size());
  const bool has_speed = distance != Distance::kGridBased;
  for (const Row& row : rows) {
    out.map(has_speed ? 3 : 2);
    out.key("key").list(columns.size());
    for (const size_t column : columns) out.integer(row.sizes[column]);
    out.key("index").integer(row.solution);
    if (has_speed) out.key("speed").real(row.speed);
  }
}

struct TreeWriter {
  Emitter& out;
  const Plan& plan;
  const LoadTable& load_table;
  bool is_lazy;

  [[nodiscard]] std::vector<Row> joined_table(const Shard& shard, Distance distance) const {
    std::vector<Row> rows;
    for (const size_t file : shard.files) {
      if (plan.logic[file].distance != distance) continue;
      std::vector<Row> table = load_table(file);
      for (Row& row : table) row.solution += plan.first_index[file];
      if (rows.empty()) {
        rows = std::move(table);
      } else {
        rows.insert(rows.end(), table.begin(), table.end());
      }
    }
    return rows;
  }

  void write_tables(const Shard& shard) const {
    std::set<Distance> distances;
    for (const size_t file : shard.files) distances.insert(plan.logic[file].distance);
    typed(out, "Problem", 1).key("rows").list(distances.size());
    for (const Distance distance : distances) {
      out.map(2);
      typed(out.key("predicate"), distance == Distance::kEquality ? "EqualityMatching" : "TruePred");
      write_matching(out.key("library"), distance, joined_table(shard, distance));
    }
  }

  void write(Shards shards, size_t depth) const {
    if (depth == kLevels.size()) {
      const Shard& shard = plan.shards[shards.front()];
      is_lazy ? valued(out, "Placeholder").word(shard.name) : write_tables(shard);
      return;
    }
    const Level& level = kLevels[depth];
    std::vector<Shards> branches;
    while (!shards.empty()) {
      size_t count = 1;
      while (count < shards.size() &&
             level.is_same(plan.first_file(shards[0]), plan.first_file(shards[count]))) {
        ++count;
      }
      branches.push_back(shards.first(count));
      shards = shards.subspan(count);
    }
    const bool is_map = level.type == "ProblemMap";
    if (is_map) {
      typed(typed(out, level.type, 2).key("property"), "OperationIdentifier").key("map").map(branches.size());
    } else {
      typed(out, level.type, 1).key("rows").list(branches.size());
    }
    for (const Shards branch : branches) {
      if (!is_map) out.map(2);
      level.write_test(is_map ? out : out.key("predicate"), plan.first_file(branch[0]));
      if (!is_map) out.key("library");
      write(branch, depth + 1);
    }
  }
};

}  // namespace

void write_catalog(const Plan& plan, const Catalog& catalog, const LoadTable& load_table, const Sink& sink) {
  const std::unique_ptr<Emitter> emitter = make_emitter(plan.format, sink);
  Emitter& out = *emitter;
  const TreeWriter tree{out, plan, load_table, catalog.kind == Catalog::Kind::kTree};
  out.map(3);
  out.key("version").word(kCatalogVersion);
  write_solutions(out.key("solutions"), plan, tree.is_lazy ? Shards() : Shards(catalog.shards));
  out.key("library");
  if (catalog.kind == Catalog::Kind::kShard) {
    tree.write_tables(plan.shards[catalog.shards.front()]);
  } else {
    tree.write(catalog.shards, 0);
  }
  out.finish();
}

}  // namespace strait::logic
