#include "recording/record/module_definition.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <span>

#include "recording/record/definitions.h"
#include "recording/record/system.h"

namespace strait::record {
namespace {

// The line of /proc/self/maps that covers the address, or null.
const char* find_mapping(int maps, uintptr_t address, std::span<char> buffer) {
  size_t kept = 0;
  for (ssize_t added = 0; (added = read(maps, &buffer[kept], buffer.size() - kept - 1)) > 0;) {
    buffer[kept + static_cast<size_t>(added)] = '\0';
    char* line = buffer.data();
    for (char* end = nullptr; (end = std::strchr(line, '\n')) != nullptr; line = end + 1) {
      *end = '\0';
      char* dash = nullptr;
      if (std::strtoull(line, &dash, 16) > address) return nullptr;
      if (std::strtoull(dash + 1, nullptr, 16) > address) return line;
    }
    kept = std::strlen(line);
    std::memmove(buffer.data(), line, kept);
  }
  return nullptr;
}

}  // namespace

// The loader's path may lead to a later build by now. The kernel's follows the file that is mapped, and once
// that is removed it leads nowhere.
format::FileStamp stamp_module(const Module& module, uintptr_t address) {
  if (!module.build_id.empty() || module.path[0] == '\0') return {};
  constexpr size_t kBufferBytes = size_t{2} * PATH_MAX;
  const Undisturbed undisturbed;
  auto* buffer = static_cast<char*>(allocate_pages(kBufferBytes));
  if (buffer == nullptr) return {};
  format::FileStamp stamp;
  if (const int maps = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC); maps >= 0) {
    const char* line = find_mapping(maps, address, {buffer, kBufferBytes});
    close(maps);
    if (const char* path = line != nullptr ? std::strchr(line, '/') : nullptr) {
      struct stat status {};
      stamp = stat(path, &status) == 0 ? format::stamp_of(status) : format::kRemovedFile;
    }
  }
  munmap(buffer, kBufferBytes);
  return stamp;
}

void define_module(int64_t id, const Module& module, format::FileStamp stamp) {
  define(format::Definition::kModule,
         {id, static_cast<int64_t>(module.base), stamp.size_bytes, stamp.modified_ns},
         {module.path.data(), module.build_id});
}

}  // namespace strait::record
