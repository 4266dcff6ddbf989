#include "recording/instrument/code_map.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "recording/instrument/instruction.h"
#include "recording/instrument/relocate.h"

namespace strait::instrument {
namespace {

// These look at who called them, and after a tail call that would be Strait.
constexpr std::array<std::string_view, 5> kAskForCaller{"dlopen", "dlmopen", "dlsym", "dlvsym",
                                                        "dl_iterate_phdr"};

void sort_uniquely(std::vector<uint64_t>& addresses) {
  std::sort(addresses.begin(), addresses.end());
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
}

// Returns false if some bytes were no instruction.
template <class Visit>
bool for_each_instruction(const Binary& binary, const Extent& extent, Visit visit) {
  const std::string_view code = binary.bytes_at(extent.address).substr(0, extent.bytes);
  bool whole = true;
  for (size_t at = 0; at < code.size();) {
    const std::optional<Instruction> instruction = decode(code.substr(at), extent.address + at);
    if (instruction) visit(*instruction);
    whole &= instruction.has_value();
    at += instruction ? instruction->length : 1;
  }
  return whole;
}

// The entries of a jump table, for as long as they lead to code.
template <class Entry>
void read_table(const Binary& binary, std::string_view table, uint64_t base, std::vector<uint64_t>& targets) {
  for (Entry entry = 0; table.size() >= sizeof entry; table.remove_prefix(sizeof entry)) {
    std::memcpy(&entry, table.data(), sizeof entry);
    if (!binary.is_code(base + entry)) return;
    targets.push_back(base + entry);
  }
}

}  // namespace

struct CodeMap::References {
  std::vector<uint64_t> data;    // every address that an instruction names
  std::vector<uint64_t> tables;  // those that a function with an indirect jump names
};

CodeMap::CodeMap(const Binary& binary) : binary_(binary), entries_(binary.pointed_to) {
  References references;
  for (Extent& extent : binary.extents()) {
    if (extent.symbol.empty() && !import_at(extent.address).empty()) continue;
    targets_.push_back(extent.address);
    if (extent.bytes == 0) continue;
    sweep(routines_.emplace_back(Routine{std::move(extent)}), references);
  }
  follow_tables(references);
  sort_uniquely(entries_);
  targets_.insert(targets_.end(), entries_.begin(), entries_.end());
  sort_uniquely(targets_);
}

void CodeMap::sweep(Routine& routine, References& references) {
  const size_t first_reference = references.data.size();
  bool jumps_indirectly = false;
  routine.is_undecodable = !for_each_instruction(binary_, routine, [&](const Instruction& instruction) {
    ++routine.instructions;
    if (instruction.operand != 0 && (instruction.distance_at != 0 || binary_.has_fixed_address)) {
      references.data.push_back(instruction.operand);
      if (instruction.loads_address && binary_.is_code(instruction.operand)) {
        entries_.push_back(instruction.operand);
      }
    }
    if (instruction.flow == Flow::kOn || instruction.flow == Flow::kStop) return;
    const uint64_t target = instruction.distance_at != 0 ? instruction.operand : instruction.target;
    if (instruction.flow == Flow::kCall) {
      if (target != 0) routine.calls.push_back(target);
      return;
    }
    jumps_indirectly |= target == 0;
    if (target == 0) return;
    targets_.push_back(target);
    if (target - routine.address >= routine.bytes) {
      routine.jumps_out.push_back(target);
    } else if (target <= instruction.address) {
      routine.has_loop |= instruction.flow != Flow::kJump;
      routine.jumps_to_its_start |= target == routine.address;
    }
  });
  sort_uniquely(routine.calls);
  sort_uniquely(routine.jumps_out);
  entries_.insert(entries_.end(), routine.calls.begin(), routine.calls.end());
  if (!jumps_indirectly) return;
  references.tables.insert(references.tables.end(),
                           references.data.begin() + static_cast<ptrdiff_t>(first_reference),
                           references.data.end());
}

// Nothing says which data is a table, so all that could be one is read as one, up to the next data that some
// code names. Seeing too many targets only leaves a function unpatched.
void CodeMap::follow_tables(References& references) {
  sort_uniquely(references.data);
  sort_uniquely(references.tables);
  for (const uint64_t start : references.tables) {
    std::string_view table = binary_.bytes_at(start);
    const auto next = std::upper_bound(references.data.begin(), references.data.end(), start);
    if (next != references.data.end()) table = table.substr(0, *next - start);
    read_table<int32_t>(binary_, table, start, targets_);
    read_table<uint64_t>(binary_, table, 0, targets_);
  }
}

const Routine* CodeMap::routine_around(uint64_t address) const {
  const auto after = std::partition_point(routines_.begin(), routines_.end(),
                                          [&](const Routine& routine) { return routine.address <= address; });
  if (after == routines_.begin() || address - after[-1].address >= after[-1].bytes) return nullptr;
  return &after[-1];
}

// Of a slot of the GOT, or of the stub that jumps through it.
std::string_view CodeMap::import_at(uint64_t target) const {
  if (binary_.is_code(target)) {
    std::optional<Instruction> jump = decode(binary_.bytes_at(target), target);
    if (jump && jump->is_landing) jump = decode(binary_.bytes_at(jump->end()), jump->end());
    if (!jump || jump->flow != Flow::kJump) return {};
    target = jump->operand;
  }
  const auto found = binary_.imports.find(target);
  return found != binary_.imports.end() ? std::string_view(found->second) : std::string_view();
}

std::string_view CodeMap::symbol_at(uint64_t target) const {
  const Routine* routine = routine_around(target);
  if (routine != nullptr && routine->address == target) return routine->symbol;
  return import_at(target);
}

// A part that was split off a function is entered by a jump, with that function's data below the stack
// pointer. Without a name, only a call or a pointer shows that some code is not such a part.
bool CodeMap::is_entry(const Routine& routine) const {
  if (routine.address == binary_.entry || routine.symbol.find(".cold") != std::string::npos) return false;
  if (routine.symbol.empty() && !std::binary_search(entries_.begin(), entries_.end(), routine.address)) {
    return false;
  }
  return binary_.return_slot(routine.address) == ReturnSlot{ReturnSlot::kStackPointer, 0};
}

bool CodeMap::reads_return_address(const Routine& routine) const {
  bool reads = false;
  for_each_instruction(binary_, routine, [&](const Instruction& instruction) {
    const std::optional<ReturnSlot>& used = instruction.stack_operand;
    if (reads || !used || used->offset < 0 || used->offset % 8 != 0) return;
    if (used->base == ReturnSlot::kFramePointer && used->offset != 8) return;
    reads = binary_.return_slot(instruction.address) == used;
  });
  return reads;
}

// Whatever it jumps to shares its return address.
bool CodeMap::depends_on_return_address(const Routine& routine) {
  std::set<const Routine*> seen{&routine};
  for (std::vector<const Routine*> waiting{&routine}; !waiting.empty();) {
    const Routine& next = *waiting.back();
    waiting.pop_back();
    const auto [known, is_new] = reads_return_address_.try_emplace(next.address);
    if (is_new) known->second = reads_return_address(next);
    if (known->second) return true;
    for (const uint64_t target : next.jumps_out) {
      const std::string_view import = import_at(target);
      if (std::find(kAskForCaller.begin(), kAskForCaller.end(), import) != kAskForCaller.end()) return true;
      const Routine* reached = import.empty() ? routine_around(target) : nullptr;
      if (reached != nullptr && seen.insert(reached).second) waiting.push_back(reached);
    }
  }
  return false;
}

Verdict CodeMap::try_patch(const Routine& routine, format::function_plan::Function& patch) {
  if (!routine.has_unwind_rules) return Verdict::kNoUnwindRules;
  if (routine.is_resolver) return Verdict::kResolver;
  if (!is_entry(routine)) return Verdict::kNotAnEntry;
  if (routine.is_undecodable) return Verdict::kUndecodable;
  const Verdict moved =
      relocate(binary_.bytes_at(routine.address).substr(0, routine.bytes), routine.address, patch);
  if (moved != Verdict::kPatched) return moved;
  // A loop that leads back to the start would count as calls.
  const auto target = std::upper_bound(targets_.begin(), targets_.end(), routine.address);
  if (routine.jumps_to_its_start ||
      (target != targets_.end() && *target < patch.address + patch.replaced_bytes)) {
    return Verdict::kJumpedInto;
  }
  return depends_on_return_address(routine) ? Verdict::kUsesReturnAddress : Verdict::kPatched;
}

}  // namespace strait::instrument
