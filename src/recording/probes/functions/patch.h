// Writes the jumps into one loaded module.
#pragma once

#include <link.h>

#include <span>

#include "recording/format/function_plan.h"
#include "recording/interpose/libraries.h"
#include "recording/probes/functions/calls.h"

namespace strait::functions {

inline bool is_code(const ElfW(Phdr) & segment) {
  return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0;
}

// `patched` is by the functions' numbers in the plan. What cannot be patched is left alone, with a notice.
void patch_module(const format::function_plan::Plan& plan, const format::function_plan::Module& module,
                  const interpose::Library& loaded, std::span<Patched> patched);

}  // namespace strait::functions
