// Where each rank's time went, and who talked to whom.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/units.h"
#include "reading/report/html/parts.h"
#include "reading/report/html/plot.h"
#include "reading/report/sections.h"

namespace strait::report::html {
namespace {

using analysis::Messages;
using analysis::RankProfile;
using analysis::RankTimes;

constexpr size_t kOutliers = 4;
constexpr int64_t kMostCells = 64;

constexpr std::array<Colour, 4> kTimeColours{{{"pale", "own code"},
                                              {"grey", "waiting for a core"},
                                              {"blue", "traced calls"},
                                              {"red", "waiting for another rank"}}};

struct Times {
  int64_t own_ns = 0;
  int64_t no_core_ns = 0;  // outside calls, and no part of the own code's time
  int64_t traced_ns = 0;
  int64_t waited_ns = 0;  // a part of the traced time
  int64_t caused_ns = 0;
  int64_t critical_ns = 0;
};

class RankBars {
 public:
  explicit RankBars(const Run& run) {
    if (run.diagnosis != nullptr) {
      diagnosed_ = run.diagnosis->ranks;
      critical_ns_ = run.diagnosis->critical_path.length_ns;
    }
    // Where calls are not matched they are unknown, which a column of zeros would deny.
    has_waits_ = std::ranges::any_of(diagnosed_, [](const RankTimes& rank) { return rank.waited_ns != 0; });
    has_no_core_ = times_of(run.profile.ranks).no_core_ns != 0;
  }

  [[nodiscard]] Times times_of(std::span<const RankProfile> ranks) const {
    Times sum;
    for (const RankProfile& rank : ranks) {
      const RankTimes more = diagnosis_of(rank);
      const int64_t outside_ns = std::max<int64_t>(rank.wall_ns() - rank.traced_ns, 0);
      const int64_t no_core_ns = std::min(more.no_core_ns, outside_ns);
      sum.own_ns += outside_ns - no_core_ns;
      sum.no_core_ns += no_core_ns;
      sum.traced_ns += rank.traced_ns;
      sum.waited_ns += std::min(more.waited_ns, rank.traced_ns);
      sum.caused_ns += more.caused_ns;
      sum.critical_ns += more.critical_ns;
    }
    return sum;
  }

  [[nodiscard]] std::string draw(const std::vector<std::span<const RankProfile>>& groups) const {
    Cells headings{"", "own code", "in calls"};
    if (has_no_core_) headings.emplace_back("no core");
    if (has_waits_) headings.insert(headings.end(), {"waited", "made others wait"});
    if (critical_ns_ != 0) headings.emplace_back("critical path");
    std::vector<Bar> rows;
    for (const std::span<const RankProfile> ranks : groups) {
      const Times sum = times_of(ranks);
      const auto count = static_cast<int64_t>(ranks.size());
      Bar& bar = rows.emplace_back(Bar{name_ranks(ranks.front().rank, ranks.back().rank), {}, {}});
      for (const int64_t part_ns :
           {sum.own_ns, sum.no_core_ns, sum.traced_ns - sum.waited_ns, sum.waited_ns}) {
        bar.parts.push_back(static_cast<double>(part_ns) / static_cast<double>(count));
      }
      bar.figures = {format_duration(sum.own_ns / count), format_duration(sum.traced_ns / count)};
      if (has_no_core_) bar.figures.push_back(format_duration(sum.no_core_ns / count));
      if (has_waits_) {
        bar.figures.insert(bar.figures.end(),
                           {format_duration(sum.waited_ns / count), format_duration(sum.caused_ns / count)});
      }
      if (critical_ns_ != 0) bar.figures.push_back(percent(sum.critical_ns, critical_ns_));
    }
    return bars(headings, rows, kTimeColours);
  }

  // A mean hides the one rank that holds up the others.
  [[nodiscard]] std::string draw_outliers(std::span<const RankProfile> ranks) const {
    std::set<size_t> chosen;
    for (const auto figure : {&Times::caused_ns, &Times::own_ns, &Times::no_core_ns, &Times::traced_ns}) {
      std::vector<std::pair<int64_t, size_t>> order;
      order.reserve(ranks.size());
      for (size_t i = 0; i < ranks.size(); ++i) {
        order.emplace_back(-(times_of(ranks.subspan(i, 1)).*figure), i);
      }
      std::ranges::sort(order);
      for (size_t i = 0; i < kOutliers && order[i].first != 0; ++i) chosen.insert(order[i].second);
    }
    std::vector<std::span<const RankProfile>> groups;
    groups.reserve(chosen.size());
    for (const size_t index : chosen) groups.push_back(ranks.subspan(index, 1));
    return draw(groups);
  }

 private:
  // The diagnosis has only the ranks that joined a job.
  [[nodiscard]] RankTimes diagnosis_of(const RankProfile& rank) const {
    const auto found = std::ranges::lower_bound(diagnosed_, rank.rank, {}, &RankTimes::rank);
    if (found != diagnosed_.end() && found->rank == rank.rank) return *found;
    return {.no_core_ns = rank.no_core.outside_calls_ns};
  }

  std::span<const RankTimes> diagnosed_;
  bool has_no_core_ = false;
  bool has_waits_ = false;
  int64_t critical_ns_ = 0;
};

class HeatMap {
 public:
  explicit HeatMap(const analysis::Profile& profile) : ranks_(profile.world_size) {
    for (const analysis::Traffic& pair : profile.traffic) {
      ranks_ = std::max<int64_t>(ranks_, std::max(pair.from, pair.to) + 1);
    }
    step_ = (ranks_ + kMostCells - 1) / kMostCells;
    side_ = (ranks_ + step_ - 1) / step_;
    cell_ = kWidth / static_cast<double>(side_);
    for (const analysis::Traffic& pair : profile.traffic) {
      Messages& cell = cells_[{pair.from / step_, pair.to / step_}];
      cell = {cell.count + pair.messages, cell.bytes + pair.bytes};
    }
    for (const auto& [at, cell] : cells_) {
      least_bytes_ = std::min(least_bytes_, cell.bytes);
      most_bytes_ = std::max(most_bytes_, cell.bytes);
    }
  }

