#include "recording/instrument/binary.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.h"
#include "recording/format/checksum.h"
#include "recording/format/unwind_index.h"

namespace strait::instrument {
namespace {

// Debug files are looked for by build id alone: libdw's standard search would ask servers.
constexpr Dwfl_Callbacks kCallbacks{.find_elf = dwfl_build_id_find_elf,
                                    .find_debuginfo = dwfl_build_id_find_debuginfo,
                                    .section_address = dwfl_offline_section_address};

std::string first_bytes(const fs::path& path) {
  std::string bytes(SELFMAG, '\0');
  const File file = File::try_open(path, O_RDONLY | O_NONBLOCK);
  if (!file || pread(file.fd(), bytes.data(), bytes.size(), 0) < 0) return "";
  return bytes;
}

template <class Value>
std::optional<Value> value_in(std::string_view bytes, size_t offset) {
  Value value;
  if (bytes.size() < offset + sizeof value) return std::nullopt;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

std::string string_in(Elf* elf, size_t section, size_t offset) {
  const char* text = elf_strptr(elf, section, offset);
  return text != nullptr ? text : "";
}

std::string symbol_in(Elf* elf, size_t table, size_t index) {
  Elf_Scn* section = elf_getscn(elf, table);
  GElf_Shdr header;
  GElf_Sym symbol;
  if (section == nullptr || gelf_getshdr(section, &header) == nullptr ||
      gelf_getsym(elf_getdata(section, nullptr), static_cast<int>(index), &symbol) == nullptr) {
    return "";
  }
  return string_in(elf, header.sh_link, symbol.st_name);
}

// Of two names for one function, the shorter is usually the one that its author wrote.
bool is_better_name(const std::string& name, const std::string& other) {
  return other.empty() || name.size() < other.size() || (name.size() == other.size() && name < other);
}

}  // namespace

bool is_elf_file(const fs::path& path) { return first_bytes(path) == ELFMAG; }

Binary::Binary(const fs::path& file) : path(file), session_(dwfl_begin(&kCallbacks), dwfl_end) {
  const std::string start = first_bytes(file);
  if (start.empty()) throw_errno("read", file);
  if (start != ELFMAG) {
    throw Error(fmt::format("{} is {}, and has no machine code to patch", file.string(),
                            start.starts_with("#!") ? "a script" : "not an ELF program"));
  }
  module_ = dwfl_report_elf(session_.get(), "", file.c_str(), -1, 0, true);
  dwfl_report_end(session_.get(), nullptr, nullptr);
  Dwarf_Addr bias = 0;
  elf_ = module_ != nullptr ? dwfl_module_getelf(module_, &bias) : nullptr;
  GElf_Ehdr header;
  if (elf_ == nullptr || gelf_getehdr(elf_, &header) == nullptr) {
    throw Error(fmt::format("{} is damaged: {}", file.string(), dwfl_errmsg(-1)));
  }
  if (header.e_machine != EM_X86_64 || header.e_ident[EI_CLASS] != ELFCLASS64) {
    throw Error(fmt::format("{} is not for x86-64, the only code that Strait can patch", file.string()));
  }
  if (header.e_type != ET_EXEC && header.e_type != ET_DYN) {
    throw Error(fmt::format("{} is not a linked program", file.string()));
  }
  entry = header.e_entry;
  has_fixed_address = header.e_type == ET_EXEC;
  const unsigned char* bits = nullptr;
  GElf_Addr where = 0;
  if (const int length = dwfl_module_build_id(module_, &bits, &where); length > 0) {
    build_id.assign(reinterpret_cast<const char*>(bits), static_cast<size_t>(length));
  }
  read_segments();
  read_sections();
}

void Binary::read_segments() {
  size_t file_bytes = 0;
  const char* image = elf_rawfile(elf_, &file_bytes);
  GElf_Phdr segment;
  for (int i = 0; image != nullptr && gelf_getphdr(elf_, i, &segment) != nullptr; ++i) {
    if (segment.p_filesz == 0) continue;
    if (segment.p_offset > file_bytes || segment.p_filesz > file_bytes - segment.p_offset) {
      throw Error(fmt::format("{} is cut short", path.string()));
    }
    const std::string_view bytes(image + segment.p_offset, segment.p_filesz);
    if (segment.p_type == PT_LOAD) {
      segments_.push_back({segment.p_vaddr, bytes, (segment.p_flags & PF_X) != 0});
    }
    if (segment.p_type == PT_INTERP) interpreter = bytes.substr(0, bytes.find('\0'));
    if (segment.p_type == PT_GNU_EH_FRAME) unwind_table_ = segment.p_vaddr;
  }
  if (segments_.empty()) throw Error(fmt::format("{} is damaged: it has nothing to load", path.string()));
}

void Binary::read_sections() {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || (header.sh_flags & SHF_ALLOC) == 0) continue;
    if (header.sh_type != SHT_DYNAMIC && header.sh_type != SHT_RELA) continue;
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Dyn tag;
    for (int i = 0; header.sh_type == SHT_DYNAMIC && gelf_getdyn(data, i, &tag) != nullptr; ++i) {
      if (tag.d_tag == DT_NEEDED) needed.push_back(string_in(elf_, header.sh_link, tag.d_un.d_val));
      if (tag.d_tag == DT_SONAME) soname = string_in(elf_, header.sh_link, tag.d_un.d_val);
    }
    GElf_Rela relocation;
    for (int i = 0; header.sh_type == SHT_RELA && gelf_getrela(data, i, &relocation) != nullptr; ++i) {
      const auto type = GELF_R_TYPE(relocation.r_info);
      const auto addend = static_cast<uint64_t>(relocation.r_addend);
      if (type == R_X86_64_RELATIVE && is_code(addend)) pointed_to.push_back(addend);
      if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) {
        imports[relocation.r_offset] = symbol_in(elf_, header.sh_link, GELF_R_SYM(relocation.r_info));
      }
    }
  }
}

