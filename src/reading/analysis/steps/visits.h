// How often, and when, a thread comes back to each part of the tree of its calling contexts. A visit is an
// unbroken run of calls under one node, so a function that a loop calls once has a visit for each turn,
// however many calls it makes.
#pragma once

#include <cstdint>
#include <vector>

#include "reading/analysis/steps/steps.h"

namespace strait::analysis::steps {

struct Visit {
  int64_t number = -1;
  int64_t since_ns = 0;  // the end of the visit before
  int64_t end_ns = 0;
  int64_t calls = 0;  // that the thread had made by then

  [[nodiscard]] int64_t period_ns() const { return end_ns - since_ns; }
};

// Of one node.
struct Visits {
  Visit last;
  std::vector<Visit> kept;     // in order: the first, those in focus, the last, and an even sample
  std::vector<Visit> longest;  // by their periods
  int64_t outer_count = 0;     // the most visits of any node above it
  // Of the call that ended the last visit.
  const trace::Function* function = nullptr;
  uint32_t site = 0;
  std::vector<uint64_t> path;  // to the node; only once the tree is finished

  [[nodiscard]] int64_t count() const { return last.number + 1; }
};

// A frame's part of a path. `function` is a hash, and `line` is 0 if it is not known.
uint64_t place_in(uint64_t function, int line);
// Whether the two paths part in one function, where the first is further down in the source.
bool is_on_later_line(const Visits& node, const Visits& other);

class VisitTree {
 public:
  using Node = uint32_t;

  explicit VisitTree(const Focus& focus) : focus_(focus), nodes_(1) {}

  // Adds a context, whose first call is about to be added. `path` is outermost first, ends with the peer, and
  // is the start of no other. `since_ns` is when the thread's previous call returned.
  Node add_leaf(std::vector<uint64_t> path, int64_t since_ns);
  void add_call(Node leaf, const trace::Call& call);
  [[nodiscard]] int64_t calls() const { return calls_; }
  [[nodiscard]] size_t leaves() const { return paths_.size(); }

  // The nodes that repeat within the visits of all those above them, and those of one peer among several. The
  // tree is spent.
  std::vector<Visits> finish();

 private:
  // Chains without a branch are one node. Below each leaf is a node that has a visit for every call.
  struct Branch {
    Node parent = 0;
    uint32_t depth = 0;     // in the path, at its lower end
    uint32_t path = 0;      // one of those through it
    uint32_t halvings = 0;  // of its sample
    int64_t least_long_ns = 0;
    Visits visits;
    std::vector<Node> children;
  };

  Node split(Node node, uint32_t depth);
  void end_visit(Branch& branch);
  [[nodiscard]] bool is_kept(const Visit& visit, uint32_t halvings) const;
  void thin(Branch& branch);
  void keep_within_bounds();

  Focus focus_;
  std::vector<Branch> nodes_;  // the root first
  std::vector<std::vector<uint64_t>> paths_;
  // The latest call.
  Node leaf_ = 0;
  const trace::Function* function_ = nullptr;
  uint32_t site_ = 0;
  int64_t end_ns_ = 0;
  int64_t calls_ = 0;

  size_t kept_ = 0;                      // by all nodes
  size_t most_kept_ = size_t{1} << 14U;  // by each
};

}  // namespace strait::analysis::steps
