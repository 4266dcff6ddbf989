#pragma once

namespace strait::sampling {

// Gives the calling thread an empty table of descriptors. The files that it opens would otherwise take
// numbers that the program expects to get, or has just closed. False if a sandbox forbids it.
bool leave_descriptors();

}  // namespace strait::sampling
