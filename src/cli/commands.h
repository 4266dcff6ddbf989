// One function for each command. It gets the words after the command's name, and returns the exit status.
#pragma once

#include <span>
#include <string>

#include "settings/settings.h"

namespace strait::cli {

using Words = std::span<const std::string>;

int run(Words words, settings::Flavour flavour, std::string_view command_name);
// What `strait run -- mpirun ...` inserts before each program. Not for users, so it may change.
int run_inserted(Words words);
inline constexpr const char* kInsertedCommand = "_rank";

int report(Words words);
int export_recording(Words words);
int diff(Words words);
int collect(Words words);
int run_doctor(Words words);
int list_settings(Words words);
int avail(Words words);
int kernel_cache(Words words);
int rocfft_helper(Words words);
int kernel(Words words, settings::Flavour flavour);

// Shared by `strait settings` and rocprof-sys-avail.
enum class SettingsForm : uint8_t { kText, kBrief, kJson, kMarkdown, kCsv, kConfig, kConfigJson, kConfigXml };
std::string render_settings(const settings::Settings& settings, std::span<const settings::Row> rows,
                            SettingsForm form);

// Throws Error if standard output could not be written.
void print(std::string_view text);

}  // namespace strait::cli
