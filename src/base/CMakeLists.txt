strait_library(base
  console.cpp files.cpp output_file.cpp rocm.cpp scratch_guard.cpp shell.cpp text.cpp units.cpp
  USES fmt::fmt)
target_precompile_headers(strait_base PRIVATE
  <algorithm> <array> <cmath> <deque> <filesystem> <functional> <map> <memory> <mutex> <optional> <set> <span>
  <string> <unordered_map> <vector> <fmt/core.h>)
