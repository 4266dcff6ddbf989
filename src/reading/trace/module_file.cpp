#include "reading/trace/module_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace strait::trace {
namespace {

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

std::string_view build_id_of(Dwfl_Module* module) {
  const unsigned char* bits = nullptr;
  GElf_Addr address = 0;
  const int length = std::max(0, dwfl_module_build_id(module, &bits, &address));
  return {reinterpret_cast<const char*>(bits), static_cast<size_t>(length)};
}

bool is_same_build(const Recording& recording, const Module& recorded, Dwfl_Module* opened,
                   const struct stat& status) {
  if (build_id_of(opened) != recorded.build_id) return false;
  if (!recorded.build_id.empty()) return true;
  if (recorded.stamp != format::FileStamp{}) return recorded.stamp == format::stamp_of(status);
  // The time of the last change of status is the one that neither `mv` nor `cp -p` keeps.
  return format::as_ns(status.st_ctim) <= recording.origin_unix_ns;
}

ModuleFile open_at(const fs::path& path, const Recording& recording, const Module& recorded) {
  static constexpr Dwfl_Callbacks kCallbacks{.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = find_debug_file,
                                             .section_address = dwfl_offline_section_address};
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return {};
  ModuleFile file;
  file.session.reset(dwfl_begin(&kCallbacks));
  // One descriptor, so that the file that is checked is the one that is read. libdw takes it on success.
  const int fd = file.session != nullptr ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1;
  if (fd < 0) return {};
  struct stat status {};
  fstat(fd, &status);
  file.module = dwfl_report_elf(file.session.get(), "", path.c_str(), fd, 0, true);
  dwfl_report_end(file.session.get(), nullptr, nullptr);
  if (file.module == nullptr) close(fd);
  if (file.module == nullptr || !is_same_build(recording, recorded, file.module, status)) {
    return {.state = FileState::kChanged};
  }
  file.state = FileState::kFound;
  return file;
}

}  // namespace

ModuleFile open_module_file(const Recording& recording, const Module& module) {
  ModuleFile file = open_at(module.path, recording, module);
  // A copy in the output folder is believed only for its build id.
  if (file.module != nullptr || module.build_id.empty()) return file;
  ModuleFile copy = open_at(recording.folder / fs::path(module.path).filename(), recording, module);
  return std::move(copy.module != nullptr ? copy : file);
}

}  // namespace strait::trace
