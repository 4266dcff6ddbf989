// Meets each library after the loader has bound it, and before its code runs.
//
// The C runtime's start-up code in every library calls __gmon_start__, if anyone defines it, ahead of the
// library's constructors. This library does, so dlopen itself is left alone and searches as its caller would.
#pragma once

namespace strait::loader {

// For libraries that made no such call: they have no start-up code, or the program was built with -pg and has
// the function itself. Those are met when the program next asks a handle for a symbol.
void meet_remaining_libraries();

}  // namespace strait::loader
