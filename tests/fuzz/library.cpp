// Logic files, on through the plan and the catalog to a selection, and folders of catalogs.
#include "compiling/library/runtime/library.h"

#include <algorithm>

#include "compiling/library/logic/catalog.h"
#include "compiling/library/runtime/failure.h"
#include "recording/format/checksum.h"
#include "target.h"

namespace strait::fuzz {
namespace {

constexpr std::string_view kListForm = R"(- {MinimumRequiredVersion: 4.33.0}
- aldebaran
- {Architecture: gfx90a, CUCount: 104, IsAPU: false}
- [Device 0050]
- &type {OperationType: GEMM, DataType: 0, TransposeA: false, TransposeB: true, UseBeta: true}
- - &first {DepthU: 8, ThreadTile: [4, 2], WorkGroup: [16, 16, 1], ProblemType: *type}
  - <<: *first
    MacroTile0: 64
    MacroTile1: 32
- [2, 3, 0, 1]
- - [[512, 256, 2, 128], [0, 70.5]]
  - - [32, 64, 1, 16]
    - [1, .nan]
- null
- null
- DeviceEfficiency
- null
- GridBased
)";

constexpr std::string_view kMapForm = R"(ArchitectureName: fallback
ProblemType: {DataType: 4, DestDataType: 4, HighPrecisionAccumulate: true, TransposeA: true, TransposeB: false}
Solutions: [{DepthU: 16, ThreadTile: [2, 2], WorkGroup: [8, 8, 4]}]
Library: {indexOrder: [0, 1, 2, 3], distance: Equality, table: [[[1, 2, 3, 4], [0, 1e3]]]} # end
)";

// What Tensile writes and Strait does not.
constexpr std::string_view kOtherRules = R"(solutions:
- {name: k, index: 0, debugKernel: false, hardwarePredicate: &yes {type: TruePred}, taskPredicate: *yes,
   problemType: {operationIdentifier: Contraction_l_Ailk_Bjlk_Cijk_Dijk, aType: Float, bType: Float, cType: Float,
                 dType: Float, useBeta: true, highPrecisionAccumulate: false},
   sizeMapping: {workGroup: [16, 8, 1], macroTile: [64, 32, 1], depthU: 8, staggerU: 32, globalSplitU: 1,
                 sourceKernel: true},
   problemPredicate: {type: And, value: [{type: SizeMultiple, index: 0, value: 2}, {type: AlphaValue, value: Any},
     {type: Or, value: [{type: Not, value: {type: BetaOne}}, {type: AILessThanEqual, value: 1.5}]},
     {type: SizeInRange, index: -1, value: {min: 1, max: 9999}}, {type: BufferStoreOffsetLimitCheck, value: 64}]}}
library:
  type: Problem
  rows:
  - predicate: {type: SizeLessThan, index: 0, value: 10}
    library: {type: Single, index: 0}
  - predicate: *yes
    library: {type: Matching, distance: Ratio, properties: [{type: FreeSizeA, index: 0}, {type: AStride, index: 1}],
              table: [{key: [8, 0], index: 0, speed: 1.5}, {key: [900, 64], index: 0, speed: 2}]}
)";

// Returns the catalogs as one input.
std::string write_catalogs(const logic::Logic& parsed, logic::Layout layout, logic::Format format) {
  const logic::Plan plan = logic::make_plan({parsed}, compiler::parse_targets("gfx90a"), layout, format);
  for (const logic::CodeObject& object : plan.code_objects) {
    for (const auto& [problem, tile] : object.kernels) {
      require(tile.threads() >= 1 && tile.threads() <= 1024 && tile.depth != 0, "a kernel can be launched");
      require(tile.macro_m % tile.group_m == 0 && tile.macro_n % tile.group_n == 0,
              "its threads cover its tile");
    }
  }
  std::string files;
  for (const logic::Catalog& catalog : plan.catalogs) {
    files += bundle(catalog.name, "");
    logic::write_catalog(
        plan, catalog, [&](size_t) { return parsed.table; }, [&](std::string_view bytes) { files += bytes; });
  }
  return files;
}

