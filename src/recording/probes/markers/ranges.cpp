#include "recording/probes/markers/ranges.h"

#include <sys/mman.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "recording/probes/gpu/event_types.h"
#include "recording/record/definitions.h"
#include "recording/record/regions.h"
#include "recording/record/traced_call.h"

namespace strait::markers {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local record::RegionStack stack{};

struct Started {
  gpu::Vendor vendor;
  uint64_t id;
  uintptr_t name;
  uint64_t ticks;
};

struct StartedRanges {
  record::Mutex mutex;
  Started* ranges = nullptr;
  size_t size = 0;
  size_t capacity = 0;

  bool make_room() {
    if (size < capacity) return true;
    const size_t larger = std::max<size_t>(2 * capacity, 128);
    auto* moved = static_cast<Started*>(record::allocate_pages(larger * sizeof(Started)));
    if (moved == nullptr) return false;
    std::copy_n(ranges, size, moved);
    if (ranges != nullptr) munmap(ranges, capacity * sizeof(Started));
    ranges = moved;
    capacity = larger;
    return true;
  }

  std::optional<Started> take(gpu::Vendor vendor, uint64_t id) {
    const record::Locked lock(mutex);
    for (size_t i = size; i-- > 0;) {
      if (ranges[i].vendor == vendor && ranges[i].id == id) return std::exchange(ranges[i], ranges[--size]);
    }
    return std::nullopt;
  }
} started;

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] { started = {}; });
}

const format::EventType& nested_range(gpu::Vendor vendor) {
  return gpu::event_type::kNestedRange[static_cast<size_t>(vendor)];
}

}  // namespace

int push_range(gpu::Vendor vendor, std::string_view name) { return stack.push(nested_range(vendor), name); }

int pop_range() { return stack.pop(); }

void mark(gpu::Vendor vendor, std::string_view name) { stack.mark(nested_range(vendor), name); }

void start_range(gpu::Vendor vendor, uint64_t id, std::string_view name) {
  if (record::usable_log() == nullptr) return;
  const uintptr_t site = record::name_site(gpu::event_type::kFreeRange[static_cast<size_t>(vendor)], name);
  const record::Locked lock(started.mutex);
  if (started.make_room()) started.ranges[started.size++] = {vendor, id, site, record::now_ticks()};
}

void end_range(gpu::Vendor vendor, uint64_t id) {
  const uint64_t end_ticks = record::now_ticks();
  if (const std::optional<Started> range = started.take(vendor, id)) {
    record::record_span(gpu::event_type::kFreeRange[static_cast<size_t>(vendor)], range->name, range->ticks,
                        end_ticks, {});
  }
}

}  // namespace strait::markers
