#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/files.h"

namespace strait::launch {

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

}  // namespace strait::launch
