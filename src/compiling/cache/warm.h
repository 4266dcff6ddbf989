// Compiles the kernels of a store again for other targets, in a pool of processes.
#pragma once

#include <string>
#include <vector>

#include "compiling/cache/options.h"

namespace strait::cache {

struct Warmed {
  std::string output;
  size_t added = 0;
  size_t failed = 0;
};

// Without `into`, they go to the store itself. Throws Error.
Warmed warm_store(const Options& options, const std::vector<std::string>& targets,
                  const std::optional<std::string>& into, size_t at_once);

}  // namespace strait::cache
