// What either rule set concludes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace strait::counters {

enum class Status : uint8_t {
  kSkipped,
  kUnavailable,
  kInconclusive,
  kPartialData,
  kNoBottlenecks,
  kBottlenecks
};

// The box of the chart that a finding marks.
enum class Place : uint8_t { kCore, kL1, kShared, kL2, kFabric, kHbm };

struct Finding {
  std::string_view id;
  std::string_view level;
  Place place = Place::kCore;
  std::string_view label;  // for the chart
  std::string_view title;
  std::string condition;
  double measured = 0;
  double threshold = 0;
  std::string_view unit = "%";
  std::string impact;

  // The rest come from Strait's rules only.
  std::string advice;
  std::optional<size_t> kernel;  // index into Measurements::kernels
  std::vector<int64_t> dispatches;
  double duration_ns = 0;  // of those dispatches
  double saving_ns = 0;
  std::vector<std::string_view> merged;  // ids of the rules that also held, for the same cause
};

enum class NodeState : uint8_t { kInactive, kActive, kIndeterminate };

struct NodeResult {
  std::string_view id;
  NodeState state;
  std::optional<double> measured;
};

struct Diagnosis {
  Status status = Status::kSkipped;
  std::string reason;                // for the status, if it needs one
  std::vector<std::string> missing;  // metrics without a value, sorted
  std::vector<Finding> findings;
  // From Strait's rules only: the ids that noise could make or unmake, each with its kernels' indexes.
  std::map<std::string_view, std::set<size_t>> borderline;
  // These two come from the reference tree only.
  std::vector<NodeResult> nodes;
  std::vector<Finding>
      unexplained;  // active parents with no active child: they mark the chart, without advice
};

}  // namespace strait::counters
