#include "recording/probes/markers/domains.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "recording/probes/gpu/event_types.h"
#include "recording/probes/gpu/options.h"
#include "recording/record/definitions.h"
#include "recording/record/system.h"
#include "recording/record/traced_call.h"

namespace strait::markers {
namespace {

constexpr const format::EventType& kEventType =
    gpu::event_type::kFreeRange[static_cast<size_t>(gpu::Vendor::kNvidia)];

struct Range {
  const void* domain;
  uintptr_t name;
  uint64_t ticks;  // 0 when it is not recorded
  int level;
};

// Of all domains, oldest first.
struct OpenRanges {
  size_t size;
  std::array<Range, 1024> ranges;

  Range* innermost_in(const void* domain) {
    for (size_t i = size; i-- > 0;) {
      if (ranges[i].domain == domain) return &ranges[i];
    }
    return nullptr;
  }

  void end(Range* range, uint64_t ticks) {
    if (range->ticks != 0) record::record_span(kEventType, range->name, range->ticks, ticks, {});
    std::copy(range + 1, ranges.data() + size--, range);
  }
};

[[gnu::tls_model("initial-exec")]] constinit thread_local OpenRanges* open = nullptr;

void end_with_thread(void* /*unused*/) {
  const record::Undisturbed undisturbed;
  const uint64_t ticks = record::now_ticks();
  while (open->size != 0) open->end(&open->ranges[open->size - 1], ticks);
  munmap(std::exchange(open, nullptr), sizeof *open);
}

bool prepare_thread() {
  const record::Undisturbed undisturbed;
  open = static_cast<OpenRanges*>(record::allocate_pages(sizeof *open));
  if (open != nullptr) record::at_thread_exit(end_with_thread);
  return open != nullptr;
}

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    for (size_t i = 0; open != nullptr && i < open->size; ++i) open->ranges[i].ticks = 0;
  });
}

}  // namespace

int push_in_domain(const void* domain, std::string_view name) {
  if (open == nullptr && !prepare_thread()) return 0;
  const Range* outer = open->innermost_in(domain);
  Range range{domain, record::kNoSite, 0, outer != nullptr ? outer->level + 1 : 0};
  // The oldest is the likeliest to have been forgotten by the program.
  if (open->size == open->ranges.size()) open->end(open->ranges.data(), record::now_ticks());
  if (record::usable_log() != nullptr) {
    range.name = record::name_site(kEventType, name);
    range.ticks = record::now_ticks();
  }
  open->ranges[open->size++] = range;
  return range.level;
}

int pop_in_domain(const void* domain) {
  Range* range = open != nullptr ? open->innermost_in(domain) : nullptr;
  if (range == nullptr) return -1;
  const int level = range->level;
  open->end(range, record::now_ticks());
  return level;
}

}  // namespace strait::markers
