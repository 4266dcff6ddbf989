#pragma once

#include <cstdlib>

#include "base/error.h"
#include "base/files.h"

namespace strait {

class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = fs::temp_directory_path() / "strait-test-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw_errno("create", name);
    path = name;
  }
  ~ScratchFolder() { fs::remove_all(path); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  fs::path path;
};

}  // namespace strait
