// This folder reads flags, makes a call and returns the exit status. Anything else belongs to the folder that
// it calls.
//
// To add a command, write a function that gets the words after its name and reads them with Arguments, and
// list it in main.cpp. Its man page and its completion follow from its --help.
#pragma once

#include <span>
#include <string>

#include "base/output_file.h"
#include "settings/settings.h"

namespace strait::cli {

using Words = std::span<const std::string>;

int run(Words words, settings::Flavour flavour, std::string_view command_name);
// What `strait run -- mpirun ...` inserts before each program.
int run_inserted(Words words);
int instrument(Words words, settings::Flavour flavour, std::string_view command_name);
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
int library(Words words);
int tensile_create_library(Words words);

}  // namespace strait::cli
