#include "recording/python/evaluator.h"

#include <utility>

#include "recording/python/layouts.h"
#include "recording/record/unwind_rule.h"
#include "recording/record/unwinder.h"

namespace strait::python {
namespace {

// 0 where the unwind tables have no entry.
uintptr_t start_of_code_at(uintptr_t address) {
  const record::UnwindRule rule = record::find_rule(address);
  return rule.kind == record::UnwindRule::Kind::kUnknown ? 0 : address - rule.bytes_into_function;
}

}  // namespace

// It is where the function's conditional jumps lead that leave it. Other bytes can look like such a jump, but
// two of those in a row do not agree.
interpose::Segment find_cold_part(interpose::Segment function) {
  constexpr uintptr_t kJumpBytes = 6;
  constexpr uintptr_t kMostBytes = uintptr_t{1} << 20U;
  uintptr_t previous = 0;
  for (uintptr_t at = function.start; record::kCanUnwind && function.holds(at + kJumpBytes); ++at) {
    if ((load<uint16_t>(at) & 0xf0ffU) != 0x800f) continue;
    const uintptr_t target = at + kJumpBytes + load<int32_t>(at + 2);
    const uintptr_t start = function.holds(target) ? 0 : start_of_code_at(target);
    if (start == 0 || std::exchange(previous, start) != start) continue;
    uintptr_t last = target;
    for (uintptr_t step = kMostBytes; step != 0; step /= 2) {
      if (start_of_code_at(last + step) == start) last += step;
    }
    return {start, last + 1 - start};
  }
  return {};
}

}  // namespace strait::python
