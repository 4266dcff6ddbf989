#include "reading/analysis/gpu_lines.h"

#include <algorithm>

#include "base/text.h"
#include "reading/trace/contexts.h"
#include "reading/trace/owners.h"

namespace strait::analysis {
namespace {

using trace::Frame;
using Frames = std::span<const Frame* const>;

constexpr const char* kUnknownLine = "unknown";
constexpr const char* kNoOperator = "outside operators";

// What lies between the two, or nothing.
std::string_view between(std::string_view text, std::string_view start, std::string_view end) {
  if (!text.starts_with(start) || !text.ends_with(end) || text.size() < start.size() + end.size()) return {};
  return text.substr(start.size(), text.size() - start.size() - end.size());
}

// A node of autograd's graph is a class with a member `apply`.
std::string node_of(const Frame& frame) {
  const std::string_view name = between(frame.function, "torch::autograd::", "::apply");
  return std::string(name.substr(name.rfind(':') + 1));
}

// The entry to an operator is named after it and its overload, as in add__Tensor for aten::add_.Tensor.
std::string operator_of(const Frame& frame) {
  const std::string_view name = between(frame.function, "at::_ops::", "::call");
  const auto overload =
      std::ranges::adjacent_find(name, [](char a, char b) { return a == '_' && b >= 'A' && b <= 'Z'; });
  return name.empty() ? "" : "aten::" + std::string(name.begin(), overload);
}

// The outermost, since that is the one which the program called.
std::string find_operation(Frames frames) {
  for (const Frame* frame : frames) {
    if (std::string name = node_of(*frame); !name.empty() && name != "PyNode") return name;
    if (std::string name = operator_of(*frame); !name.empty()) return name;
  }
  return "";
}

bool runs_backward(const Frame* frame) { return frame->function.starts_with("torch::autograd::Engine::"); }
bool starts_backward(const Frame* frame) {
  return frame->is_script && frame->file.find("/torch/autograd/") != std::string::npos;
}
bool is_users_script(const Frame* frame) { return frame->is_script && frame->owner == trace::Owner::kUser; }

// A script's native frames may be those of generated code, which counts as the user's.
void place(Frames frames, GpuOrigin& origin) {
  while (std::ranges::any_of(frames, &Frame::is_script) && !frames.back()->is_script) {
    frames = frames.first(frames.size() - 1);
  }
  if (frames.empty()) return;
  const size_t at = trace::find_users_frame(frames);
  if (is_frameworks(*frames[at]) || frames[at]->owner == trace::Owner::kSystem) return;
  origin.frame = frames[at];
  for (const Frame* frame : frames.subspan(at + 1)) {
    if (frame->is_script && frame->owner == trace::Owner::kLibrary && !is_frameworks(*frame)) {
      origin.inner = frame;
    }
  }
}

GpuTimes::Rows sorted(const std::map<std::string, GpuTime>& times, const char* unknown) {
  if (times.size() == times.count(unknown)) return {};
  GpuTimes::Rows rows(times.begin(), times.end());
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second.time_ns; });
  return rows;
}

}  // namespace

bool is_frameworks(const Frame& frame) {
  if (frame.is_script) {
    const std::string_view package = trace::package_of(frame.file);
    return !package.empty() && is_listed("torch jax jaxlib cupy triton", package);
  }
  return std::ranges::any_of(std::array{"libtorch", "libc10", "libjax", "xla_"},
                             [&](const char* start) { return frame.module.starts_with(start); });
}

std::string GpuOrigin::line() const {
  if (frame == nullptr) return kUnknownLine;
  return inner != nullptr ? trace::place_of(*frame) + " > " + trace::label_of(*inner)
                          : trace::label_of(*frame);
}

GpuOrigin find_origin(const trace::Recording& recording, std::span<const trace::Location> locations,
                      LaunchSite site) {
  const std::vector<const Frame*> frames = trace::context_of(recording, locations, site.site);
  GpuOrigin origin{.operation = find_operation(frames),
                   .is_backward = std::ranges::any_of(frames, runs_backward)};
  place(frames, origin);
  if (std::ranges::any_of(frames, is_users_script)) return origin;
  // The main thread starts a backward pass by filling the first gradient.
  const std::vector<const Frame*> main = trace::context_of(recording, locations, site.main_site);
  if (std::ranges::any_of(main, starts_backward)) {
    origin.is_backward = true;
    if (origin.frame == nullptr || !origin.frame->is_script) place(main, origin);
  }
  return origin;
}

GpuTime& GpuTime::operator+=(const GpuTime& other) {
  count += other.count;
  time_ns += other.time_ns;
  backward_ns += other.backward_ns;
  return *this;
}

GpuTimes sum_gpu_times(const trace::Recording& recording, std::span<const trace::Location> locations,
                       const Profile& profile) {
  std::map<LaunchSite, Launched> launched;
  for (const RankProfile& rank : profile.ranks) {
    for (const auto& [site, work] : rank.gpu.launched) launched[site] += work;
  }
  std::map<std::string, GpuTime> by_line;
  std::map<std::string, GpuTime> by_operator;
  GpuTime whole;
  for (const auto& [site, work] : launched) {
    const GpuOrigin origin = find_origin(recording, locations, site);
    const GpuTime time{work.count, work.time_ns, origin.is_backward ? work.time_ns : 0};
    by_line[origin.line()] += time;
    by_operator[origin.operation.empty() ? kNoOperator : origin.operation] += time;
    whole += time;
  }
  return {sorted(by_line, kUnknownLine), sorted(by_operator, kNoOperator), whole};
}

}  // namespace strait::analysis
