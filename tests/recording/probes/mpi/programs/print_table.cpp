// Prints each traced function: its name, whether its counts are large, and the Param of each parameter.
#include <cstdio>
#include <vector>

#include "recording/format/mpi_functions.h"

int main() {
  using namespace strait::format::mpi;
  for (const Function& function : kFunctions) {
    std::vector<size_t> params(function.arity, static_cast<size_t>(Param::kOther));
    for (size_t param = 0; param < kParamKinds; ++param) {
      if (function.positions[param] != Function::kAbsent) params[function.positions[param]] = param;
    }
    std::printf("%s %d", function.event_type.name.data(), function.large ? 1 : 0);
    for (const size_t param : params) std::printf(" %zu", param);
    std::printf("\n");
  }
}
