#include <cstdlib>

#include "recording/format/function_plan.h"
#include "recording/launch/layers.h"

namespace strait::launch {

// `strait instrument` sets the variable, and so does an instrumented copy in the command.
LayerSetup set_up_functions(const settings::Settings& /*settings*/) {
  if (std::getenv(format::function_plan::kPathVariable) == nullptr) return {};
#if defined(__x86_64__)
  return {.probes = {"libstrait-functions.so"}};
#else
  return {.warnings = {"functions are recorded only on x86-64."}};
#endif
}

}  // namespace strait::launch
