#include "compiling/library/logic/parse.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "compiling/library/logic/logic.h"
#include "compiling/library/logic/plain_rows.h"
#include "compiling/library/logic/solution.h"

namespace strait::logic {
namespace {

using Kind = YamlReader::Kind;

// For M, N, the batch and K, the number that stands for it in a file's index order.
constexpr std::array<uint32_t, 4> kUsualOrder{2, 3, 0, 1};

constexpr std::string_view kNotLogic = "it is not a logic file";

struct StatedFile {
  Logic logic;
  std::optional<StatedProblem> problem;
  bool has_solutions = false;
  bool has_library = false;
  std::array<uint32_t, 4> order = kUsualOrder;
  // The table may come before the solutions, so its highest position is checked at the end.
  uint32_t highest_solution = 0;
  uint32_t highest_solution_line = 0;
};

bool looks_like_processor(std::string_view name) {
  return (name.starts_with("gfx") || name.starts_with("sm_")) && name.size() > 3 && name.size() < 10 &&
         name.find_first_not_of("0123456789abcdef", 3) == std::string_view::npos;
}

void take_architecture(YamlReader& reader, StatedFile& file) {
  const std::string_view text = reader.kind() == Kind::kScalar ? reader.text() : "";
  std::string name = to_lower(text.substr(0, text.find(':')));
  if (name == kFallback || name == "hip" || name == "gfx000") {
    name = kFallback;
  } else if (const compiler::Architecture* known = compiler::find_architecture(name)) {
    name = known->name;
  } else if (!looks_like_processor(name)) {
    reader.refuse("`fallback` or a name such as gfx90a or sm_90");
  }
  file.logic.hardware.architecture = name;
  reader.advance();
}

void take_compute_units(YamlReader& reader, StatedFile& file) {
  file.logic.hardware.compute_units =
      reader.take_null() ? 0 : static_cast<uint32_t>(reader.take_integer(0, 65535));
}

void take_package(YamlReader& reader, StatedFile& file) {
  file.logic.hardware.package = Package::kAny;
  if (!reader.take_null()) {
    file.logic.hardware.package = reader.take_boolean() ? Package::kApu : Package::kDiscrete;
  }
}

constexpr auto kHardwareFields = std::to_array<Field<StatedFile>>(
    {{"Architecture", take_architecture}, {"CUCount", take_compute_units}, {"IsAPU", take_package}});

void take_hardware(YamlReader& reader, StatedFile& file) {
  if (reader.kind() != Kind::kMap) {
    take_architecture(reader, file);
    return;
  }
  const uint32_t line = reader.line();
  reader.take_fields(kHardwareFields, file);
  if (file.logic.hardware.architecture.empty()) reader.fail(line, "this map lacks Architecture");
}

void take_file_problem(YamlReader& reader, StatedFile& file) {
  take_problem(reader, file.problem.emplace());
  file.logic.problem = resolve(reader, *file.problem);
}

void take_solutions(YamlReader& reader, StatedFile& file) {
  std::vector<gemm::Tile>& solutions = file.logic.solutions;
  solutions.clear();
  file.has_solutions = true;
  if (reader.take_null()) return;
  for (reader.open_list(); !reader.close();) {
    if (solutions.size() == kMaxSolutions) {
      reader.fail(reader.line(), "there are more than " + format_count(kMaxSolutions, "solution"));
    }
    solutions.push_back(take_solution(reader, file.problem ? &*file.problem : nullptr));
  }
}

// Another contraction has other indices and sizes, and hipBLASLt's files have other entries at their end.
bool skip_if_unsupported(YamlReader& reader, const StatedFile& file) {
  if (!file.problem || file.problem->unsupported_key.empty()) return false;
  reader.skip();
  return true;
}

void take_order(YamlReader& reader, StatedFile& file) {
  if (reader.take_null() || skip_if_unsupported(reader, file)) return;
  const uint32_t line = reader.line();
  reader.take_counts(file.order, file.order.size());
  if (!std::ranges::is_permutation(file.order, kUsualOrder)) {
    reader.fail(line, "the index order must have each of 0, 1, 2 and 3");
  }
}

// It only breaks ties, so one that was not measured is 0.
double take_speed(YamlReader& reader) {
  if (reader.kind() == Kind::kEnd || reader.take_null()) return 0;
  const std::optional<double> speed = parse_number(reader.text());
  if (!speed && !is_listed(".nan .inf -.inf nan inf -inf", to_lower(reader.text()))) {
    reader.refuse("a number");
  }
  reader.advance();
  return speed.value_or(0);
}

Row take_row(YamlReader& reader, StatedFile& file) {
  Row row;
  reader.about("a row of the table");
  reader.open_list("[[M, N, batch, K], [solution, speed]]");
  if (reader.kind() != Kind::kList) reader.refuse("[[M, N, batch, K], [solution, speed]]");
  reader.about("a row's sizes");
  reader.take_counts(row.sizes, row.sizes.size());
  reader.about("a row of the table");
  reader.open_list("[solution, speed]");
  reader.about("a row's solution");
  const uint32_t line = reader.line();
  row.solution = reader.take_count();
  if (file.logic.table.empty() || row.solution > file.highest_solution) {
    file.highest_solution = row.solution;
    file.highest_solution_line = line;
  }
  reader.about("a row's speed");
  row.speed = take_speed(reader);
  reader.skip_rest();
  // Anything more is the next row, which has lost a dash.
  if (!reader.close()) reader.fail(reader.line(), "a row of the table has more than two parts");
  return row;
}

void take_table(YamlReader& reader, StatedFile& file) {
  std::vector<Row>& table = file.logic.table;
  table.clear();
  if (reader.take_null() || skip_if_unsupported(reader, file)) return;
  for (reader.open_list(); !reader.close();) {
    if (table.size() == kMaxRows) {
      reader.fail(reader.line(), "there are more than " + format_count(kMaxRows, "row"));
    }
    table.push_back(take_row(reader, file));
  }
}

void take_metric(YamlReader& reader, StatedFile& file) {
  if (reader.take_null()) return;
  const std::string metric = to_lower(reader.text());
  if (metric.starts_with("experimental")) {
    file.logic.skipped = "its metric is experimental";
  } else if (metric != "deviceefficiency" && metric != "cuefficiency") {
    reader.refuse("DeviceEfficiency or CUEfficiency");
  }
  file.logic.modes.cu_efficiency = metric == "cuefficiency";
  reader.advance();
}

// A list switches a mode on by its name, and a map by `true`.
template <auto kMode>
void take_mode(YamlReader& reader, StatedFile& file) {
  if (reader.take_null() || skip_if_unsupported(reader, file)) return;
  const bool is_named = same_word(reader.text(), reader.subject());
  if (is_named) reader.advance();
  file.logic.modes.*kMode = is_named || reader.take_boolean();
}

void take_distance(YamlReader& reader, StatedFile& file) {
  if (reader.take_null()) return;
  const auto* const found = std::ranges::find_if(
      kDistanceNames, [&](std::string_view name) { return same_word(name, reader.text()); });
  if (found == kDistanceNames.end()) reader.refuse("Euclidean, Equality or GridBased");
  file.logic.distance = static_cast<Distance>(found - kDistanceNames.begin());
  reader.advance();
}

void take_unused(YamlReader& reader, StatedFile& /*file*/) { reader.skip(); }

// By position.
constexpr auto kListEntries = std::to_array<Field<StatedFile>>({
    {"the version", take_unused},
    {"the schedule's name", take_unused},
    {"the architecture", take_hardware},
    {"the devices", take_unused},
    {"the problem type", take_file_problem},
    {"the solutions", take_solutions},
    {"the index order", take_order},
    {"the table", take_table},
    {"the range logic, or `- null`", take_unused},
    {"the tile selection", take_unused},
    {"the metric", take_metric},
    {"Fp16AltImpl", take_mode<&Modes::fp16_alt>},
    {"the distance", take_distance},
    {"Fp16AltImplRound", take_mode<&Modes::fp16_alt_round>},
});
constexpr size_t kEntriesToArchitecture = 3;
constexpr size_t kRequiredEntries = 9;

void take_entries(YamlReader& reader, StatedFile& file, size_t count) {
  reader.open_list("a list whose entries are the version, the schedule, the architecture and so on");
  for (size_t index = 0; index < count; ++index) {
    if (reader.kind() == Kind::kEnd) {
      if (index >= kRequiredEntries) return;
      reader.fail(reader.line(), fmt::format("the file ends before entry {} of {}: {}", index + 1,
                                             kRequiredEntries, kListEntries[index].key));
    }
    reader.about(kListEntries[index].key);
    kListEntries[index].read(reader, file);
  }
}

constexpr auto kLibraryFields = std::to_array<Field<StatedFile>>(
    {{"indexOrder", take_order}, {"table", take_table}, {"distance", take_distance}});

void take_library(YamlReader& reader, StatedFile& file) {
  file.has_library = true;
  if (reader.kind() == Kind::kList) {
    file.logic.skipped = "it selects by decision trees, which are experimental";
    reader.skip();
  } else {
    reader.take_fields(kLibraryFields, file);
  }
}

constexpr auto kMapFields = std::to_array<Field<StatedFile>>({
    {"ArchitectureName", take_architecture},
    {"CUCount", take_compute_units},
    {"IsAPU", take_package},
    {"ProblemType", take_file_problem},
    {"Solutions", take_solutions},
    {"Library", take_library},
    {"PerfMetric", take_metric},
    {"Fp16AltImpl", take_mode<&Modes::fp16_alt>},
    {"Fp16AltImplRound", take_mode<&Modes::fp16_alt_round>},
});

void take_map_file(YamlReader& reader, StatedFile& file) {
  const uint32_t line = reader.line();
  reader.take_fields(kMapFields, file);
  const bool has_architecture = !file.logic.hardware.architecture.empty();
  if (!has_architecture && !file.problem && !file.has_solutions) {
    file.logic.skipped = kNotLogic;
    return;
  }
  for (const auto& [is_there, key] : {std::pair{has_architecture, "ArchitectureName"},
                                      {file.problem.has_value(), "ProblemType"},
                                      {file.has_solutions, "Solutions"},
                                      {file.has_library, "Library"}}) {
    if (!is_there) reader.fail(line, fmt::format("the file lacks {}", key));
  }
}

void put_in_usual_order(std::vector<Row>& table, const std::array<uint32_t, 4>& order) {
  if (order == kUsualOrder) return;
  for (Row& row : table) {
    const std::array<uint32_t, 4> stated = row.sizes;
    for (size_t index = 0; index < order.size(); ++index) {
      row.sizes[index] = stated[std::ranges::find(order, kUsualOrder[index]) - order.begin()];
    }
  }
}

StatedFile take_file(YamlReader& reader) {
  StatedFile file;
  if (reader.kind() == Kind::kMap) {
    take_map_file(reader, file);
  } else {
    take_entries(reader, file, kListEntries.size());
    reader.skip_rest();
  }
  while (file.logic.skipped != kNotLogic && reader.kind() != Kind::kEndOfFile) {
    if (!reader.take_null()) {
      reader.fail(reader.line(), "a second document starts here. Give each its own file");
    }
  }
  return file;
}

// Empty if the file has no plain rows, or any fault.
std::optional<StatedFile> read_quickly(const ReadAt& read_at, const std::string& path) try {
  PlainRows plain = find_plain_rows(read_at);
  if (plain.rows.empty()) return {};
  YamlReader reader(without_rows(read_at, plain), path);
  StatedFile file = take_file(reader);
  Logic& logic = file.logic;
  if (!put_back(std::move(plain.rows), logic.table) || logic.table.size() > kMaxRows ||
      std::ranges::max(logic.table, {}, &Row::solution).solution >= logic.solutions.size()) {
    return {};
  }
  return file;
} catch (const Error&) {
  return {};
}

StatedFile read_whole(const ReadAt& read_at, const std::string& path) {
  YamlReader reader(read_at, path);
  StatedFile file = take_file(reader);
  if (!file.logic.table.empty() && file.highest_solution >= file.logic.solutions.size()) {
    reader.fail(file.highest_solution_line,
                fmt::format("this row names solution {}, but the file has {}, counted from 0",
                            file.highest_solution, format_count(file.logic.solutions.size(), "solution")));
  }
  return file;
}

Logic parse(const ReadAt& read_at, const std::string& path) {
  std::optional<StatedFile> quick = read_quickly(read_at, path);
  StatedFile file = quick ? std::move(*quick) : read_whole(read_at, path);
  Logic& logic = file.logic;
  if (logic.skipped.empty()) logic.skipped = why_unsupported(*file.problem, logic.problem);
  if (!logic.skipped.empty()) return {.path = path, .skipped = logic.skipped, .hardware = logic.hardware};
  if (logic.hardware.architecture == kFallback) logic.hardware = {.architecture = std::string(kFallback)};
  put_in_usual_order(logic.table, file.order);
  logic.solutions.shrink_to_fit();
  logic.path = path;
  return std::move(logic);
}

ReadAt reading(const File& file) {
  return [&file](uint64_t offset, std::span<char> buffer) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(file.fd(), buffer.data(), buffer.size(), static_cast<off_t>(offset)));
    if (count < 0) throw_errno("read", "the file");
    return static_cast<size_t>(count);
  };
}

