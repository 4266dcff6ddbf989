// Nested boxes, callers above callees. The style sheet widens the one that has the focus.
#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "reading/report/html/parts.h"
#include "reading/report/sections.h"

namespace strait::report::html {
namespace {

constexpr size_t kMostFrames = 1500;
constexpr std::string_view kNote =
    "Summed over all ranks, with callers above. Click a box to zoom, and the top one to go back.";

class Flame {
 public:
  // Returns the box of that name under `parent`, which is 0 at the top. The name must outlive the graph.
  size_t add(size_t parent, std::string_view name, const analysis::Frame& frame) {
    const auto [entry, is_new] = by_name_.try_emplace({parent, name}, nodes_.size());
    if (is_new) {
      nodes_[parent].children.push_back(entry->second);
      nodes_.push_back({name});
    }
    nodes_[entry->second].frame += frame;
    if (parent == 0) nodes_[0].frame.time_ns += frame.time_ns;
    return entry->second;
  }

  std::string draw() {
    if (nodes_[0].frame.time_ns <= 0) return "";
    std::vector<int64_t> times;
    times.reserve(nodes_.size());
    for (const Node& node : nodes_) times.push_back(node.frame.time_ns);
    std::ranges::sort(times, std::greater());
    too_short_ns_ = times.size() > kMostFrames ? times[kMostFrames] : 0;
    draw_box(nodes_[0], 100);
    return fmt::format(R"({}<div class="flame">{}</div>)",
                       has_open_calls_ ? legend({&kNeverReturned, 1}) : "", markup_);
  }

 private:
  struct Node {
    std::string_view name = "all ranks";
    analysis::Frame frame{};
    std::vector<size_t> children{};
  };

  void draw_box(Node& node, double width_pct) {
    const int64_t time_ns = node.frame.time_ns;
    std::string classes(colour_of(node));
    std::string figures =
        fmt::format("{} ({})", format_duration(time_ns), percent(time_ns, nodes_[0].frame.time_ns));
    if (node.frame.open_calls != 0) {
      has_open_calls_ = true;
      classes += fmt::format(" {}", kNeverReturned.name);
      figures += fmt::format(", with {} that {}", format_count(node.frame.open_calls, "call"),
                             kNeverReturned.meaning);
    }
    markup_ += fmt::format(
        R"(<div tabindex="-1" style="width:{0:.3f}%"><span class="{1}" title="{2}: {3}">{2}</span>)",
        width_pct, classes, escape(node.name), figures);
    std::ranges::stable_sort(node.children, std::greater(),
                             [&](size_t i) { return nodes_[i].frame.time_ns; });
    int64_t inside_ns = 0;
    for (const size_t child : node.children) inside_ns += nodes_[child].frame.time_ns;
    for (const size_t child : node.children) {
      const int64_t child_ns = nodes_[child].frame.time_ns;
      if (child_ns <= too_short_ns_) break;
      // Rounded down, or the last box would wrap to the next line.
      const auto thousandths = __int128_t{child_ns} * 100'000 / std::max({time_ns, inside_ns, child_ns});
      draw_box(nodes_[child], static_cast<double>(thousandths) / 1000);
    }
    markup_ += "</div>\n";
  }

  static std::string_view colour_of(const Node& node) {
    const analysis::Occupation occupation = node.frame.occupation;
    return occupation == analysis::Occupation::kOwnCode
               ? "teal"
               : kOccupationColours.at(static_cast<size_t>(occupation)).name;
  }

  std::vector<Node> nodes_{Node{}};
  std::map<std::pair<size_t, std::string_view>, size_t> by_name_;  // with the parent
  int64_t too_short_ns_ = 0;
  bool has_open_calls_ = false;
  std::string markup_;
};

std::string draw_samples(const Run& run) {
  analysis::Samples samples;
  for (const analysis::RankProfile& rank : run.profile.ranks) samples += rank.samples;
  const std::vector<analysis::NamedStack> stacks =
      analysis::name_stacks(run.recording, run.locations, samples);
  Flame flame;
  for (const auto& [functions, weight] : stacks) {
    size_t box = 0;
    for (size_t i = 0; i < std::min(functions.size(), analysis::kDeepestFrame); ++i) {
      box = flame.add(box, functions[i], {weight.time_ns});
    }
  }
  return section(fmt::format("Flame graph of the sampled {} time", samples.real_time ? "real" : "CPU"), kNote,
                 flame.draw());
}

std::string draw_calls(const Run& run) {
  Flame flame;
  std::vector<size_t> open{0};
  for (const auto& [path, frame] : run.overview.calls) {
    open.resize(path.size());
    open.push_back(flame.add(open.back(), path.back(), frame));
  }
  return section("Flame graph of the traced calls", kNote, flame.draw());
}

}  // namespace

std::string draw_flames(const Run& run) { return draw_samples(run) + draw_calls(run); }

}  // namespace strait::report::html
