#pragma once

#include "base/error.h"

namespace strait {

// Keeps the error number, so that a caller can tell a size limit or a full disk from other failures.
class WriteError : public Error {
 public:
  explicit WriteError(const std::string& path, int number = errno)
      : Error("cannot write " + path + ": " + std::strerror(number)), number_(number) {}

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

}  // namespace strait
