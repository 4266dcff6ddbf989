// What a launcher does to its own process: it keeps it safe, becomes a program, or ends as one did.
#pragma once

#include <csignal>
#include <string>
#include <vector>

#include "recording/format/manifest.h"

namespace strait::launch {

using Command = std::vector<std::string>;
using Variables = std::vector<std::pair<std::string, std::string>>;

// 0 if the shell could run it, and otherwise the errno that it would get.
int check_runnable(const std::string& program);

// Makes a write fail where it would raise this signal, without changing what the user's program inherits.
void survive(int signal);

// Keeps our files off the numbers of standard streams that are closed. The program still finds them closed.
void reserve_standard_streams();

// Becomes the program. On failure it says why and exits as a shell would.
[[noreturn]] void replace_process(const Command& command);

// Ends this process the way the program ended.
[[noreturn]] void exit_like(const format::RankEnd& end);

// The set of this one signal.
sigset_t only(int signal);

}  // namespace strait::launch
