#include "recording/instrument/libraries.h"

#include <algorithm>
#include <array>

#include "base/shell.h"
#include "base/text.h"

namespace strait::instrument {
namespace {

// Both are the starts of names.
constexpr std::string_view kNeverPatched =
    "ld-linux libc. libpthread. libdl. librt. libgcc_s. libunwind libstrait libasan libtsan liblsan libubsan "
    "libclang_rt";
constexpr std::string_view kRuntimes =
    "libm. libmvec. libstdc++ libc++ libatomic libgfortran libquadmath libflang libifcore libimf libsvml "
    "libgomp libomp libiomp libpython libmpi libopen-pal libopen-rte liboshmem libucp. libucs. libuct. "
    "libfabric libcuda libcublas libcudnn libcufft libcufile libcurand libcusolver libcusparse libnccl libnv "
    "librccl libamdhip libhsa libhip libroc libmkl libopenblas libblas liblapack";

bool starts_with_any(const std::string& name, std::string_view starts) {
  const std::vector<std::string> words = split(starts, " ");
  return std::any_of(words.begin(), words.end(),
                     [&](const std::string& word) { return name.starts_with(word); });
}

// The loader maps the libraries and runs none of their code.
std::string ask_loader(const Binary& program) {
  const std::array<std::string, 3> words{program.interpreter, "--list", fs::canonical(program.path)};
  return output_of("LD_TRACE_LOADED_OBJECTS=1 " + shell_command(words));
}

}  // namespace

std::vector<Library> find_libraries(const Binary& program) {
  constexpr std::string_view kArrow = " => ";
  std::vector<Library> libraries;
  // "NAME => PATH (ADDRESS)", "NAME => not found", or "PATH (ADDRESS)".
  for (std::string line : split(ask_loader(program), "\n")) {
    const size_t address = line.rfind(" (0x");
    line.resize(std::min(address, line.size()));
    const size_t arrow = line.find(kArrow);
    const std::string wanted = line.substr(0, arrow);
    Library library{fs::path(wanted).filename()};
    if (address != std::string::npos) {
      library.path = arrow != std::string::npos ? line.substr(arrow + kArrow.size()) : line;
      if (!path_exists(library.path)) continue;
    }
    if (starts_with_any(library.name, kNeverPatched)) continue;
    library.is_programs =
        !starts_with_any(library.name, kRuntimes) &&
        std::find(program.needed.begin(), program.needed.end(), wanted) != program.needed.end();
    libraries.push_back(std::move(library));
  }
  return libraries;
}

}  // namespace strait::instrument
