#include "record/modules.h"

#include <link.h>
#include <sys/auxv.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

#include "interpose/find_object.h"
#include "interpose/libraries.h"
#include "record/system.h"

namespace strait::record {
namespace {

struct Search {
  uintptr_t address;
  Module* module;
  const char* name = nullptr;
};

std::string_view build_id_in(const char* notes, size_t size, size_t alignment) {
  const auto aligned = [&](size_t offset) { return (offset + alignment - 1) / alignment * alignment; };
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
    ElfW(Nhdr) note;
    std::memcpy(&note, notes + at, sizeof note);
    const size_t description = aligned(at + sizeof note + note.n_namesz);
    if (description + note.n_descsz > size) break;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
        std::memcmp(notes + at + sizeof note, "GNU", 4) == 0) {
      return {notes + description, note.n_descsz};
    }
    at = aligned(description + note.n_descsz);
  }
  return {};
}

int visit(dl_phdr_info* info, size_t /*size*/, void* data) {
  auto& search = *static_cast<Search*>(data);
  const std::span segments(info->dlpi_phdr, info->dlpi_phnum);
  bool contains = false;
  for (const auto& segment : segments) {
    contains |=
        segment.p_type == PT_LOAD && search.address - info->dlpi_addr - segment.p_vaddr < segment.p_memsz;
  }
  if (!contains) return 0;
  search.name = info->dlpi_name;
  search.module->base = info->dlpi_addr;
  for (const auto& segment : segments) {
    if (segment.p_type != PT_NOTE || !search.module->build_id.empty()) continue;
    search.module->build_id = build_id_in(reinterpret_cast<const char*>(info->dlpi_addr + segment.p_vaddr),
                                          segment.p_memsz, segment.p_align == 8 ? 8 : 4);
  }
  return 1;
}

// The child of a fork may have inherited the lock of the loader's list from a thread that was in dlopen.
// False if the list has to be searched after all.
bool search_without_lock(Search& search) {
  if (interpose::find_object == nullptr) return false;
  interpose::FoundObject found{};
  if (interpose::find_object(search.address, &found) != 0) return true;
  dl_phdr_info info{.dlpi_addr = found.library->l_addr, .dlpi_name = found.library->l_name};
  if (info.dlpi_name[0] == '\0') {
    // A program whose segments lie apart has a range for each, so its header may be in another.
    info.dlpi_phdr = reinterpret_cast<const ElfW(Phdr)*>(getauxval(AT_PHDR));
    info.dlpi_phnum = static_cast<ElfW(Half)>(getauxval(AT_PHNUM));
  } else {
    const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(found.start);
    if (std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return false;
    info.dlpi_phdr =
        reinterpret_cast<const ElfW(Phdr)*>(reinterpret_cast<uintptr_t>(header) + header->e_phoff);
    info.dlpi_phnum = header->e_phnum;
  }
  return visit(&info, sizeof info, &search) != 0;
}

}  // namespace

Module find_module(uintptr_t address) {
  const Undisturbed undisturbed;
  Module module;
  Search search{address, &module};
  if (!search_without_lock(search)) interpose::for_each_library(visit, &search);
  if (search.name == nullptr) return module;
  // Resolving an absolute path would cost a look-up per component on what may be a shared filesystem.
  const char* name = search.name[0] != '\0' ? search.name : "/proc/thread-self/exe";
  if (search.name[0] == '/' || realpath(name, module.path.data()) == nullptr) {
    std::snprintf(module.path.data(), module.path.size(), "%s", search.name);
  }
  return module;
}

}  // namespace strait::record
