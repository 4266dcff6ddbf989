// A search stops early and breaks ties just where Tensile's does, since both decide which solution is found.
#include "compiling/library/runtime/select.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <set>

namespace strait::runtime {
namespace {

double square(double value) { return value * value; }

class Search {
 public:
  Search(const Table& table, const Facts& facts)
      : table_(table), facts_(facts), width_(table.properties.size()), size_(table.entries.size()) {
    for (size_t i = 0; i < width_; ++i) wanted_.at(i) = static_cast<double>(facts[table.properties[i]]);
  }

  const Solution* run() {
    if (size_ == 0) return nullptr;
    const auto no_bound = [](const double*) { return 0.0; };
    switch (table_.distance) {
      case Distance::kEquality: return exact();
      case Distance::kGridBased: return on_grid();
      case Distance::kEuclidean:
        return nearest_by_sum([](double wanted, double key) { return square(wanted - key); });
      case Distance::kManhattan:
        return nearest_by_sum([](double wanted, double key) { return std::abs(wanted - key); });
      case Distance::kRatio:
        return nearest([&](const double* key) { return sum(key, 1, log_ratio); }, no_bound);
      case Distance::kJensenShannon:
        return nearest([&](const double* key) { return divergence(key, 3); },
                       [&](const double* key) { return divergence(key, 1); });
      case Distance::kRandom:
        // Any solution that fits is one that Tensile may draw.
        return nearest([](const double*) { return 1.0; }, no_bound);
    }
    return nullptr;
  }

 private:
  [[nodiscard]] const double* key_at(size_t entry) const { return &table_.keys[entry * width_]; }
  [[nodiscard]] bool is_wanted(const double* key) const {
    return std::equal(key, key + width_, wanted_.begin());
  }
  [[nodiscard]] const Solution* if_it_fits(size_t entry) const {
    const Solution* solution = table_.entries[entry].solution;
    return holds(solution->predicate, facts_) ? solution : nullptr;
  }

  template <class IsBefore>
  [[nodiscard]] size_t first_not(size_t begin, size_t end, IsBefore is_before) const {
    while (begin < end) {
      const size_t middle = begin + (end - begin) / 2;
      if (is_before(key_at(middle))) {
        begin = middle + 1;
      } else {
        end = middle;
      }
    }
    return begin;
  }

  [[nodiscard]] size_t sorted_position() const {
    return first_not(0, size_, [&](const double* key) {
      return std::lexicographical_compare(key, key + width_, wanted_.begin(), wanted_.begin() + width_);
    });
  }

  [[nodiscard]] const Solution* exact() const {
    const size_t entry = sorted_position();
    return entry < size_ && is_wanted(key_at(entry)) ? if_it_fits(entry) : nullptr;
  }

  template <class Term>
  double sum(const double* key, double total, Term term) const {
    for (size_t i = 0; i < width_; ++i) total += term(wanted_[i], key[i]);
    return total;
  }

  static double log_ratio(double wanted, double key) { return std::abs(std::log(wanted / key)); }

  double divergence(const double* key, size_t terms) const {
    double from_wanted = 0;
    double from_key = 0;
    for (size_t i = 0; i < terms; ++i) {
      const double wanted_share = wanted_.at(i) / (wanted_[0] + wanted_[1] + wanted_[2]);
      const double key_share = key[i] / (key[0] + key[1] + key[2]);
      const double mean = (wanted_share + key_share) / 2;
      from_wanted += wanted_share * std::log(wanted_share / mean);
      from_key += key_share * std::log(key_share / mean);
    }
    return from_wanted / 2 + from_key / 2;
  }

  template <class Term>
  const Solution* nearest_by_sum(Term term) {
    return nearest([&](const double* key) { return sum(key, 0, term); },
                   [&](const double* key) { return term(wanted_[0], key[0]); });
  }

  // Upwards from the sorted position, and then downwards. `bound` is what the first size alone adds to a
  // distance.
  template <class Measure, class Bound>
  const Solution* nearest(Measure measure, Bound bound) {
    const Solution* best = nullptr;
    double best_distance = DBL_MAX;
    double best_speed = 0;
    const auto goes_on = [&](size_t entry) {
      const double* key = key_at(entry);
      if (best != nullptr && !(bound(key) < best_distance) && !is_wanted(key)) return false;
      const double distance = measure(key);
      const double speed = table_.entries[entry].speed;
      if (!(distance < best_distance || (distance == best_distance && speed > best_speed))) return true;
      if (const Solution* solution = if_it_fits(entry)) {
        best = solution;
        best_distance = distance;
        best_speed = speed;
      }
      return true;
    };
    const size_t start = sorted_position();
    for (size_t entry = start; entry < size_ && goes_on(entry);) ++entry;
    for (size_t entry = start; entry > 0 && goes_on(entry - 1);) --entry;
    return best;
  }

