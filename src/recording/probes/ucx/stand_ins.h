// A fixed set of functions, each of which only tells stand_in_for which one it is.
#pragma once

#include "recording/probes/ucx/abi.h"

namespace strait::ucx {

inline constexpr unsigned kStandInBits = 8;

Word stand_in_at(size_t index);
Word stand_in_for(Word first, Word status, Word result, Word user_data, size_t index);

}  // namespace strait::ucx
