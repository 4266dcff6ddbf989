// Where the ranks of an unfinished job are, grouped by stack.
#pragma once

#include <string>

#include "base/json.h"
#include "reading/report/report.h"

namespace strait::report {

// The lines alone, without a title. Empty if no rank is unfinished.
std::string render_stacks(const Subject& subject);
// Whether any of those stacks is more than the place of a call.
bool has_stacks(const Subject& subject);
void list_stacks(json::Writer& out, const Subject& subject);

}  // namespace strait::report
