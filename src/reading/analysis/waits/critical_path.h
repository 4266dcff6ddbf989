// Follows the critical path forwards. Every rank has a path up to now, and when it waits it takes over the
// path of the rank that it waited for. The paths form a tree, whose dead branches are dropped.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "reading/analysis/diagnosis.h"

namespace strait::analysis::waits {

class PathTree {
 public:
  using Path = uint32_t;
  static constexpr Path kNoPath = UINT32_MAX;

  // The paths have no length outside the window.
  explicit PathTree(const trace::Window& window) : window_(window) {}

  // From `start_ns` on, the path is on this rank.
  Path extend(Path path, int64_t rank, int64_t start_ns) {
    nodes_.push_back({path, static_cast<int32_t>(rank), window_.clamp(start_ns)});
    return static_cast<Path>(nodes_.size() - 1);
  }

  [[nodiscard]] bool is_overgrown() const { return nodes_.size() > limit_; }
  // Keeps only these paths, and renumbers them.
  void prune(const std::vector<Path*>& paths);

  // Appends the path to `result`, and adds its time on each rank to `by_rank`. The tree is spent.
  void finish(Path path, int64_t end_ns, CriticalPath& result, std::map<int64_t, int64_t>& by_rank);

 private:
  struct Node {
    Path parent;
    int32_t rank;
    int64_t start_ns;
  };
  // The legs between a node and its parent's, once the nodes that made them are gone.
  struct Past {
    int64_t start_ns = 0;
    std::vector<CriticalPath::Leg> legs;
    size_t sliced = 0;  // how many there were after the last slicing; 0 while they are exact
  };

  void absorb_parent(Path path);

  trace::Window window_;
  std::vector<Node> nodes_;  // parents first
  std::map<Path, Past> pasts_;
  size_t limit_ = size_t{1} << 16U;
};

// Cuts the finished path of one job down to a part, and gives its time on each rank there.
std::map<int64_t, int64_t> narrow(CriticalPath& path, const trace::Window& part);

}  // namespace strait::analysis::waits
