#include "recording/probes/gpu/api_calls.h"

#include "recording/probes/gpu/options.h"

namespace strait::gpu {
constinit thread_local ThreadCalls thread_calls{};

bool follows_launches() {
  return options().domains.has("kernel_dispatch") || options().domains.has("memory_copy");
}

}  // namespace strait::gpu
