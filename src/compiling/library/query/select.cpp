#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "compiling/compiler/targets.h"
#include "compiling/library/query/query.h"
#include "compiling/library/query/solution.h"
#include "compiling/library/runtime/failure.h"
#include "compiling/library/runtime/launcher.h"
#include "kernels/read/csv.h"
#include "reading/report/table.h"

namespace strait::query {
namespace {

constexpr std::array<std::pair<std::string_view, uint32_t>, 5> kFlags{{
    {"pointer-arrays", STRAIT_LIBRARY_POINTER_ARRAYS},
    {"launchable-only", STRAIT_LIBRARY_LAUNCHABLE_ONLY},
    {"c-is-d", STRAIT_LIBRARY_C_IS_D},
    {"deterministic", STRAIT_LIBRARY_DETERMINISTIC},
    {"cu-efficiency", STRAIT_LIBRARY_CU_EFFICIENCY},
}};

[[noreturn]] void refuse(const Fields& fields, std::string_view name, std::string_view cure) {
  throw UsageError(fmt::format("{} is '{}', and must be {}.", name, fields.at(name), cure));
}

uint64_t count_of(const Fields& fields, std::string_view name, std::optional<uint64_t> otherwise) {
  if (!fields.contains(name)) {
    if (!otherwise) throw UsageError(fmt::format("{} is missing. A problem needs m, n and k.", name));
    return *otherwise;
  }
  const std::optional<int64_t> count = parse_integer(fields.at(name));
  if (!count || *count < 0) refuse(fields, name, "a whole number of 0 or more");
  return *count;
}

double scalar_of(const Fields& fields, std::string_view name) {
  const std::optional<double> number = fields.contains(name) ? parse_number(fields.at(name)) : 2;
  if (!number) refuse(fields, name, "a number");
  return *number;
}

bool is_on(const Fields& fields, std::string_view name) {
  const std::string word = fields.contains(name) ? to_lower(fields.at(name)) : "false";
  if (!is_listed("true yes 1 false no 0", word)) refuse(fields, name, "true or false");
  return is_listed("true yes 1", word);
}

gemm::Types types_of(const Fields& fields) {
  if (!fields.contains("type")) return {};
  std::vector<std::string> names;
  for (const gemm::Types& types : gemm::kGeneratedTypes) {
    const std::string name = to_lower(names.emplace_back(runtime::types_name(types)));
    const std::string given = to_lower(fields.at("type"));
    if (given == name || (name.size() == 1 && given == std::string(3, name[0]))) return types;
  }
  refuse(fields, "type", "one of " + join(names, ", "));
}

strait_library_problem problem_of(const Fields& fields) {
  constexpr std::string_view kLetters = "NTC";
  const gemm::Types types = types_of(fields);
  const std::string trans = fields.contains("trans") ? to_upper(fields.at("trans")) : "NN";
  if (trans.size() != 2 || trans.find_first_not_of(kLetters) != std::string::npos) {
    refuse(fields, "trans", "two of the letters N, T and C");
  }
  strait_library_problem problem{.struct_size = sizeof problem,
                                 .input_type = static_cast<uint32_t>(types.input),
                                 .output_type = static_cast<uint32_t>(types.output),
                                 .compute_type = static_cast<uint32_t>(types.compute),
                                 .operation_a = static_cast<uint32_t>(kLetters.find(trans[0])),
                                 .operation_b = static_cast<uint32_t>(kLetters.find(trans[1])),
                                 .m = count_of(fields, "m", {}),
                                 .n = count_of(fields, "n", {}),
                                 .k = count_of(fields, "k", {}),
                                 .batch = count_of(fields, "batch", 1),
                                 .alpha = {scalar_of(fields, "alpha"), 0},
                                 .beta = {scalar_of(fields, "beta"), 0},
                                 .workspace_bytes = count_of(fields, "workspace", 0)};
  problem.lda = count_of(fields, "lda", trans[0] == 'N' ? problem.m : problem.k);
  problem.ldb = count_of(fields, "ldb", trans[1] == 'N' ? problem.k : problem.n);
  problem.ldc = count_of(fields, "ldc", problem.m);
  problem.ldd = count_of(fields, "ldd", problem.m);
  problem.stride_a = problem.lda * (trans[0] == 'N' ? problem.k : problem.m);
  problem.stride_b = problem.ldb * (trans[1] == 'N' ? problem.n : problem.k);
  problem.stride_c = problem.ldc * problem.n;
  problem.stride_d = problem.ldd * problem.n;
  for (const auto& [name, flag] : kFlags) problem.flags |= is_on(fields, name) ? flag : 0;
  try {
    runtime::checked_type(problem);
  } catch (const runtime::Failure& failure) {
    throw UsageError(fmt::format("{}.", failure.what()));
  }
  return problem;
}

runtime::Device device_of(const Fields& fields, const runtime::Library& library,
                          runtime::Launcher& launcher) {
  runtime::Device device;
  if (fields.contains("arch")) {
    // Tensile may have built for a processor that is newer than our table.
    const std::string& name = fields.at("arch");
    const bool is_in_library =
        !name.empty() && std::ranges::count(library.roots(), name, &runtime::Root::processor) > 0;
    device.target = is_in_library ? name : compiler::parse_target(name).name();
  } else {
    try {
      device = launcher.current_device();
    } catch (const runtime::Failure& failure) {
      throw UsageError(fmt::format("name a target with --arch, since {}", failure.what()));
    }
  }
  const uint64_t compute_units = count_of(fields, "cus", device.compute_units);
  if (compute_units > UINT32_MAX) refuse(fields, "cus", "smaller");
  device.compute_units = static_cast<uint32_t>(compute_units);
  if (fields.contains("apu")) device.is_apu = is_on(fields, "apu");
  return device;
}

struct Answer {
  strait_library_problem problem;
  runtime::Device device;
  const runtime::Solution* solution = nullptr;
};

// A cell that is not empty beats the flag of its name. Other columns are passed over.
std::vector<Answer> read_problems(const std::string& path, const Selection& selection,
                                  const runtime::Library& library, runtime::Launcher& launcher) {
  const Fields& flags = selection.fields;
  counters::Csv csv(path);
  std::map<std::string_view, size_t> columns;
  for (const std::string_view field : selection.columns) {
    std::string spelling(field);
    std::ranges::replace(spelling, '-', '_');
    if (const auto column = csv.find(csv.find(spelling) ? spelling : field)) {
      columns[field] = *column;
    }
  }
  for (const std::string_view size : {"m", "n", "k"}) {
    if (!flags.contains(size)) static_cast<void>(csv.require(size));
  }
  std::vector<Answer> answers;
  while (csv.next()) {
    Fields fields = flags;
    for (const auto& [name, column] : columns) {
      if (std::string cell = csv.text(column); !cell.empty()) fields[name] = std::move(cell);
    }
    try {
      answers.push_back({problem_of(fields), device_of(fields, library, launcher)});
    } catch (const UsageError& error) {
      csv.fail(error.what());
    }
  }
  return answers;
}

void write_answer(json::Writer& out, const Answer& answer, const runtime::Library& library) {
  const strait_library_problem& problem = answer.problem;
  const auto solution = json::object([&](json::Writer& object) {
    write_members(object, *answer.solution);
    object.members({{"code_object", library.code_object_name(*answer.solution, answer.device.target)},
                    {"code_object_files", library.code_objects(*answer.solution, answer.device.target)}});
  });
  out.item({{"arch", answer.device.target},
            {"cus", answer.device.compute_units},
            {"type", runtime::types_name(runtime::checked_type(problem).types)},
            {"trans", std::string{"NTC"[problem.operation_a], "NTC"[problem.operation_b]}},
            {"m", problem.m},
            {"n", problem.n},
            {"k", problem.k},
            {"batch", problem.batch},
            {"solution", json::value_or_null(answer.solution != nullptr, solution)}});
}

std::string answer_text(const Answer& answer, const runtime::Library& library) {
  const runtime::Solution& solution = *answer.solution;
  const std::vector<std::string> files = library.code_objects(solution, answer.device.target);
  report::Table table("<");
  table.add({"problem", runtime::describe(answer.problem) + ", on " + answer.device.target});
  table.add(
      {"solution", fmt::format("{} of {}", solution.index, runtime::file_name_of(solution.catalog->path))});
  table.add({"kernel", solution.kernel});
  table.add({"tile", fmt::format("{}, with {} threads", tile_name(solution), solution.threads)});
  table.add({"code object", files.empty()
                                ? library.code_object_name(solution, answer.device.target) + " (missing)"
                                : files[0]});
  if (solution.refusal != nullptr) table.add({"cannot launch", solution.refusal});
  return table.render("");
}

std::string answers_text(const std::vector<Answer>& answers, const runtime::Library& library) {
  report::Table table("<<><");
  table.add({"target", "problem", "solution", "tile", "code object"});
  for (const auto& [problem, device, solution] : answers) {
    if (solution == nullptr) {
      table.add({device.target, runtime::describe(problem), "none"});
    } else {
      table.add({device.target, runtime::describe(problem), std::to_string(solution->index),
                 tile_name(*solution), library.code_object_name(*solution, device.target)});
    }
  }
  return table.render("");
}

}  // namespace

void select(const Selection& selection) {
  const runtime::Library library(selection.library);
  runtime::Launcher launcher(library);
  const bool is_many = selection.problems.has_value();
  std::vector<Answer> answers;
  if (selection.problems) {
    answers = read_problems(*selection.problems, selection, library, launcher);
  } else {
    answers.push_back({problem_of(selection.fields), device_of(selection.fields, library, launcher)});
  }
  for (auto& [problem, device, solution] : answers) {
    solution = library.select(runtime::facts_of(problem, device), device.target);
  }

  if (selection.wants_json) {
    const auto write = [&](json::Writer& out, const Answer& answer) { write_answer(out, answer, library); };
    print(json::text({{"selections", json::lines(answers, write)}}) + "\n");
  } else if (is_many) {
    print(answers_text(answers, library));
  } else if (answers[0].solution != nullptr) {
    print(answer_text(answers[0], library));
  }
  if (!is_many && answers[0].solution == nullptr) {
    throw Error(library.explain_none(answers[0].problem, answers[0].device.target));
  }
}

}  // namespace strait::query
