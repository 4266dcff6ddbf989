#pragma once

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <string>

namespace strait {

// The message is for the user: it names the file or setting, the cause and, where there is one, the cure.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The command line or a setting is wrong, and nothing has been run.
class UsageError : public Error {
 public:
  using Error::Error;
};

// Strait's own files are missing, or cannot be used where they are.
class InstallationError : public Error {
 public:
  using Error::Error;
};

// "cannot <action> <path>: <errno's text>"
[[noreturn]] inline void throw_errno(const char* action, const std::string& path, int error = errno) {
  throw Error(std::string("cannot ") + action + " " + path + ": " + std::strerror(error));
}

}  // namespace strait
