// What an ELF file says about its code. Addresses are the file's own, before any load offset.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

struct Dwfl;
struct Dwfl_Module;
struct Elf;

namespace strait::instrument {

// A function, or a part that the compiler split off one.
struct Extent {
  uint64_t address = 0;
  uint64_t bytes = 0;
  std::string symbol;  // empty in a stripped file
  bool has_unwind_rules = false;
  bool is_resolver = false;  // of an IFUNC
};

// The return address lies at this offset from a register, by DWARF's numbers.
struct ReturnSlot {
  static constexpr int kFramePointer = 6;
  static constexpr int kStackPointer = 7;

  int base;
  int64_t offset;

  bool operator==(const ReturnSlot&) const = default;
};

bool is_elf_file(const fs::path& path);

class Binary {
 public:
  // Throws Error, with the reason, for anything but an ELF program or library for x86-64.
  explicit Binary(const fs::path& file);

  // To the end of the segment; empty where the file has no bytes.
  [[nodiscard]] std::string_view bytes_at(uint64_t address) const;
  [[nodiscard]] bool is_code(uint64_t address) const;
  [[nodiscard]] uint64_t code_checksum() const;
  // In order of address, from the symbols and from the unwind table, which stripping leaves.
  [[nodiscard]] std::vector<Extent> extents() const;
  // Empty where the unwind rules are missing or are not that simple.
  [[nodiscard]] std::optional<ReturnSlot> return_slot(uint64_t address) const;
  // Whether it has the names of its local functions too.
  [[nodiscard]] bool has_all_symbols() const;

  fs::path path;
  std::string build_id;
  std::string interpreter;  // empty for a static program and for most libraries
  std::string soname;
  std::vector<std::string> needed;
  uint64_t entry = 0;
  bool has_fixed_address = false;
  std::map<uint64_t, std::string> imports;  // by the address of their slot in the GOT
  std::vector<uint64_t> pointed_to;         // code whose address the loader stores somewhere

 private:
  struct Segment {
    uint64_t address;
    std::string_view bytes;
    bool is_code;
  };

  void read_segments();
  void read_sections();
  void add_unwind_table(std::map<uint64_t, Extent>& found) const;
  [[nodiscard]] const Segment* segment_at(uint64_t address) const;

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module* module_ = nullptr;
  Elf* elf_ = nullptr;
  std::vector<Segment> segments_;
  uint64_t unwind_table_ = 0;
};

}  // namespace strait::instrument
