// When the user asks for storage telemetry, it starts without a traced call, and its absence is explained.
#pragma once

namespace strait::storage {

// After this, no process of the job says that the library is missing.
void note_library_in_use();

}  // namespace strait::storage
