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

// Plain ASCII apart from the program's own names. Its length does not grow with the number of ranks.
std::string render_terminal(const Subject& subject);

// docs/outputs.md lists the keys.
void write_json(const Subject& subject, std::FILE* out);

}  // namespace strait::report
