// The diagnosis, in the terminal and in JSON.
#pragma once

#include <string>
#include <vector>

#include "reading/report/report.h"

namespace strait::report {

// Nothing for a subject without a diagnosis.
std::string render_findings(const Subject& subject);

// The members that the diagnosis adds to the JSON object, each after a comma.
std::string diagnosis_json(const Subject& subject);

}  // namespace strait::report
