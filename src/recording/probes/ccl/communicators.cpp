#include "recording/probes/ccl/communicators.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <new>

#include "recording/format/ccl_functions.h"
#include "recording/format/checksum.h"
#include "recording/interpose/real_symbol.h"
#include "recording/probes/ccl/event_types.h"
#include "recording/probes/gpu/api_calls.h"
#include "recording/probes/gpu/devices.h"
#include "recording/record/configuration.h"
#include "recording/record/definitions.h"
#include "recording/record/word_map.h"

namespace strait::ccl {
namespace {

struct Late {
  const Handle* place;
  Communicator communicator;
};

struct LateHandles {
  record::Mutex mutex;
  std::atomic<size_t> count = 0;
  std::array<Late, 64> entries{};  // oldest first
} late;

// The values point to Communicators that never change and are never freed, because a watchdog may abort a
// communicator while another thread uses it.
record::WordMap known;
record::WordMap creations;

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    new (&late) LateHandles;
    known.abandon();
    creations.abandon();
  });
}

const Communicator* look_up(Handle handle) {
  return reinterpret_cast<const Communicator*>(known.get(word_of(handle)));
}

Communicator define(std::string_view name, uint64_t identity) {
  const Communicator made{.id = record::new_communicator_id(), .identity = identity};
  record::define_communicator(std::to_array<int64_t>({made.id, static_cast<int64_t>(identity), 0, 0}), name,
                              kMeaning);
  return made;
}

// The program may have freed the place since the library wrote to it.
Handle read_if_mapped(const Handle* place) {
  Handle handle = nullptr;
  const iovec to{&handle, sizeof handle};
  const iovec from{const_cast<Handle*>(place), sizeof handle};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == sizeof handle ? handle : nullptr;
}

bool ask(const Call& call, const char* question, Handle handle, int* answer) {
  auto* function = reinterpret_cast<int (*)(Handle, int*)>(interpose::find_beside(call.real, question));
  return function != nullptr && function(handle, answer) == kSuccess;
}

// Any other question to a communicator that is not ready is an error, which the library logs and keeps.
bool is_ready(const Call& call, Handle handle) {
  int state = kSuccess;
  return ask(call, "ncclCommGetAsyncError", handle, &state) && state == kSuccess;
}

}  // namespace

uint64_t next_identity(uint64_t key, uint64_t member) {
  return hash_of({key, creations.increment(hash_of({key, member}))});
}

Communicator define_communicator(const Call& call, uint64_t identity) {
  return define(format::ccl::kFunctions[call.function].name, identity);
}

Communicator define_private_communicator(const char* name) {
  const record::Configuration& process = record::configuration();
  const uint64_t key = hash_of(
      {static_cast<uint64_t>(process.slot), static_cast<uint64_t>(getpid()), process.loaded_at.boot_ns});
  return define(name, next_identity(key, 0));
}

void remember(Handle handle, const Communicator& communicator) {
  void* memory = handle != nullptr ? record::allocate_forever(sizeof communicator) : nullptr;
  if (memory != nullptr) known.set(word_of(handle), word_of(new (memory) Communicator(communicator)));
}

void remember_later(const Handle* place, const Communicator& communicator) {
  const record::Locked lock(late.mutex);
  Late* const first = late.entries.data();
  Late* end = std::remove_if(first, first + late.count, [&](const Late& old) { return old.place == place; });
  if (end == first + late.entries.size()) end = std::copy(first + 1, end, first);
  *end++ = {place, communicator};
  late.count = end - first;
}

void collect_late_handles() {
  if (late.count == 0) return;
  const record::Locked lock(late.mutex);
  Late* const first = late.entries.data();
  const Late* end = std::remove_if(first, first + late.count, [](const Late& entry) {
    Handle handle = read_if_mapped(entry.place);
    if (handle != nullptr && look_up(handle) == nullptr) remember(handle, entry.communicator);
    return handle != nullptr;
  });
  late.count = end - first;
}

void forget(Handle handle) {
  if (handle != nullptr) known.set(word_of(handle), 0);
}

Communicator find(Handle handle) {
  if (handle == nullptr) return {};
  if (look_up(handle) == nullptr) collect_late_handles();
  if (const Communicator* found = look_up(handle)) return *found;
  const Communicator adopted = define_private_communicator("communicator");
  remember(handle, adopted);
  return adopted;
}

Communicator describe(const Call& call, Handle handle) {
  const Communicator found = find(handle);
  if (handle == nullptr || found.collectives != nullptr) return found;
  const record::Undisturbed undisturbed;
  const gpu::OwnCalls own;
  Communicator whole = found;
  int ordinal = -1;
  const bool answered = is_ready(call, handle) && ask(call, "ncclCommUserRank", handle, &whole.rank) &&
                        ask(call, "ncclCommCount", handle, &whole.size) &&
                        ask(call, "ncclCommCuDevice", handle, &ordinal);
  if (!answered || ordinal < 0) return found;
  whole.gpu = gpu::gpu_label(call.vendor(), ordinal);
  if (void* memory = record::allocate_forever(sizeof *whole.collectives)) {
    whole.collectives = new (memory) std::atomic<int64_t>(0);
  }
  remember(handle, whole);
  return whole;
}

}  // namespace strait::ccl
