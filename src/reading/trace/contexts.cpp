#include "reading/trace/contexts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "reading/trace/owners.h"

namespace strait::trace {
namespace {

bool is_same_place(const Frame* a, const Frame* b) {
  return a == b || (a->line != 0 && a->line == b->line && a->file == b->file && a->function == b->function);
}

// A handler that runs once the script has ended, such as the one in which mpi4py finalises, has no line.
bool is_at_pythons_exit(std::span<const Frame* const> frames) {
  const auto has = [&](std::string_view name) {
    return std::ranges::count(frames, name, &Frame::function) != 0;
  };
  // The script of a Python whose frames cannot be read still runs under its evaluator.
  return frames.back()->owner == Owner::kSystem && std::ranges::none_of(frames, &Frame::is_script) &&
         (has("Py_FinalizeEx") || (has("Py_RunMain") && !has("_PyEval_EvalFrameDefault")));
}

// The user's frames above a context's own, innermost first.
struct Callers {
  uint32_t site;
  std::vector<const Frame*> frames;
};

// Contexts that end at one line are told apart by the nearest caller in which any of them differ.
void name_callers(std::span<const Callers> contexts, std::vector<Location>& locations) {
  const std::vector<const Frame*>& longest =
      std::ranges::max_element(contexts, {}, [](const Callers& c) { return c.frames.size(); })->frames;
  size_t depth = longest.size();
  for (const Callers& context : contexts) {
    const auto own = std::ranges::mismatch(context.frames, longest, is_same_place).in1;
    if (own != context.frames.end()) depth = std::min<size_t>(depth, own - context.frames.begin());
  }
  for (const Callers& context : contexts) {
    if (depth < context.frames.size()) {
      locations[context.site].label += kFrom + label_of(*context.frames[depth]);
    }
  }
}

}  // namespace

std::vector<const Frame*> frames_of(const Recording& recording, std::span<const Location> locations,
                                    uint32_t stack) {
  std::vector<const Frame*> frames;
  do {
    const std::vector<Frame>& here = locations[recording.stacks[stack].site].frames;
    for (size_t left = here.size(); left > 0; --left) {
      if (frames.empty() || here[left - 1].function != kOwnCode) frames.push_back(&here[left - 1]);
    }
    stack = recording.stacks[stack].caller;
  } while (stack != 0);
  std::reverse(frames.begin(), frames.end());
  return frames;
}

std::vector<const Frame*> context_of(const Recording& recording, std::span<const Location> locations,
                                     uint32_t site) {
  if (site == 0) return {};
  const uint32_t stack = recording.sites[site].stack;
  if (stack == 0) return {&locations[site].frames.back()};
  std::vector<const Frame*> frames = frames_of(recording, locations, stack);
  if (frames.size() > 1 && frames.back()->function == kOwnCode) frames.pop_back();
  return frames;
}

size_t find_users_frame(std::span<const Frame* const> frames) {
  const auto innermost = [&](auto is_wanted) {
    size_t at = frames.size();
    while (at > 0 && !is_wanted(*frames[at - 1])) --at;
    return at;
  };
  // What a tool's wrapper calls is the tool's too.
  const auto wrapper = std::ranges::find(frames, Owner::kWrapper, &Frame::owner);
  if (wrapper != frames.begin()) frames = frames.first(wrapper - frames.begin());
  // Code from a string is the user's under `python -c`. Elsewhere a library has generated it.
  const auto script = std::ranges::find_if(frames, &Frame::is_script);
  size_t end = innermost([&](const Frame& frame) {
    return frame.owner == Owner::kUser &&
           (frame.file != "<string>" || script == frames.end() || (*script)->file == frame.file);
  });
  // An installed program is the user's for want of another.
  const auto first = std::ranges::find_if(
      frames, [](const Frame* frame) { return frame->is_script && frame->owner == Owner::kLibrary; });
  if (end == 0 && first != frames.end()) {
    end = innermost([&](const Frame& frame) {
      return frame.is_script && package_of(frame.file) == package_of((*first)->file);
    });
  }
  if (end == 0) end = innermost([](const Frame& frame) { return frame.owner == Owner::kLibrary; });
  return (end != 0 ? end : frames.size()) - 1;
}

// A function without a symbol is named after its module.
bool has_name(const Frame& frame) {
  return !frame.function.starts_with(frame.module + "+0x") && frame.function != '[' + frame.module + ']' &&
         frame.function != kUnknownCode;
}

std::vector<const Frame*> users_context_of(const Recording& recording, std::span<const Location> locations,
                                           uint32_t site) {
  std::vector<const Frame*> frames = context_of(recording, locations, site);
  if (frames.empty()) return frames;
  frames.resize(find_users_frame(frames) + 1);
  std::erase_if(frames, [owner = frames.back()->owner](const Frame* frame) { return frame->owner != owner; });
  return frames;
}

std::string place_of(const Frame& frame) {
  return frame.file.empty() ? fmt::format("{}+{:#x}", frame.module, frame.address)
                            : fmt::format("{}:{}", fs::path(frame.file).filename().string(), frame.line);
}

std::string label_of(const Frame& frame) {
  return has_name(frame) ? fmt::format("{} ({})", place_of(frame), frame.function) : place_of(frame);
}

std::vector<std::string> parts_of_label(const std::string& label) {
  const size_t at = label.find(kFrom);
  if (at == std::string::npos) return {label};
  return {label.substr(0, at), label.substr(at + std::strlen(kFrom))};
}

void locate_contexts(const Recording& recording, std::vector<Location>& locations) {
  std::map<std::string, std::vector<Callers>> by_label;
  for (uint32_t site = 1; site < recording.sites.size(); ++site) {
    if (recording.sites[site].stack == 0) continue;
    std::vector<const Frame*> frames = users_context_of(recording, locations, site);
    const Frame& frame = *frames.back();
    locations[site] = {
        has_name(frame) ? frame.function : "", frame.file, frame.line, label_of(frame), {frame}};
    if (is_at_pythons_exit(frames)) {
      locations[site].label = "Python's exit";
      continue;
    }
    by_label[locations[site].label].push_back({site, {frames.rbegin() + 1, frames.rend()}});
  }
  for (const auto& [label, contexts] : by_label) name_callers(contexts, locations);
}

}  // namespace strait::trace
