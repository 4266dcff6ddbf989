// The flags of rocprof-sys that stand for whole sets of settings.
#pragma once

#include <optional>
#include <string>

#include "settings/settings.h"

namespace strait::settings {

// Other flags and the environment win over a preset. False if there is none of that name.
bool apply_preset(std::string_view name, Settings& settings);

// --rocm and --parallel. `words` is what follows the equals sign. False for any other flag.
bool apply_domain_flag(const std::string& flag, const std::optional<std::string>& words, Settings& settings);

}  // namespace strait::settings
