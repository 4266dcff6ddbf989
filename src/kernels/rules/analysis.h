// Answers one question about a recording, with the metrics and the diagnosis from a single reading of it.
#pragma once

#include "kernels/metrics.h"
#include "kernels/rules/diagnosis.h"
#include "kernels/workload.h"

namespace strait::counters {

enum class RuleSet : uint8_t { kStrait, kReference };

struct Question {
  fs::path path;
  Selection selection;
  std::vector<std::string> blocks;  // ids of blocks, tables or metrics, or keys; empty for all
  Normalisation normalisation = Normalisation::kPerKernel;
  RuleSet rules = RuleSet::kStrait;
  bool only_lists = false;  // of kernels and dispatches
  // Those of a comparison. An id that this recording's lacks means what it does in theirs.
  std::vector<std::string> architectures;

  // Whether this block, table or metric is asked for, by itself or as a part of another.
  [[nodiscard]] bool covers(std::string_view id) const;
};

struct Analysis {
  Question question;
  Workload workload;
  std::vector<Block> blocks;                        // with only the tables and metrics that were asked for
  std::map<std::string, size_t, std::less<>> keys;  // their places among the values of `measurements`
  Measurements measurements;
  Diagnosis diagnosis;
  std::vector<std::string> warnings;

  [[nodiscard]] Value value(std::string_view key) const;
};

// With only the tables and metrics that are asked for.
std::vector<Block> select_blocks(std::vector<Block> blocks, const Question& question);
// The same, of an architecture. Throws UsageError for an id that is unknown.
std::vector<Block> asked_blocks(const std::string& architecture, const Question& question);

// Throws Error.
Analysis analyse(const Question& question);

}  // namespace strait::counters
