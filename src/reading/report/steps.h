// The steps and the window, in the terminal and in JSON.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "reading/report/report.h"

namespace strait::report {

// One sentence, or nothing for the whole run.
std::string describe_window(const Subject& subject);

// Sentences about the steps, the phases and the slow steps. None if no steps were found.
std::vector<std::string> describe_steps(const Subject& subject);

// The members `window` and `steps`.
void write_steps(json::Writer& out, const Subject& subject);

}  // namespace strait::report
