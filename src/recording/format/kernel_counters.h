// What `strait kernel profile` tells the collector inside the program, and what both say in their files.
#pragma once

namespace strait::format::kernel_counters {

// Every file that describes a GPU has this column. A reader refuses a number above its own.
inline constexpr const char* kVersionColumn = "strait_workload_version";
inline constexpr int kVersion = 1;

// NVIDIA's counters are in a file for each process and GPU, PREFIX0.csv and so on, laid out as Nsight
// Compute's raw page: a header, a row of units, and a row for each launch. The units are bytes and
// nanoseconds.
inline constexpr const char* kFilePrefix = "counters-";

inline constexpr const char* kFolder = "_STRAIT_KERNEL_FOLDER";    // without it nothing is collected
inline constexpr const char* kMetrics = "_STRAIT_KERNEL_METRICS";  // CUPTI's names, between commas
// Extended regular expressions, for a part of the demangled name. An empty kIncluded takes every kernel.
inline constexpr const char* kIncluded = "_STRAIT_KERNEL_INCLUDED";
inline constexpr const char* kExcluded = "_STRAIT_KERNEL_EXCLUDED";
// "1-3,7-7": which launches, counted from 1. Empty for all.
inline constexpr const char* kLaunches = "_STRAIT_KERNEL_LAUNCHES";
inline constexpr const char* kByShape = "_STRAIT_KERNEL_BY_SHAPE";  // 1: each shape has a count of its own
inline constexpr const char* kVerbose = "_STRAIT_KERNEL_VERBOSE";   // 1: say each step before it is taken
// 1: no other rank needs the GPU's counters, so they may be kept from one launch to the next.
inline constexpr const char* kIsAlone = "_STRAIT_KERNEL_ALONE";
inline constexpr const char* kCuptiLibrary = "_STRAIT_KERNEL_CUPTI";

}  // namespace strait::format::kernel_counters
