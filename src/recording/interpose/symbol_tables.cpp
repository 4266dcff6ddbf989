#include "recording/interpose/symbol_tables.h"

#include <sys/mman.h>
#include <unistd.h>

namespace strait::interpose {
namespace {

uintptr_t page_of(uintptr_t address) { return address & -static_cast<uintptr_t>(sysconf(_SC_PAGESIZE)); }

}  // namespace

SymbolTables::SymbolTables(const Library& library) : library_(library) {
  const ElfW(Dyn)* entry = nullptr;
  for (const auto& segment : library.segments) {
    if (segment.p_type == PT_DYNAMIC) {
      entry = reinterpret_cast<const ElfW(Dyn)*>(library.base + segment.p_vaddr);
    }
  }
  const ElfW(Rela)* at_load = nullptr;
  const ElfW(Rela)* of_calls = nullptr;
  size_t count = 0;
  size_t without_symbol = 0;
  size_t calls = 0;
  const Segment extent = library.extent();
  for (; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    // The loader makes these addresses absolute only where it can write to them. gVisor's vDSO is linked
    // above where it is loaded, so one that is not absolute may be either lower or higher than the library.
    const uintptr_t value = entry->d_un.d_ptr;
    const uintptr_t address = extent.holds(value) ? value : library.base + value;
    switch (entry->d_tag) {
      case DT_SYMTAB: symbols_ = reinterpret_cast<const ElfW(Sym)*>(address); break;
      case DT_STRTAB: names_ = reinterpret_cast<const char*>(address); break;
      case DT_GNU_HASH: gnu_hash_ = reinterpret_cast<const uint32_t*>(address); break;
      case DT_HASH: sysv_hash_ = reinterpret_cast<const uint32_t*>(address); break;
      case DT_RELA: at_load = reinterpret_cast<const ElfW(Rela)*>(address); break;
      case DT_RELASZ: count = value / sizeof *at_load; break;
      case DT_RELACOUNT: without_symbol = value; break;
      case DT_JMPREL: of_calls = reinterpret_cast<const ElfW(Rela)*>(address); break;
      case DT_PLTRELSZ: calls = value / sizeof *of_calls; break;
      default: break;
    }
  }
  if (at_load != nullptr && without_symbol < count) {
    at_load_ = {at_load + without_symbol, count - without_symbol};
  }
  if (of_calls != nullptr) of_calls_ = {of_calls, calls};
}

bool SymbolTables::defines(uint32_t index, const char* name) const {
  const ElfW(Sym)& symbol = symbols_[index];
  return symbol.st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL &&
         are_equal(names_ + symbol.st_name, name);
}

// The table has four words, a Bloom filter, the buckets, and a hash for each symbol from the first that is
// exported. The hash's lowest bit ends a bucket.
uint32_t SymbolTables::search_gnu_hash(const char* name) const {
  const uint32_t bucket_count = gnu_hash_[0];
  const uint32_t first_exported = gnu_hash_[1];
  const uint32_t* buckets = gnu_hash_ + 4 + gnu_hash_[2] * (sizeof(uintptr_t) / sizeof(uint32_t));
  uint32_t hash = 5381;
  for (const char* c = name; *c != '\0'; ++c) hash = hash * 33 + static_cast<unsigned char>(*c);
  for (uint32_t index = bucket_count != 0 ? buckets[hash % bucket_count] : 0; index != 0; ++index) {
    const uint32_t stored = buckets[bucket_count + index - first_exported];
    if ((stored | 1U) == (hash | 1U) && defines(index, name)) return index;
    if ((stored & 1U) != 0) break;
  }
  return 0;
}

// Few libraries have only this table. Its second word is the number of symbols.
uint32_t SymbolTables::search_sysv_hash(const char* name) const {
  for (uint32_t index = 1; sysv_hash_ != nullptr && index < sysv_hash_[1]; ++index) {
    if (defines(index, name)) return index;
  }
  return 0;
}

void* SymbolTables::definition_of(const char* name) const {
  const uint32_t index = gnu_hash_ != nullptr ? search_gnu_hash(name) : search_sysv_hash(name);
  return index != 0 ? reinterpret_cast<void*>(library_.base + symbols_[index].st_value) : nullptr;
}

const uintptr_t* SymbolTables::slot_of(const char* name) const {
  const uintptr_t* slot = nullptr;
  const auto compare = [&](const Reference& reference) {
    if (are_equal(reference.name, name)) slot = reference.slot;
  };
  for (size_t i = 0; i < at_load_.size() && slot == nullptr; ++i) {
    visit_if_reference(at_load_[i], false, compare);
  }
  return slot;
}

void SymbolTables::overwrite(const Reference& reference, const void* address) const {
  const auto at = reinterpret_cast<uintptr_t>(reference.slot);
  bool is_data = false;
  bool is_protected = false;
  for (const auto& segment : library_.segments) {
    const uintptr_t start = library_.base + segment.p_vaddr;
    is_data |= segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 && at - start < segment.p_memsz;
    is_protected |=
        segment.p_type == PT_GNU_RELRO && at >= page_of(start) && at < page_of(start + segment.p_memsz);
  }
  void* page = reinterpret_cast<void*>(page_of(at));
  if (!is_data || (is_protected && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0)) return;
  __atomic_store_n(reference.slot, reinterpret_cast<uintptr_t>(address), __ATOMIC_RELEASE);
  if (is_protected) mprotect(page, 1, PROT_READ);
}

}  // namespace strait::interpose
