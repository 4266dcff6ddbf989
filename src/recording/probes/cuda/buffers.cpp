// CUPTI gives a buffer back only when all of its work has finished, so one kernel that hangs would take its
// neighbours' records with it when the job is killed. But each flush completes the finished records in place,
// up to a context's first unfinished one, and the memory is ours. A buffer that stays away is therefore
// searched.
#include "recording/probes/cuda/buffers.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>
#include <cstring>
#include <utility>

#include "recording/probes/cuda/graph_nodes.h"
#include "recording/probes/cuda/library.h"
#include "recording/probes/gpu/activity.h"
#include "recording/probes/gpu/devices.h"
#include "recording/probes/gpu/foreign_clock.h"
#include "recording/record/system.h"

namespace strait::cuda {
namespace {

using cupti::Kind;
using cupti::Result;

// About 4,800 kernels. Smaller buffers slow the launches, and a larger one would not stay in the core's
// cache.
constexpr size_t kBufferBytes = size_t{1} << 20U;
constexpr size_t kAlignment = 8;
constexpr size_t kStillAway = SIZE_MAX;
// With the period of the flushes, this keeps every finished record less than a second from the log.
constexpr uint32_t kFlushesBeforeSearch = 2;
// Behind a kernel that never ends, buffers pile up in which nothing will be found.
constexpr uint32_t kMostSearches = 64;

struct Buffer {
  alignas(kAlignment) std::array<uint8_t, kBufferBytes> bytes;  // zero beyond `used`
  std::array<uint8_t, sizeof(cupti::Kernel)> margin;            // a search reads past the last position
  std::atomic<size_t> used;
  Buffer* next;
  uint32_t flushes;
  std::bitset<kBufferBytes / kAlignment> recorded;  // by a search
};

struct Pool {
  record::Mutex mutex;
  Buffer* free = nullptr;
  Buffer* newly_lent = nullptr;  // latest first
} pool;

Buffer* lent = nullptr;  // oldest first; only the collector's
gpu::ForeignClock clock;

Buffer* take_free_buffer() {
  const record::Locked lock(pool.mutex);
  if (pool.free == nullptr) return static_cast<Buffer*>(record::allocate_pages(sizeof(Buffer)));
  return std::exchange(pool.free, pool.free->next);
}

void lend_buffer(uint8_t** bytes, size_t* size, size_t* most_records) {
  Buffer* buffer = take_free_buffer();
  // Without a buffer, CUPTI counts the records as dropped.
  *bytes = buffer != nullptr ? buffer->bytes.data() : nullptr;
  *size = buffer != nullptr ? kBufferBytes : 0;
  *most_records = 0;
  if (buffer == nullptr) return;
  // A search must find nothing old. Clearing here brings the memory to the core that is about to fill it.
  std::memset(buffer->bytes.data(), 0, buffer->used.exchange(kStillAway));
  const record::Locked lock(pool.mutex);
  buffer->next = std::exchange(pool.newly_lent, buffer);
}

// This may run inside one of the program's calls, so the records are left to the collector.
void take_buffer_back(void* /*context*/, uint32_t /*stream*/, uint8_t* bytes, size_t /*size*/, size_t used) {
  if (bytes != nullptr) reinterpret_cast<Buffer*>(bytes)->used = used;
}

uint64_t cupti_now_ns() {
  uint64_t ns = 0;
  api.cuptiGetTimestamp(&ns);
  return ns;
}

template <class Record>
Record read(const uint8_t* at) {
  Record record;
  std::memcpy(&record, at, sizeof record);
  return record;
}

int64_t label_of(uint32_t device) { return gpu::gpu_label(gpu::Vendor::kNvidia, device); }

template <class Record>
gpu::Work work_of(const Record& record) {
  return {label_of(record.device),    record.stream, record.correlation, clock.ticks_at(record.start),
          clock.ticks_at(record.end), record.graph};
}

bool is_work(Kind kind) {
  return kind == Kind::kKernel || kind == Kind::kCopy || kind == Kind::kFill || kind == Kind::kPeerCopy;
}

// Every kind has its times in the same place.
bool has_finished(const uint8_t* at) {
  const auto record = read<cupti::Copy>(at);
  return clock.is_since_start(record.start) && clock.is_since_start(record.end) && record.start <= record.end;
}

void record_copy(const cupti::Copy& copy) {
  using enum cupti::Direction;
  const gpu::Work work = work_of(copy);
  const cupti::Direction way = copy.direction;
  const bool from_host = way == kHostToDevice || way == kHostToArray || way == kHostToHost;
  const bool to_host = way == kDeviceToHost || way == kArrayToHost || way == kHostToHost;
  gpu::record_copy(work, from_host ? format::kHost : work.gpu, to_host ? format::kHost : work.gpu, copy.bytes,
                   (from_host ? copy.from_memory : copy.to_memory) == cupti::kPageableMemory);
}

void record_work(const uint8_t* at) {
  switch (read<Kind>(at)) {
    case Kind::kKernel: {
      const auto kernel = read<cupti::Kernel>(at);
      gpu::record_kernel(
          work_of(kernel),
          {kernel.name != nullptr ? kernel.name : "", std::to_array(kernel.grid), std::to_array(kernel.block),
           kernel.static_shared_bytes + kernel.dynamic_shared_bytes, batch_of_graph_node(kernel.graph_node)});
      break;
    }
    case Kind::kCopy: record_copy(read<cupti::Copy>(at)); break;
    case Kind::kFill: gpu::record_fill(work_of(read<cupti::Copy>(at)), read<cupti::Copy>(at).bytes); break;
    case Kind::kPeerCopy: {
      const auto copy = read<cupti::PeerCopy>(at);
      gpu::record_copy(work_of(copy), label_of(copy.from_device), label_of(copy.to_device), copy.bytes);
      break;
    }
  }
}

// An unfinished record has no valid kind, and so no known size. A finished one is known by a kind that is
// followed, at the right distance, by two times of this run. Nothing else in a record looks like that.
void search(Buffer& buffer, size_t from) {
  constexpr size_t kLongestGap = 4096;  // of zeros, many times any record
  for (size_t at = from, written = from; at < std::min(kBufferBytes, written + kLongestGap);
       at += kAlignment) {
    const uint8_t* record = buffer.bytes.data() + at;
    if (read<uint64_t>(record) != 0) written = at;
    if (!is_work(read<Kind>(record))) continue;
    std::atomic_thread_fence(std::memory_order_acquire);
    if (!has_finished(record)) continue;
    if (!buffer.recorded[at / kAlignment]) record_work(record);
    buffer.recorded[at / kAlignment] = true;
    at += offsetof(cupti::Copy, graph);
  }
}

// Returns the number of records that have no times.
uint64_t empty(Buffer& buffer) {
  uint8_t* const bytes = buffer.bytes.data();
  uint64_t untimed = 0;
  size_t searched_from = 0;
  uint8_t* record = nullptr;
  Result result = Result::kSuccess;
  while ((result = api.cuptiActivityGetNextRecord(bytes, buffer.used, &record)) == Result::kSuccess) {
    const auto at = static_cast<size_t>(record - bytes);
    searched_from = at + offsetof(cupti::Copy, graph);
    if (!is_work(read<Kind>(record)) || buffer.recorded[at / kAlignment]) continue;
    if (has_finished(record)) {
      record_work(record);
    } else {
      ++untimed;
    }
  }
  if (result != Result::kNoMoreRecords) {
    search(buffer, searched_from);
    buffer.used = kBufferBytes;
  }
  buffer.recorded.reset();
  buffer.flushes = 0;
  return untimed;
}

void adopt_newly_lent() {
  Buffer** end = &lent;
  while (*end != nullptr) end = &(*end)->next;
  const record::Locked lock(pool.mutex);
  while (Buffer* buffer = pool.newly_lent) {
    pool.newly_lent = buffer->next;
    buffer->next = *end;
    *end = buffer;
  }
}

// Kernels that write their times to the host's memory save each launch a few hundred nanoseconds, and our
// buffers need no second clearing.
void set_attributes(uint8_t on) {
  for (const uint32_t attribute : {cupti::kTimesOnHost, cupti::kBuffersAreZeroed}) {
    size_t bytes = sizeof on;
    api.cuptiActivitySetAttribute(attribute, &bytes, &on);
  }
}

// Copies between GPUs come with the other copies. Their own kind must not be enabled as well: CUDA 13.0 then
// makes the GPU fault in the first graph that is instantiated after a flush.
template <class Visit>
void for_each_wanted_kind(Visit visit) {
  if (gpu::options().domains.has("kernel_dispatch")) visit(Kind::kKernel);
  if (!gpu::options().domains.has("memory_copy")) return;
  for (const Kind kind : {Kind::kCopy, Kind::kFill}) visit(kind);
}

}  // namespace

Result start_activity() {
  clock.read(cupti_now_ns);
  set_attributes(1);
  Result result = api.cuptiActivityRegisterCallbacks(lend_buffer, take_buffer_back);
  for_each_wanted_kind([&](Kind kind) {
    if (result == Result::kSuccess) result = api.cuptiActivityEnable(kind);
  });
  return result;
}

void collect_activity(bool last) {
  // An unforced flush comes first, since it is what completes the records.
  if (last || gpu::options().flushes_cupti) api.cuptiActivityFlushAll(0);
  if (last) api.cuptiActivityFlushAll(cupti::kForcedFlush);
  clock.read(cupti_now_ns);
  adopt_newly_lent();
  uint64_t untimed = 0;
  uint32_t searches = 0;
  for (Buffer** link = &lent; *link != nullptr;) {
    Buffer& buffer = **link;
    if (buffer.used == kStillAway) {
      if (last || (++buffer.flushes >= kFlushesBeforeSearch && ++searches <= kMostSearches)) {
        search(buffer, 0);
      }
      link = &buffer.next;
      continue;
    }
    untimed += empty(buffer);
    *link = buffer.next;
    const record::Locked lock(pool.mutex);
    buffer.next = pool.free;
    pool.free = &buffer;
  }
  size_t dropped = 0;
  api.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
  // What has no times at the end is work that the program did not wait for.
  gpu::record_dropped("CUPTI", dropped + (last ? 0 : untimed));
}

void stop_activity() {
  for_each_wanted_kind([](Kind kind) { api.cuptiActivityDisable(kind); });
  collect_activity(true);
  set_attributes(0);
}

}  // namespace strait::cuda
