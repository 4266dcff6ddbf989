#include "reading/analysis/causes/search.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "reading/trace/contexts.h"

namespace strait::analysis::causes {
namespace {

constexpr double kErrorsToName = 3;
// That the rank was late speaks for the first suspect. It does not for another that the waiting ranks run
// too.
constexpr double kErrorsToNameAnother = 4;
constexpr size_t kMostSuspects = 8;

struct Row {
  SpotId leaf;
  Sums sums;
  std::vector<const Spot*> path;  // a function that recurs is there once, at its innermost line

  [[nodiscard]] auto find(uint32_t function) const {
    return std::ranges::find(path, function, &Spot::function);
  }
  [[nodiscard]] bool has(uint32_t function) const { return find(function) != path.end(); }
};
using Rows = std::vector<const Row*>;

struct Candidate {
  const Spot* spot;
  int64_t excess_ns;
};

Row make_row(const Spots& spots, SpotId leaf, const Sums& sums) {
  Row row{leaf, sums};
  for (const Spot* spot : spots.path_to(leaf)) {
    const auto earlier = std::ranges::find(row.path, spot->function, &Spot::function);
    (earlier != row.path.end() ? *earlier : row.path.emplace_back()) = spot;
  }
  return row;
}

Rows with(Rows rows, uint32_t function) {
  std::erase_if(rows, [&](const Row* row) { return !row->has(function); });
  return rows;
}

Rows without(Rows rows, uint32_t function) {
  std::erase_if(rows, [&](const Row* row) { return row->has(function); });
  return rows;
}

Sums sum_of(const Rows& rows) {
  Sums sum;
  for (const Row* row : rows) sum += row->sums;
  return sum;
}

// The rows' excess by `key_of(row)`, each with its first row. The largest comes first.
template <class KeyOf>
auto rank_by(const Rows& rows, KeyOf key_of) {
  using Key = decltype(key_of(*rows.front()));
  std::map<Key, std::pair<const Row*, int64_t>> by_key;
  for (const Row* row : rows) {
    by_key.try_emplace(key_of(*row), row, 0).first->second.second += row->sums.excess_ns();
  }
  std::vector<std::pair<const Row*, int64_t>> ranked;
  ranked.reserve(by_key.size());
  for (const auto& [key, entry] : by_key) ranked.push_back(entry);
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<const Row*, int64_t>::second);
  return ranked;
}

template <class FrameOf>
std::vector<Suspect::Part> list_parts(Rows rows, FrameOf frame_of) {
  std::erase_if(rows, [&](const Row* row) { return frame_of(*row) == nullptr; });
  std::vector<Suspect::Part> parts;
  for (const auto& [row, excess_ns] :
       rank_by(rows, [&](const Row& each) { return frame_of(each)->function; })) {
    parts.push_back({frame_of(*row), excess_ns});
  }
  return parts;
}

class Searcher {
 public:
  explicit Searcher(const Search& search) : search_(search) {
    for (const auto& [leaf, sums] : search.sums) rows_.push_back(make_row(search.spots, leaf, sums));
    for (const Row& row : rows_) left_.push_back(&row);
    late_ns_ = sum_of(left_).late_ns;
  }

  std::vector<Suspect> find() && {
    std::vector<Suspect> suspects;
    while (suspects.size() < kMostSuspects) {
      whole_ = sum_below(left_, {});
      const std::optional<Candidate> top = largest_below(left_, {});
      if (!top) break;
      const uint32_t function = prefer_a_name(*descend(*top));
      suspects.push_back(describe(function));
      for (const Row* row : with(left_, function)) {
        for (auto spot = row->path.begin(); spot != row->find(function); ++spot) {
          callers_.insert((*spot)->function);
        }
      }
      left_ = without(left_, function);
    }
    return suspects;
  }

 private:
  using ByFunction = std::map<uint32_t, std::pair<const Spot*, Sums>>;

  // Without `outer`, of all functions.
  static ByFunction sum_below(const Rows& rows, std::optional<uint32_t> outer) {
    ByFunction by_function;
    for (const Row* row : rows) {
      for (auto spot = outer ? row->find(*outer) + 1 : row->path.begin(); spot != row->path.end(); ++spot) {
        by_function.try_emplace((*spot)->function, *spot, Sums{}).first->second.second += row->sums;
      }
    }
    return by_function;
  }

  // Where a step lasts nearly a whole fraction of the sampling period, many samples in a row hit the same
  // part of it, and they say less than as many independent ones. This is the variance of such a Markov chain.
  [[nodiscard]] bool is_certain(Sums sums) const {
    if (sums.first_variance > 0 && late_ns_ > 0) {
      const double elsewhere = 1 - static_cast<double>(sums.late_ns) / static_cast<double>(late_ns_);
      sums.variance *= std::max(2 * elsewhere * sums.variance / sums.first_variance - 1, 1.0);
    }
    const bool is_another = left_.size() != rows_.size() && sums.waiting_ns != 0;
    return is_significant(sums, is_another ? kErrorsToNameAnother : kErrorsToName);
  }

