#include "recording/record/loaded_code.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "recording/interpose/find_object.h"
#include "recording/interpose/libraries.h"
#include "recording/record/system.h"

namespace strait::record {
namespace {

// Where a module's unwind tables lie from its index, and how many functions they have.
using IndexHead = std::array<char, 12>;

struct Listed {
  uintptr_t start;
  uintptr_t end;
  const char* unwind_index;
  IndexHead head;
};

struct List {
  size_t count;
  std::array<Listed, 8192> modules;  // by address
};

// One list is read while the other is written, so a reader never waits for the writer that it interrupted.
std::array<List, 2>* lists = nullptr;
std::atomic<uint64_t> version = 0;  // its low bit chooses the list to read
uint64_t listed_changes = 0;

int add_module(dl_phdr_info* info, size_t /*size*/, void* data) {
  List& list = *static_cast<List*>(data);
  const interpose::Library library = interpose::library_of(*info);
  const interpose::Segment extent = library.extent();
  Listed& listed = list.modules[list.count++] = {extent.start, extent.start + extent.bytes};
  for (const auto& segment : library.segments) {
    if (segment.p_type != PT_GNU_EH_FRAME || segment.p_memsz < sizeof listed.head) continue;
    listed.unwind_index = reinterpret_cast<const char*>(library.base + segment.p_vaddr);
    std::memcpy(listed.head.data(), listed.unwind_index, sizeof listed.head);
  }
  return list.count == list.modules.size() ? 1 : 0;
}

// It runs under the lock of the loader's list, which keeps writers apart. One of our own could deadlock.
int list_if_changed(dl_phdr_info* first, size_t /*size*/, void* /*data*/) {
  const uint64_t changes = first->dlpi_adds + first->dlpi_subs;
  if (changes == listed_changes) return 1;
  const Uninterrupted uninterrupted;
  if (lists == nullptr) lists = static_cast<decltype(lists)>(allocate_pages(sizeof *lists));
  if (lists == nullptr) return 1;
  List& list = (*lists)[(version + 1) % 2];
  list.count = 0;
  interpose::for_each_library(add_module, &list);
  std::ranges::sort(std::span(list.modules).first(list.count), {}, &Listed::start);
  listed_changes = changes;
  ++version;
  ++code_generation;
  return 1;
}

Listed find_listed(uintptr_t address) {
  for (uint64_t seen = version; seen != 0;) {
    const List& list = (*lists)[seen % 2];
    const std::span modules = std::span(list.modules).first(list.count);
    const auto after = std::ranges::upper_bound(modules, address, {}, &Listed::start);
    const Listed found = after != modules.begin() && address < after[-1].end ? after[-1] : Listed{};
    std::atomic_thread_fence(std::memory_order_acquire);
    if (const uint64_t before = std::exchange(seen, version.load()); before == seen) return found;
  }
  return {};
}

// Nothing tells us of a library that is unloaded.
bool is_still_loaded(const Listed& listed) {
  if (listed.unwind_index == nullptr) return true;
  const auto index = reinterpret_cast<uintptr_t>(listed.unwind_index);
  return is_readable(index) && is_readable(index + sizeof listed.head - 1) &&
         std::memcmp(listed.unwind_index, listed.head.data(), sizeof listed.head) == 0;
}

}  // namespace

std::atomic<uint32_t> code_generation = 0;

LoadedCode find_code(uintptr_t address) {
  if (interpose::find_object == nullptr) {
    const Listed listed = find_listed(address);
    return is_still_loaded(listed) ? LoadedCode{listed.start, listed.unwind_index} : LoadedCode{};
  }
  interpose::FoundObject found;
  if (interpose::find_object(address, &found) != 0) return {};
  return {found.start, found.unwind_index};
}

void list_loaded_code() {
  if (interpose::find_object != nullptr) return;
  const Undisturbed undisturbed;
  interpose::for_each_library(list_if_changed, nullptr);
}

// The kernel reads the mask before it finds that the request means nothing.
bool is_readable(uintptr_t address) {
  constexpr uintptr_t kMaskBytes = 8;
  const uintptr_t mask = address & -kMaskBytes;
  const int programs_errno = errno;
  const bool was_read =
      mask != 0 && syscall(SYS_rt_sigprocmask, -1, mask, nullptr, kMaskBytes) != 0 && errno == EINVAL;
  errno = programs_errno;
  return was_read;
}

}  // namespace strait::record
