#include "reading/analysis/waits/critical_path.h"

#include <algorithm>
#include <utility>

namespace strait::analysis::waits {
namespace {

using Leg = CriticalPath::Leg;
constexpr auto kMostLegs = static_cast<int64_t>(CriticalPath::kMostLegs);

// A power of two, so that the slices of a longer run hold those of a shorter one whole.
int64_t slice_for(int64_t end_ns) {
  int64_t slice_ns = 1;
  while (slice_ns <= end_ns / kMostLegs) slice_ns *= 2;
  return slice_ns;
}

// Leaves one leg for each slice and rank. It starts with the slice, and is as long as all that it stands for.
void slice(std::vector<Leg>& legs, int64_t slice_ns) {
  std::map<std::pair<int64_t, int64_t>, int64_t> sums;
  for (const Leg& leg : legs) {
    for (int64_t at = leg.start_ns / slice_ns * slice_ns; at < leg.end_ns; at += slice_ns) {
      sums[{at, leg.rank}] += std::min(leg.end_ns, at + slice_ns) - std::max(leg.start_ns, at);
    }
  }
  legs.clear();
  for (const auto& [key, length_ns] : sums) legs.push_back({key.second, key.first, key.first + length_ns});
}

void append(std::vector<Leg>& legs, const Leg& leg) {
  if (!legs.empty() && legs.back().rank == leg.rank && legs.back().end_ns == leg.start_ns) {
    legs.back().end_ns = leg.end_ns;
  } else if (leg.end_ns > leg.start_ns) {
    legs.push_back(leg);
  }
}

// Gives each slice to the rank that has most of it.
std::vector<Leg> outline(std::vector<Leg> legs, int64_t start_ns, int64_t end_ns) {
  const int64_t slice_ns = slice_for(end_ns);
  slice(legs, slice_ns);
  std::vector<Leg> result;
  for (auto first = legs.begin(); first != legs.end();) {
    const auto last =
        std::find_if(first, legs.end(), [&](const Leg& l) { return l.start_ns != first->start_ns; });
    const auto most =
        std::max_element(first, last, [](const Leg& a, const Leg& b) { return a.end_ns < b.end_ns; });
    append(result,
           {most->rank, std::max(most->start_ns, start_ns), std::min(most->start_ns + slice_ns, end_ns)});
    first = last;
  }
  return result;
}

}  // namespace

void PathTree::absorb_parent(Path path) {
  Node& node = nodes_[path];
  const Node& parent = nodes_[node.parent];
  auto entry = pasts_.extract(node.parent);
  Past past = entry ? std::move(entry.mapped()) : Past{};
  const auto own = pasts_.find(path);
  const int64_t end_ns = own != pasts_.end() ? own->second.start_ns : node.start_ns;
  if (!entry) past.start_ns = parent.start_ns;
  if (end_ns > parent.start_ns) past.legs.push_back({parent.rank, parent.start_ns, end_ns});
  if (own != pasts_.end()) {
    past.legs.insert(past.legs.end(), own->second.legs.begin(), own->second.legs.end());
    past.sliced += own->second.sliced;
  }
  if (past.legs.size() > 2 * past.sliced + 4 * CriticalPath::kMostLegs) {
    slice(past.legs, slice_for(node.start_ns));
    past.sliced = past.legs.size();
  }
  pasts_[path] = std::move(past);
  node.parent = parent.parent;
}

void PathTree::prune(const std::vector<Path*>& paths) {
  // A node that only one child needs can be folded into it.
  constexpr uint8_t kShared = 2;
  std::vector<uint8_t> uses(nodes_.size());
  for (const Path* path : paths) {
    if (*path != kNoPath) uses[*path] = kShared;
  }
  for (size_t i = nodes_.size(); i-- > 0;) {
    const Path parent = nodes_[i].parent;
    if (uses[i] != 0 && parent != kNoPath && uses[parent] < kShared) ++uses[parent];
  }
  for (Path i = 0; i < nodes_.size(); ++i) {
    if (uses[i] != 0 && nodes_[i].parent != kNoPath && uses[nodes_[i].parent] == 1) absorb_parent(i);
  }
  std::vector<Path> moved(nodes_.size(), kNoPath);
  Path kept = 0;
  for (Path i = 0; i < nodes_.size(); ++i) {
    if (uses[i] != kShared) continue;
    if (nodes_[i].parent != kNoPath) nodes_[i].parent = moved[nodes_[i].parent];
    nodes_[kept] = nodes_[i];
    moved[i] = kept++;
  }
  nodes_.resize(kept);
  for (auto& [path, past] : std::exchange(pasts_, {})) {
    if (moved[path] != kNoPath) pasts_.emplace_hint(pasts_.end(), moved[path], std::move(past));
  }
  for (Path* path : paths) {
    if (*path != kNoPath) *path = moved[*path];
  }
  limit_ = std::max(limit_, size_t{8} * kept);
}

void PathTree::finish(Path path, int64_t end_ns, CriticalPath& result, std::map<int64_t, int64_t>& by_rank) {
  if (path == kNoPath) return;
  end_ns = window_.clamp(end_ns);
  path = extend(path, 0, end_ns);
  prune({&path});
  const Past& past = pasts_[path];
  for (const Leg& leg : past.legs) {
    by_rank[leg.rank] += leg.end_ns - leg.start_ns;
    result.length_ns += leg.end_ns - leg.start_ns;
  }
  for (const Leg& leg : past.sliced != 0 ? outline(past.legs, past.start_ns, end_ns) : past.legs) {
    append(result.legs, leg);
  }
  if (result.legs.size() > CriticalPath::kMostLegs) {
    result.legs = outline(result.legs, result.legs.front().start_ns, end_ns);
  }
  result.shares = past.legs;
  result.slice_ns = past.sliced != 0 ? slice_for(end_ns) : 0;
  if (past.sliced != 0) slice(result.shares, result.slice_ns);
}

std::map<int64_t, int64_t> narrow(CriticalPath& path, const trace::Window& part) {
  std::map<int64_t, int64_t> by_rank;
  if (path.legs.empty()) return by_rank;
  const trace::Window whole{path.legs.front().start_ns, path.legs.back().end_ns};
  path.length_ns = 0;
  for (const Leg& share : path.shares) {
    const int64_t start_ns = whole.clamp(share.start_ns);
    const int64_t end_ns = whole.clamp(path.slice_ns != 0 ? share.start_ns + path.slice_ns : share.end_ns);
    const int64_t time_ns =
        scaled(share.end_ns - share.start_ns, part.clamp(end_ns) - part.clamp(start_ns), end_ns - start_ns);
    if (time_ns != 0) by_rank[share.rank] += time_ns;
    path.length_ns += time_ns;
  }
  for (const Leg& leg : std::exchange(path.legs, {})) {
    append(path.legs, {leg.rank, part.clamp(leg.start_ns), part.clamp(leg.end_ns)});
  }
  return by_rank;
}

}  // namespace strait::analysis::waits
