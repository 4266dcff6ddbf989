// Messages for the user. All go to standard error, since standard output belongs to the program.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

namespace strait {

struct Console {
  int verbosity = 0;      // below 0: errors only
  bool silenced = false;  // by the rank filter: errors only
  std::string label = "strait";

  [[nodiscard]] bool shows(int level) const { return !silenced && verbosity >= level; }
  void info(int level, std::string_view message) const;
  void warning(std::string_view message) const;
  void error(std::string_view message) const;
};

// One write, so that the output of several ranks does not interleave.
void write_to_stderr(std::string_view text);

// A line that counts up to 100%. It appears only on a terminal, and only once the work has taken a while.
class Progress {
 public:
  Progress(const Console& console, std::string task, uint64_t total);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // Any thread may call this.
  void advance(uint64_t amount);

 private:
  std::string task_;
  uint64_t total_;
  bool enabled_;
  std::mutex mutex_;
  uint64_t done_ = 0;
  int64_t next_draw_ns_;
  bool drawn_ = false;
};

}  // namespace strait
