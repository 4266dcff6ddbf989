// From the symbols in a program's files to the names that people know.
#pragma once

#include <string>
#include <string_view>

namespace strait::trace {

// A symbol that is not a mangled C++ name comes back as it is.
std::string demangle(const std::string& symbol);

// Demangled, without parameters and without what compilers append to the copies that they make.
std::string function_name(const char* symbol);

// As the source has it: without a return type, long lists of template arguments or Fortran's decorations.
// `name` is from function_name, and `file` is where the function lies, if that is known.
std::string short_name(std::string name, std::string_view file);

}  // namespace strait::trace
