#include "reading/analysis/sampled_work.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string_view>

#include "reading/analysis/causes/manner.h"
#include "reading/analysis/sample.h"
#include "reading/trace/contexts.h"
#include "reading/trace/owners.h"

namespace strait::analysis {
namespace {

using State = WorkFunction::State;
using trace::Frame;
using trace::Owner;

constexpr std::string_view kImporting = "importing modules";

std::string_view library_of(const Frame& frame) {
  if (is_standard_script(frame)) return "Python's standard library";
  if (frame.function == trace::kOwnCode || frame.module.empty()) return frame.function;
  const std::string_view package = frame.is_script ? trace::package_of(frame.file) : "";
  return package.empty() ? frame.module : package;
}

// Under a script's frame, the interpreter and the system only do what that line says.
const Frame& running_frame(std::span<const Frame* const> frames) {
  size_t end = frames.size();
  while (end > 0 && !frames[end - 1]->is_script && frames[end - 1]->owner == Owner::kSystem) --end;
  return end != 0 && frames[end - 1]->is_script ? *frames[end - 1] : *frames.back();
}

// A language's own library, and the templates that a program was compiled with, only do what their caller
// says.
const Frame& charged_frame(std::span<const Frame* const> frames) {
  size_t end = frames.size();
  while (end > 0 && is_in_runtime(*frames[end - 1])) --end;
  if (end != 0 && frames[end - 1]->owner != Owner::kSystem) frames = frames.first(end);
  const Frame& running = running_frame(frames);
  const auto callers =
      frames.first(std::ranges::find(frames, &running) - frames.begin()) | std::views::reverse;
  const bool is_template = !running.is_script && running.owner == Owner::kLibrary;
  const auto caller = std::ranges::find_if(callers, [&](const Frame* frame) {
    if (is_template) return frame->owner == Owner::kUser && frame->module == running.module;
    return is_standard_script(running) && frame->is_script && frame->owner != Owner::kSystem;
  });
  return caller != callers.end() ? **caller : running;
}

// A thread of MPI's or NCCL's own may spin all the time, and holds nobody up by that.
bool is_helper(std::span<const Frame* const> frames) {
  const auto is_systems = [](const Frame* frame) {
    return frame->owner == Owner::kSystem && !frame->is_script;
  };
  return is_in_runtime(*frames.front()) && frames.front()->function != "__libc_start_main" &&
         std::ranges::all_of(frames, is_systems) && causes::is_communicating(frames);
}

class WorkSums {
 public:
  WorkSums(const trace::Recording& recording, std::span<const trace::Location> locations)
      : recording_(recording), locations_(locations) {
    for (const trace::Function& function : recording.functions) {
      if (!function.is_region && !function.is_span && !function.hidden) {
        traced_.insert(recording.strings[function.name]);
      }
    }
  }

  void add_contexts(const RankProfile& rank) {
    for (const auto& [key, totals] : rank.sites) {
      const std::string_view name = traced_name(recording_.strings[key.first]);
      if (!name.empty()) calls_by_context_.emplace(recording_.sites[key.second].stack, name);
    }
  }

  void add(uint32_t stack, const SampleWeight& weight, bool omits_helpers) {
    const std::vector<const Frame*> frames = trace::frames_of(recording_, locations_, stack);
    if (omits_helpers && is_helper(frames)) return;
    work_.whole += weight;
    if (const std::optional<TracedCall> call = find_traced_call(stack)) {
      lines_[{{call->name}, State::kInCall}][{}] += weight.time_ns;
      libraries_[call->library].in_calls_ns += weight.time_ns;
      return;
    }
    const auto users = frames.begin() + static_cast<std::ptrdiff_t>(trace::find_users_frame(frames));
    const Frame& own = **users;
    const bool imports =
        std::any_of(users + 1, frames.end(), [](const Frame* frame) { return is_importer(*frame); });
    const int64_t running_ns = weight.time_ns - weight.asleep_ns;
    if (imports) {
      lines_[{{kImporting, own.file}, State::kRunning}][{own.file, own.line}] += weight.time_ns;
    } else {
      charge(charged_frame(frames), State::kRunning, running_ns);
      charge(own, State::kAsleep, weight.asleep_ns);
    }
    if (running_ns > 0) libraries_[library_of(running_frame(frames))].running_ns += running_ns;
    if (weight.asleep_ns > 0) libraries_[library_of(own)].asleep_ns += weight.asleep_ns;
  }

