// This folder writes a recording, or some of its processes, in other tools' formats. Every writer streams,
// and its file appears whole or not at all. A writer asks what a function means, never what it is called,
// and takes the ends of messages from analysis/endpoints. To add a format, write a function of a Source
// here, and give it a row in the table of output formats.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/console.h"
#include "reading/trace/call.h"
#include "reading/trace/symbols.h"
#include "reading/trace/window.h"

namespace strait::exports {

struct Source {
  const trace::Recording& recording;
  std::span<const trace::Process> processes;
  std::span<const trace::Location> locations;
  Progress* progress = nullptr;
  // Perfetto and rocpd have the whole of every call that overlaps it, and the others the part inside it.
  trace::Window window{};
};

void write_perfetto(const Source& source, const fs::path& path);

// Optiq shifts each database to start at zero. With `anchored`, a region at the job's start keeps the files
// of different ranks in step.
void write_rocpd(const Source& source, const fs::path& path, bool anchored);

// `anchor` is NAME.otf2. NAME.def and the folder NAME are written beside it. Without `force`, they replace
// only an earlier export.
void write_otf2(const Source& source, const fs::path& anchor, bool force = false);

struct ProfileRequest {
  std::vector<std::string> components;
  bool json = false;
  fs::path path;
};

// One pass serves all the requests.
void write_timemory(const Source& source, bool flat, std::span<const ProfileRequest> requests);

inline std::string stream_name(int64_t gpu, int64_t stream) {
  return trace::gpu_name(gpu) + " stream " + std::to_string(stream);
}

// Links a call to the GPU work that it launched; 0 for any other event. The ids of messages are odd, and
// these are even.
inline uint64_t launch_link(const trace::Process& process, const trace::Event& event) {
  constexpr unsigned kCorrelationBits = 38;
  const auto correlation =
      static_cast<uint64_t>(event.get(format::FieldKind::kCorrelation)) % (uint64_t{1} << kCorrelationBits);
  return correlation != 0
             ? (static_cast<uint64_t>(process.unique_pid) << kCorrelationBits | correlation) << 1U
             : 0;
}

// Visits what is known of a call beyond its function's fields, as (index into kExtraNames, number).
template <class Visit>
void for_each_extra(const trace::Process& process, const trace::Call& call, Visit visit) {
  if (call.empty_polls) {
    visit(0, static_cast<int64_t>(call.count));
    visit(1, call.span_ns);
  }
  if (call.state == trace::CallState::kFailed) visit(2, call.error);
  if (call.state == trace::CallState::kOpen) visit(3, 1);
  if (process.measured_usage && call.returned() && !call.function->is_span) {
    visit(4, call.cpu_ns);
    visit(5, call.peak_rss_bytes);
  }
}
inline constexpr std::array<std::string_view, 6> kExtraNames{
    "empty_polls", "polling_span_ns", "error", "open", "cpu_ns", "peak_rss_growth_bytes"};
inline constexpr std::string_view kSiteName = "call_site";

}  // namespace strait::exports
