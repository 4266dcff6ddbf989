#include "reading/trace/frames.h"

#include <dwarf.h>
#include <fmt/core.h>
#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/text.h"
#include "reading/trace/names.h"
#include "recording/format/sampling.h"
#include "recording/format/unwind_index.h"

namespace strait::trace {
namespace {

std::string name_of(Dwarf_Die* function) {
  Dwarf_Attribute attribute;
  for (const unsigned kind : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
    const char* symbol = dwarf_formstring(dwarf_attr_integrate(function, kind, &attribute));
    if (symbol != nullptr && std::strncmp(symbol, "_Z", 2) == 0) return valid_utf8(function_name(symbol));
  }
  const char* name = dwarf_diename(function);
  return name != nullptr ? valid_utf8(name) : "[inlined]";
}

Dwarf_Word number_in(Dwarf_Die* die, unsigned kind) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(die, kind, &attribute), &number);
  return number;
}

void place_at_call(Dwarf_Die* unit, Dwarf_Die* inlined, Frame& caller) {
  Dwarf_Files* files = nullptr;
  const char* file = dwarf_getsrcfiles(unit, &files, nullptr) == 0
                         ? dwarf_filesrc(files, number_in(inlined, DW_AT_call_file), nullptr, nullptr)
                         : nullptr;
  caller.file = valid_utf8(file != nullptr ? file : "");
  caller.line = static_cast<int>(number_in(inlined, DW_AT_call_line));
}

// Even a stripped file says where its functions start, for the sake of exceptions.
std::optional<Dwarf_Addr> start_of_function(Dwfl_Module* module, Dwarf_Addr address) {
  Dwarf_Addr bias = 0;
  Elf* elf = dwfl_module_getelf(module, &bias);
  size_t size = 0;
  const char* image = elf_rawfile(elf, &size);
  GElf_Phdr segment;
  for (int i = 0; image != nullptr && gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
    if (segment.p_type != PT_GNU_EH_FRAME || segment.p_offset > size) continue;
    const Dwarf_Addr base = segment.p_vaddr + bias;
    const format::UnwindEntry* entry = format::find_unwind_entry(
        image + segment.p_offset, size - segment.p_offset, static_cast<int64_t>(address - base));
    if (entry != nullptr) return base + entry->function;
  }
  return std::nullopt;
}

}  // namespace

FrameFinder::FrameFinder(Dwfl_Module* module, const Module& described)
    : module_(module),
      file_name_(valid_utf8(fs::path(described.path).filename().string())),
      is_straits_own_(is_straits_own(described)) {}

CodeRanges& FrameFinder::parts_of(Dwarf_Die* entry, bool is_unit) {
  const auto [found, is_new] = parts_.try_emplace(entry->addr);
  CodeRanges& parts = found->second;
  if (is_new && is_unit) {
    const auto add = [](Dwarf_Die* function, void* into) -> int {
      static_cast<CodeRanges*>(into)->add(*function);
      return DWARF_CB_OK;
    };
    dwarf_getfuncs(entry, add, &parts, 0);
  } else if (is_new) {
    Dwarf_Die child;
    for (int end = dwarf_child(entry, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
      parts.add(child);
    }
  }
  return parts;
}

std::string FrameFinder::name_by_start(Dwarf_Addr address) const {
  if (file_name_.empty()) return kUnknownCode;
  const std::optional<Dwarf_Addr> start =
      module_ != nullptr ? start_of_function(module_, address) : std::nullopt;
  return start ? fmt::format("{}+{:#x}", file_name_, *start) : fmt::format("[{}]", file_name_);
}

std::vector<Frame> FrameFinder::find(const Location& location, Dwarf_Addr address, Dwarf_Die* unit,
                                     Dwarf_Addr bias) {
  if (is_straits_own_) return {{kOwnCode}};
  if (file_name_ == format::sampling::kNotSampled) return {{file_name_}};
  std::vector<Frame> frames{{location.function.empty() ? name_by_start(address) : location.function}};
  for (Dwarf_Die* scope = unit; scope != nullptr;
       scope = parts_of(scope, scope == unit).find(address - bias)) {
    if (dwarf_tag(scope) != DW_TAG_inlined_subroutine) continue;
    place_at_call(unit, scope, frames.back());
    frames.push_back({name_of(scope)});
  }
  frames.back().file = location.file;
  frames.back().line = location.line;
  return frames;
}

}  // namespace strait::trace
