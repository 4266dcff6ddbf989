// This folder finds the program's repeating step. visits.h counts how often a thread comes back to each part
// of its calling contexts, main_loop.h picks the loop that the user means, and search.h lets a few ranks vote
// on it. docs/steps.md gives the rules. This file has the result, and what others ask of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "reading/trace/window.h"

namespace strait::analysis {

// Both are included.
struct StepRange {
  int64_t first = 0;
  int64_t last = INT64_MAX;
};

// The part of a run that is asked about. Its edges are known exactly, however long the run is.
struct Focus {
  trace::Window window;
  std::optional<StepRange> steps;  // if it was named by those
};

// Steps count from 0. Each runs from the end of the one before to the end of its own last call.
struct Steps {
  struct End {
    int64_t step = 0;
    int64_t time_ns = 0;
  };
  struct Slow {
    int64_t step = 0;
    int64_t duration_ns = 0;
    int64_t rank = -1;  // that worked longer than the others; -1 if none stands out
  };
  // A point of a plot.
  struct Stretch {
    int64_t first = 0;
    int64_t count = 0;
    int64_t mean_ns = 0;
    int64_t longest_ns = 0;
  };

  // In order, starting with the end of the step before the first. A long run keeps its first and its longest
  // steps and an even sample of the rest, and the times between those are interpolated.
  std::vector<End> ends;
  int64_t warm_up = 0;     // how many of the first steps are not steady yet
  int64_t median_ns = 0;   // of the steady ones
  std::vector<Slow> slow;  // the slowest first

  // Whose calls the times are of, and the call that ends each step.
  int64_t rank = 0;
  trace::StringId function = trace::kEmptyWord;
  uint32_t site = 0;

  [[nodiscard]] int64_t first() const { return ends.front().step + 1; }  // 0, except in a window
  [[nodiscard]] int64_t last() const { return ends.back().step; }
  [[nodiscard]] int64_t count() const { return last() - first() + 1; }
  [[nodiscard]] trace::Window loop() const { return {ends.front().time_ns, ends.back().time_ns}; }
  [[nodiscard]] trace::Window steady() const { return times_of(first() + warm_up, last()); }

  // Nothing before the first step and after the last. It is a binary search.
  [[nodiscard]] std::optional<int64_t> step_at(int64_t time_ns) const;
  // Both steps are included.
  [[nodiscard]] trace::Window times_of(int64_t from_step, int64_t to_step) const;
  // All the steps in order, as at most this many stretches.
  [[nodiscard]] std::vector<Stretch> series(int64_t most) const;
};

// Keeps the steps that lie wholly in the window, and works out `warm_up`, `median_ns` and `slow` for those.
// Nothing if there are none.
std::optional<Steps> summarise(Steps steps, const trace::Window& window);

// "strait export out --steps 27", and "strait export out --from 1200ms --to 1350ms".
std::string export_command(const trace::Recording& recording, int64_t step);
std::string export_command(const trace::Recording& recording, const trace::Window& window);

}  // namespace strait::analysis
