// Writes and reads the files of format/function_plan.h.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "recording/instrument/survey.h"

namespace strait::instrument {

// With its trailer. `environment` has NAME=VALUE.
std::string encode_plan(const Survey& survey, const std::vector<std::string>& environment);

// A copy of the program that carries the plan, in place of any that it had. Throws Error.
void write_instrumented_copy(const fs::path& program, std::string_view plan, const fs::path& copy);

// Empty unless the file is an instrumented copy, and then the environment that it stores, if that can be
// read.
std::optional<std::vector<std::string>> read_instrumented_copy(const fs::path& path);

}  // namespace strait::instrument
