// The CUDA driver and the HIP runtime, in the copy that the process has loaded. Neither's header is needed.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "compiling/library/gemm/arguments.h"
#include "compiling/library/runtime/facts.h"

namespace strait::runtime {

// What a module is loaded into: a CUDA context, or a HIP device.
struct Context {
  void* handle = nullptr;
  uint64_t id = 0;  // CUDA uses a handle again, and never an id

  bool operator==(const Context&) const = default;
};

struct Launch {
  std::array<uint32_t, 3> grid;
  uint32_t threads;
  gemm::ArgumentLayout layout;
  alignas(16) std::array<char, gemm::kMaxArgumentBytes> arguments;
};

// All functions but unload() throw Failure.
class Driver {
 public:
  virtual ~Driver() = default;

  // Of the calling thread.
  [[nodiscard]] virtual Context context() const = 0;
  [[nodiscard]] virtual Device describe(const Context& current) const = 0;
  [[nodiscard]] virtual void* load(const std::string& path) const = 0;
  // Null if the module has no such kernel.
  [[nodiscard]] virtual void* find(void* module, const char* kernel) const = 0;
  virtual void launch(void* function, Launch& launch, void* stream) const = 0;
  virtual void unload(const Context& context, void* module) const = 0;
};

// The first that has a device, of those wanted. One that the process has loaded goes first.
std::unique_ptr<Driver> open_driver(bool wants_cuda, bool wants_hip);

}  // namespace strait::runtime
