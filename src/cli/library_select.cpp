#include <array>

#include "cli/library.h"
#include "compiling/library/query/query.h"

namespace strait::cli {
namespace {

constexpr std::string_view kUsage =
    "strait library select LIBRARY [--arch TARGET] -m M -n N -k K [options]\n"
    "       strait library select LIBRARY --problems FILE.csv [options]\n\n"
    "Says which solution of a library, Strait's or Tensile's, serves D = alpha op(A) op(B) + beta C.\n"
    "LIBRARY is a folder or a catalog. With one problem and no solution, the exit status is 1.";

// Each is a flag, and a column of --problems.
constexpr auto kFields = std::to_array<Option>({
    {"arch", 0, "TARGET", "such as gfx90a, navi21 or sm_90 (default: this machine's GPU)"},
    {"cus", 0, "N", "its compute units, for the tables that were tuned for a number of them"},
    {"apu", 0, "", "it shares the host's memory, as an MI300A does"},
    {"type", 0, "TYPE", "S (the default), D, C, Z, H, or those of input, output and sums, such as HHS"},
    {"trans", 0, "XY", "op(A) and op(B), each N, T or C (default: NN)"},
    {"m", 'm', "N", "rows of D"},
    {"n", 'n', "N", "columns of D"},
    {"k", 'k', "N", "terms of each sum"},
    {"batch", 0, "N", "matrices in the batch (default: 1)"},
    {"lda", 0, "N", "leading dimension of A (default: packed)"},
    {"ldb", 0, "N", "of B"},
    {"ldc", 0, "N", "of C"},
    {"ldd", 0, "N", "of D"},
    {"alpha", 0, "X", "(default: any but 0, 1 and -1)"},
    {"beta", 0, "X", "(default: any but 0, 1 and -1)"},
    {"workspace", 0, "BYTES", "that a solution may use (default: 0)"},
    {"pointer-arrays", 0, "", "the batch is given as arrays of pointers"},
    {"launchable-only", 0, "", "pass over the solutions that Strait cannot launch"},
    {"c-is-d", 0, "", "the result replaces C"},
    {"deterministic", 0, "", "pass over the solutions that add with atomics"},
    {"cu-efficiency", 0, "", "prefer the tables that were tuned for speed per compute unit"},
});

}  // namespace

int library_select(Words words) {
  std::vector<Option> options(kFields.begin(), kFields.end());
  options.push_back(
      {"problems", 0, "FILE", "a CSV file with a problem in each row, and the flags above as columns"});
  options.push_back({"json", 0, "", "write JSON"});
  const Arguments arguments(words, kUsage, options);
  query::Selection selection{.library = arguments.operands(1, 1)[0],
                             .problems = arguments.given("problems"),
                             .wants_json = arguments.has("json")};
  for (const Option& field : kFields) {
    selection.columns.push_back(field.name);
    if (!arguments.has(field.name)) continue;
    selection.fields[field.name] = field.value_name.empty() ? "true" : arguments.value(field.name);
  }
  query::select(selection);
  return 0;
}

}  // namespace strait::cli
