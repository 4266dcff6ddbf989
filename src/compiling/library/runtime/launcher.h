// Runs a library's solutions on the calling thread's device. Any thread may call any function; each throws
// Failure.
#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "compiling/library/runtime/driver.h"
#include "compiling/library/runtime/library.h"

namespace strait::runtime {

class Launcher {
 public:
  explicit Launcher(const Library& library) : library_(library) {}
  ~Launcher();

  // It lasts as long as the launcher.
  const Device& current_device() { return current_site().device; }
  // Selects, if `solution` is null.
  void launch(strait_library_problem problem, const Solution* solution, strait_library_operands operands,
              void* stream);

 private:
  struct Site {
    Context context;
    Device device;
    std::map<std::string, void*> modules = {};  // by file
    std::map<const Solution*, void*> functions = {};
  };

  Site& current_site();
  void* function_of(const Solution& solution, Site& site);

  const Library& library_;
  std::mutex mutex_;
  std::unique_ptr<Driver> driver_;
  std::deque<Site> sites_;
};

}  // namespace strait::runtime
