#include "recording/probes/rocm/activity.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "recording/probes/gpu/activity.h"
#include "recording/probes/gpu/api_calls.h"
#include "recording/probes/gpu/foreign_clock.h"
#include "recording/probes/rocm/agents.h"
#include "recording/probes/rocm/event_types.h"
#include "recording/probes/rocm/kernel_names.h"
#include "recording/probes/rocm/library.h"
#include "recording/probes/rocm/origins.h"
#include "recording/probes/telemetry/sampler.h"
#include "recording/record/definitions.h"
#include "recording/record/system.h"
#include "recording/record/ticker.h"
#include "recording/record/traced_call.h"

namespace strait::rocm {
namespace {

// About 5,000 kernels. The SDK fills a second one while this is read.
constexpr size_t kBufferBytes = size_t{1} << 20U;
constexpr int64_t kUnknownGpu = -1;
constexpr const char* kLost = "kernels, copies and GPU metrics";

// What a fork starts afresh. Neither lock is a record::Mutex: their holders write to the log.
struct Process {
  pthread_mutex_t flushing = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;
  uint64_t forked_at_ns = 0;  // earlier records are the parent's
  bool has_ticked = false;
  bool flush_failed = false;
  std::array<bool, kMostGpus> did_work{};  // in the order of gpu_agents, and under `reading`
} process;

std::atomic<bool> is_open = false;
std::atomic<bool> has_collector = false;
uint64_t buffer = 0;
bool records_kernels = false;
gpu::ForeignClock clock;
uint64_t dropped_so_far = 0;

uint64_t sdk_now_ns() {
  uint64_t ns = 0;
  api.get_timestamp(&ns);
  return ns;
}

int64_t index_of(uint64_t agent) {
  const GpuAgent* gpu = find_gpu_agent(agent);
  return gpu != nullptr ? gpu->index : kUnknownGpu;
}

int64_t index_of_working(uint64_t agent) {
  if (const GpuAgent* gpu = find_gpu_agent(agent)) process.did_work[gpu - gpu_agents().data()] = true;
  return index_of(agent);
}

gpu::Work work_of(const sdk::Work& work, int64_t gpu, uint64_t queue) {
  const Origin origin = origin_of(work, queue);
  return {gpu,
          origin.stream,
          origin.correlation,
          clock.ticks_at(work.start_ns),
          clock.ticks_at(work.end_ns),
          origin.graph};
}

void record_one(const sdk::Kernel& kernel) {
  const int64_t gpu = index_of_working(kernel.agent);
  if (!records_kernels) return;
  gpu::KernelLaunch launch{kernel_name(kernel.kernel), {}, kernel.workgroup, kernel.group_bytes};
  for (size_t axis = 0; axis < launch.grid.size(); ++axis) {
    // The last block may be partly filled.
    const uint64_t side = std::max(kernel.workgroup[axis], 1U);
    launch.grid[axis] = static_cast<uint32_t>((kernel.work_items[axis] + side - 1) / side);
  }
  if (launch.symbol.empty()) launch.symbol = "unnamed kernel";
  gpu::record_kernel(work_of(kernel.work, gpu, kernel.queue), launch);
}

// Pinned host memory can belong to a GPU's agent, so the direction decides which side is the host.
void record_one(const sdk::Copy& copy) {
  const uint32_t way = copy.work.operation;
  const bool from_host = way == sdk::kHostToHost || way == sdk::kHostToDevice;
  const bool to_host = way == sdk::kHostToHost || way == sdk::kDeviceToHost;
  const int64_t from = from_host ? format::kHost : index_of_working(copy.from_agent);
  const int64_t to = to_host ? format::kHost : index_of_working(copy.to_agent);
  gpu::record_copy(work_of(copy.work, from_host ? to : from, 0), from, to, copy.bytes);
}

// `names` are those of the operations, which count from 1.
template <class Record>
void record_memory(const format::EventType& event_type, std::span<const char* const> names,
                   const Record& event, uint64_t address) {
  const size_t index = event.operation - 1;
  record::record_span(
      event_type, index < names.size() ? record::name_site(event_type, names[index]) : record::kNoSite,
      clock.ticks_at(event.start_ns), clock.ticks_at(event.end_ns),
      {index_of(event.agent), static_cast<int64_t>(event.bytes), static_cast<int64_t>(address)});
}

void record_one(const sdk::Scratch& scratch) {
  constexpr std::array kNames{"SCRATCH_MEMORY_ALLOC", "SCRATCH_MEMORY_FREE", "SCRATCH_MEMORY_ASYNC_RECLAIM"};
  record_memory(event_type::kScratch, kNames, scratch, 0);
}

void record_one(const sdk::Allocation& allocation) {
  constexpr std::array kNames{"MEMORY_ALLOCATION_ALLOCATE", "MEMORY_ALLOCATION_VMEM_ALLOCATE",
                              "MEMORY_ALLOCATION_FREE", "MEMORY_ALLOCATION_VMEM_FREE"};
  record_memory(event_type::kAllocation, kNames, allocation, allocation.address);
}

// Fields that a shorter record lacks read as 0.
template <class Record>
Record read_record(const void* payload) {
  Record whole{};
  const size_t size = *static_cast<const uint64_t*>(payload);
  std::memcpy(&whole, payload, std::min(sizeof whole, size));
  if constexpr (requires { whole.correlation; }) {
    constexpr size_t kAncestor = offsetof(Record, correlation.ancestor);
    constexpr size_t kRest = kAncestor + sizeof whole.correlation.ancestor;
    if (sdk_version < sdk::kVersion1 && size > kAncestor) {
      std::memcpy(reinterpret_cast<std::byte*>(&whole) + kRest,
                  static_cast<const std::byte*>(payload) + kAncestor,
                  std::min(sizeof whole - kRest, size - kAncestor));
    }
  }
  return whole;
}

// False when it has no times of this run.
template <class Record>
bool take(const void* payload) {
  const auto whole = read_record<Record>(payload);
  const auto [start_ns, end_ns] = [&] {
    if constexpr (requires { whole.work; }) {
      return std::array{whole.work.start_ns, whole.work.end_ns};
    } else {
      return std::array{whole.start_ns, whole.end_ns};
    }
  }();
  if (end_ns < process.forked_at_ns) return true;
  if (!clock.is_since_start(start_ns) || !clock.is_since_start(end_ns) || end_ns < start_ns) return false;
  record_one(whole);
  return true;
}

struct Service {
  const char* domain;
  const char* kind_name;
  bool (*take)(const void* payload);
  std::optional<uint32_t> kind;
};

constinit auto services = std::to_array<Service>({
    {"kernel_dispatch", "KERNEL_DISPATCH", take<sdk::Kernel>},
    {"memory_copy", "MEMORY_COPY", take<sdk::Copy>},
    {"scratch_memory", "SCRATCH_MEMORY", take<sdk::Scratch>},
    {"memory_allocation", "MEMORY_ALLOCATION", take<sdk::Allocation>},
});

// Kernels also tell which GPUs to sample.
bool is_wanted(const Service& service) {
  return gpu::options().domains.has(service.domain) ||
         (service.take == take<sdk::Kernel> && !gpu::options().device_metrics.empty());
}

void on_records(uint64_t /*context*/, uint64_t /*buffer*/, sdk::Header** headers, size_t count,
                void* /*data*/, uint64_t dropped) {
  const record::Undisturbed undisturbed;
  pthread_mutex_lock(&process.reading);
  clock.read(sdk_now_ns);
  uint64_t lost = dropped - std::min(dropped, dropped_so_far);
  dropped_so_far = dropped;
  for (const sdk::Header* header : std::span(headers, count)) {
    if (header->category != sdk::kTracingCategory) continue;
    for (const Service& service : services) {
      if (service.kind == header->kind && !service.take(header->payload)) ++lost;
    }
  }
  gpu::record_dropped("rocprofiler-sdk", lost);
  pthread_mutex_unlock(&process.reading);
}

void collect(bool and_close) {
  const gpu::OwnCalls own;
  pthread_mutex_lock(&process.flushing);
  if (is_open) {
    const sdk::Status status = api.flush_buffer(buffer);
    if (!process.flush_failed) {
      process.flush_failed = !succeeded(status, "flush_buffer", "the latest kernels and copies");
    }
  }
  if (and_close) is_open = false;
  pthread_mutex_unlock(&process.flushing);

  pthread_mutex_lock(&process.reading);
  const auto did_work = process.did_work;
  pthread_mutex_unlock(&process.reading);
  for (size_t i = 0; i < gpu_agents().size(); ++i) {
    if (did_work[i]) telemetry::note_gpu_in_use(gpu::Vendor::kAmd, gpu_agents()[i].index);
  }
}

void forget_parent() {
  process = {.forked_at_ns = static_cast<uint64_t>(record::read_clock_ns(CLOCK_BOOTTIME))};
  has_collector = false;
}

}  // namespace

void trace_activity() {
  if (std::none_of(services.begin(), services.end(), is_wanted) || gpu_agents().empty()) return;
  const sdk::Status status = api.create_buffer(context, kBufferBytes, kBufferBytes * 7 / 8, sdk::kLossless,
                                               on_records, nullptr, &buffer);
  if (!succeeded(status, "create_buffer", kLost)) return;
  for (Service& service : services) {
    if (!is_wanted(service)) continue;
    service.kind = require_kind(api.query_buffer_tracing_kind_name, service.kind_name, service.domain);
    if (!service.kind) continue;
    succeeded(api.configure_buffer_tracing_service(context, *service.kind, nullptr, 0, buffer),
              "configure_buffer_tracing_service", service.domain);
  }
  records_kernels = gpu::options().domains.has("kernel_dispatch");
  if (records_kernels) track_kernel_names();
  if (gpu::follows_launches()) track_origins();
  clock.read(sdk_now_ns);
  pthread_atfork(nullptr, nullptr, forget_parent);
  is_open = true;
}

void keep_collecting() {
  if (has_collector.load(std::memory_order_relaxed) || !is_open || has_collector.exchange(true)) return;
  record::repeat(gpu::kFlushPeriodNs, [](bool last) {
    // The first run comes at once, while the SDK may still be setting up other tools.
    if (std::exchange(process.has_ticked, true) || last) collect(false);
  });
}

void stop_collecting() {
  // A child that launched nothing may lack the SDK's thread, for which a flush waits.
  if (has_collector) collect(true);
}

}  // namespace strait::rocm
