// Finds the compilers. Each function takes the user's choice, which may be empty, and throws an Error that
// says what to install.
#pragma once

#include <span>
#include <string>

#include "compiling/compiler/digest.h"

namespace strait::builder {

struct Clang {
  std::string path;
  std::string linker;   // ld.lld
  std::string version;  // the line that it prints
  compiler::Digest identity;
};

// The newest on PATH or in ROCm's folder that has an ld.lld.
Clang find_clang(const std::string& chosen = "");

struct Nvrtc {
  std::string path;
  std::string include_folder;  // of its toolkit; empty if it has none
  int major = 0;
  int minor = 0;
  compiler::Digest identity;
};

// In $CUDA_HOME or $CUDA_PATH, then wherever the loader looks, then in /usr/local/cuda.
Nvrtc find_nvrtc(const std::string& chosen = "");

// NVRTC as a program, for `strait library _nvrtc LIBRARY SOURCE CUBIN OPTION...`. Not for users, so it may
// change.
inline constexpr const char* kNvrtcCommand = "_nvrtc";
int run_nvrtc(std::span<const std::string> words);

}  // namespace strait::builder
