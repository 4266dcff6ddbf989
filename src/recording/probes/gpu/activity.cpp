#include "recording/probes/gpu/activity.h"

#include "recording/probes/gpu/event_types.h"
#include "recording/probes/gpu/launches.h"
#include "recording/probes/gpu/names.h"
#include "recording/record/definitions.h"
#include "recording/record/traced_call.h"

namespace strait::gpu {
namespace {

struct Origin {
  uint64_t start_ticks;
  uint64_t end_ticks;
  int64_t correlation;
  Launch launch;

  // Work goes with the call that launched it, whenever it runs.
  [[nodiscard]] bool was_paused() const {
    return record::was_paused_at(launch.ticks != 0 ? launch.ticks : start_ticks);
  }
};

Origin origin_of(const Work& work, bool communicates = false) {
  const Launch launch = find_launch(work.correlation, communicates);
  const uint64_t shift = launch.ticks > work.start_ticks ? launch.ticks - work.start_ticks : 0;
  return {work.start_ticks + shift, work.end_ticks + shift, static_cast<int64_t>(work.correlation), launch};
}

void record_transfer(const format::EventType& event_type, const Work& work, int64_t from, int64_t to,
                     uint64_t bytes) {
  const Origin origin = origin_of(work);
  if (origin.was_paused()) return;
  record::record_span(event_type, record::kNoSite, origin.start_ticks, origin.end_ticks,
                      {work.gpu, work.stream, origin.correlation, origin.launch.tid, origin.launch.batch,
                       work.graph, static_cast<int64_t>(bytes), to, from});
}

}  // namespace

void record_kernel(const Work& work, const KernelLaunch& kernel) {
  const Origin origin =
      origin_of(work, work.graph == 0 && meaning_of_kernel({}, kernel.symbol).is(format::kCommunicates));
  if (origin.was_paused()) return;
  record::record_span(
      event_type::kKernel, record::name_site(event_type::kKernel, kernel.symbol, meaning_of_kernel),
      origin.start_ticks, origin.end_ticks,
      {work.gpu, work.stream, origin.correlation, origin.launch.tid,
       kernel.captured_batch != 0 ? kernel.captured_batch : origin.launch.batch, work.graph, kernel.grid[0],
       kernel.grid[1], kernel.grid[2], format::pack_block(kernel.block[0], kernel.block[1], kernel.block[2]),
       kernel.shared_bytes});
}

void record_copy(const Work& work, int64_t from, int64_t to, uint64_t bytes, bool is_pageable) {
  const bool to_host = to == format::kHost;
  if (is_pageable && to_host != (from == format::kHost)) {
    record_transfer(to_host ? event_type::kDeviceToPageable : event_type::kPageableToDevice, work, from, to,
                    bytes);
  } else if (from == format::kHost) {
    record_transfer(to_host ? event_type::kHostToHost : event_type::kHostToDevice, work, from, to, bytes);
  } else {
    record_transfer(to_host ? event_type::kDeviceToHost : event_type::kDeviceToDevice, work, from, to, bytes);
  }
}

void record_fill(const Work& work, uint64_t bytes) {
  record_transfer(event_type::kFill, work, 0, work.gpu, bytes);
}

void record_dropped(const char* who, uint64_t count) {
  if (count != 0) record::define(format::Definition::kDropped, {static_cast<int64_t>(count)}, {who});
}

}  // namespace strait::gpu
