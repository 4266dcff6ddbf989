#include "recording/probes/rocm/origins.h"

#include <atomic>

#include "recording/probes/gpu/launches.h"
#include "recording/probes/rocm/activity.h"
#include "recording/probes/rocm/library.h"
#include "recording/record/clock.h"
#include "recording/record/word_map.h"

namespace strait::rocm {
namespace {

// From its lowest bit, the word has the correlation, the graph, the stream, and whether that is known.
constexpr unsigned kCorrelationBits = 35;
constexpr unsigned kGraphBits = 12;
constexpr unsigned kStreamBits = 16;
constexpr unsigned kStreamShift = kCorrelationBits + kGraphBits;
constexpr uint64_t kHasStream = uint64_t{1} << (kStreamShift + kStreamBits);

constexpr uint64_t lowest(unsigned bits, uint64_t value) { return value & ((uint64_t{1} << bits) - 1); }

struct Launching {
  uint64_t call;  // 0 outside any launch
  uint64_t graph;
  uint64_t stream;  // 0 is HIP's null stream
  uint64_t last_noted;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local Launching launching{};

bool knows_streams = false;
record::WordMap graph_numbers;
std::atomic<uint64_t> graphs = 0;

uint64_t number_of_graph(uint64_t handle) {
  if (const uint64_t known = graph_numbers.get(handle)) return known;
  const uint64_t number = graphs++ % lowest(kGraphBits, UINT64_MAX) + 1;
  graph_numbers.set(handle, number);
  return number;
}

void on_stream(sdk::Callback call, uint64_t* /*user*/, void* /*data*/) {
  // This kind ignores the list of operations.
  if (call.operation != sdk::kSetStream) return;
  launching.stream = call.phase == sdk::Phase::kEnter ? call.first_argument<uint64_t>() : 0;
}

int on_request(uint64_t /*thread*/, uint64_t /*context*/, uint32_t /*kind*/, uint32_t /*operation*/,
               uint64_t internal, uint64_t* external, void* /*data*/) {
  keep_collecting();
  const uint64_t correlation = launching.call != 0 ? launching.call : short_correlation(internal);
  // Work that no known call launched still has a thread, a time and perhaps a batch.
  if (launching.call == 0 && launching.last_noted != correlation) {
    launching.last_noted = correlation;
    gpu::note_launch(correlation, record::now_ticks());
  }
  const bool has_stream = knows_streams && (launching.call != 0 || launching.stream != 0);
  *external = correlation | launching.graph << kCorrelationBits |
              lowest(kStreamBits, launching.stream) << kStreamShift | (has_stream ? kHasStream : 0);
  return 0;
}

std::optional<uint32_t> request_kind(const char* name, uint32_t number_in_v0) {
  if (sdk_version < sdk::kVersion1) return number_in_v0;
  return find_kind(api.query_external_correlation_id_request_kind_name, name);
}

}  // namespace

uint64_t short_correlation(uint64_t internal) { return lowest(kCorrelationBits, internal); }

bool begin_launch(uint64_t correlation, uint64_t graph) {
  if (launching.call != 0) return false;
  launching.call = correlation;
  launching.graph = graph != 0 ? number_of_graph(graph) : 0;
  return true;
}

void end_launch(uint64_t correlation) {
  if (launching.call == correlation) launching.call = launching.graph = 0;
}

void track_origins() {
  constexpr const char* kLost = "the streams of kernels and copies";
  const auto kernels = request_kind("KERNEL_DISPATCH", sdk::v0::kKernelRequest);
  const auto copies = request_kind("MEMORY_COPY", sdk::v0::kCopyRequest);
  if (!kernels || !copies || api.configure_external_correlation_id_request_service == nullptr) return;
  const std::array kinds{*kernels, *copies};
  const sdk::Status status = api.configure_external_correlation_id_request_service(
      context, kinds.data(), kinds.size(), on_request, nullptr);
  if (!succeeded(status, "configure_external_correlation_id_request_service", kLost)) return;
  pthread_atfork(nullptr, nullptr, [] { graph_numbers.abandon(); });
  knows_streams =
      sdk_version >= sdk::kSafeStreamsVersion && subscribe("HIP_STREAM", {}, on_stream, nullptr, kLost);
}

Origin origin_of(const sdk::Work& work, uint64_t queue) {
  const uint64_t word = work.external_correlation;
  return {short_correlation(word != 0 ? word : work.internal_correlation),
          static_cast<int64_t>((word & kHasStream) != 0 ? lowest(kStreamBits, word >> kStreamShift) : queue),
          static_cast<int64_t>(lowest(kGraphBits, word >> kCorrelationBits))};
}

}  // namespace strait::rocm
