// Where ROCm's programs and libraries are looked for, so that `strait doctor` and the commands agree.
#pragma once

#include <string>
#include <vector>

namespace strait {

// `inside` under ROCM_PATH, if that is set, and under /opt/rocm.
std::vector<std::string> rocm_paths(const std::string& inside);

// "libx.so", and then each soname of it, newest first. A node without the development files has only those.
std::vector<std::string> rocm_library_names(const std::string& name);

}  // namespace strait
