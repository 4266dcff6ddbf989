// Compiles of NVRTC and hipRTC as entries of the cache.
#pragma once

#include "compiling/cache/cache.h"
#include "compiling/compiler/rtc.h"

namespace strait::cache {

// Set to 1, it makes libstrait-rtc.so cache the compiles of a process, and not only trace them.
inline constexpr const char* kInterceptVariable = "_STRAIT_CACHE_RTC";
inline constexpr const char* kRtcProbe = "libstrait-rtc.so";

// What it takes to repeat a compile, for `strait cache warm`.
struct Recipe {
  compiler::Vendor vendor = compiler::Vendor::kNvidia;
  std::string library;
  std::string working_folder;
  std::vector<std::string> variables;  // NAME=VALUE
  compiler::Request request;
};

struct Compiled {
  Recipe recipe;
  compiler::Outputs outputs;
};

// Nothing for an entry that came through the C API.
std::optional<Compiled> decode_compiled(std::string_view bytes);

struct CompileResult {
  int status = 0;  // the compiler's
  Outcome outcome = Outcome::kUncached;
  std::optional<compiler::Outputs> replayed;  // of a hit, which leaves the program as it was
};

// `compile` is the compiler's function for the program. It is called once, unless this is a hit.
CompileResult compile_cached(Cache& cache, const compiler::Library& library, compiler::Program program,
                             const compiler::Request& request, const std::function<int()>& compile);

// For a command that compiles by itself. With a failure too, the outputs have the log.
struct Made {
  int status;
  Outcome outcome;
  compiler::Outputs outputs;
};
Made make_cached(Cache& cache, const compiler::Library& library, const compiler::Request& request);

}  // namespace strait::cache
