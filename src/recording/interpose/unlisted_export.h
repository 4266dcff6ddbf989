// Exports that replace a linked function, and that the loader's dlsym does not find.
//
// A program that asks dlsym whether it has a library must get the answer that it would get without us. The
// loader binds a reference that names no version to a library's oldest version, even one that is not the
// default, whereas dlsym looks only at default versions. So the library's exports.map must have the one
// version STRAIT, and the library that it replaces must have none.
#pragma once

// Starts the definition of the function that is exported as `name`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define STRAIT_UNLISTED_EXPORT(Result, name, parameters) \
  asm(".symver strait_" #name ", " #name "@STRAIT");     \
  extern "C" [[gnu::visibility("default")]] Result strait_##name parameters
// NOLINTEND(bugprone-macro-parentheses)
