#pragma once

#include <malloc.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <vector>

namespace strait::analysis::waits {

// Asks that about this much of what the thread allocates next lies in huge pages. Going round thousands of
// ranks otherwise misses the TLB at each. It takes address space and no memory, and may do nothing.
inline void prefer_huge_pages(size_t bytes) {
  constexpr size_t kBlockBytes = size_t{16} << 20U;
  constexpr size_t kPageBytes = size_t{2} << 20U;
  if (bytes < 4 * kBlockBytes) return;
  // The blocks must come from the heap, and stay in it when they are freed.
  if (mallopt(M_MMAP_THRESHOLD, 2 * kBlockBytes) == 0 || mallopt(M_TRIM_THRESHOLD, -1) == 0) return;
  std::vector<char*> blocks(bytes / kBlockBytes);
  for (char*& block : blocks) {
    block = static_cast<char*>(std::malloc(kBlockBytes));
    if (block == nullptr) break;
    const size_t skipped = kPageBytes - reinterpret_cast<uintptr_t>(block) % kPageBytes;
    madvise(block + skipped, kBlockBytes - kPageBytes, MADV_HUGEPAGE);
  }
  for (char* block : blocks) std::free(block);
}

}  // namespace strait::analysis::waits
