// Shows a run to its user: in the terminal, as JSON, and in html/ as a page. diff.h shows how two runs
// differ. The views only format what reading/analysis has worked out, and ask a function's meaning, never its
// name.
//
// To add a section, write one file with a render function for the terminal and a list function for JSON,
// declare them in sections.h, and call them from terminal.cpp and json.cpp. A finding needs nothing here.
#pragma once

#include <cstdio>
#include <span>
#include <string>

#include "reading/analysis/diagnosis.h"
#include "reading/analysis/profile.h"
#include "reading/trace/symbols.h"

namespace strait::report {

struct Subject {
  const trace::Recording& recording;
  const analysis::Profile& profile;
  std::span<const trace::Location> locations;
  const analysis::Diagnosis* diagnosis = nullptr;  // null for the plain summary
};

struct Length {
  // Every table is there. Otherwise those of a healthy run are cut down to one screen.
  bool is_whole = false;
  size_t top = 0;  // the rows of the tables of functions, call sites and ranges; 0 for their usual number

  static Length of_top(int64_t top) { return {top > 0, top > 0 ? static_cast<size_t>(top) : 0}; }
  [[nodiscard]] size_t rows_or(size_t usual) const { return top != 0 ? top : usual; }
};

// Plain ASCII apart from the program's own names. Its length does not grow with the number of ranks.
std::string render_terminal(const Subject& subject, Length length = {});

// docs/outputs.md lists the keys.
void write_json(const Subject& subject, std::FILE* out);

}  // namespace strait::report
