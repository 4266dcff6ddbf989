// What a build tells the user and their build system, beside the library itself.
#pragma once

#include "compiling/library/builder/build.h"

namespace strait::builder {

fs::path library_folder(const Options& options);

std::string describe_build(const Options& options, const Summary& summary);
// A line for each file that the build would write.
std::string describe_plan(const Options& options, const Summary& summary);
std::string summary_json(const Options& options, const Summary& summary, bool is_built);

// Throws Error if the file is there and is no depfile of Strait's.
void require_replaceable_depfile(const fs::path& path);
void write_depfile(const fs::path& path, const Options& options, const Summary& summary);

// To OUT/Kernels.cpp.
void write_sources(const Options& options, const std::set<gemm::Kernel>& kernels);
// Whether every file that the manifest lists is there. It names each that is not.
bool verify_manifest(const fs::path& folder);

}  // namespace strait::builder
