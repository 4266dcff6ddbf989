// This folder builds a kernel library. build.cpp calls the steps in order, and a new step is a file that it
// calls.
//
// logic files -> plan -> generate -> compile -> catalogs
#pragma once

#include <set>

#include "compiling/library/builder/options.h"

namespace strait::builder {

inline constexpr const char* kManifest = "TensileManifest.txt";

struct Summary {
  std::vector<std::string> outputs;  // the names in OUT/library, sorted, without the manifest
  std::vector<std::string> inputs;   // absolute and sorted. A plan has neither headers nor compilers
  std::vector<std::string> skipped;  // the logic files that cannot be built
  std::set<gemm::Kernel> distinct_kernels;
  size_t logic_files = 0;
  size_t parsed = 0;  // the cache had the others
  size_t sources = 0;
  size_t kernels = 0;  // generated, counted for each target

  // Of a build.
  size_t compiled = 0;
  size_t reused = 0;
  size_t linked = 0;
  size_t written = 0;
  size_t removed = 0;
};

// Both use the kernel cache that the environment names. A plan needs no compiler, and writes only there.
Summary plan_library(const Options& options);
Summary build_library(const Options& options);

// Changes no other file of the library.
void write_manifest(const Options& options, const Summary& planned);

}  // namespace strait::builder
