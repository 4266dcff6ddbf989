// A lane for each row of ranks, and one for their GPUs. Each slice of a lane stacks the shares of its time.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/units.h"
#include "reading/report/html/parts.h"
#include "reading/report/html/plot.h"

namespace strait::report::html {
namespace {

using analysis::Grid;
using analysis::kHostOccupations;
using analysis::kOccupations;
using analysis::TimelineRow;

constexpr double kLeft = 128;
constexpr double kWidth = 1010;
constexpr int kLevels = 50;  // of a slice's height
constexpr int kLeastLevel = 3;
constexpr Colour kCriticalPath{"dark", "critical path"};

using Heights = std::array<int, Grid::kSlices>;

// The area under the steps, in slices and levels.
std::string outline(const Heights& heights) {
  std::string path = "M0 0";
  for (size_t i = 0; i < heights.size(); ++i) {
    if (heights[i] != (i != 0 ? heights[i - 1] : 0)) path += fmt::format("H{}V{}", i, heights[i]);
  }
  return path + fmt::format("H{}V0z", heights.size());
}

bool is_used(const analysis::Slices& slices) {
  return std::ranges::any_of(slices, [](int64_t time_ns) { return time_ns != 0; });
}

class Timeline {
 public:
  explicit Timeline(const Run& run) : run_(run) {
    for (const auto& [number, row] : run.overview.rows) {
      has_gpus_ |= std::any_of(row.busy_ns.begin() + kHostOccupations, row.busy_ns.end(), is_used);
    }
    const size_t lanes = run.overview.rows.size() * (has_gpus_ ? 2 : 1);
    lane_ = lanes <= 4 ? 40 : lanes <= 12 ? 26 : 16;
  }

  std::string draw() {
    for (const auto& [number, row] : run_.overview.rows) {
      const std::span<const analysis::RankProfile> ranks = run_.ranks_of(number);
      const double slice_ns = static_cast<double>(run_.grid.slice_ns) * static_cast<double>(ranks.size());
      add_lane(name_ranks(ranks.front().rank, ranks.back().rank), row, slice_ns, 0, kHostOccupations);
      add_open_calls(ranks);
      add_critical_path(ranks.front().rank, ranks.back().rank);
      if (has_gpus_) {
        add_lane(ranks.size() > 1 ? "their GPUs" : "its GPUs", row, slice_ns, kHostOccupations, kOccupations);
      }
    }
    std::vector<Colour> colours{kOccupationColours.back()};
    for (const size_t occupation : used_) colours.push_back(kOccupationColours.at(occupation));
    if (has_open_calls_) colours.push_back(kNeverReturned);
    if (has_path_) colours.push_back(kCriticalPath);
    return legend(colours) +
           svg(kLeft + kWidth, y_ + 20, markup_ + time_axis(kLeft, y_, kWidth, run_.grid, 12));
  }

 private:
  // Threads, or streams, may be busy at once for more than the slice. Then they share its height.
  void add_lane(const std::string& name, const TimelineRow& row, double slice_ns, size_t first, size_t end) {
    const double height = lane_ - 4;
    markup_ +=
        label(kLeft - 8, y_ + height / 2 + 4, name, "end") + rectangle("well", kLeft, y_, kWidth, height);
    markup_ += fmt::format(R"x(<g transform="translate({:g} {:g}) scale({:g} {:g})">)x", kLeft, y_ + height,
                           kWidth / Grid::kSlices, -height / kLevels);
    std::array<Heights, kOccupations> tops{};
    Heights running{};
    for (size_t slice = 0; slice < Grid::kSlices; ++slice) {
      double all_ns = 0;
      for (size_t i = first; i < end; ++i) all_ns += static_cast<double>(row.busy_ns[i][slice]);
      double below_ns = 0;
      for (size_t i = first; i < end; ++i) {
        below_ns += static_cast<double>(row.busy_ns[i][slice]);
        tops[i][slice] = level(below_ns / std::max(all_ns, slice_ns));
      }
      // Any work at all stays visible on a GPU's lane.
      if (first != 0 && all_ns > 0 && tops[end - 1][slice] < kLeastLevel) {
        for (size_t i = row.busy_ns[first][slice] != 0 ? first : end - 1; i < end; ++i) {
          tops[i][slice] = kLeastLevel;
        }
      }
      running[slice] = level(static_cast<double>(row.running_ns[slice]) / slice_ns);
    }
    if (first == 0) add_area(kOccupations, running);
    for (size_t i = end; i-- > first;) {
      if (!is_used(row.busy_ns[i])) continue;
      add_area(i, tops[i]);
      used_.insert(i);
    }
    markup_ += "</g>\n";
    y_ += lane_;
  }

