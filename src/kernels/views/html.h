#pragma once

#include <string>

#include "kernels/views/views.h"

namespace strait::report {

// One page with the diagnosis, the memory chart and the kernels of each analysis.
std::string render_kernel_html(Analyses analyses);

}  // namespace strait::report
