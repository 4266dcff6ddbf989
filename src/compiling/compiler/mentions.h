// What one text may have the compiler read. It errs towards too much: a directive counts wherever it stands,
// whatever #if says, and under every way of reading trigraphs and line ends.
#pragma once

#include "compiling/compiler/macros.h"

#include <vector>

namespace strait::compiler {

struct Mentions {
  std::vector<std::string> names;     // of headers, as they are written
  std::vector<std::string> operands;  // in which macros are expanded, for header_names
  bool names_by_macro = false;        // one of those has no quotes or angle brackets
  bool has_assembler_include = false;
  bool is_sure = true;  // false if it asks for the time, or may read a file that is in neither list
};

// Adds the text's definitions to `macros`.
Mentions find_mentions(std::string_view text, Macros& macros);

}  // namespace strait::compiler
