// Runs during the build: writes the names that the probe exports, which the preprocessor cannot spell.
#include <cctype>
#include <fstream>
#include <string>
#include <vector>

#include "recording/format/mpi_functions.h"

namespace {

using strait::format::mpi::Function;

// The spellings of mpif.h and `use mpi`, and of mpi_f08 in Open MPI and in MPICH 4 and 5.
std::vector<std::string> fortran_names(const Function& function) {
  std::string name;
  for (const char c : function.name()) name += static_cast<char>(std::tolower(c));
  if (name == "mpi_win_allocate" || name == "mpi_win_allocate_shared") {
    return {name + "_", name + "_cptr_", name + "_f08_"};
  }
  if (!name.ends_with("_c")) return {name + "_", name + "_f08_", name + "_f08ts_"};
  const std::string plain = name.substr(0, name.size() - 2);
  return {name + "_f08_", name + "_f08ts_", plain + "_f08_large_", plain + "_f08ts_large_"};
}

// "(Word a0, Word a1), a0, a1"
std::string parameters(int count) {
  std::string declared;
  std::string passed;
  for (int i = 0; i < count; ++i) {
    const std::string name = std::string("a").append(std::to_string(i));
    declared += (i == 0 ? "Word " : ", Word ") + name;
    passed += ", " + name;
  }
  return '(' + declared + ')' + passed;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::ofstream out(argv[1]);
  for (const Function& function : strait::format::mpi::kFunctions) {
    out << "STRAIT_C_FUNCTION(" << function.index() << ", " << function.name() << ", "
        << parameters(function.arity) << ")\n";
    if (function.category.empty()) continue;
    for (const std::string& name : fortran_names(function)) {
      // A binding adds the error code, and the lengths of up to two strings.
      out << "STRAIT_FORTRAN_FUNCTION(" << name << ", " << parameters(function.arity + 3) << ")\n";
    }
  }
  return out.flush() ? 0 : 1;
}
