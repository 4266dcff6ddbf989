// The settings and their values, as lists for the user and as config files.
#pragma once

#include <span>
#include <string>

#include "base/json.h"
#include "settings/settings.h"

namespace strait::settings {

enum class Form : uint8_t { kText, kBrief, kJson, kMarkdown, kCsv, kConfig, kConfigJson, kConfigXml };
std::string render(const Settings& settings, std::span<const Row> rows, Form form);

// rocprofiler-systems' metadata.json, which is a config file that also describes the run.
std::string render_with_metadata(const Settings& settings, const json::Value& metadata);

}  // namespace strait::settings
