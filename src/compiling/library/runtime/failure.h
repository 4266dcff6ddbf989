#pragma once

#include <strait/library.h>

#include <string>

#include "base/error.h"

namespace strait::runtime {

// All that the runtime throws, but for std::bad_alloc.
class Failure : public Error {
 public:
  Failure(strait_library_status status, const std::string& message) : Error(message), status_(status) {}

  [[nodiscard]] strait_library_status status() const { return status_; }

 private:
  strait_library_status status_;
};

}  // namespace strait::runtime
