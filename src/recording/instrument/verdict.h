#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace strait::instrument {

// What becomes of a function.
enum class Verdict : uint8_t {
  kPatched,
  kExcluded,
  kNotAskedFor,
  kSmall,
  // From here on it is wanted, and patching it would not be safe.
  kNoUnwindRules,
  kNotAnEntry,
  kResolver,
  kUndecodable,
  kTooShort,
  kJumpedInto,
  kUnmovable,
  kUsesReturnAddress,
};

constexpr bool is_unsafe(Verdict verdict) { return verdict >= Verdict::kNoUnwindRules; }

constexpr std::string_view describe(Verdict verdict) {
  constexpr std::array<std::string_view, 12> kTexts{
      "patched",
      "skipped: excluded by a pattern",
      "skipped: outside the restriction",
      "skipped: below the minimum size",
      "unsafe: has no unwind information",
      "unsafe: not entered by a call",
      "unsafe: chooses an IFUNC for the loader",
      "unsafe: has bytes that are no instruction",
      "unsafe: shorter than a jump",
      "unsafe: a jump leads into its first bytes",
      "unsafe: its first instructions cannot be moved",
      "unsafe: depends on its return address",
  };
  return kTexts[static_cast<size_t>(verdict)];
}

}  // namespace strait::instrument
