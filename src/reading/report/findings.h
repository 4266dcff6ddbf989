// The diagnosis, in the terminal and in JSON.
#pragma once

#include <string>

#include "base/json.h"
#include "reading/report/report.h"

namespace strait::report {

// False for ranks that disagreed on a call, and ran to their ends all the same.
bool ends_in_hang(const Subject& subject);

// Nothing for a subject without a diagnosis.
std::string render_findings(const Subject& subject);

// Ends a summary that is so long that its findings have scrolled away.
std::string render_reminder(const Subject& subject);

// The members that the diagnosis adds to the report's object.
void write_diagnosis(json::Writer& out, const Subject& subject);

// In JSON: "data_loading".
const char* key_of(analysis::Cause::Kind kind);

}  // namespace strait::report
