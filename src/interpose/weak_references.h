#pragma once

namespace strait::interpose {

// Code that supports several versions of a library tests for a function with a weak reference, and our export
// of that name would make it look present. This resets such references to null, as the loader would have left
// them, where nobody else defines the function. It does nothing unless a library has been loaded since the
// last call.
void hide_missing_functions();

}  // namespace strait::interpose
