// Metrics are formulas over counters. A counter's name stands for its sum over the dispatches, so a ratio is
// a ratio of sums. A formula has numbers, + - * / and brackets, and these:
//
//   TCC_HIT, dram__bytes_read.sum    A counter, or another column such as Grid_Size.
//                                    AMD's have no "_sum", and RD and WR are short for TCC_EA0_RDREQ and
//                                    TCC_EA0_WRREQ, also in RD_32B.
//                                    NVIDIA's are in bytes, nanoseconds and hertz, whatever the file's units.
//   l2_hit_pct, CU                   The key of a metric, or an abbreviation (metrics.h). A key that the
//                                    architecture lacks has no value.
//   T, N, D                          The time in ns, the number of dispatches, and the normaliser.
//   system(max_sclk)                 One of Workload::facts.
//   pct(a, b)                        100 * a / b
//   min(a, b), max(a, b), floor(a)
//   first(a, b, ...)                 The first that has a value.
//   missing('why')                   No value, for this reason.
//   sum(a), mean(a), timed(a)        `a` of each dispatch: added up, averaged, or averaged by duration.
//   clamp(a - b)                     As sum(), but never below 0 for a dispatch. Counters of two passes
//                                    can cross.
//
// A counter that was not recorded, a zero duration and a division by zero each give a reason, and no number.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace strait::counters {

// A finite number, or the reason why there is none.
struct Value {
  std::optional<double> number;
  std::string reason;
};

// Between the readers and a Value, a number that is not known is NaN.
inline constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

// The input behind T.
inline constexpr std::string_view kDuration = "Duration";

using Definitions = std::map<std::string, std::string, std::less<>>;
using Facts = std::map<std::string, double, std::less<>>;

// Formulas as one list of steps, in which what they share is worked out once. Operands precede their step.
struct Program {
  enum class Op : uint8_t {
    kNumber,
    kInput,
    kSum,
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kMin,
    kMax,
    kFloor,
    kFirst
  };
  struct Step {
    Op op;
    size_t left = 0;  // of kInput: the index into `inputs`
    size_t right = 0;
    double number = 0;
    std::string reason;  // for when this step is the first without a value
  };
  struct Clamp {
    size_t excess;
    size_t minuend;
    std::string text;
  };

  std::vector<Step> steps;
  std::vector<std::string> inputs;
  std::vector<size_t> results;  // a step for each formula
  std::vector<Clamp> clamps;
};

// Throws Error if a formula is malformed.
Program compile(std::span<const std::string> formulas, const Definitions& definitions, const Facts& facts);

// Over one dispatch a sum is its operand. Over several it is given, and nothing below it is looked at.
enum class Scope : uint8_t { kDispatch, kPool };

// The steps that `roots` need, in order.
std::vector<size_t> needed_steps(const Program& program, std::span<const size_t> roots, Scope scope);

// `values` has a place for each step. For kPool the caller has filled those of the sums, and there are no
// inputs.
void run(const Program& program, std::span<const size_t> steps, Scope scope, std::span<const double> inputs,
         std::span<double> values);

// Why `step` has no value after run(). For a sum of kPool, `failures` has the reason that its dispatches
// gave.
const std::string& reason(const Program& program, size_t step, std::span<const double> values,
                          std::span<const std::string* const> failures = {});

}  // namespace strait::counters