// Throws runtime::Failure.
void select_from(std::string_view files) {
  const fs::path& folder = empty_folder();
  for (const auto& [name, bytes] : unbundle(files)) write_member(folder, name, bytes);
  const runtime::Library library(folder);
  for (const uint64_t size : {0, 2, 512, INT32_MAX}) {
    for (const bool is_half : {false, true}) {
      const uint32_t type = is_half ? STRAIT_LIBRARY_HALF : STRAIT_LIBRARY_FLOAT;
      const uint64_t lead = std::max<uint64_t>(size, 256);
      const strait_library_problem problem{.struct_size = sizeof problem,
                                           .input_type = type,
                                           .output_type = type,
                                           .operation_a = is_half ? 1U : 0U,
                                           .operation_b = is_half ? 0U : 1U,
                                           .m = size,
                                           .n = 256,
                                           .k = 128,
                                           .batch = 2,
                                           .lda = lead,
                                           .ldb = lead,
                                           .ldc = lead,
                                           .ldd = lead};
      const runtime::Facts facts = runtime::facts_of(problem, "gfx90a", 104, false);
      const runtime::Solution* best = library.select(facts, "gfx90a");
      const std::vector<const runtime::Solution*> all = library.list(facts, "gfx90a");
      if (best == nullptr) continue;
      require(std::ranges::count(all, best) == 1, "the chosen solution is listed once");
      require(library.code_object_name(*best, "gfx90a").find('/') == std::string::npos,
              "its code is in the folder");
    }
  }
}

// The builder's compact form of a parsed file gets the checksum that its bytes call for.
std::optional<logic::Logic> read_any_form(std::string_view input) {
  constexpr std::string_view kMagic = "STRLOGIC";
  constexpr size_t kHeaderBytes = 16;
  if (input.starts_with(kMagic) && input.size() >= kHeaderBytes) {
    const std::string_view body = input.substr(kHeaderBytes);
    const uint64_t checksum = format::hash_bytes(body.data(), body.size());
    return logic::deserialize(std::string(kMagic).append(bytes_of(checksum)).append(body), "a.yaml");
  }
  try {
    return logic::parse_logic(input, "a.yaml");
  } catch (const Error& error) {
    require(std::string_view(error.what()).starts_with("a.yaml:"), "a refusal names the file");
    return std::nullopt;
  }
}

bool run_logic(std::string_view input) {
  const std::optional<logic::Logic> parsed = read_any_form(input);
  if (!parsed) return false;
  require(logic::deserialize(logic::serialize(*parsed), parsed->path) == parsed,
          "the compact form loses nothing");
  // What the builder writes, the runtime must read.
  select_from(write_catalogs(*parsed, static_cast<logic::Layout>(input.size() % 3),
                             static_cast<logic::Format>(input.size() % 2)));
  return true;
}

std::vector<std::string> logic_seeds() {
  return {std::string(kListForm), std::string(kMapForm), logic::serialize(logic::parse_logic(kListForm, ""))};
}

bool run_catalog(std::string_view input) {
  try {
    select_from(input);
  } catch (const runtime::Failure& failure) {
    require(std::string_view(failure.what()).find('/') != std::string_view::npos, "a refusal names the file");
    return false;
  }
  return true;
}

std::vector<std::string> catalog_seeds() {
  std::vector<std::string> seeds{bundle("TensileLibrary.yaml", kOtherRules)};
  for (const logic::Format format : {logic::Format::kMsgpack, logic::Format::kYaml}) {
    seeds.push_back(write_catalogs(logic::parse_logic(kListForm, ""), logic::Layout::kMerged, format));
    seeds.push_back(write_catalogs(logic::parse_logic(kMapForm, ""), logic::Layout::kLazy, format));
  }
  return seeds;
}

}  // namespace

const Target kLogic{
    "logic", run_logic, logic_seeds,
    "0 -1 65536 4294967295 4294967296 1e999 0x10 null true &a *a <<: !!str --- [ ] { } gfx942 sm_90 "
    "MatrixInstruction: StridedBatched: ComputeDataType: ComplexConjugateA: CUEfficiency Euclidean",
    2000};
const Target kCatalog{
    "catalog", run_catalog, catalog_seeds,
    "0 -1 9223372036854775807 1e999 .nan &a *a *yes Euclidean Equality GridBased Manhattan JSD Random "
    "Placeholder ProblemMap Single ../ \xdd\xff\xff\xff\xff \xdf\x7f\xff\xff\xff \xcb\x7f\xf8 \xd3\x80",
    2000};

}  // namespace strait::fuzz
