// Finds the entry of the debug information that holds an address. libdw's own look-ups walk all the entries
// for each address, or need .debug_aranges, which clang does not write.
#pragma once

#include <elfutils/libdw.h>

#include <iterator>
#include <map>

namespace strait::trace {

// For entries whose code does not overlap: the units of a module, the functions of a unit, or the scopes
// directly inside one.
class CodeRanges {
 public:
  void add(Dwarf_Die entry) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;) {
      // Linkers leave the code that they discard at address 0, from where it would cover what is real.
      if (start != 0 && start < end) by_start_.try_emplace(start, Range{end, entry});
    }
  }

  // Null if none holds it.
  Dwarf_Die* find(Dwarf_Addr address) {
    const auto after = by_start_.upper_bound(address);
    if (after == by_start_.begin()) return nullptr;
    Range& range = std::prev(after)->second;
    return address < range.end ? &range.entry : nullptr;
  }

 private:
  struct Range {
    Dwarf_Addr end;
    Dwarf_Die entry;
  };
  std::map<Dwarf_Addr, Range> by_start_;
};

}  // namespace strait::trace
