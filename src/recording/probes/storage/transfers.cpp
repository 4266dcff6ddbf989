#include "recording/probes/storage/transfers.h"

#include <atomic>
#include <cerrno>

#include "recording/interpose/real_symbol.h"
#include "recording/probes/gpu/api_calls.h"
#include "recording/probes/gpu/devices.h"
#include "recording/probes/storage/files.h"

namespace strait::storage {
namespace {

namespace event_types = format::storage;
using event_types::bit;

constexpr uint32_t kMisaligned = bit(event_types::kFileOffset) | bit(event_types::kSize) |
                                 bit(event_types::kBufferOffset) | bit(event_types::kBufferAddress);

std::array<std::array<Counts, 2>, kMostOrdinals> counts;

struct Memory {
  int64_t ordinal = -1;
  bool on_host = false;
};

using GetAttributes = int(unsigned count, const int* attributes, void** values, const void* pointer);
std::atomic<GetAttributes*> get_attributes = nullptr;

// cuFile works on the GPU that owns the buffer, whichever is current.
Memory locate_in_cuda(const void* buffer) {
  constexpr std::array kTypeAndOrdinal{2, 9};
  constexpr unsigned kDeviceMemory = 2;
  GetAttributes* ask = get_attributes;
  unsigned type = 0;
  int ordinal = -1;
  std::array<void*, 2> values{&type, &ordinal};
  const gpu::OwnCalls own;
  if (ask == nullptr || ask(2, kTypeAndOrdinal.data(), values.data(), buffer) != 0) return {};
  return type >= kDeviceMemory ? Memory{ordinal} : Memory{.on_host = true};
}

// hipFile counts against the current device. Asking HIP about a pointer could set the program's last error.
Memory locate(Library library, const void* buffer) {
  return library == Library::kCuFile ? locate_in_cuda(buffer)
                                     : Memory{gpu::current_ordinal(gpu::Vendor::kAmd).value_or(-1)};
}

void add(const Transfer& transfer, uint64_t Counts::*count, uint64_t amount) {
  if (transfer.library != Library::kCuFile || static_cast<uint64_t>(transfer.ordinal) >= kMostOrdinals) {
    return;
  }
  std::atomic_ref(counts[transfer.ordinal][transfer.direction].*count)
      .fetch_add(amount, std::memory_order_relaxed);
}

template <class Use>
auto with_values(const Transfer& t, int64_t bytes, int error, Use use) {
  return use(std::initializer_list<int64_t>{
      t.path, t.gpu, t.request.file_offset, static_cast<int64_t>(t.request.size),
      reinterpret_cast<intptr_t>(t.request.buffer), t.request.buffer_offset, t.why, t.reasons.all,
      t.reasons.certain, bytes, error});
}

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] { counts = {}; });
}

}  // namespace

void find_cuda_driver() {
  if (sees_cufile_gpus()) return;
  get_attributes =
      reinterpret_cast<GetAttributes*>(interpose::find_in_loaded("libcuda.so", "cuPointerGetAttributes"));
}

bool sees_cufile_gpus() { return get_attributes != nullptr; }

Transfer describe(Library library, Direction direction, const void* handle, const Request& request) {
  const int saved_errno = errno;
  const File file = find_file(handle);
  const Memory memory = locate(library, request.buffer);
  Transfer transfer{library, direction, request, file.path, 0, {}, memory.ordinal, -1};
  if (memory.ordinal >= 0) transfer.gpu = gpu::gpu_label(vendor_of(library), memory.ordinal);
  if (file.rules != nullptr) {
    const Reasons reasons = reasons_of(*file.rules, request, memory.on_host);
    transfer.why = explanation_of(file, reasons.all);
    if (file.rules->can_fall_back) transfer.reasons = reasons;
  }
  errno = saved_errno;
  return transfer;
}

record::TracedCall enter_transfer(const format::EventType& event_type, uintptr_t site,
                                  const Transfer& transfer) {
  return with_values(transfer, 0, 0,
                     [&](auto values) { return record::TracedCall(event_type, site, values); });
}

void note_transfer(record::TracedCall& call, event_types::Event of_reading, const Transfer& transfer,
                   int64_t bytes, int error) {
  const format::EventType& event_type = event_type_of(transfer.library, of_reading + int{transfer.direction});
  with_values(transfer, bytes, error, [&](auto values) { call.note(event_type, values); });
}

void count_transfer(const Transfer& transfer, uint64_t bytes, bool batched) {
  const auto undecided = batched ? &Counts::undecided_batched : &Counts::undecided;
  add(transfer, transfer.reasons.certain != 0 ? &Counts::fallbacks : undecided, 1);
  add(transfer, &Counts::bytes, bytes);
  if ((transfer.reasons.all & kMisaligned) != 0) add(transfer, &Counts::unaligned, 1);
}

void count_error(const Transfer& transfer) { add(transfer, &Counts::errors, 1); }

Counts cufile_counts(size_t ordinal, Direction direction) {
  Counts& live = counts[ordinal][direction];
  const auto now = [](uint64_t& count) { return std::atomic_ref(count).load(std::memory_order_relaxed); };
  return {now(live.bytes),     now(live.fallbacks), now(live.undecided), now(live.undecided_batched),
          now(live.unaligned), now(live.errors)};
}

}  // namespace strait::storage
