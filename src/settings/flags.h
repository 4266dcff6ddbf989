#pragma once

#include <span>
#include <string>
#include <vector>

#include "settings/settings.h"

namespace strait::settings {

struct CommandLine {
  bool wants_help = false;
  std::vector<std::string> command;
};

// Reads flags up to the first other word, or up to one or two `--`: some launchers remove one, so users write
// two. Throws UsageError.
CommandLine read_flags(std::span<const std::string> arguments, Settings& settings);

// Flags, then the environment, then config files.
CommandLine read_all_sources(std::span<const std::string> arguments, Settings& settings);

// Arguments that give another process the settings that were made here, on a host that has neither this
// environment nor these files.
std::vector<std::string> as_flags(const Settings& settings);

std::string describe_flags(Flavour flavour);

}  // namespace strait::settings
