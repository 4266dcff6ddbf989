// Compilers run in processes of their own: their memory is then given back, and a crash is only an error.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

namespace strait::builder {

struct Command {
  std::string program;
  std::vector<std::string> words;  // with the name that it is called by
  std::string folder = ".";
  std::string library_folder = {};         // searched first by the loader
  std::vector<std::string> settings = {};  // NAME=VALUE
};

struct Finished {
  int status = 0;   // of wait(2)
  std::string log;  // standard output and error
  uint64_t peak_bytes = 0;
};

// Without the variables that alter a compile. The program dies with this process.
Finished run_command(const Command& command);

// What new processes can use without swapping, within the limits of our control group.
uint64_t available_memory_bytes();

// Starts a command only while all that run would fit, were each as large as the largest so far. One may
// always run.
class MemoryGate {
 public:
  explicit MemoryGate(uint64_t limit_bytes) : limit_bytes_(limit_bytes) {}

  // Any thread may call this.
  Finished run(const Command& command);

 private:
  void leave(uint64_t peak_bytes);

  const uint64_t limit_bytes_;
  std::mutex mutex_;
  std::condition_variable has_left_;
  uint64_t running_ = 0;
  uint64_t each_bytes_ = uint64_t{256} << 20U;
};

}  // namespace strait::builder
