// The user's own kernels: the .s, .hip and .cu files among the logic.
#pragma once

#include <set>

#include "compiling/library/builder/options.h"

namespace strait::builder {

enum class Language : uint8_t { kAssembly, kHip, kCuda };

struct Source {
  fs::path path;
  std::string name;  // from source_root(), where the compilers run, so that no output has the folder in it
  Language language;
  std::vector<compiler::Target> targets;  // for assembly, one for each architecture
};

// Absolute.
fs::path source_root(const Options& options);
bool is_source(const fs::path& path);

// Sorted. Those for none of the targets are left out, and so is assembly that another file includes.
std::vector<Source> find_sources(const Options& options);

// The source with the files that it may include.
struct Contents {
  compiler::Digest digest;
  bool is_complete;  // false if it may read other files, or asks for the time
  std::vector<std::string> headers;
  std::set<std::string> binaries;  // those of them that assembly includes as data
};
Contents read_contents(const Options& options, const Source& source,
                       const std::vector<std::string>& system_folders);

}  // namespace strait::builder
