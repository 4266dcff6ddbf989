#include "recording/probes/functions/patch.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "recording/probes/functions/stubs.h"
#include "recording/record/messages.h"

namespace strait::functions {
namespace {

namespace plans = format::function_plan;

constexpr uint8_t kJump = 0xe9;
constexpr uintptr_t kReachBytes = INT32_MAX;

struct [[gnu::packed]] Stub {
  uint8_t push = 0x68;
  uint32_t number = 0;
  std::array<uint8_t, 2> jump_through{0xff, 0x25};
  int32_t distance = 0;  // to the address of the enter stub
  std::array<uint8_t, 5> padding{};
  decltype(plans::Function::code) body{};
};
static_assert(sizeof(Stub) == 64);

struct Range {
  uintptr_t start;
  uintptr_t end;
};

Range pages_of(const interpose::Library& loaded, const ElfW(Phdr) & segment) {
  const auto page = static_cast<uintptr_t>(getpagesize());
  const uintptr_t start = loaded.base + segment.p_vaddr;
  return {start & -page, (start + segment.p_memsz + page - 1) & -page};
}

// Where the kernel likes, or else below the module: above a program is its heap.
Stub* map_near(Range code, size_t bytes) {
  for (uintptr_t below = 0; below < kReachBytes && below + bytes < code.start; below = 2 * below + 65536) {
    void* hint = below == 0 ? nullptr : reinterpret_cast<void*>(code.start - below - bytes);
    void* mapped = mmap(hint, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return nullptr;
    const auto start = reinterpret_cast<uintptr_t>(mapped);
    if (std::max(code.end, start + bytes) - std::min(code.start, start) < kReachBytes / 2) {
      return static_cast<Stub*>(mapped);
    }
    munmap(mapped, bytes);
  }
  errno = ENOMEM;
  return nullptr;
}

// False if a distance no longer fits.
bool move_code(const plans::Function& function, uintptr_t from, uint8_t* to) {
  std::memcpy(to, function.code.data(), function.code.size());
  for (size_t i = 0; i < std::min<size_t>(function.fixup_count, function.fixups.size()); ++i) {
    int32_t distance = 0;
    if (function.fixups[i] + sizeof distance > function.code.size()) return false;
    std::memcpy(&distance, to + function.fixups[i], sizeof distance);
    const auto shift = static_cast<int64_t>(from - reinterpret_cast<uintptr_t>(to));
    if (__builtin_add_overflow(distance, shift, &distance)) return false;
    std::memcpy(to + function.fixups[i], &distance, sizeof distance);
  }
  return true;
}

// A debugger's breakpoint changes them, for one.
bool has_expected_bytes(const plans::Function& function, uintptr_t address) {
  return function.replaced_bytes >= plans::kJumpBytes &&
         function.replaced_bytes <= function.replaced.size() &&
         std::memcmp(reinterpret_cast<const void*>(address), function.replaced.data(),
                     function.replaced_bytes) == 0;
}

void write_jump(uintptr_t address, const Stub& stub) {
  const auto distance =
      static_cast<int32_t>(reinterpret_cast<uintptr_t>(&stub) - address - plans::kJumpBytes);
  auto* code = reinterpret_cast<uint8_t*>(address);
  code[0] = kJump;
  std::memcpy(code + 1, &distance, sizeof distance);
}

bool protect(Range pages, int protection) {
  return mprotect(reinterpret_cast<void*>(pages.start), pages.end - pages.start, protection) == 0;
}

// Returns how many it patched, or -1 with errno set.
int64_t patch_segment(const plans::Plan& plan, std::span<const plans::Function> functions,
                      const interpose::Library& loaded, const ElfW(Phdr) & segment,
                      std::span<Patched> patched) {
  const Range code = pages_of(loaded, segment);
  const size_t stub_bytes = functions.size() * sizeof(Stub) + sizeof(void*);
  Stub* const stubs = map_near(code, stub_bytes);
  if (stubs == nullptr) return -1;
  auto* const enter_stub = reinterpret_cast<const char**>(stubs + functions.size());
  *enter_stub = strait_enter_stub;

  const auto first = static_cast<uint32_t>(functions.data() - plan.functions.data());
  for (uint32_t i = 0; i < functions.size(); ++i) {
    const plans::Function& function = functions[i];
    const uintptr_t address = loaded.base + function.address;
    auto* const bytes = reinterpret_cast<uint8_t*>(&stubs[i]);
    const auto distance = reinterpret_cast<uint8_t*>(enter_stub) - (bytes + offsetof(Stub, padding));
    stubs[i] = {.number = first + i, .distance = static_cast<int32_t>(distance)};
    uint8_t* const body = bytes + offsetof(Stub, body);
    if (has_expected_bytes(function, address) && move_code(function, address, body)) {
      patched[first + i] = {reinterpret_cast<uintptr_t>(body), 0, plan.text(function.name)};
    }
  }
  // The code stays executable throughout: a system that refused to make it so again would end the program.
  if (mprotect(stubs, stub_bytes, PROT_READ | PROT_EXEC) != 0 ||
      !protect(code, PROT_READ | PROT_WRITE | PROT_EXEC)) {
    return -1;
  }
  int64_t count = 0;
  for (uint32_t i = 0; i < functions.size(); ++i) {
    if (patched[first + i].body == 0) continue;
    write_jump(loaded.base + functions[i].address, stubs[i]);
    ++count;
  }
  if ((segment.p_flags & PF_W) == 0) protect(code, PROT_READ | PROT_EXEC);
  return count;
}

}  // namespace

void patch_module(const plans::Plan& plan, const plans::Module& module, const interpose::Library& loaded,
                  std::span<Patched> patched) {
  if (uint64_t{module.first_function} + module.function_count > plan.functions.size()) return;
  const auto functions = plan.functions.subspan(module.first_function, module.function_count);
  const std::string_view name = plan.text(module.name);
  int64_t left = module.function_count;
  for (const auto& segment : loaded.segments) {
    if (!is_code(segment)) continue;
    const auto first = std::partition_point(functions.begin(), functions.end(),
                                            [&](const auto& f) { return f.address < segment.p_vaddr; });
    const auto last = std::partition_point(first, functions.end(), [&](const auto& f) {
      return f.address + f.replaced_bytes <= segment.p_vaddr + segment.p_filesz;
    });
    if (first == last) continue;
    const int64_t count = patch_segment(plan, {first, last}, loaded, segment, patched);
    if (count < 0) {
      record::give_notice(
          "patching",
          "the functions of %.*s are not recorded, because the system does not let its code be "
          "changed: %s",
          static_cast<int>(name.size()), name.data(), std::strerror(errno));
      return;
    }
    left -= count;
  }
  if (left == 0) return;
  record::give_notice(
      "patching",
      "%d of the functions of %.*s are not recorded, because their code in memory is not that "
      "of the file",
      static_cast<int>(left), static_cast<int>(name.size()), name.data());
}

}  // namespace strait::functions
