strait_library(base
  console.cpp files.cpp json.cpp output_file.cpp rocm.cpp scratch_guard.cpp shell.cpp text.cpp units.cpp
  USES fmt::fmt)
target_include_directories(strait_base SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
# RapidJSON 1.1 adds to a null pointer to see that an empty buffer is too small.
set_source_files_properties(json.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
target_precompile_headers(strait_base PRIVATE
  <algorithm> <array> <cmath> <deque> <filesystem> <functional> <map> <memory> <mutex> <optional> <set> <span>
  <string> <unordered_map> <vector> <fmt/core.h>)
