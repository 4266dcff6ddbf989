// Runs during the build: writes the names that the probe exports, which the preprocessor cannot spell.
#include <fstream>
#include <string>

#include "recording/format/shmem_functions.h"

namespace shmem = strait::format::shmem;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::ofstream out(argv[1]);
  for (size_t index = 0; index < shmem::kFunctionCount; ++index) {
    const shmem::Function function = shmem::function_at(index);
    const std::string value(function.type.floating.empty() ? "Word" : function.type.floating);
    std::string letters(function.has_context ? 1 : 0, 'c');
    letters += function.parameters();
    // A library that is no OpenSHMEM may have a shmem_init or a shmem_wait, with parameters of its own.
    if (function.type.name.empty()) letters.resize(std::max<size_t>(letters.size(), 6), '-');
    out << "STRAIT_SHMEM_FUNCTION(" << index << ", "
        << (function.row.signature.ends_with('=') ? value : "Word") << ", " << function.name().data()
        << ", (";
    for (size_t i = 0; i < letters.size(); ++i) {
      out << (i != 0 ? ", " : "") << (letters[i] == 'v' ? value : "Word") << " a" << i;
    }
    out << ')';
    for (size_t i = 0; i < letters.size(); ++i) out << ", a" << i;
    out << ")\n";
  }
  return out.flush() ? 0 : 1;
}
