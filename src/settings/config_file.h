#pragma once

#include <string>
#include <vector>

namespace strait::settings {

struct ConfigEntry {
  std::string name;
  std::string value;
  std::string place;  // "file:line", or the file alone
};

// Reads the text, JSON or XML form, told apart by content. A `$env:NAME = value` line sets the environment as
// it is read. Throws UsageError.
std::vector<ConfigEntry> read_config_file(const std::string& path);

}  // namespace strait::settings
