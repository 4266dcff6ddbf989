#include <cstdlib>

#include "recording/format/function_plan.h"
#include "recording/launch/layers.h"

namespace strait::launch {
namespace {

// `strait instrument` sets the variable, and so does an instrumented copy in the command.
bool set_up(const settings::Settings& /*settings*/, LayerSetup& /*setup*/) {
  return std::getenv(format::function_plan::kPathVariable) != nullptr;
}

}  // namespace

Layer functions_layer() {
  return {.probe = "libstrait-functions.so",
          .set_up = set_up,
          .only_on_x86_64 = "functions are recorded only on x86-64."};
}

}  // namespace strait::launch
