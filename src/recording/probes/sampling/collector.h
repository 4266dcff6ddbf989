// A thread of Strait's that moves samples from the threads' rings to the log, looks at sleeping threads, and
// samples the process. A process that ends before it has a sample leaves no log.
#pragma once

#include <cstdint>

namespace strait::sampling {

// Reads the options and starts, the first time.
void start_once();
// Before the program creates one.
bool samples_new_thread();

// Asked before a fork. Starting the collector allocates, and another of the program's threads may have held
// the allocator's lock. A shell's children only go on to exec. So by default the child of either starts when
// it creates a thread itself, if ever.
bool may_start_in_child();
void start_in_child(bool at_once);

// Ends the sampling that nobody asked for, before the program restricts its system calls.
void step_aside();

enum class Occasion : uint8_t { kUnloading, kExec, kExit };

// Logs what has been sampled, and keeps the collector from writing more while it lasts.
class Collected {
 public:
  explicit Collected(Occasion occasion);
  ~Collected();
  Collected(const Collected&) = delete;
  Collected& operator=(const Collected&) = delete;

  [[nodiscard]] bool holds_lock() const { return holds_lock_; }

 private:
  bool holds_lock_ = false;
};

// While it lasts a library may be unloaded. The addresses that were sampled in it are logged before
// another library can be taken for their owner.
class Unloading {
 public:
  Unloading();
  ~Unloading();
  Unloading(const Unloading&) = delete;
  Unloading& operator=(const Unloading&) = delete;
};

// Capabilities belong to a thread, and the collector has those of the one that started it.
bool has_collectors_capabilities();

// For system calls that need the process to have a single thread. False if there was none to stop.
bool stop_collector();
void start_collector();

}  // namespace strait::sampling
