// Several settings choose outputs. This is the one place that weighs them against each other.
#pragma once

#include <string>
#include <vector>

#include "settings/settings.h"

namespace strait::settings {

struct Outputs {
  bool summary = true;
  std::vector<std::string> formats;  // of the files, by their names in reading/outputs/formats.cpp
};

// "pftrace" and "proto" give "perfetto", and "txt" gives "text". Any other word stays.
std::string format_name(const std::string& word);

// Checks for conflicts, and leaves the whole choice in OUTPUT_FORMAT. Call it once every source has been
// read.
void settle_outputs(Settings& settings);

// Of settled settings.
Outputs chosen_outputs(const Settings& settings);
// The profile components that Strait has, of those asked for.
std::vector<std::string> chosen_components(const Settings& settings);

}  // namespace strait::settings
