#include "recording/record/modules.h"

#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

#include "recording/interpose/build_id.h"
#include "recording/interpose/find_object.h"
#include "recording/interpose/libraries.h"
#include "recording/record/system.h"

namespace strait::record {
namespace {

struct Search {
  uintptr_t address;
  Module* module;
  const char* name = nullptr;
};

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
  search.module->start = interpose::library_of(*info).extent().start;
  search.module->build_id = interpose::build_id_of(info->dlpi_addr, segments);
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
  if (search.name[0] == '\0') {
    // The kernel marks a program that has been rebuilt or removed since it started.
    constexpr std::string_view kMark = " (deleted)";
    const bool is_read = readlink("/proc/thread-self/exe", module.path.data(), module.path.size() - 1) > 0;
    const std::string_view path = module.path.data();
    if (is_read && path.ends_with(kMark)) module.path[path.size() - kMark.size()] = '\0';
    return module;
  }
  // Resolving an absolute path would cost a look-up per component on what may be a shared filesystem.
  if (search.name[0] == '/' || realpath(search.name, module.path.data()) == nullptr) {
    std::snprintf(module.path.data(), module.path.size(), "%s", search.name);
  }
  return module;
}

}  // namespace strait::record
