#include "interpose/weak_references.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <span>

#include "interpose/libraries.h"
#include "interpose/own_code.h"

namespace strait::interpose {
namespace {

struct Reference {
  uintptr_t* slot;
  const char* name;
  const char* library;  // empty for the executable
  bool read_only;
};

// One pass gathers a batch, since the loader cannot be asked anything from inside dl_iterate_phdr.
struct Batch {
  size_t skip = 0;  // references that earlier batches left as they were
  size_t count = 0;
  std::array<Reference, 128> references;
};

std::atomic<uint64_t> loads_seen = 0;

uintptr_t page_of(uintptr_t address) { return address & -static_cast<uintptr_t>(sysconf(_SC_PAGESIZE)); }

struct Tables {
  std::span<const ElfW(Rela)> relocations;
  const ElfW(Sym) * symbols = nullptr;
  const char* names = nullptr;
  uintptr_t read_only_begin = 0;
  uintptr_t read_only_end = 0;
};

Tables tables_of(const dl_phdr_info& info) {
  Tables tables;
  const ElfW(Dyn)* dynamic = nullptr;
  for (const auto& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    const uintptr_t start = info.dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_DYNAMIC) dynamic = reinterpret_cast<const ElfW(Dyn)*>(start);
    if (segment.p_type != PT_GNU_RELRO) continue;
    tables.read_only_begin = page_of(start);
    tables.read_only_end = page_of(start + segment.p_memsz);
  }
  const ElfW(Rela)* relocations = nullptr;
  size_t count = 0;
  size_t without_symbol = 0;
  for (; dynamic != nullptr && dynamic->d_tag != DT_NULL; ++dynamic) {
    // The loader makes these addresses absolute only where it can write to them.
    const uintptr_t value = dynamic->d_un.d_ptr;
    const uintptr_t address = value < info.dlpi_addr ? info.dlpi_addr + value : value;
    if (dynamic->d_tag == DT_RELA) relocations = reinterpret_cast<const ElfW(Rela)*>(address);
    if (dynamic->d_tag == DT_SYMTAB) tables.symbols = reinterpret_cast<const ElfW(Sym)*>(address);
    if (dynamic->d_tag == DT_STRTAB) tables.names = reinterpret_cast<const char*>(address);
    if (dynamic->d_tag == DT_RELASZ) count = value / sizeof *relocations;
    if (dynamic->d_tag == DT_RELACOUNT) without_symbol = value;
  }
  if (relocations != nullptr && without_symbol < count) {
    tables.relocations = {relocations + without_symbol, count - without_symbol};
  }
  return tables;
}

int gather(dl_phdr_info* info, size_t /*size*/, void* data) {
  auto& batch = *static_cast<Batch*>(data);
  const Tables tables = tables_of(*info);
  if (tables.symbols == nullptr) return 0;
  for (const auto& relocation : tables.relocations) {
    const auto& symbol = tables.symbols[ELF64_R_SYM(relocation.r_info)];
    if (ELF64_ST_BIND(symbol.st_info) != STB_WEAK || symbol.st_shndx != SHN_UNDEF) continue;
    const uintptr_t address = info->dlpi_addr + relocation.r_offset;
    auto* slot = reinterpret_cast<uintptr_t*>(address);
    if (address % sizeof *slot != 0 || !is_ours(reinterpret_cast<void*>(*slot))) continue;
    if (batch.skip > 0) {
      --batch.skip;
      continue;
    }
    batch.references[batch.count++] = {slot, tables.names + symbol.st_name, info->dlpi_name,
                                       address >= tables.read_only_begin && address < tables.read_only_end};
    if (batch.count == batch.references.size()) return 1;
  }
  return 0;
}

bool is_defined(const Reference& reference) {
  if (dlsym(RTLD_NEXT, reference.name) != nullptr) return true;
  void* library = reference.library[0] != '\0' ? dlopen(reference.library, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (library == nullptr) return false;
  const bool defined = dlsym(library, reference.name) != nullptr;
  dlclose(library);
  return defined;
}

bool reset(const Reference& reference) {
  void* page = reinterpret_cast<void*>(page_of(reinterpret_cast<uintptr_t>(reference.slot)));
  if (reference.read_only && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return false;
  *reference.slot = 0;
  if (reference.read_only) mprotect(page, 1, PROT_READ);
  return true;
}

}  // namespace

void hide_missing_functions() {
  // Two threads must not protect a page under each other. The one that loses leaves the work to the other.
  static std::atomic<bool> busy = false;
  const uint64_t loads = count_loads();
  if (loads == loads_seen || busy.exchange(true)) return;
  const int saved_errno = errno;
  size_t kept = 0;
  for (bool more = true; more;) {
    Batch batch;
    batch.skip = kept;
    more = for_each_library(gather, &batch) != 0;
    for (const Reference& reference : std::span(batch.references).first(batch.count)) {
      if (is_defined(reference) || !reset(reference)) ++kept;
    }
    if (batch.count != 0) dlerror();
  }
  errno = saved_errno;
  loads_seen = loads;
  busy = false;
}

}  // namespace strait::interpose
