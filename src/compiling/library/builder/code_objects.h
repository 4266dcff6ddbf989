// Compiles and links what the kernel cache lacks.
#pragma once

#include "compiling/cache/cache.h"
#include "compiling/library/builder/output_folder.h"
#include "compiling/library/builder/units.h"

namespace strait::builder {

struct CodeObject {
  std::string name;
  std::vector<Unit> units;
  bool is_linked;  // or else it is the result of its one unit
};

// The plan's, with the user's sources in each target's main one, and one for each architecture's assembly.
std::vector<CodeObject> plan_code_objects(const logic::Plan& plan, const std::vector<Source>& sources);

struct Work {
  size_t compiled = 0;  // units
  size_t reused = 0;
  size_t linked = 0;
};

// Each result goes into the cache as soon as it is made, which is how a killed build resumes.
Work build_code_objects(const Options& options, const std::vector<CodeObject>& objects, Compilers& compilers,
                        cache::Cache& cache, OutputFolder& folder);

}  // namespace strait::builder
