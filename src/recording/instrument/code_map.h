// Decodes all of a binary's functions once, to learn where control can go.
#pragma once

#include <unordered_map>
#include <vector>

#include "recording/format/function_plan.h"
#include "recording/instrument/binary.h"
#include "recording/instrument/verdict.h"

namespace strait::instrument {

struct Routine : Extent {
  uint32_t instructions = 0;
  bool has_loop = false;
  bool is_undecodable = false;
  bool jumps_to_its_start = false;
  // Both have code, or a slot of the GOT.
  std::vector<uint64_t> calls;
  std::vector<uint64_t> jumps_out;
};

class CodeMap {
 public:
  explicit CodeMap(const Binary& binary);

  // In order of address, and without the stubs of the PLT.
  [[nodiscard]] const std::vector<Routine>& routines() const { return routines_; }
  // The symbol that a call or a jump reaches, also through the PLT; empty if it has none.
  [[nodiscard]] std::string_view symbol_at(uint64_t target) const;
  // Fills all of `patch` but its name, or says why patching is not safe.
  Verdict try_patch(const Routine& routine, format::function_plan::Function& patch);

 private:
  struct References;

  void sweep(Routine& routine, References& references);
  void follow_tables(References& references);
  [[nodiscard]] const Routine* routine_around(uint64_t address) const;
  [[nodiscard]] std::string_view import_at(uint64_t target) const;
  [[nodiscard]] bool is_entry(const Routine& routine) const;
  [[nodiscard]] bool reads_return_address(const Routine& routine) const;
  bool depends_on_return_address(const Routine& routine);

  const Binary& binary_;
  std::vector<Routine> routines_;
  std::vector<uint64_t> targets_;  // sorted: every address that control may reach other than by running on
  std::vector<uint64_t> entries_;  // sorted: those that are called, or whose address is taken
  std::unordered_map<uint64_t, bool> reads_return_address_;  // by routine
};

}  // namespace strait::instrument
