#include "reading/analysis/steps/visits.h"

#include <algorithm>
#include <span>

namespace strait::analysis::steps {
namespace {

constexpr int64_t kFirstVisits = 16;
constexpr size_t kLongestVisits = 16;
constexpr size_t kMostKeptInTree = size_t{1} << 18U;
constexpr size_t kFewestKept = 64;
constexpr uint64_t kLineBits = (uint64_t{1} << 24U) - 1;

}  // namespace

uint64_t place_in(uint64_t function, int line) { return (function & ~kLineBits) | (line & kLineBits); }

bool is_on_later_line(const Visits& node, const Visits& other) {
  const auto [own, theirs] = std::ranges::mismatch(node.path, other.path);
  return own != node.path.end() && theirs != other.path.end() && *theirs > kLineBits &&
         (*own ^ *theirs) <= kLineBits && *own > *theirs;
}

// So far, the upper part has had the very visits of the lower.
VisitTree::Node VisitTree::split(Node node, uint32_t depth) {
  const auto upper = static_cast<Node>(nodes_.size());
  Branch branch = nodes_[node];
  branch.depth = depth;
  branch.children = {node};
  kept_ += branch.visits.kept.size();
  std::ranges::replace(nodes_[branch.parent].children, node, upper);
  nodes_[node].parent = upper;
  nodes_.push_back(std::move(branch));
  return upper;
}

VisitTree::Node VisitTree::add_leaf(std::vector<uint64_t> path, int64_t since_ns) {
  Node node = 0;
  while (nodes_[node].depth < path.size()) {
    const uint32_t depth = nodes_[node].depth;
    const std::vector<Node>& children = nodes_[node].children;
    const auto child =
        std::ranges::find(children, path[depth], [&](Node each) { return paths_[nodes_[each].path][depth]; });
    if (child == children.end()) break;
    const Branch& branch = nodes_[*child];
    const std::span<const uint64_t> theirs(paths_[branch.path].data(), branch.depth);
    const auto shared = static_cast<uint32_t>(std::ranges::mismatch(theirs, path).in1 - theirs.begin());
    node = shared < branch.depth ? split(*child, shared) : *child;
  }
  if (nodes_[node].depth == path.size()) return nodes_[node].children.front();
  for (const size_t depth : {path.size(), path.size() + 1}) {
    nodes_[node].children.push_back(static_cast<Node>(nodes_.size()));
    nodes_.push_back({.parent = node,
                      .depth = static_cast<uint32_t>(depth),
                      .path = static_cast<uint32_t>(paths_.size()),
                      .visits = {.last = {.end_ns = since_ns}}});
    node = nodes_[node].children.back();
  }
  paths_.push_back(std::move(path));
  return node;
}

// Multiples of the golden ratio spread evenly, and fall in with no period of the program's.
[[gnu::always_inline]] inline bool VisitTree::is_kept(const Visit& visit, uint32_t halvings) const {
  // A step's number may differ from its visit's by one.
  const auto is_near = [&](int64_t step) { return std::abs(visit.number - step) <= 1; };
  const auto holds = [&](int64_t time_ns) { return visit.since_ns <= time_ns && time_ns < visit.end_ns; };
  return static_cast<uint64_t>(visit.number) * 0x9e37'79b9'7f4a'7c15 <= UINT64_MAX >> halvings ||
         visit.number < kFirstVisits ||
         (focus_.steps && (is_near(focus_.steps->first) || is_near(focus_.steps->last))) ||
         holds(focus_.window.start_ns) || holds(focus_.window.end_ns);
}

void VisitTree::thin(Branch& branch) {
  while (branch.visits.kept.size() > most_kept_) {
    ++branch.halvings;
    kept_ -= std::erase_if(branch.visits.kept,
                           [&](const Visit& visit) { return !is_kept(visit, branch.halvings); });
  }
}

void VisitTree::keep_within_bounds() {
  while (kept_ > kMostKeptInTree && most_kept_ > kFewestKept) {
    most_kept_ /= 2;
    for (Branch& branch : nodes_) {
      thin(branch);
      branch.visits.kept.shrink_to_fit();
    }
  }
}

[[gnu::always_inline]] inline void VisitTree::end_visit(Branch& branch) {
  Visits& visits = branch.visits;
  const Visit visit{visits.last.number + 1, visits.last.end_ns, end_ns_, calls_};
  visits.last = visit;
  visits.function = function_;
  visits.site = site_;
  if (visit.period_ns() > branch.least_long_ns && focus_.window.clamp(end_ns_) == end_ns_) [[unlikely]] {
    const auto place =
        std::ranges::upper_bound(visits.longest, visit.period_ns(), std::greater(), &Visit::period_ns);
    visits.longest.insert(place, visit);
    if (visits.longest.size() > kLongestVisits) {
      visits.longest.pop_back();
      branch.least_long_ns = visits.longest.back().period_ns();
    }
  }
  if (!is_kept(visit, branch.halvings)) return;
  visits.kept.push_back(visit);
  ++kept_;
  thin(branch);
  keep_within_bounds();
}

void VisitTree::add_call(Node leaf, const trace::Call& call) {
  Node entered = nodes_[leaf].parent;
  for (Node left = leaf_; left != entered;) {
    if (nodes_[left].depth < nodes_[entered].depth) {
      entered = nodes_[entered].parent;
    } else {
      end_visit(nodes_[left]);
      left = nodes_[left].parent;
    }
  }
  leaf_ = leaf;
  function_ = call.function;
  site_ = call.site;
  end_ns_ = call.end_ns;
  ++calls_;
}

std::vector<Visits> VisitTree::finish() {
  for (Node node = leaf_; node != 0; node = nodes_[node].parent) end_visit(nodes_[node]);
  std::vector<Visits> repeating;
  for (std::vector<Node> pending{0}; !pending.empty();) {
    Branch& branch = nodes_[pending.back()];
    pending.pop_back();
    Visits& visits = branch.visits;
    for (const Node child : branch.children) {
      nodes_[child].visits.outer_count = std::max(visits.outer_count, visits.count());
      pending.push_back(child);
    }
    const bool is_of_peer =
        branch.parent != 0 && nodes_[branch.parent].depth + 1 == paths_[branch.path].size();
    if (visits.count() == visits.outer_count || (visits.count() < visits.outer_count && !is_of_peer)) {
      continue;
    }
    if (visits.kept.back().number != visits.last.number) visits.kept.push_back(visits.last);
    const std::vector<uint64_t>& path = paths_[branch.path];
    visits.path.assign(path.begin(), path.begin() + std::min<ptrdiff_t>(branch.depth, std::ssize(path)));
    repeating.push_back(std::move(visits));
  }
  return repeating;
}

}  // namespace strait::analysis::steps