  // A function has no excess if the waiting ranks reach it in another way.
  [[nodiscard]] std::optional<Candidate> largest_below(const Rows& rows,
                                                       std::optional<uint32_t> outer) const {
    std::optional<Candidate> best;
    for (const auto& [function, entry] : sum_below(rows, outer)) {
      const Sums& whole = whole_.at(function).second;
      const int64_t excess_ns = std::min(entry.second.excess_ns(), whole.excess_ns());
      if (excess_ns < search_.least_ns || !is_certain(whole)) continue;
      if (!best || excess_ns > best->excess_ns) best = {entry.first, excess_ns};
    }
    return best;
  }

  [[nodiscard]] bool is_driver(const Spot& spot) const {
    return callers_.contains(spot.function) || search_.drivers.contains(spot.frame->function);
  }

  // Whether a few large parts make up nearly all of a function's excess.
  [[nodiscard]] bool falls_apart(uint32_t function) const {
    Rows rows = with(left_, function);
    const int64_t excess_ns = sum_of(rows).excess_ns();
    int64_t parts_ns = 0;
    while (const std::optional<Candidate> part = largest_below(rows, function)) {
      if (part->excess_ns < excess_ns / 4) break;
      parts_ns += part->excess_ns;
      rows = without(rows, part->spot->function);
    }
    return parts_ns >= excess_ns - excess_ns / 8;
  }

  // Goes inwards while one function holds most of the excess, or to the largest of several causes.
  [[nodiscard]] const Spot* descend(Candidate current) const {
    int64_t start_ns = current.excess_ns;
    for (std::set<uint32_t> seen; seen.insert(current.spot->function).second;) {
      const uint32_t function = current.spot->function;
      const std::optional<Candidate> inner = largest_below(with(left_, function), function);
      if (!inner) break;
      if (inner->excess_ns >= start_ns - start_ns / 3) {
        start_ns = std::max(start_ns, inner->excess_ns);
      } else if (is_driver(*current.spot) || falls_apart(function)) {
        start_ns = inner->excess_ns;
      } else {
        break;
      }
      current = *inner;
    }
    return current.spot;
  }

  [[nodiscard]] const Spot* named_caller_of(uint32_t function) const {
    const auto named = [&](const Row& row) -> const Spot* {
      auto spot = row.find(function);
      while (spot != row.path.begin() && !has_name(*(*spot)->frame)) --spot;
      return has_name(*(*spot)->frame) ? *spot : nullptr;
    };
    const auto key_of = [&](const Row& row) {
      return named(row) != nullptr ? named(row)->function : UINT32_MAX;
    };
    return named(*rank_by(with(left_, function), key_of).front().first);
  }

  // In a stripped file, a caller with a name says more than an address, if it has about the same excess.
  [[nodiscard]] uint32_t prefer_a_name(const Spot& found) const {
    const Spot* caller = named_caller_of(found.function);
    if (caller == nullptr || is_driver(*caller)) return found.function;
    const int64_t found_ns = whole_.at(found.function).second.excess_ns();
    const Sums& callers = whole_.at(caller->function).second;
    const bool is_alike = callers.excess_ns() >= found_ns - found_ns / 4 && is_certain(callers);
    return is_alike ? caller->function : found.function;
  }

  [[nodiscard]] Suspect describe(uint32_t function) const {
    const Rows rows = with(left_, function);
    const auto conduct_of = [&](const Row& row) { return search_.spots[row.leaf].conduct; };
    const auto part_of = [&](const Row& row) {
      const auto inner = row.find(function) + 1;
      return inner != row.path.end() ? (*inner)->frame : nullptr;
    };
    const auto line_of = [&](const Row& row) { return (*row.find(function))->frame->line; };
    Suspect suspect{
        .function = function,
        .frame = (*rank_by(rows, line_of).front().first->find(function))->frame,
        .is_rest = callers_.contains(function),
        .manner =
            conduct_of(*rank_by(rows, [&](const Row& row) { return conduct_of(row).manner; }).front().first)
                .manner,
        .sums = sum_of(rows)};
    if (const Spot* caller = has_name(*suspect.frame) ? nullptr : named_caller_of(function)) {
      suspect.caller = caller->frame;
    }
    for (const Row* row : rows) {
      suspect.spots.insert(row->leaf);
      for (auto spot = row->path.begin(); spot <= row->find(function); ++spot) {
        suspect.callers.insert((*spot)->frame->function);
      }
    }
    suspect.parts = list_parts(rows, part_of);
    suspect.callees = list_parts(rows, [&](const Row& row) { return conduct_of(row).callee; });
    return suspect;
  }

  const Search& search_;
  int64_t late_ns_ = 0;  // of all the rows
  std::vector<Row> rows_;
  Rows left_;                   // those that no suspect has
  ByFunction whole_;            // of those
  std::set<uint32_t> callers_;  // of the suspects so far
};

}  // namespace

bool is_significant(const Sums& sums, double errors) {
  return static_cast<double>(sums.excess_ns()) > errors * std::sqrt(sums.variance);
}

std::vector<Suspect> find_suspects(const Search& search) { return Searcher(search).find(); }

}  // namespace strait::analysis::causes
