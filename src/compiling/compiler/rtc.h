// This folder calls the run-time compilers, and finds what decides their output. Anything new that can change
// a compile's result belongs in inputs.cpp, and a new GPU is a row in targets.cpp.
//
// NVRTC and hipRTC, whose interfaces differ only in the prefix of their names and in what a compile produces.
// Neither's header is needed.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiling/compiler/digest.h"

namespace strait::compiler {

enum class Vendor : uint8_t { kNvidia, kAmd };

constexpr const char* prefix_of(Vendor vendor) { return vendor == Vendor::kNvidia ? "nvrtc" : "hiprtc"; }

inline constexpr int kInternalError = 11;  // in both

struct Request {
  std::string source;
  std::string name;
  std::vector<std::string> header_names;
  std::vector<std::string> headers;
  std::vector<std::string> options;
  std::vector<std::string> expressions;  // whose lowered names are wanted
};

// What the two functions <prefix>Get<kind>Size and <prefix>Get<kind> answer.
struct Output {
  int size_status = 0;
  int status = 0;
  std::string bytes;
};

struct Outputs {
  std::map<std::string, Output> by_kind;
  std::map<std::string, std::string> lowered_names;
};

inline constexpr const char* kLogKind = "ProgramLog";
std::span<const char* const> output_kinds(Vendor vendor);

using Program = void*;
using CreateFunction = int(Program*, const char* source, const char* name, int count,
                           const char* const* headers, const char* const* header_names);
using CompileFunction = int(Program, int count, const char* const* options);

// One loaded copy of a compiler.
class Library {
 public:
  // `address` is any in the library.
  Library(Vendor vendor, const void* address) : vendor_(vendor), address_(address) {}
  // On failure dlerror() says why.
  static std::optional<Library> open(Vendor vendor, const std::string& path);

  [[nodiscard]] Vendor vendor() const { return vendor_; }
  [[nodiscard]] std::string path() const;
  // By its name without the prefix; null if this version has none.
  [[nodiscard]] void* find(const std::string& name) const;

  // The same wherever this installation is mounted. hipRTC must have created a program, which loads the rest
  // of it.
  void add_identity(Hasher& hasher) const;

  // Null on failure. Such a program belongs to the caller.
  [[nodiscard]] Program create(const Request& request) const;
  int compile(Program program, const Request& request) const;
  [[nodiscard]] Outputs collect(Program program, const Request& request) const;
  void destroy(Program program) const;

 private:
  template <class Function, class... Arguments>
  int call(const std::string& name, Arguments... arguments) const;

  Vendor vendor_;
  const void* address_;
};

std::vector<const char*> pointers_to(const std::vector<std::string>& texts);

}  // namespace strait::compiler
