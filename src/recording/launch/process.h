// What a launcher does to its own process: it keeps it safe, becomes a program, or ends as one did.
#pragma once

#include <csignal>
#include <string>
#include <vector>

#include "base/files.h"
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

// The file `stat` in the folder that /proc has for a process or a thread. All is empty or 0 if that has gone.
class ProcessStatus {
 public:
  // Counted from the field after the command's name. The time in the kernel follows each of the ticks.
  static constexpr size_t kState = 0;
  static constexpr size_t kParent = 1;
  static constexpr size_t kUserTicks = 11;
  static constexpr size_t kChildrenTicks = 13;
  static constexpr size_t kStartTime = 19;

  explicit ProcessStatus(const fs::path& folder);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string field(size_t index) const { return index < fields_.size() ? fields_[index] : ""; }
  [[nodiscard]] int64_t number(size_t index) const;

 private:
  std::string name_;
  std::vector<std::string> fields_;
};

// The set of this one signal.
sigset_t only(int signal);

}  // namespace strait::launch
