#include "reading/analysis/waits/clock_fit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

namespace strait::analysis::waits {
namespace {

// NTP itself never slews a clock by more.
constexpr double kMostDrift = 500e-6;
// What is left for a crossing to take, where there is room.
constexpr double kMarginNs = 5000;
constexpr int kMostRounds = 200;
constexpr int kMostIdleRounds = 10;

bool is_below(Link::Point left, Link::Point middle, Link::Point right) {
  return __int128_t{middle.took_ns - left.took_ns} * (right.at_ns - left.at_ns) <
         __int128_t{right.took_ns - left.took_ns} * (middle.at_ns - left.at_ns);
}

// What is added to a host's times.
struct Line {
  double offset_ns = 0;
  double drift = 0;

  [[nodiscard]] double at(double time_ns) const { return offset_ns + drift * time_ns; }
};

// The drift at which `cost`, which must be convex, is least.
template <class Cost>
double best_drift(Cost cost) {
  double low = -kMostDrift;
  double high = kMostDrift;
  while (high - low > 1e-15) {
    const double left = low + (high - low) * 0.45;
    const double right = high - (high - low) * 0.45;
    const auto left_cost = cost(left);
    const auto right_cost = cost(right);
    // On a plateau, the least drift.
    if (left_cost < right_cost || (left_cost == right_cost && left + right > 0)) {
      high = right;
    } else {
      low = left;
    }
  }
  return (low + high) / 2;
}

// The room that one host's line has while its neighbours' stay put. What it received bounds it from below,
// and what it sent from above.
struct Corridor {
  struct Side {
    std::vector<std::pair<double, double>> bounds;  // when, and by how much; negated for the upper side
    double weight = 0;
    double moment = 0;

    [[nodiscard]] double limit(double drift) const {
      double most = -1e30;
      for (const auto& [at_ns, bound_ns] : bounds) most = std::max(most, bound_ns - drift * at_ns);
      return most;
    }
  };
  Side below;
  Side above;

  [[nodiscard]] double lowest(double drift) const { return below.limit(drift); }
  [[nodiscard]] double highest(double drift) const { return -above.limit(-drift); }
  [[nodiscard]] double slack(const Line& line) const {
    return std::min(line.offset_ns - lowest(line.drift), highest(line.drift) - line.offset_ns);
  }
  [[nodiscard]] double widest_margin() const {
    const auto narrowness = [&](double drift) { return lowest(drift) - highest(drift); };
    return -narrowness(best_drift(narrowness)) / 2;
  }

  // The line that keeps the margin and has the least pull × offset + moment × drift + stiffness × |drift|.
  [[nodiscard]] Line solve(double margin_ns, double pull, double moment, double stiffness) const {
    const auto offset = [&](double drift) {
      return pull > 0 ? lowest(drift) + margin_ns : highest(drift) - margin_ns;
    };
    const double drift = best_drift([&](double d) {
      return std::pair{std::max(lowest(d) - highest(d) + 2 * margin_ns, 0.0),
                       pull * offset(d) + moment * d + stiffness * std::abs(d)};
    });
    return {offset(drift), drift};
  }

  // The middle of the corridor would be wrong by half of any wait that all messages one way share. But a call
  // that blocked for long returns soon after its message left, so the line goes to the side of such calls.
  [[nodiscard]] Line likeliest(double span_ns) const {
    const double widest_ns = widest_margin();
    const double margin_ns = std::min(widest_ns - std::abs(widest_ns) / 8, kMarginNs);
    const double pull = below.weight - above.weight;
    Line line =
        solve(margin_ns, pull, below.moment - above.moment, (below.weight + above.weight) * span_ns / 100);
    if (margin_ns < kMarginNs) line.offset_ns = (lowest(line.drift) + highest(line.drift)) / 2;
    return line;
  }

  // How far from the line the truth can be at this time.
  [[nodiscard]] double doubt(const Line& line, double at_ns) const {
    const double margin_ns = std::min(slack(line), 0.0);
    return std::max(line.at(at_ns) - solve(margin_ns, 1, at_ns, 0).at(at_ns),
                    solve(margin_ns, -1, -at_ns, 0).at(at_ns) - line.at(at_ns)) -
           margin_ns;
  }
};

class Fitter {
 public:
  Fitter(const Links& links, size_t hosts) : lines_(hosts), placed_(hosts, true), links_(hosts) {
    for (const auto& entry : links) {
      links_[entry.first.first].push_back(&entry);
      links_[entry.first.second].push_back(&entry);
      first_ns_ = std::min(first_ns_, static_cast<double>(entry.second.hull.front().at_ns));
      last_ns_ = std::max(last_ns_, static_cast<double>(entry.second.hull.back().at_ns));
    }
  }

  ClockFit fit(bool distrusted) && {
    ClockFit fit;
    const size_t groups = place_all(distrusted || worst_slack_ns() < 0);
    relax();
    fit.backwards_ns = std::llround(std::max(-worst_slack_ns(), 0.0));
    bool is_bounded = groups == 1;
    double doubt_ns = 0;
    for (uint32_t host = 0; host < lines_.size(); ++host) {
      const Line& line = lines_[host];
      fit.corrections.push_back({std::llround(line.offset_ns), line.drift});
      const Corridor corridor = corridor_of(host);
      is_bounded &= !corridor.below.bounds.empty() && !corridor.above.bounds.empty();
      if (is_bounded) {
        doubt_ns = std::max({doubt_ns, corridor.doubt(line, first_ns_), corridor.doubt(line, last_ns_)});
      }
    }
    if (is_bounded) fit.uncertainty_ns = std::llround(doubt_ns) + 1;
    return fit;
  }

