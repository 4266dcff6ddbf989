// Writes a recording, or some of its processes, in other tools' formats. Every writer streams, and its file
// appears whole or not at all.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/console.h"
#include "trace/call.h"
#include "trace/symbols.h"

namespace strait::exports {

struct Source {
  const trace::Recording& recording;
  std::span<const trace::Process> processes;
  std::span<const trace::Location> locations;
  Progress* progress = nullptr;
};

void write_perfetto(const Source& source, const fs::path& path);

// Optiq shifts each database to start at zero. With `anchored`, a region at the job's start keeps the files
// of different ranks in step.
void write_rocpd(const Source& source, const fs::path& path, bool anchored);

struct ProfileRequest {
  std::vector<std::string> components;
  bool json = false;
  fs::path path;
};

// One pass serves all the requests.
void write_timemory(const Source& source, bool flat, std::span<const ProfileRequest> requests);

// The running totals of the bytes that a process has sent and received, in each layer.
class VolumeCounters {
 public:
  struct Counter {
    std::string name;  // "MPI Comm Send"
    uint64_t bytes = 0;
  };

  explicit VolumeCounters(const trace::Recording& recording);

  [[nodiscard]] const std::vector<Counter>& counters() const { return counters_; }

  // Calls changed(index) for each counter that the call moves.
  template <class Changed>
  void add(const trace::Call& call, Changed changed) {
    std::array<int64_t, 2> moved{};
    call.for_each_transfer([&](const trace::Event& event) {
      moved[0] += event.get(format::FieldKind::kBytesSent);
      moved[1] += event.get(format::FieldKind::kBytesReceived);
    });
    for (const size_t direction : {0U, 1U}) {
      if (moved[direction] == 0) continue;
      const size_t index = first_counter_[call.function->index] + direction;
      counters_[index].bytes += static_cast<uint64_t>(moved[direction]);
      changed(index);
    }
  }

 private:
  std::vector<Counter> counters_;
  std::vector<size_t> first_counter_;  // by Function::index
};

// Visits what is known of a call beyond its function's fields, as (index into kExtraNames, number).
template <class Visit>
void for_each_extra(const trace::Process& process, const trace::Call& call, Visit visit) {
  if (call.empty_polls) {
    visit(0, static_cast<int64_t>(call.count));
    visit(1, call.span_ns);
  }
  if (call.state == trace::CallState::kFailed) visit(2, call.error);
  if (call.state == trace::CallState::kOpen) visit(3, 1);
  if (process.measured_usage && call.returned()) {
    visit(4, call.cpu_ns);
    visit(5, call.peak_rss_bytes);
  }
}
inline constexpr std::array<std::string_view, 6> kExtraNames{
    "empty_polls", "polling_span_ns", "error", "open", "cpu_ns", "peak_rss_growth_bytes"};
inline constexpr std::string_view kSiteName = "call_site";

}  // namespace strait::exports
