// The options in a command of mpirun, mpiexec or srun, and where each program starts.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recording/launch/process.h"

namespace strait::launch {

enum class LauncherKind { kNone, kMpirun, kSrun };

LauncherKind launcher_kind(const std::string& program);

struct LauncherOption {
  std::string name;  // without its dashes
  std::optional<std::string> value;
};

// One part of `a : b`. The numbers are indices into the command.
struct Segment {
  std::vector<LauncherOption> options;
  size_t options_begin = 0;
  size_t options_end = 0;
  size_t program = 0;  // the command's size if there is none

  // The last option with one of these names, which spaces separate. Null if there is none.
  [[nodiscard]] const LauncherOption* find(std::string_view names) const;
};

std::vector<Segment> read_segments(const Command& command, size_t launcher);
size_t end_of_segment(const Command& command, size_t program);

}  // namespace strait::launch
