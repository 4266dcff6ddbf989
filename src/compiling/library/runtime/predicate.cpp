#include "compiling/library/runtime/predicate.h"

#include <algorithm>
#include <bit>

#include "compiling/library/runtime/document.h"
#include "compiling/library/runtime/failure.h"

namespace strait::runtime {
namespace {

// What the `index` of a predicate or a property chooses from.
struct Choices {
  std::array<Fact, 4> facts;
  int64_t count = 1;
};

constexpr Choices kSizes{{kM, kN, kBatch, kK}, 4};
constexpr Choices kStridesOfA{{kOne, kLeadA, kStrideA}, 3};
constexpr Choices kStridesOfB{{kOne, kLeadB, kStrideB}, 3};
constexpr Choices kStridesOfC{{kOne, kLeadC, kStrideC}, 3};
constexpr Choices kStridesOfD{{kOne, kLeadD, kStrideD}, 3};
constexpr Choices only(Fact fact) { return {{fact}}; }

struct Row {
  std::string_view type;
  Choices choices;
  Test test = Test::kEqual;
  std::optional<uint64_t> value = {};  // where the predicate has none of its own
};

constexpr auto kPredicates = std::to_array<Row>({
    {"TruePred", only(kOne), Test::kEqual, 1},
    {"FalsePred", only(kZero), Test::kEqual, 1},
    {"CUCount", only(kComputeUnits)},
    {"IsAPU", only(kIsApu)},
    {"Free0SizeMultiple", only(kM), Test::kMultiple},
    {"Free1SizeMultiple", only(kN), Test::kMultiple},
    {"FreeSizeAMultiple", only(kM), Test::kMultiple},
    {"FreeSizeBMultiple", only(kN), Test::kMultiple},
    {"BatchSizeMultiple", only(kBatch), Test::kMultiple},
    {"BoundSizeMultiple", only(kK), Test::kMultiple},
    {"BatchSizeEqual", only(kBatch)},
    {"ProblemSizeEqual", kSizes},
    {"SizeEqual", kSizes},
    {"SizeGreaterThan", kSizes, Test::kGreater},
    {"SizeLessThan", kSizes, Test::kLess},
    {"SizeMultiple", kSizes, Test::kMultiple},
    {"MaxProblemSizeGreaterThan", only(kLargestSize), Test::kGreater},
    {"LeadingFree0SizesGreaterOrEqual", only(kM), Test::kAtLeast},
    {"LeadingFree1SizesGreaterOrEqual", only(kN), Test::kAtLeast},
    {"GlobalSplitUCheckMinK", only(kK), Test::kAtLeast},
    {"StrideAEqual", kStridesOfA},
    {"StrideBEqual", kStridesOfB},
    {"StrideCEqual", kStridesOfC},
    {"StrideDEqual", kStridesOfD},
    {"LDCEqualsLDD", only(kLeadsAgree), Test::kEqual, 1},
    {"CDStridesEqual", only(kStridesAgree), Test::kEqual, 1},
    {"CEqualsD", only(kCIsD), Test::kEqual, 1},
    {"BetaZero", only(kBeta), Test::kEqual, kScalarZero},
    {"BetaOne", only(kBeta), Test::kEqual, kScalarOne},
    {"HighPrecisionAccumulate", only(kHighPrecision)},
    {"StridedBatched", only(kStrided)},
    {"DeterministicMode", only(kDeterministic)},
    {"CUEfficiency", only(kCuEfficiency), Test::kEqual, 1},
    // A problem cannot ask for these modes, so they are as in one of Tensile's that does not.
    {"KernelLanguageCompatible", only(kOne), Test::kEqual, 1},
    {"ArithmeticUnitCompatible", only(kOne), Test::kEqual, 1},
    {"PersistentKernelCheck", only(kOne), Test::kEqual, 1},
    {"EqualityMatching", only(kOne), Test::kEqual, 1},
    {"StochasticRounding", only(kZero)},
    {"Fp16AltImpl", only(kZero), Test::kEqual, 1},
    {"Fp16AltImplRound", only(kZero), Test::kEqual, 1},
    {"ExperimentalGrid", only(kZero), Test::kEqual, 1},
    {"ExperimentalDTree", only(kZero), Test::kEqual, 1},
});

constexpr auto kProperties = std::to_array<Row>({
    {"FreeSizeA", only(kM)},
    {"FreeSizeB", only(kN)},
    {"BatchSize", only(kBatch)},
    {"BoundSize", only(kK)},
    {"AStride", kStridesOfA},
    {"BStride", kStridesOfB},
    {"CStride", kStridesOfC},
    {"DStride", kStridesOfD},
});

// None for an index that no GEMM has, as in a contraction of more dimensions.
std::optional<Fact> chosen(const Choices& choices, const Value& value) {
  const std::optional<Value> given = choices.count == 1 ? value.find("index") : value["index"];
  int64_t index = given ? given->integer() : 0;
  if (index < 0) index += choices.count;
  if (index < 0 || index >= choices.count) return std::nullopt;
  return choices.facts.at(index);
}

uint64_t count_in(const Value& value) { return value.integer(0, INT64_MAX); }

Predicate within_offset(Fact lead, Fact limit, const Value& factor, uint64_t addend) {
  return {Test::kWithinOffset, lead, limit, static_cast<uint64_t>(factor.integer(0, INT32_MAX)), addend};
}

Predicate compare(Fact fact, Test test, uint64_t value) {
  return {.test = test, .fact = fact, .value = value};
}

std::optional<Predicate> read_scalar(Fact fact, const Value& value) {
  const std::string name =
      value.kind() == Kind::kText ? std::string(value.text()) : std::to_string(value.integer());
  if (name == "Any") return Predicate{};
  if (name != "1" && name != "-1") return std::nullopt;
  return compare(fact, Test::kEqual, name == "1" ? kScalarOne : kScalarMinusOne);
}

// Those whose value is not a count.
std::optional<Predicate> read_special(std::string_view type, const Value& predicate) {
  const auto value = [&] { return predicate["value"]; };
  if (type == "Processor") return compare(kProcessor, Test::kEqual, name_fact(value().text()));
  if (type == "OperationIdentifierEqual") {
    return compare(kOperation, Test::kEqual, operation_fact(value().text()));
  }
  if (type == "F32XdlMathOp") return compare(value().text() == "Float" ? kOne : kZero, Test::kEqual, 1);
  if (type == "AlphaValue" || type == "BetaValue") {
    return read_scalar(type == "BetaValue" ? kBeta : kAlpha, value());
  }
  if (type == "BufferStoreOffsetLimitCheck") return within_offset(kLeadD, kOutputsIn4GiB, value(), 0);
  if (type == "BufferLoadOffsetLimitCheck") {
    const Value packet = value();
    return all_of(
        {within_offset(kLeadA, kInputsIn4GiB, packet["DUorMT0"], count_in(packet["ShiftPtrElemA"])),
         within_offset(kLeadB, kInputsIn4GiB, packet["DUorMT1"], count_in(packet["ShiftPtrElemB"]))});
  }
  if (type == "TypesEqual") {
    std::vector<Value> names;
    value().for_each_item([&](const Value& name) { names.push_back(name); });
    if (names.size() != 4) value().fail("does not have four types");
    return compare(kTypes, Test::kEqual, read_types_fact(names));
  }
  if (type == "AIGreaterThanEqual" || type == "AILessThanEqual") {
    const auto bits = std::bit_cast<uint64_t>(std::max(0.0, value().real()));
    if (type == "AIGreaterThanEqual") return compare(kIntensity, Test::kAtLeast, bits);
    return compare(kIntensity, Test::kLess, value().real() < 0 ? 0 : bits + 1);
  }
  if (type == "SizeInRange") {
    const std::optional<Fact> size = chosen(kSizes, predicate);
    if (!size) return std::nullopt;
    const std::optional<Value> least = value().find("min");
    const std::optional<Value> end = value().find("max");
    return all_of({compare(*size, Test::kAtLeast, least ? count_in(*least) : 0),
                   compare(*size, Test::kLess, end ? count_in(*end) : UINT64_MAX)});
  }
  return std::nullopt;
}

bool always_holds(const Predicate& predicate) {
  return predicate.test == Test::kEqual && predicate.fact <= kOne && predicate.value == predicate.fact;
}

}  // namespace

std::string Unknowns::add(const Value& where, const std::string& name) {
  constexpr size_t kMaxListed = 100;
  if (names.size() < kMaxListed && std::ranges::find(names, name) == names.end()) names.push_back(name);
  return where.place() + ": the choice depends on " + name + ", which Strait does not know";
}

Predicate all_of(std::vector<Predicate> parts) {
  Predicate all;
  for (Predicate& part : parts) {
    if (part.test == Test::kAll) {
      std::ranges::move(part.parts, std::back_inserter(all.parts));
    } else if (!always_holds(part)) {
      all.parts.push_back(std::move(part));
    }
  }
  std::ranges::stable_partition(all.parts, [](const Predicate& part) { return part.test != Test::kUnknown; });
  return all;
}

Predicate read_predicate(const Value& value, Unknowns& unknowns,
                         std::optional<uint64_t> workspace_per_element) {
  const std::string_view type = value["type"].text();
  const auto read_part = [&](const Value& part) {
    return read_predicate(part, unknowns, workspace_per_element);
  };
  // The name of a processor tells the vendors apart.
  if (type == "AMDGPU" || type == "NVIDIAGPU") return read_part(value["value"]);
  if (type == "Not") return {.test = Test::kNone, .parts = {read_part(value["value"])}};
  if (type == "And" || type == "Or") {
    std::vector<Predicate> parts;
    value["value"].for_each_item([&](const Value& part) { parts.push_back(read_part(part)); });
    return type == "And" ? all_of(std::move(parts))
                         : Predicate{.test = Test::kAny, .parts = std::move(parts)};
  }
  if (type == "WorkspaceCheck" && workspace_per_element) {
    return compare(kWorkspacePerElement, Test::kAtLeast, *workspace_per_element);
  }
  std::string name = "the predicate " + std::string(type);
  if (const auto* row = std::ranges::find(kPredicates, type, &Row::type); row != kPredicates.end()) {
    if (const std::optional<Fact> fact = chosen(row->choices, value)) {
      if (row->value) return compare(*fact, row->test, *row->value);
      return compare(*fact, row->test,
                     value["value"].integer(row->test == Test::kMultiple ? 1 : 0, INT64_MAX));
    }
    name += " of index " + std::to_string(value["index"].integer());
  } else if (std::optional<Predicate> special = read_special(type, value)) {
    return std::move(*special);
  }
  return {.test = Test::kUnknown, .message = unknowns.add(value, name)};
}

std::optional<Fact> read_property(const Value& value) {
  const auto* row = std::ranges::find(kProperties, value["type"].text(), &Row::type);
  return row == kProperties.end() ? std::nullopt : chosen(row->choices, value);
}

uint64_t read_types_fact(const std::vector<Value>& names) {
  uint64_t fact = 0;
  for (const Value& name : names) {
    const auto* row = std::ranges::find(gemm::kDataTypes, name.text(), &gemm::DataTypeRow::catalog_name);
    fact = fact << 8 | static_cast<uint64_t>(row - gemm::kDataTypes.begin());
  }
  return fact;
}

bool holds(const Predicate& predicate, const Facts& facts) {
  const uint64_t fact = facts[predicate.fact];
  const auto part_holds = [&](const Predicate& part) { return holds(part, facts); };
  switch (predicate.test) {
    case Test::kEqual: return fact == predicate.value;
    case Test::kAtLeast: return fact >= predicate.value;
    case Test::kLess: return fact < predicate.value;
    case Test::kGreater: return fact > predicate.value;
    case Test::kMultiple: return fact % predicate.value == 0;
    case Test::kWithinOffset: return fact * predicate.value + predicate.addend < facts[predicate.limit];
    case Test::kAll: return std::ranges::all_of(predicate.parts, part_holds);
    case Test::kAny: return std::ranges::any_of(predicate.parts, part_holds);
    case Test::kNone: return std::ranges::none_of(predicate.parts, part_holds);
    case Test::kUnknown: break;
  }
  throw Failure(STRAIT_LIBRARY_UNSUPPORTED, predicate.message);
}

}  // namespace strait::runtime
