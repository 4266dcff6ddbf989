#pragma once

#include <cstdint>

#include "recording/format/file_stamp.h"
#include "recording/record/modules.h"

namespace strait::record {

// Of the file that is mapped at `address`, which lies in the module. None is taken if it has a build id.
format::FileStamp stamp_module(const Module& module, uintptr_t address);

void define_module(int64_t id, const Module& module, format::FileStamp stamp);

}  // namespace strait::record
