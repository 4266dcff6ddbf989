#include "recording/record/stacks.h"

#include <algorithm>
#include <array>

#include "recording/format/checksum.h"
#include "recording/record/definitions.h"
#include "recording/record/word_map.h"

namespace strait::record {
namespace {

using format::Definition;

Mutex defining;
// By the hash of their numbers, which name no address. A library that is opened again adds nothing.
WordMap stacks;
std::atomic<uint32_t> last_id = 0;

// The first of the numbers is the place for the id.
template <size_t kCount>
uint32_t intern(Definition kind, std::array<int64_t, kCount> numbers) {
  const uint64_t key = format::hash_bytes(numbers.data(), sizeof numbers) | 1U;
  if (const uint64_t id = stacks.get(key)) return static_cast<uint32_t>(id);
  const Locked lock(defining);
  if (const uint64_t id = stacks.get(key)) return static_cast<uint32_t>(id);
  numbers[0] = last_id + 1;
  if (!define_detail(kind, numbers)) return 0;
  stacks.set(key, numbers[0]);
  return ++last_id;
}

}  // namespace

uint32_t stack_id(Frames native, uint32_t script_frame) {
  if (!open_process_log() || !keeps_details()) return 0;
  uint32_t stack = 0;
  for (size_t left = native.size(); left > 0; --left) {
    const uintptr_t address = native[left - 1];
    const DefinedModule module = module_at(address - 1);
    stack = intern<4>(Definition::kStack, {0, stack, module.id, static_cast<int64_t>(address - module.base)});
    if (stack == 0) return 0;
  }
  return script_frame != 0 ? mixed_stack_id(stack, script_frame) : stack;
}

uint32_t mixed_stack_id(uint32_t native, uint32_t script_frame) {
  return intern<3>(Definition::kMixedStack, {0, native, script_frame});
}

uint32_t stack_count() { return last_id; }

void abandon_stacks() {
  defining = {};
  stacks.abandon();
  last_id = 0;
}

}  // namespace strait::record
