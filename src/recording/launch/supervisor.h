// Runs the user's program as if the launcher were not there.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <memory>

#include "recording/launch/process.h"

namespace strait::launch {

// A child of the launcher that does not outlive this object. It has none of the launcher's descriptors but
// standard error and `kept_fd`, and a name of its own, so that `pkill strait` does not take it for the
// launcher.
class Helper {
 public:
  Helper(const char* name, int kept_fd, const std::function<void()>& work);
  ~Helper();
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;

  [[nodiscard]] pid_t pid() const { return pid_; }
  // Lets it outlive this object.
  void release() { pid_ = 0; }

 private:
  pid_t pid_;
};

class Witness;

class Supervisor {
 public:
  // Starts the program. From here on the launcher holds back signals, so that none can cut its work short.
  Supervisor(const Command& command, const Variables& variables);
  ~Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  [[nodiscard]] pid_t pid() const { return pid_; }
  // While it runs: the program, and the helper that this object has started.
  [[nodiscard]] std::vector<pid_t> children() const;
  // Forwards signals until the program ends. If there is a `tick`, it is called after `interval_s` seconds
  // and on every request to stop, and returns the seconds until it is next due.
  format::RankEnd wait(double interval_s = 0, const std::function<double()>& tick = {},
                       const std::function<void()>& on_child_end = {});
  // Whether somebody asked the program to stop.
  [[nodiscard]] bool was_interrupted() const { return interrupted_; }

 private:
  void forward(const siginfo_t& info);

  std::unique_ptr<Witness> witness_;
  sigset_t held_{};
  sigset_t early_{};  // those that may have arrived before the program existed
  pid_t pid_ = 0;
  bool interrupted_ = false;
};

// Lets Ctrl-C end the launcher again, once the recording is safe.
void allow_interrupt();

}  // namespace strait::launch
