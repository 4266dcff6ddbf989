// Finds the headers on disk that a compile may read, without a preprocessor. Neither compiler tells which it
// read, so this errs towards too many: it follows every #include, whatever #if says, into every folder that
// has a file of that name. A new file that would hide another thus changes the result too.
#pragma once

#include "compiling/compiler/rtc.h"

namespace strait::compiler {

struct Search {
  std::vector<std::string> folders;
  std::vector<std::string> system_folders;  // the compiler's own
  std::vector<std::string> first_files;     // included by an option
  std::vector<std::string> macros;          // defined by an option, as NAME or NAME=VALUE
  bool is_assembly = false;                 // the caller then follows .include and .incbin
};

// Adds their names and contents. False when they cannot be known, or when the text asks for the time.
// `paths` gets those that were found.
bool add_headers(const Request& request, const Search& search, Hasher& hasher,
                 std::vector<std::string>* paths = nullptr);

}  // namespace strait::compiler