  // Whole numbers for the tiles that the key's m and n would waste, and a fraction for the distance in k.
  double grid_distance(const double* key) const {
    constexpr double kGridEnd = 32768;
    const double m = wanted_[0];
    const double n = wanted_[1];
    const double steps_m = m <= kGridEnd ? std::ceil(m / key[0]) : 1;
    const double steps_n = n <= kGridEnd ? std::ceil(n / key[1]) : 1;
    const double waste = m <= kGridEnd && n <= kGridEnd
                             ? 100 * steps_m * steps_n / square(m * n / (steps_m * key[0] * steps_n * key[1]))
                             : 10000 * steps_m * steps_n * std::sqrt(square(m - key[0]) + square(n - key[1]));
    return std::round(waste) + std::abs(key[2] - wanted_[2]) / (key[2] + 8 * wanted_[2]);
  }

  // The entries that share the least size at `column` which covers the wanted one, or else the largest.
  [[nodiscard]] std::pair<size_t, size_t> covering(size_t begin, size_t end, size_t column) const {
    const double least = std::min(wanted_.at(column), key_at(end - 1)[column]);
    const size_t first = first_not(begin, end, [&](const double* key) { return key[column] < least; });
    return {first,
            first_not(first, end, [&](const double* key) { return key[column] <= key_at(first)[column]; })};
  }

  // The first point of the grid that covers m and n and has a solution; failing that, the last entry below
  // that fits.
  [[nodiscard]] const Solution* on_grid() const {
    std::pair<size_t, size_t> point{0, 0};
    while (point.second < size_) {
      const auto [begin, end] = covering(point.second, size_, 0);
      point = covering(begin, end, 1);
      const Solution* best = nullptr;
      double best_distance = DBL_MAX;
      for (size_t entry = point.first; entry < point.second; ++entry) {
        const double distance = grid_distance(key_at(entry));
        const Solution* solution = distance < best_distance ? if_it_fits(entry) : nullptr;
        if (solution == nullptr) continue;
        best = solution;
        best_distance = distance;
      }
      if (best != nullptr) return best;
    }
    for (size_t entry = point.first; entry > 0; --entry) {
      if (const Solution* solution = if_it_fits(entry - 1)) return solution;
    }
    return nullptr;
  }

  const Table& table_;
  const Facts& facts_;
  size_t width_;
  size_t size_;
  std::array<double, kMaxProperties> wanted_{};
};

void collect(const Node& node, const Facts& facts, std::set<const Solution*>& seen,
             std::vector<const Solution*>& found) {
  if (!holds(node.predicate, facts)) return;
  const auto consider = [&](const Solution* solution) {
    if (seen.insert(solution).second && holds(solution->predicate, facts)) found.push_back(solution);
  };
  if (node.solution != nullptr) consider(node.solution);
  if (node.shard != nullptr) collect(node.shard->get().root, facts, seen, found);
  if (node.table != nullptr) {
    for (const Table::Entry& entry : node.table->entries) consider(entry.solution);
  }
  for (const Node& row : node.rows) collect(row, facts, seen, found);
}

}  // namespace

const Solution* best_solution(const Node& node, const Facts& facts) {
  if (!holds(node.predicate, facts)) return nullptr;
  if (node.table != nullptr) return Search(*node.table, facts).run();
  if (node.shard != nullptr) return best_solution(node.shard->get().root, facts);
  if (node.solution != nullptr) return holds(node.solution->predicate, facts) ? node.solution : nullptr;
  for (const Node& row : node.rows) {
    if (const Solution* solution = best_solution(row, facts)) return solution;
  }
  return nullptr;
}

std::vector<const Solution*> all_solutions(const Node& node, const Facts& facts) {
  std::set<const Solution*> seen;
  std::vector<const Solution*> found;
  collect(node, facts, seen, found);
  return found;
}

}  // namespace strait::runtime
