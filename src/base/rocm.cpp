#include "base/rocm.h"

#include "base/text.h"

namespace strait {

std::vector<std::string> rocm_paths(const std::string& inside) {
  std::vector<std::string> paths;
  if (const std::string root = environment("ROCM_PATH"); !root.empty()) paths.push_back(root + '/' + inside);
  paths.push_back("/opt/rocm/" + inside);
  return paths;
}

std::vector<std::string> rocm_library_names(const std::string& name) {
  constexpr int kNewestSoname = 9;
  std::vector<std::string> names{name};
  for (int version = kNewestSoname; version >= 0; --version) {
    names.push_back(name + '.' + std::to_string(version));
  }
  return names;
}

}  // namespace strait