 private:
  [[nodiscard]] Corridor corridor_of(uint32_t host) const {
    Corridor corridor;
    for (const auto* entry : links_[host]) {
      const auto& [ends, link] = *entry;
      const bool receives = ends.second == host;
      const uint32_t other = receives ? ends.first : ends.second;
      if (!placed_[other]) continue;
      Corridor::Side& side = receives ? corridor.below : corridor.above;
      side.weight += static_cast<double>(link.weight);
      side.moment += static_cast<double>(link.moment) * 1e3;
      for (const Link::Point& point : link.hull) {
        const auto left_ns = static_cast<double>(point.at_ns);
        const auto took_ns = static_cast<double>(point.took_ns);
        side.bounds.push_back(receives ? std::pair{left_ns + took_ns, lines_[other].at(left_ns) - took_ns}
                                       : std::pair{left_ns, -lines_[other].at(left_ns + took_ns) - took_ns});
      }
    }
    return corridor;
  }

  [[nodiscard]] double worst_slack_ns() const {
    double slack_ns = 0;
    for (uint32_t host = 0; host < lines_.size(); ++host) {
      slack_ns = std::min(slack_ns, corridor_of(host).slack(lines_[host]));
    }
    return slack_ns;
  }

  // Places next the host that has heard most from those that are placed, and said most to them. Returns the
  // number of groups that have nothing to do with each other.
  size_t place_all(bool moves) {
    placed_.assign(lines_.size(), false);
    std::vector<std::pair<uint64_t, uint64_t>> weights(lines_.size());
    const auto tie_of = [&](size_t host) {
      const auto [in, out] = weights[host];
      return std::tuple{!placed_[host], std::min(in, out), in + out};
    };
    size_t groups = 0;
    for (size_t count = 0; count < lines_.size(); ++count) {
      uint32_t host = 0;
      for (uint32_t other = 1; other < lines_.size(); ++other) {
        host = tie_of(other) > tie_of(host) ? other : host;
      }
      if (weights[host].first + weights[host].second == 0) {
        ++groups;
      } else if (moves) {
        lines_[host] = corridor_of(host).likeliest(last_ns_ - first_ns_);
      }
      placed_[host] = true;
      for (const auto* entry : links_[host]) {
        const auto [from, to] = entry->first;
        (from == host ? weights[to].first : weights[from].second) += entry->second.weight;
      }
    }
    return groups;
  }

  // Around a ring of hosts the errors add up, and the last to be placed may have no room left. If no straight
  // lines fit at all, this soon stops gaining.
  void relax() {
    double mark_ns = worst_slack_ns();
    for (int round = 0, idle = 0; round < kMostRounds && idle < kMostIdleRounds && mark_ns < 0; ++round) {
      for (uint32_t host = 0; host < lines_.size(); ++host) {
        const Corridor corridor = corridor_of(host);
        if (corridor.slack(lines_[host]) < kMarginNs) lines_[host] = corridor.likeliest(last_ns_ - first_ns_);
      }
      const double slack_ns = worst_slack_ns();
      idle = slack_ns > 0.9 * mark_ns ? 0 : idle + 1;
      if (idle == 0) mark_ns = slack_ns;
    }
  }

  std::vector<Line> lines_;
  std::vector<bool> placed_;
  std::vector<std::vector<const Links::value_type*>> links_;  // by either host
  double first_ns_ = 1e30;
  double last_ns_ = 0;
};

}  // namespace

void Link::add(Point point) {
  auto right = hull.end();
  while (right != hull.begin() && right[-1].at_ns >= point.at_ns) --right;
  if (right != hull.end() && right->at_ns == point.at_ns) {
    if (right->took_ns <= point.took_ns) return;
    *right = point;
  } else if (right == hull.begin() || right == hull.end() || is_below(right[-1], point, *right)) {
    right = hull.insert(right, point);
  } else {
    return;
  }
  while (hull.end() - right > 2 && !is_below(point, right[1], right[2])) hull.erase(right + 1);
  while (right - hull.begin() >= 2 && !is_below(right[-2], right[-1], point)) right = hull.erase(right - 1);
}

void Link::add(const Crossing& crossing) {
  add(Point{crossing.left_ns, crossing.arrived_ns - crossing.left_ns});
  const uint64_t blocked = static_cast<uint64_t>(crossing.blocked_ns) / 1000 + 1;
  weight += blocked;
  moment += __uint128_t{blocked} * (static_cast<uint64_t>(crossing.left_ns) / 1000);
}

Link& Link::operator+=(const Link& other) {
  for (const Point& point : other.hull) add(point);
  weight += other.weight;
  moment += other.moment;
  return *this;
}

void add_crossings(std::span<const Crossing> crossings, Links& links) {
  // They come by receiver, which has few senders.
  std::array<Links::value_type*, 61> recent{};
  for (const Crossing& crossing : crossings) {
    const std::pair ends{crossing.from, crossing.to};
    Links::value_type*& entry = recent[crossing.from % recent.size()];
    if (entry == nullptr || entry->first != ends) entry = &*links.try_emplace(ends).first;
    entry->second.add(crossing);
  }
}

ClockFit fit_clocks(const Links& links, size_t hosts, bool distrusted) {
  return Fitter(links, hosts).fit(distrusted);
}

}  // namespace strait::analysis::waits