  SampledWork take() {
    for (const auto& [key, lines] : lines_) {
      const auto [file, line] = std::ranges::max_element(lines, {}, &Lines::value_type::second)->first;
      int64_t time_ns = 0;
      for (const auto& [place, part_ns] : lines) time_ns += part_ns;
      work_.functions.push_back({std::string(key.first.name), key.second, time_ns, std::string(file), line});
    }
    for (auto& [name, library] : libraries_) {
      library.name = name;
      work_.libraries.push_back(std::move(library));
    }
    std::ranges::stable_sort(work_.functions, std::greater(), &WorkFunction::time_ns);
    std::ranges::stable_sort(work_.libraries, std::greater(), &WorkLibrary::time_ns);
    return std::move(work_);
  }

 private:
  using Lines = std::map<std::pair<std::string_view, int>, int64_t>;
  struct TracedCall {
    std::string_view name;
    std::string_view library;
  };

  // Libraries give a function a second name for tools, with one more letter in front.
  [[nodiscard]] std::string_view traced_name(std::string_view function) const {
    auto found = traced_.find(function);
    if (found == traced_.end() && (function.starts_with('P') || function.starts_with('p'))) {
      found = traced_.find(function.substr(1));
    }
    return found != traced_.end() ? *found : "";
  }

  // The outermost one, unless it has called back into the program. A tail call may leave no frame with its
  // name, and not every call has a context, so either shows it.
  [[nodiscard]] std::optional<TracedCall> find_traced_call(uint32_t stack) const {
    std::optional<TracedCall> call;
    std::string_view library = trace::kOwnCode;
    std::set<std::string_view> users_modules;
    std::set<std::string_view> in_call;
    for (const uint32_t innermost = stack; stack != 0; stack = recording_.stacks[stack].caller) {
      const auto context = calls_by_context_.find(stack);
      if (context != calls_by_context_.end() && stack != innermost) {
        call = {context->second, library};
        in_call = users_modules;
      }
      const trace::Location& location = locations_[recording_.stacks[stack].site];
      const Frame& frame = location.frames.front();
      if (frame.function != trace::kOwnCode) library = library_of(frame);
      if (frame.owner == Owner::kUser) {
        if (in_call.contains(frame.module)) return std::nullopt;
        users_modules.insert(frame.module);
      } else if (const std::string_view name = traced_name(location.function); !name.empty()) {
        call = {name, library};
        in_call = users_modules;
      }
    }
    return call;
  }

  void charge(const Frame& frame, State state, int64_t time_ns) {
    if (time_ns > 0) lines_[{identity_of(frame), state}][{frame.file, frame.line}] += time_ns;
  }

  const trace::Recording& recording_;
  std::span<const trace::Location> locations_;
  std::set<std::string_view> traced_;
  std::map<uint32_t, std::string_view> calls_by_context_;
  std::map<std::pair<FunctionIdentity, State>, Lines> lines_;
  std::map<std::string_view, WorkLibrary> libraries_;
  SampledWork work_;
};

}  // namespace

SampledWork sum_sampled_work(const trace::Recording& recording, std::span<const trace::Location> locations,
                             std::span<const RankProfile> ranks) {
  Samples samples;
  for (const RankProfile& rank : ranks) samples += rank.samples;
  if (samples.stacks.empty()) return {};
  WorkSums sums(recording, locations);
  for (const RankProfile& rank : ranks) sums.add_contexts(rank);
  for (const auto& [stack, weight] : samples.stacks) sums.add(stack, weight, samples.real_time);
  return sums.take();
}

}  // namespace strait::analysis