const Binary::Segment* Binary::segment_at(uint64_t address) const {
  for (const Segment& segment : segments_) {
    if (address - segment.address < segment.bytes.size()) return &segment;
  }
  return nullptr;
}

std::string_view Binary::bytes_at(uint64_t address) const {
  const Segment* segment = segment_at(address);
  return segment != nullptr ? segment->bytes.substr(address - segment->address) : std::string_view();
}

bool Binary::is_code(uint64_t address) const {
  const Segment* segment = segment_at(address);
  return segment != nullptr && segment->is_code;
}

uint64_t Binary::code_checksum() const {
  uint64_t checksum = 0;
  for (const Segment& segment : segments_) {
    if (segment.is_code) checksum = format::hash_bytes(segment.bytes.data(), segment.bytes.size(), checksum);
  }
  return checksum;
}

// .eh_frame_hdr lists each function's start and its entry in .eh_frame, which has its length.
void Binary::add_unwind_table(std::map<uint64_t, Extent>& found) const {
  if (unwind_table_ == 0) return;
  const std::string_view table = bytes_at(unwind_table_);
  for (const format::UnwindEntry& row : format::unwind_entries(table.data(), table.size())) {
    const uint64_t start = unwind_table_ + row.function;
    const uint64_t range_at = unwind_table_ + row.description + 8;
    const auto range = value_in<std::array<int32_t, 2>>(bytes_at(range_at), 0);
    if (!range || range_at + (*range)[0] != start || (*range)[1] <= 0 || !is_code(start)) continue;
    found[start] = {.address = start, .bytes = static_cast<uint64_t>((*range)[1]), .has_unwind_rules = true};
  }
}

std::vector<Extent> Binary::extents() const {
  std::map<uint64_t, Extent> found;
  add_unwind_table(found);
  for (int i = 1, count = dwfl_module_getsymtab(module_); i < count; ++i) {
    GElf_Sym symbol;
    GElf_Addr address = 0;
    const char* text = dwfl_module_getsym_info(module_, i, &symbol, &address, nullptr, nullptr, nullptr);
    if (text == nullptr || symbol.st_shndx == SHN_UNDEF || !is_code(address)) continue;
    const int type = GELF_ST_TYPE(symbol.st_info);
    if (type != STT_FUNC && type != STT_GNU_IFUNC) continue;
    Extent& extent = found.try_emplace(address, Extent{address, symbol.st_size}).first->second;
    extent.is_resolver |= type == STT_GNU_IFUNC;
    const std::string name(text, std::strcspn(text, "@"));
    if (is_better_name(name, extent.symbol)) extent.symbol = name;
  }
  std::vector<Extent> extents;
  extents.reserve(found.size());
  for (auto& [address, extent] : found) {
    extent.bytes = std::min<uint64_t>(extent.bytes, bytes_at(address).size());
    extents.push_back(std::move(extent));
  }
  return extents;
}

std::optional<ReturnSlot> Binary::return_slot(uint64_t address) const {
  Dwarf_Addr bias = 0;
  Dwarf_CFI* rules = dwfl_module_eh_cfi(module_, &bias);
  Dwarf_Frame* frame = nullptr;
  if (rules == nullptr || dwarf_cfi_addrframe(rules, address, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(frame, std::free);
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count != 1 || operations->atom != DW_OP_bregx) {
    return std::nullopt;
  }
  return ReturnSlot{static_cast<int>(operations->number), static_cast<int64_t>(operations->number2) - 8};
}

bool Binary::has_all_symbols() const {
  for (int i = 1, count = dwfl_module_getsymtab(module_); i < count; ++i) {
    GElf_Sym symbol;
    GElf_Addr address = 0;
    if (dwfl_module_getsym_info(module_, i, &symbol, &address, nullptr, nullptr, nullptr) != nullptr &&
        GELF_ST_BIND(symbol.st_info) == STB_LOCAL && GELF_ST_TYPE(symbol.st_info) == STT_FUNC) {
      return true;
    }
  }
  return false;
}

}  // namespace strait::instrument
