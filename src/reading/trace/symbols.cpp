#include "reading/trace/symbols.h"

#include <elfutils/libdwfl.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/text.h"
#include "reading/trace/code_ranges.h"
#include "reading/trace/contexts.h"
#include "reading/trace/frames.h"
#include "reading/trace/module_file.h"
#include "reading/trace/names.h"
#include "reading/trace/owners.h"
#include "reading/trace/stored_locations.h"

namespace strait::trace {
namespace {

// libdw's own look-up walks the whole symbol table for each address.
class FunctionTable {
 public:
  // It serves only these return addresses, which are in order.
  FunctionTable(Dwfl_Module* module, std::span<const uint64_t> wanted) {
    const int count = module != nullptr ? dwfl_module_getsymtab(module) : 0;
    for (int i = 1; i < count; ++i) {
      GElf_Sym symbol;
      GElf_Addr address = 0;
      const char* name = dwfl_module_getsym_info(module, i, &symbol, &address, nullptr, nullptr, nullptr);
      if (name == nullptr || GELF_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      const auto first = std::ranges::upper_bound(wanted, address);
      if (first != wanted.end() && *first - address <= symbol.st_size) {
        functions_.push_back({address, symbol.st_size, name});
      }
    }
    // Of several names for one function, the last is used, and the shortest is the one that people know.
    std::sort(functions_.begin(), functions_.end(), [](const auto& a, const auto& b) {
      return a.address != b.address ? a.address < b.address
                                    : std::strcspn(a.name, "@") > std::strcspn(b.name, "@");
    });
  }

  [[nodiscard]] std::string name_at(uint64_t address) const {
    auto after = std::partition_point(functions_.begin(), functions_.end(),
                                      [&](const auto& f) { return f.address <= address; });
    if (after == functions_.begin() || address - after[-1].address >= after[-1].size) return "";
    return valid_utf8(function_name(after[-1].name));
  }

 private:
  struct Function {
    uint64_t address;
    uint64_t size;
    const char* name;
  };
  std::vector<Function> functions_;
};

CodeRanges units_of(Dwarf* debug) {
  CodeRanges units;
  Dwarf_Die entry;
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(debug, unit, &unit, nullptr, nullptr, &entry, nullptr) == 0;) {
    if (entry.addr != nullptr) units.add(entry);
  }
  return units;
}

void find_line(Dwarf_Die* unit, Dwarf_Addr address, Location& location) {
  Dwarf_Line* line = unit != nullptr ? dwarf_getsrc_die(unit, address) : nullptr;
  const char* file = line != nullptr ? dwarf_linesrc(line, nullptr, nullptr) : nullptr;
  if (file == nullptr) return;
  location.file = valid_utf8(file);
  dwarf_lineno(line, &location.line);
}

// Nearly every stack has frames of the C library and the loader. Their lines are in no answer, and where
// their debug information is installed, unpacking it takes longer than all else that ends a short job.
bool needs_lines(const Module& module) {
  const std::string name = fs::path(module.path).filename();
  return !name.starts_with("libc.so") && !name.starts_with("libm.so") && !name.starts_with("ld-linux");
}

// Looks up sites in one module's file.
class Locator {
 public:
  Locator(const Recording& recording, const Module& module, std::span<const size_t> sites)
      : file_(open_module_file(recording, module)), frames_(file_.module, module) {
    for (const size_t site : sites) addresses_.push_back(recording.sites[site].address);
    std::ranges::sort(addresses_);
    if (file_.module == nullptr || !needs_lines(module)) return;
    debug_ = dwfl_module_getdwarf(file_.module, &bias_);
    if (debug_ != nullptr) units_ = units_of(debug_);
  }

  [[nodiscard]] bool has_lines() const { return debug_ != nullptr; }

  Location locate(uint64_t return_address, bool is_in_stack) {
    // The return address may already belong to the next line.
    const Dwarf_Addr call = return_address - 1;
    if (!functions_) functions_.emplace(file_.module, addresses_);
    Location location{.function = functions_->name_at(call), .file_state = file_.state};
    Dwarf_Die* unit = units_.find(call - bias_);
    find_line(unit, call - bias_, location);
    if (is_in_stack) location.frames = frames_.find(location, call, unit, bias_);
    return location;
  }

 private:
  ModuleFile file_;
  std::vector<uint64_t> addresses_;
  std::optional<FunctionTable> functions_;
  FrameFinder frames_;
  Dwarf* debug_ = nullptr;
  Dwarf_Addr bias_ = 0;
  CodeRanges units_;
};

// Adds what neither a module's file nor the stored locations say.
void complete(Location& location, const Module& module, uint64_t address) {
  const std::string module_name = valid_utf8(fs::path(module.path).filename().string());
  const auto shorten = [&](std::string& name, std::string_view file) {
    if (!module.is_script()) name = short_name(std::move(name), file);
  };
  shorten(location.function, location.file);
  Frame whole{location.function, location.file, location.line, module_name, address};
  if (whole.function.empty()) whole.function = kUnknownCode;
  location.label = label_of(whole);
  if (location.frames.empty()) location.frames.push_back(std::move(whole));
  for (Frame& frame : location.frames) {
    shorten(frame.function, frame.file);
    frame.module = module_name;
    frame.address = address;
    frame.is_script = module.is_script();
  }
}

}  // namespace

bool is_straits_own(const Module& module) {
  return fs::path(module.path).filename().string().starts_with("libstrait-");
}

std::vector<Location> symbolise(const Recording& recording) {
  std::vector<bool> is_in_stack(recording.sites.size());
  for (const Stack& stack : recording.stacks) is_in_stack[stack.site] = true;
  std::vector<std::optional<Location>> stored = read_stored_locations(recording).by_site;
  std::vector<std::vector<size_t>> sites_by_module(recording.modules.size());
  for (size_t site = 1; site < recording.sites.size(); ++site) {
    if (recording.sites[site].stack == 0) sites_by_module[recording.sites[site].module].push_back(site);
  }

  std::vector<Location> locations(recording.sites.size());
  locations[0] = {.label = "unknown", .frames = {{kUnknownCode}}};
  for (size_t index = 0; index < recording.modules.size(); ++index) {
    const Module& module = recording.modules[index];
    // A module that had no line when it was stored may have been given its debug information since.
    const bool is_settled =
        !needs_lines(module) || std::ranges::any_of(sites_by_module[index], [&](size_t site) {
          return stored[site] && !stored[site]->file.empty();
        });
    std::optional<Locator> locator;
    for (const size_t site : sites_by_module[index]) {
      const uint64_t address = recording.sites[site].address;
      Location& location = locations[site];
      std::optional<Location>& known = stored[site];
      const bool is_stored = known && (!is_in_stack[site] || !known->frames.empty());
      if (module.is_script()) {
        location = {module.function, valid_utf8(module.path), static_cast<int>(address)};
      } else if (!is_stored || !is_settled) {
        if (!locator) locator.emplace(recording, module, sites_by_module[index]);
        if (!is_stored || locator->has_lines()) location = locator->locate(address, is_in_stack[site]);
      }
      if (is_stored && location.file.empty()) location = std::move(*known);
      complete(location, module, address);
    }
  }
  find_owners(recording, locations);
  locate_contexts(recording, locations);
  return locations;
}

}  // namespace strait::trace
