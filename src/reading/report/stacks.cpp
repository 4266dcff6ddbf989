#include "reading/report/stacks.h"

#include <fmt/core.h>

#include <array>

#include "reading/analysis/problems.h"
#include "reading/analysis/stack_groups.h"
#include "reading/report/sections.h"
#include "reading/trace/contexts.h"

namespace strait::report {
namespace {

using analysis::StackGroup;

constexpr size_t kMostGroups = 8;
constexpr size_t kMostFrames = 8;
constexpr int kFrameWidth = 100;

std::vector<StackGroup> groups_of(const Subject& subject) {
  return analysis::group_by_stack(subject.recording, subject.profile, subject.locations);
}

const char* name_of(StackGroup::State state) {
  constexpr std::array kNames{"inside", "polling", "after", "running", "asleep"};
  return kNames.at(static_cast<size_t>(state));
}

std::string describe_frame(const trace::Frame& frame) {
  const bool has_place = frame.line != 0 && (frame.is_script || frame.owner == trace::Owner::kUser);
  return shortened(has_place              ? fmt::format("{} in {}", trace::place_of(frame), frame.function)
                   : frame.module.empty() ? frame.function
                                          : fmt::format("{} in {}", frame.function, frame.module),
                   kFrameWidth);
}

std::string render_group(const Subject& subject, const StackGroup& group) {
  std::string text = fmt::format("  {}{}: {}", shortened(analysis::describe_ranks(group.ranks), 60),
                                 group.is_main_thread ? "" : ", another thread", name_of(group.state));
  if (group.call != nullptr) {
    text += " " + shortened(subject.recording.strings[group.call->name], kLongestName);
  }
  if (group.frames.empty()) return text + '\n';
  text += " at " + describe_frame(*group.frames[trace::find_users_frame(group.frames)]) + '\n';

  std::vector<const trace::Frame*> shown = analysis::telling_frames(group.frames);
  if (shown.back() != group.frames.back()) shown.push_back(group.frames.back());
  for (size_t count = 0; shown.size() > 1 && count < std::min(shown.size(), kMostFrames); ++count) {
    text += "      " + describe_frame(*shown[shown.size() - 1 - count]) + '\n';
  }
  return shown.size() > kMostFrames ? text + "      ...\n" : text;
}

}  // namespace

std::string render_stacks(const Subject& subject) {
  std::vector<StackGroup> groups = groups_of(subject);
  const size_t count = groups.size();
  // The largest group is where the job waits.
  if (count > kMostGroups) groups.erase(groups.begin() + kMostGroups - 1, groups.end() - 1);
  std::string text;
  for (const StackGroup& group : groups) text += render_group(subject, group);
  return text + and_more(count, kMostGroups);
}

bool has_stacks(const Subject& subject) {
  return std::ranges::any_of(groups_of(subject), [](const StackGroup& group) {
    return group.call == nullptr || analysis::telling_frames(group.frames).size() > 1;
  });
}

void list_stacks(json::Writer& out, const Subject& subject) {
  for (const StackGroup& group : groups_of(subject)) {
    const auto list_frames = [&](json::Writer& list) {
      for (size_t left = group.frames.size(); left > 0; --left) {
        list.item(json::object([&](json::Writer& frame) { write_frame(frame, *group.frames[left - 1]); }));
      }
    };
    out.item({{"ranks", group.ranks},
              {"state", name_of(group.state)},
              {"call", group.call != nullptr ? std::optional(subject.recording.strings[group.call->name])
                                             : std::nullopt},
              {"main_thread", group.is_main_thread},
              {"stack", json::list(list_frames)}});
  }
}

}  // namespace strait::report
