// Runs the user's program as if the launcher were not there.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "format/manifest.h"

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

// A child of the launcher that does not outlive this object. It has none of the launcher's descriptors but
// standard error and `kept_fd`, and a name of its own, so that `pkill strait` does not take it for the
// launcher.
class Helper {
 public:
  Helper(const char* name, int kept_fd, const std::function<void()>& work);
  ~Helper();
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;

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
  // Forwards signals until the program ends. `tick` is called every `interval_s` seconds, if there is one.
  format::RankEnd wait(double interval_s = 0, const std::function<void()>& tick = {});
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