  static int level(double share) {
    return static_cast<int>(std::lround(kLevels * std::clamp(share, 0.0, 1.0)));
  }

  void add_area(size_t occupation, const Heights& heights) {
    const Colour& colour = kOccupationColours.at(occupation);
    markup_ += fmt::format(R"(<path class="{}" d="{}"><title>{}</title></path>)", colour.name,
                           outline(heights), colour.meaning);
  }

  // Around the part of the lane that was just drawn in which some rank was in a call that never returned.
  void add_open_calls(std::span<const analysis::RankProfile> ranks) {
    std::vector<const trace::Call*> calls;
    for (const analysis::RankProfile& rank : ranks) {
      for (const analysis::Whereabouts& where : rank.whereabouts) {
        if (where.call.state == trace::CallState::kOpen && !where.call.function->is_region) {
          calls.push_back(&where.call);
        }
      }
    }
    if (calls.empty()) return;
    const trace::Call& first = *std::ranges::min(calls, {}, &trace::Call::start_ns);
    const double left = x_of(first.start_ns);
    const double right = x_of(std::ranges::max(calls, {}, &trace::Call::end_ns)->end_ns);
    const std::string others = calls.size() > 1 ? " and " + format_count(calls.size() - 1, "later call") : "";
    markup_ += rectangle(kNeverReturned.name, left, y_ - lane_, std::max(right - left, 1.0), lane_ - 4,
                         run_.recording.strings[first.function->name] + others + " never returned");
    has_open_calls_ = true;
  }

  [[nodiscard]] double x_of(int64_t time_ns) const {
    return kLeft + kWidth * static_cast<double>(time_ns - run_.grid.start_ns) /
                       static_cast<double>(run_.grid.length_ns());
  }

  // Under the lane that was just drawn.
  void add_critical_path(int64_t first_rank, int64_t last_rank) {
    if (run_.diagnosis == nullptr || run_.profile.ranks.size() < 2) return;
    std::string path;
    for (const analysis::CriticalPath::Leg& leg : run_.diagnosis->critical_path.legs) {
      if (leg.rank < first_rank || leg.rank > last_rank) continue;
      path += fmt::format("M{:.1f} {:g}h{:.1f}", x_of(leg.start_ns), y_ - 3.2,
                          x_of(leg.end_ns) - x_of(leg.start_ns));
    }
    if (path.empty()) return;
    markup_ += fmt::format(R"(<path class="stroke {}" d="{}"/>)", kCriticalPath.name, path);
    has_path_ = true;
  }

  const Run& run_;
  bool has_gpus_ = false;
  bool has_open_calls_ = false;
  bool has_path_ = false;
  double lane_;
  double y_ = 6;
  std::set<size_t> used_;
  std::string markup_;
};

}  // namespace

std::string draw_timeline(const Run& run) {
  if (run.overview.rows.empty()) return "";
  return section(
      "Timeline",
      fmt::format("Each slice of {} shows how its time was shared.", format_duration(run.grid.slice_ns)),
      Timeline(run).draw());
}

}  // namespace strait::report::html