  [[nodiscard]] std::string note() const {
    return "Bytes from each row's rank to each column's." +
           (step_ > 1 ? fmt::format(" A cell adds up {0} by {0} ranks.", format_count(step_)) : "");
  }

  [[nodiscard]] std::string draw() const {
    std::string markup = rectangle("well", kLeft, kTop, kWidth, kWidth);
    const double gap = side_ <= 16 ? 1.5 : 0;
    for (const auto& [at, cell] : cells_) {
      const auto [from, to] = at;
      markup += rectangle("blue", kLeft + place(to), kTop + place(from), cell_ - gap, cell_ - gap,
                          fmt::format("{} to {}: {} in {}", name(from), name(to), format_bytes(cell.bytes),
                                      format_count(cell.count, "message")),
                          shade(cell.bytes));
    }
    for (int64_t i = 0; i < side_; i += (side_ + 7) / 8) {
      const std::string rank = std::to_string(i * step_);
      markup += label(kLeft + place(i) + cell_ / 2, kTop - 6, rank, "middle") +
                label(kLeft - 6, kTop + place(i) + cell_ / 2 + 4, rank, "end");
    }
    return svg(kLeft + kWidth + 110, kTop + kWidth, markup + draw_scale(), "heat");
  }

 private:
  static constexpr double kLeft = 56;
  static constexpr double kTop = 18;
  static constexpr double kWidth = 380;
  static constexpr double kPalest = 0.2;

  [[nodiscard]] double place(int64_t index) const { return cell_ * static_cast<double>(index); }
  [[nodiscard]] std::string name(int64_t index) const {
    return name_ranks(index * step_, std::min(ranks_, (index + 1) * step_) - 1);
  }
  // The scale is logarithmic, and spans at least a factor of ten, so that nearly equal cells look alike.
  [[nodiscard]] double span() const {
    return std::max(std::log(10.0), std::log1p(most_bytes_) - std::log1p(least_bytes_));
  }
  [[nodiscard]] double shade(uint64_t bytes) const {
    return 1 - (1 - kPalest) * (std::log1p(most_bytes_) - std::log1p(bytes)) / span();
  }

  [[nodiscard]] std::string draw_scale() const {
    constexpr int kSteps = 5;
    std::string markup;
    for (int i = 0; i < kSteps; ++i) {
      const double less =
          std::min(static_cast<double>(most_bytes_), 1e18) / std::exp(span() * i / (kSteps - 1));
      const auto bytes = static_cast<uint64_t>(std::round(less));
      markup += rectangle("blue", kLeft + kWidth + 16, kTop + 22 * i, 14, 22, "", shade(bytes)) +
                label(kLeft + kWidth + 36, kTop + 22 * i + 15, format_bytes(bytes));
    }
    return markup;
  }

  int64_t ranks_;
  int64_t step_;  // ranks to a cell's side
  int64_t side_;
  double cell_;
  std::map<std::pair<int64_t, int64_t>, Messages> cells_;
  uint64_t least_bytes_ = UINT64_MAX;
  uint64_t most_bytes_ = 0;
};

std::string name_sizes(size_t size_class) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (size_class == 0) return "empty";
  return fmt::format("from {} {}", 1U << (size_class - 1) % 10, kUnits.at((size_class - 1) / 10));
}

}  // namespace

std::string draw_rank_times(const Run& run) {
  const RankBars ranks(run);
  std::vector<std::span<const RankProfile>> groups;
  groups.reserve(run.overview.rows.size());
  for (const auto& [row, times] : run.overview.rows) groups.push_back(run.ranks_of(row));
  if (run.grid.ranks_per_row == 1) return section("Time per rank", "", ranks.draw(groups));
  return section("Time per rank", "",
                 subheading("The ranks with the most of each kind of time, and of waits caused") +
                     ranks.draw_outliers(run.profile.ranks) +
                     subheading("All ranks, as means of neighbours") + ranks.draw(groups));
}

std::string draw_traffic(const Run& run) {
  if (run.profile.traffic.empty()) return "";
  const HeatMap map(run.profile);
  const bool lacks_ranks = static_cast<int64_t>(run.profile.ranks.size()) < run.profile.world_size;
  return section("Traffic",
                 map.note() + (lacks_ranks ? " What the ranks that were not recorded sent is unknown." : ""),
                 map.draw());
}

std::string draw_sizes(const Run& run) {
  std::string markup;
  const auto add = [&](const analysis::SizeClasses& classes, analysis::Occupation occupation,
                       const char* title) {
    std::vector<Bar> rows;
    for (size_t i = 0; i < classes.size(); ++i) {
      if (classes[i].count == 0) continue;
      rows.push_back({name_sizes(i),
                      {static_cast<double>(classes[i].count)},
                      {format_count(classes[i].count), format_bytes(classes[i].bytes)}});
    }
    if (rows.empty()) return;
    markup +=
        subheading(title) + bars({"", "count", "bytes"}, rows,
                                 std::span(kOccupationColours).subspan(static_cast<size_t>(occupation), 1));
  };
  add(run.overview.messages, analysis::Occupation::kMessages, "Point to point and one-sided");
  add(run.overview.collectives, analysis::Occupation::kCollectives, "Sent by a rank in a collective");
  return section("Message sizes", "A row goes up to twice its size.", markup);
}

}  // namespace strait::report::html