// A pipe without a writer must not block.
constexpr int kOpenFlags = O_RDONLY | O_NONBLOCK;

}  // namespace

Logic read_logic(const fs::path& path) {
  const File file(path, kOpenFlags);
  return parse(reading(file), path);
}

Logic parse_logic(std::string_view text, const std::string& path) {
  return parse([text](uint64_t offset,
                      std::span<char> buffer) { return text.copy(buffer.data(), buffer.size(), offset); },
               path);
}

bool is_list_file(const fs::path& path) {
  const File opened(path, kOpenFlags);
  return YamlReader(reading(opened), path).kind() == Kind::kList;
}

std::string read_architecture(const fs::path& path) {
  const File opened(path, kOpenFlags);
  YamlReader reader(reading(opened), path);
  StatedFile file;
  if (reader.kind() != Kind::kMap) {
    take_entries(reader, file, kEntriesToArchitecture);
    return file.logic.hardware.architecture;
  }
  for (reader.advance(); reader.kind() != Kind::kEnd; reader.skip()) {
    const bool is_wanted = same_word(reader.text(), kMapFields[0].key);
    reader.skip();
    if (is_wanted) {
      take_architecture(reader, file);
      break;
    }
  }
  return file.logic.hardware.architecture;
}

}  // namespace strait::logic
