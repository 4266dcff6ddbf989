// What changed between two runs. Times of functions are means over the recorded ranks, so that runs of
// different sizes compare, and so that a change can be set against the run's own length.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reading/analysis/profile.h"
#include "reading/analysis/steps/steps.h"

namespace strait::analysis {

// All that a comparison needs of one run.
struct RunTotals {
  struct Key {
    std::string name;
    std::string layer;
    FunctionKind kind;
    auto operator<=>(const Key&) const = default;
  };

  struct Sampled {
    int64_t self_ns = 0;   // outside traced calls
    int64_t total_ns = 0;  // with all that it calls
    std::string place;     // of its hottest line
  };

  std::string folder;
  uint64_t ranks = 0;  // that were recorded
  uint64_t world_size = 0;
  int64_t run_ns = 0;
  int64_t outside_ns = 0;           // of traced calls
  int64_t no_core_ns = 0;           // the part of that in which a rank waited for a core
  std::map<Key, Totals> functions;  // counts and bytes are sums
  std::map<std::string, Sampled> sampled;
  std::map<std::string, Sampled> libraries;  // with their self time alone
  std::map<std::string, Sampled>
      gpu_lines;  // these two are exact, and have the GPU's time as their self time
  std::map<std::string, Sampled> gpu_operators;
  int64_t period_ns = 0;  // for which a sample stands; 0 without samples
  bool samples_sleep = false;
  std::optional<Steps> steps;
  std::vector<std::string> problems;
  int64_t exit_code = 0;  // of the first rank that failed

  [[nodiscard]] bool was_starved() const;
  // How far chance may have moved a sampled time.
  [[nodiscard]] double sampling_error_ns(int64_t time_ns) const;
};

inline bool have_like_samples(const RunTotals& a, const RunTotals& b) {
  return a.period_ns != 0 && b.period_ns != 0 && a.samples_sleep == b.samples_sleep;
}

// Throws Error if no rank was recorded.
RunTotals total_run(const trace::Recording& recording, std::span<const trace::Location> locations,
                    const Profile& profile);

struct Change {
  int64_t before_ns = 0;
  int64_t after_ns = 0;

  [[nodiscard]] int64_t growth_ns() const { return after_ns - before_ns; }
  // Nothing if there was no time before.
  [[nodiscard]] std::optional<double> growth_pct() const;
  [[nodiscard]] bool exceeds(double threshold_pct) const;
};

struct FunctionChange {
  RunTotals::Key key;
  Totals before;  // all 0 in a run that lacks the function
  Totals after;

  [[nodiscard]] Change time() const { return {before.time_ns, after.time_ns}; }
};

// Of every function, range and kernel of either run, from the one that grew most to the one that shrank most.
std::vector<FunctionChange> compare_functions(const RunTotals& before, const RunTotals& after);

struct SampledChange {
  std::string name;
  std::string place;
  Change self;
  Change total;
  bool is_beyond_chance = false;  // that of the self time
};

// Of RunTotals::sampled or RunTotals::libraries, in the same order. Nothing unless the samples are alike.
std::vector<SampledChange> compare_samples(const RunTotals& before, const RunTotals& after,
                                           std::map<std::string, RunTotals::Sampled> RunTotals::*table);
// The same of RunTotals::gpu_lines or RunTotals::gpu_operators. Nothing unless both runs have them.
std::vector<SampledChange> compare_gpu_times(const RunTotals& before, const RunTotals& after,
                                             std::map<std::string, RunTotals::Sampled> RunTotals::*table);

}  // namespace strait::analysis
