#include "trace/symbols.h"

#include <elfutils/libdwfl.h>
#include <fmt/core.h>
#include <libiberty/demangle.h>

#include <algorithm>
#include <memory>

#include "base/text.h"
#include "trace/frames.h"

namespace strait::trace {
namespace {

struct NameTooLong : std::exception {};

using Session = std::unique_ptr<Dwfl, decltype(&dwfl_end)>;

// By build id, or beside the module. libdw's standard search goes on to ask debuginfod servers, which loads a
// network stack and then waits, on a compute node that cannot reach them.
int find_debug_file(Dwfl_Module* module, void** data, const char* name, Dwarf_Addr base, const char* file,
                    const char* link, GElf_Word checksum, char** found) {
  const int fd = dwfl_build_id_find_debuginfo(module, data, name, base, file, link, checksum, found);
  if (fd >= 0 || file == nullptr || link == nullptr) return fd;
  const fs::path folder = fs::path(file).parent_path();
  if (!path_exists(folder / link) && !path_exists(folder / ".debug" / link)) return -1;
  return dwfl_standard_find_debuginfo(module, data, name, base, file, link, checksum, found);
}

Dwfl_Module* open_module(Dwfl* session, const Module& module) {
  std::error_code ignored;
  if (session == nullptr || !fs::is_regular_file(module.path, ignored)) return nullptr;
  Dwfl_Module* opened = dwfl_report_elf(session, "", module.path.c_str(), -1, 0, true);
  dwfl_report_end(session, nullptr, nullptr);
  if (opened == nullptr) return nullptr;
  const unsigned char* bits = nullptr;
  GElf_Addr address = 0;
  const int length = std::max(0, dwfl_module_build_id(opened, &bits, &address));
  const bool same_build =
      module.build_id.empty() ||
      module.build_id == std::string_view(reinterpret_cast<const char*>(bits), static_cast<size_t>(length));
  return same_build ? opened : nullptr;
}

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

// Clang writes no .debug_aranges, which libdw's own look-up needs, so the units are searched instead.
Dwarf_Die* find_unit(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  if (unit != nullptr && dwarf_haspc(unit, address - bias) <= 0) unit = nullptr;
  for (Dwarf_Die* next = nullptr;
       unit == nullptr && (next = dwfl_module_nextcu(module, next, &bias)) != nullptr;) {
    if (dwarf_haspc(next, address - bias) > 0) unit = next;
  }
  return unit;
}

void find_line(Dwarf_Die* unit, Dwarf_Addr address, Location& location) {
  Dwarf_Line* line = unit != nullptr ? dwarf_getsrc_die(unit, address) : nullptr;
  const char* file = line != nullptr ? dwarf_linesrc(line, nullptr, nullptr) : nullptr;
  if (file == nullptr) return;
  location.file = valid_utf8(file);
  dwarf_lineno(line, &location.line);
}

// `frames` is null unless the site is in a sampled stack.
Location locate(Dwfl_Module* module, const FunctionTable& functions, const Module& described,
                uint64_t return_address, FrameFinder* frames) {
  Location location;
  // The return address may already belong to the next line.
  const Dwarf_Addr call = return_address - 1;
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = module != nullptr ? find_unit(module, call, bias) : nullptr;
  location.function = functions.name_at(call);
  find_line(unit, call - bias, location);
  if (frames != nullptr) location.frames = frames->find(location, call, unit, bias);
  location.label =
      location.file.empty()
          ? fmt::format("{}+{:#x}", valid_utf8(fs::path(described.path).filename().string()), return_address)
          : fmt::format("{}:{}", fs::path(location.file).filename().string(), location.line);
  if (!location.function.empty()) location.label += " (" + location.function + ")";
  return location;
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

std::vector<Location> symbolise(const Recording& recording) {
  static constexpr Dwfl_Callbacks kCallbacks{.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = find_debug_file,
                                             .section_address = dwfl_offline_section_address};
  std::vector<std::vector<size_t>> sites_by_module(recording.modules.size());
  for (size_t site = 1; site < recording.sites.size(); ++site) {
    sites_by_module[recording.sites[site].module].push_back(site);
  }

  std::vector<Location> locations(recording.sites.size());
  locations[0] = {.label = "unknown", .frames = {{kUnknownCode}}};
  std::vector<bool> is_sampled(recording.sites.size());
  for (const Stack& stack : recording.stacks) is_sampled[stack.site] = true;
  for (size_t index = 0; index < recording.modules.size(); ++index) {
    const Module& described = recording.modules[index];
    Session session(dwfl_begin(&kCallbacks), dwfl_end);
    Dwfl_Module* module = open_module(session.get(), described);
    // A copy in the output folder is believed only for its build id.
    if (module == nullptr && !described.build_id.empty()) {
      session.reset(dwfl_begin(&kCallbacks));
      module = open_module(session.get(),
                           {recording.folder / fs::path(described.path).filename(), described.build_id});
    }
    const FunctionTable functions(module);
    FrameFinder frames(module, described);
    for (const size_t site : sites_by_module[index]) {
      locations[site] = locate(module, functions, described, recording.sites[site].address,
                               is_sampled[site] ? &frames : nullptr);
    }
  }
  return locations;
}

}  // namespace strait::trace
