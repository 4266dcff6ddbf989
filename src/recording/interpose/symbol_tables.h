// Reads the dynamic symbols of a loaded library from its own memory. Unlike dlsym it takes no lock, runs no
// constructor and leaves no error behind.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>

#include "recording/interpose/libraries.h"

namespace strait::interpose {

// Sanitizers call dlsym to find strcmp, before theirs works.
inline bool are_equal(const char* a, const char* b) {
  while (*a != '\0' && *a == *b) {
    ++a;
    ++b;
  }
  return *a == *b;
}

// A word in which the loader puts the address of another library's symbol.
struct Reference {
  uintptr_t* slot;
  const char* name;
  bool is_weak;
  bool may_be_lazy;  // then it points into its own library until the first call
};

class SymbolTables {
 public:
  explicit SymbolTables(const Library& library);

  // What the library itself exports under that name, in any version, or null.
  [[nodiscard]] void* definition_of(const char* name) const;

  // Null unless the library takes the address of that symbol from another.
  [[nodiscard]] const uintptr_t* slot_of(const char* name) const;

  template <class Visit>
  void for_each_reference(Visit visit) const {
    for (const auto& relocation : at_load_) visit_if_reference(relocation, false, visit);
    for (const auto& relocation : of_calls_) visit_if_reference(relocation, true, visit);
  }

  // Also in the part that the loader has made read-only. Two threads must not do this in one library at once.
  void overwrite(const Reference& reference, const void* address) const;

 private:
  template <class Visit>
  void visit_if_reference(const ElfW(Rela) & relocation, bool may_be_lazy, Visit& visit) const {
    const ElfW(Sym)& symbol = symbols_[ELF64_R_SYM(relocation.r_info)];
    const uintptr_t address = library_.base + relocation.r_offset;
    if (symbol.st_shndx != SHN_UNDEF || symbol.st_name == 0 || relocation.r_addend != 0 ||
        address % sizeof(uintptr_t) != 0) {
      return;
    }
    visit(Reference{reinterpret_cast<uintptr_t*>(address), names_ + symbol.st_name,
                    ELF64_ST_BIND(symbol.st_info) == STB_WEAK, may_be_lazy});
  }

  [[nodiscard]] bool defines(uint32_t index, const char* name) const;
  [[nodiscard]] uint32_t search_gnu_hash(const char* name) const;
  [[nodiscard]] uint32_t search_sysv_hash(const char* name) const;

  Library library_;
  const ElfW(Sym) * symbols_ = nullptr;
  const char* names_ = nullptr;
  const uint32_t* gnu_hash_ = nullptr;
  const uint32_t* sysv_hash_ = nullptr;
  std::span<const ElfW(Rela)> at_load_;  // without those that name no symbol, which come first
  std::span<const ElfW(Rela)> of_calls_;
};

}  // namespace strait::interpose
