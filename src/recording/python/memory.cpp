#include "recording/python/memory.h"

#include <sys/uio.h>

#include <cstring>

#include "recording/record/loaded_code.h"

namespace strait::python {

bool Memory::is_readable(uintptr_t address, size_t bytes) {
  constexpr uintptr_t kPageBytes = 4096;
  if (address < kPageBytes || address + bytes < address) return false;
  for (uintptr_t page = address / kPageBytes; page <= (address + bytes - 1) / kPageBytes; ++page) {
    uintptr_t& known = readable_pages_[page % readable_pages_.size()];
    if (known == page) continue;
    if (!record::is_readable(page * kPageBytes)) return false;
    known = page;
  }
  return true;
}

bool Memory::copy(uintptr_t address, void* into, size_t bytes) {
  if (other_thread_ != 0) {
    const iovec local{into, bytes};
    const iovec remote{reinterpret_cast<void*>(address), bytes};
    return process_vm_readv(other_thread_, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(bytes);
  }
  if (!is_readable(address, bytes)) return false;
  std::memcpy(into, reinterpret_cast<const void*>(address), bytes);
  return true;
}

}  // namespace strait::python
