// This folder decides, for each function of a program and of its libraries, whether it is patched, and writes
// that down as a plan for the probe. To add a reason to leave a function alone, give it a verdict in
// verdict.h.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/files.h"
#include "recording/format/function_plan.h"
#include "recording/instrument/verdict.h"

namespace strait::instrument {

// Regular expressions, each of which may match anywhere in a name. Excluding wins.
struct Patterns {
  std::vector<std::string> include;
  std::vector<std::string> exclude;
  std::vector<std::string> restrict_to;
};

struct Selection {
  Patterns functions;
  Patterns modules;
  std::vector<std::string> callers_of;
  uint64_t least_instructions = 0;
  uint64_t least_bytes = 0;
  bool loops_and_mpi = false;  // also smaller functions that have a loop or call MPI
  bool program_only = false;
  uint64_t most_library_functions = 0;  // 0 for no limit
};

struct Candidate {
  uint64_t address;
  uint64_t bytes;
  uint32_t instructions;
  std::string symbol;  // "app+0x1a20" where there is none
  Verdict verdict;
  format::function_plan::Function patch;
};

struct SurveyedModule {
  fs::path path;
  std::string build_id;
  uint64_t code_checksum = 0;
  bool is_stripped = false;
  std::vector<Candidate> functions;  // in order of address
};

struct Survey {
  std::vector<SurveyedModule> modules;  // the program comes first
  bool uses_mpi = false;
  std::vector<std::string> warnings;
};

// Throws UsageError for one that is no regular expression.
void check_patterns(const Selection& selection);

// Throws Error, with the reason, for a program that cannot be instrumented at all.
Survey survey(const fs::path& program, const Selection& selection);

// As patterns see it.
std::string readable_name(const std::string& symbol);

}  // namespace strait::instrument
