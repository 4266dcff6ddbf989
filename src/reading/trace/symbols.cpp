#include "reading/trace/symbols.h"

#include <elfutils/libdwfl.h>
#include <fmt/core.h>
#include <libiberty/demangle.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/text.h"
#include "reading/trace/code_ranges.h"
#include "reading/trace/frames.h"
#include "reading/trace/module_file.h"
#include "reading/trace/stored_locations.h"

namespace strait::trace {
namespace {

struct NameTooLong : std::exception {};

// libdw's own look-up walks the whole symbol table for each address.
class FunctionTable {
 public:
  explicit FunctionTable(Dwfl_Module* module) {
    const int count = module != nullptr ? dwfl_module_getsymtab(module) : 0;
    for (int i = 1; i < count; ++i) {
      GElf_Sym symbol;
      GElf_Addr address = 0;
      const char* name = dwfl_module_getsym_info(module, i, &symbol, &address, nullptr, nullptr, nullptr);
      if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size != 0) {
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

// Looks up sites in one module's file.
class Locator {
 public:
  Locator(const Recording& recording, const Module& module)
      : file_(open_module_file(recording, module)), functions_(file_.module), frames_(file_.module, module) {
    if (Dwarf* debug = file_.module != nullptr ? dwfl_module_getdwarf(file_.module, &bias_) : nullptr) {
      units_ = units_of(debug);
    }
  }

  Location locate(uint64_t return_address, bool is_sampled) {
    // The return address may already belong to the next line.
    const Dwarf_Addr call = return_address - 1;
    Location location{.function = functions_.name_at(call), .file_state = file_.state};
    Dwarf_Die* unit = units_.find(call - bias_);
    find_line(unit, call - bias_, location);
    if (is_sampled) location.frames = frames_.find(location, call, unit, bias_);
    return location;
  }

 private:
  ModuleFile file_;
  FunctionTable functions_;
  FrameFinder frames_;
  Dwarf_Addr bias_ = 0;
  CodeRanges units_;
};

std::string label_of(const Location& location, const Module& module, uint64_t return_address) {
  const std::string place =
      location.file.empty()
          ? fmt::format("{}+{:#x}", valid_utf8(fs::path(module.path).filename().string()), return_address)
          : fmt::format("{}:{}", fs::path(location.file).filename().string(), location.line);
  return location.function.empty() ? place : fmt::format("{} ({})", place, location.function);
}

}  // namespace

std::string demangle(const std::string& symbol) {
  // The C++ runtime's demangler stops at 1,024 characters, and templated kernels pass that. This one has no
  // limit but the stack.
  constexpr size_t kLongestSymbol = 16384;
  if (!symbol.starts_with("_Z") || symbol.size() > kLongestSymbol) return symbol;
  // A symbol can refer back to its own parts, so that each few bytes double the name. This form of the
  // demangler holds no memory, and may be left at any point.
  const auto append = [](const char* piece, size_t length, void* into) {
    constexpr size_t kLongestName = size_t{1} << 20U;
    if (static_cast<std::string*>(into)->append(piece, length).size() > kLongestName) throw NameTooLong();
  };
  constexpr int kOptions = DMGL_PARAMS | DMGL_TYPES | DMGL_NO_RECURSE_LIMIT;
  try {
    std::string name;
    return cplus_demangle_v3_callback(symbol.c_str(), kOptions, append, &name) != 0 ? name : symbol;
  } catch (const NameTooLong&) {
    return symbol;
  }
}

std::string function_name(const char* symbol) {
  std::string name = demangle(symbol);
  if (name == symbol) return std::string(symbol, std::strcspn(symbol, ".@"));
  // The parameter list is the last pair of parentheses.
  int open = 0;
  for (size_t at = name.rfind(')'); at != std::string::npos; --at) {
    open += name[at] == ')' ? 1 : name[at] == '(' ? -1 : 0;
    if (open == 0) return name.substr(0, at);
  }
  return name;
}

bool is_straits_own(const Module& module) {
  return fs::path(module.path).filename().string().starts_with("libstrait-");
}

std::vector<Location> symbolise(const Recording& recording) {
  std::vector<bool> is_sampled(recording.sites.size());
  for (const Stack& stack : recording.stacks) is_sampled[stack.site] = true;
  std::vector<std::optional<Location>> stored = read_stored_locations(recording).by_site;
  std::vector<std::vector<size_t>> sites_by_module(recording.modules.size());
  for (size_t site = 1; site < recording.sites.size(); ++site) {
    sites_by_module[recording.sites[site].module].push_back(site);
  }

  std::vector<Location> locations(recording.sites.size());
  locations[0] = {.label = "unknown", .frames = {{kUnknownCode}}};
  for (size_t index = 0; index < recording.modules.size(); ++index) {
    const Module& module = recording.modules[index];
    // A module that had no line when it was stored may have been given its debug information since.
    const bool has_stored_lines = std::ranges::any_of(
        sites_by_module[index], [&](size_t site) { return stored[site] && !stored[site]->file.empty(); });
    std::optional<Locator> locator;
    for (const size_t site : sites_by_module[index]) {
      const uint64_t address = recording.sites[site].address;
      Location& location = locations[site];
      std::optional<Location>& known = stored[site];
      const bool is_stored = known && (!is_sampled[site] || !known->frames.empty());
      if (!is_stored || !has_stored_lines) {
        if (!locator) locator.emplace(recording, module);
        location = locator->locate(address, is_sampled[site]);
      }
      if (is_stored && location.file.empty()) location = std::move(*known);
      location.label = label_of(location, module, address);
    }
  }
  return locations;
}

}  // namespace strait::trace
