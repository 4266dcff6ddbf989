#include <fmt/format.h>

#include "base/error.h"
#include "compiling/library/gemm/arguments.h"
#include "compiling/library/gemm/kernel.h"

namespace strait::gemm {
namespace {

constexpr std::string_view kTemplates =
#include "device_text.inc"
    ;

// The templates name each type as catalogs do.
std::string_view type_name(DataType type) { return row_of(type).catalog_name; }

std::string argument_type(const ProblemType& problem, Argument argument) {
  if (argument <= Argument::kB) {
    const DataType element = argument <= Argument::kC ? problem.types.output : problem.types.input;
    return fmt::format("{}{}*{}", argument == Argument::kD ? "" : "const ", type_name(element),
                       problem.strided_batched ? "" : " const*");
  }
  if (argument <= Argument::kOffsetB) return "Offset";
  return std::string(argument <= Argument::kBeta ? type_name(problem.types.compute) : "unsigned");
}

std::string parameters(const ProblemType& problem) {
  const ArgumentLayout layout = argument_layout(problem);
  std::string text;
  for (size_t index = 0; index < kArgumentNames.size(); ++index) {
    const auto argument = static_cast<Argument>(index);
    if (layout[argument].bytes == 0) continue;
    text += fmt::format("{}\n    {} {}", text.empty() ? "" : ",", argument_type(problem, argument),
                        kArgumentNames.at(index));
  }
  return text;
}

std::string matrix(const ProblemType& problem, char name, DataType element) {
  return fmt::format("{0}<{1}{2}>{{{3}, {4}_{3}, lead_{3}}}", problem.strided_batched ? "Strided" : "Listed",
                     name == 'd' ? "" : "const ", type_name(element), name,
                     problem.strided_batched ? "stride" : "offset");
}

std::string definition(const Kernel& kernel) {
  const auto& [problem, tile] = kernel;
  const auto& [input, output, compute] = problem.types;
  if (!can_generate(problem.types)) {
    throw Error(fmt::format("there is no kernel that takes {}, gives {} and computes in {}", type_name(input),
                            type_name(output), type_name(compute)));
  }
  const std::string zero = fmt::format("{}()", type_name(compute));
  return fmt::format(
      "\nSTRAIT_KERNEL({}, {}) {}({}) {{\n"
      "  Tile<{}, {}, {}, {}, {}, {}, decltype(widen(alpha))>::run<{}, {}, {}, {}>(\n"
      "      {}, {},\n      {}, {},\n      widen(alpha), widen({}), m, n, k);\n}}\n",
      tile.threads(), resident_groups(problem.types, tile), kernel_name(kernel), parameters(problem),
      tile.macro_m, tile.macro_n, tile.depth, tile.group_m, tile.group_n, type_name(input),
      problem.transpose_a, problem.transpose_b, problem.conjugate_a, problem.conjugate_b,
      matrix(problem, 'd', output), matrix(problem, 'c', output), matrix(problem, 'a', input),
      matrix(problem, 'b', input), problem.use_beta ? "beta" : zero);
}

}  // namespace

std::string kernel_name(const Kernel& kernel) {
  const auto& [problem, tile] = kernel;
  return fmt::format("Cijk_{}{}_{}{}_{}{}{}{}{}_MT{}x{}x{}_WG{}x{}", problem.transpose_a ? "Alik" : "Ailk",
                     problem.conjugate_a ? "C" : "", problem.transpose_b ? "Bjlk" : "Bljk",
                     problem.conjugate_b ? "C" : "", row_of(problem.types.input).letters,
                     row_of(problem.types.output).letters, row_of(problem.types.compute).letters,
                     problem.use_beta ? "" : "_NB", problem.strided_batched ? "" : "_GB", tile.macro_m,
                     tile.macro_n, tile.depth, tile.group_m, tile.group_n);
}

std::string kernel_source(std::span<const Kernel> kernels) {
  std::string text(kTemplates);
  text += "\nusing namespace strait_gemm;\n";
  for (const Kernel& kernel : kernels) text += definition(kernel);
  return text;
}

}  // namespace strait::gemm
