#include "reading/trace/owners.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.h"

namespace strait::trace {
namespace {

// Where a program is installed says nothing, since distributions put GROMACS beside the C library. So these
// go by the start of a file's name, and any other module is the user's.
constexpr std::string_view kRuntimeModules =
    "libc. libc- libm. libm- libmvec libstdc++ libc++ libgcc libgfortran libifcore";
constexpr std::string_view kSystemModules =
    "ld-linux ld-2 libpthread libdl. libdl- librt. librt- libgomp libomp libiomp libffi libpython python "
    "linux-vdso libstrait- "
    "libmpi libpmpi libopen- libpmix libevent libhwloc mca_ libfabric libpsm libuc libibverbs liboshmem "
    "libcuda libcupti libnccl librccl libnv libamdhip libamd_comgr libhsa libhiprtc libhipfile libcufile "
    "librocprofiler librocshmem";
constexpr std::string_view kLibraryModules =
    "libblas libcblas libopenblas libblis libflexiblas libmkl libsci_ liblapack libscalapack libblacs "
    "libelpa "
    "libfftw libhdf5 libnetcdf libpnetcdf libadios libz. libzstd libboost libpetsc libHYPRE libkokkos "
    "libPstream libcublas libcudnn libcufft libcusparse libcusolver libcurand librocblas librocfft "
    "librocsparse librocsolver libhipblas libMIOpen libtorch libc10 libtbb";
// For code that was compiled into the program from a library's headers, or made by its compiler.
constexpr std::string_view kLibraryFunctions =
    "std:: __gnu_cxx:: MPI:: PMPI:: boost:: Eigen:: Kokkos:: thrust:: cub:: pybind11:: __device_stub_ "
    "libcudart_static_";

bool starts_with_any(std::string_view name, const std::vector<std::string>& starts) {
  return std::ranges::any_of(starts, [&](const std::string& start) { return name.starts_with(start); });
}

bool is_standard_file(std::string_view file) {
  return file.starts_with("<frozen ") ||
         (package_of(file).empty() && (file.find("/lib/python3") != std::string_view::npos ||
                                       file.find("/lib64/python3") != std::string_view::npos));
}

bool is_runtime(std::string_view module) {
  static const std::vector<std::string> kRuntimes = split(kRuntimeModules, " ");
  return starts_with_any(module, kRuntimes);
}

Owner owner_of_script(std::string_view file) {
  if (!package_of(file).empty()) return Owner::kLibrary;
  const fs::path path(file);
  // An installed command is a few lines that call its package.
  const bool is_command = path.parent_path().filename() == "bin" && !path.has_extension();
  const bool is_generated = file.find("/torchinductor_") != std::string_view::npos ||
                            file.find("/.triton/") != std::string_view::npos ||
                            (file.starts_with('<') && file != "<string>" && file != "<stdin>");
  return is_standard_file(file) || is_command || is_generated || file.empty() ? Owner::kSystem : Owner::kUser;
}

// The same for C's name of a function and for Fortran's.
std::string plain_name(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  name.erase(name.find_last_not_of('_') + 1);
  name.erase(std::min({name.find("_f08"), name.find('<'), name.size()}));
  return name;
}

class OwnerFinder {
 public:
  OwnerFinder(const Recording& recording, std::span<const Location> locations) {
    for (const Function& function : recording.functions) {
      std::string name = plain_name(recording.strings[function.name]);
      // A note's name is a plain word, which a function of the user's may have too.
      if (!function.is_region && !function.is_span && name.starts_with(recording.strings[function.layer])) {
        traced_.insert(std::move(name));
      }
    }
    for (const Location& location : locations) {
      for (const Frame& frame : location.frames) {
        if (frame.file.find(kHeaders) == std::string::npos) sources_.insert(frame.file);
      }
    }
  }

  // For a frame in a module of the user's.
  [[nodiscard]] Owner owner_of(const Frame& frame) const {
    static const std::vector<std::string> kLibraries = split(kLibraryFunctions, " ");
    if (traced_.contains(plain_name(frame.function))) return Owner::kWrapper;
    if (frame.function == "_start") return Owner::kSystem;
    return starts_with_any(frame.function, kLibraries) || is_installed_header(frame.file) ? Owner::kLibrary
                                                                                          : Owner::kUser;
  }

 private:
  static constexpr std::string_view kHeaders = "/include/";

  // A project's own headers lie in a tree that has its sources too.
  [[nodiscard]] bool is_installed_header(const std::string& file) const {
    const size_t at = file.find(kHeaders);
    if (at == std::string::npos || !file.starts_with('/')) return false;
    const std::string root = fs::path(file.substr(0, at + 1)).lexically_normal();
    const auto source = sources_.lower_bound(root);
    return root == "/usr/" || root == "/usr/local/" || source == sources_.end() || !source->starts_with(root);
  }

  std::set<std::string> traced_;
  std::set<std::string> sources_;
};

}  // namespace

Owner owner_of_module(const Module& module) {
  static const std::vector<std::string> kSystem = split(kSystemModules, " ");
  static const std::vector<std::string> kLibraries = split(kLibraryModules, " ");
  if (module.is_script()) return owner_of_script(module.path);
  const std::string name = fs::path(module.path).filename();
  if (name.empty() || name.starts_with('[') || is_runtime(name) || starts_with_any(name, kSystem)) {
    return Owner::kSystem;
  }
  if (starts_with_any(name, kLibraries)) return Owner::kLibrary;
  // Python's extensions belong to whoever the scripts beside them do.
  return name.find(".so") != std::string::npos ? owner_of_script(module.path) : Owner::kUser;
}

bool is_in_runtime(const Frame& frame) { return !frame.is_script && is_runtime(frame.module); }

bool is_standard_script(const Frame& frame) { return frame.is_script && is_standard_file(frame.file); }

bool is_importer(const Frame& frame) {
  return frame.is_script && frame.file.starts_with("<frozen importlib._");
}

std::string_view package_of(std::string_view file) {
  constexpr std::string_view kFolderEnd = "-packages/";
  const size_t at = file.rfind(kFolderEnd);
  if (at == std::string_view::npos ||
      !(file.substr(0, at).ends_with("site") || file.substr(0, at).ends_with("dist"))) {
    return {};
  }
  file.remove_prefix(at + kFolderEnd.size());
  return file.substr(0, file.find('/'));
}

void find_owners(const Recording& recording, std::span<Location> locations) {
  const OwnerFinder finder(recording, locations);
  std::vector<Owner> owners(recording.modules.size());
  std::ranges::transform(recording.modules, owners.begin(), owner_of_module);
  for (size_t site = 0; site < locations.size(); ++site) {
    const Owner owner = owners[recording.sites[site].module];
    for (Frame& frame : locations[site].frames) {
      frame.owner = owner == Owner::kUser && !frame.is_script ? finder.owner_of(frame) : owner;
    }
  }
}

}  // namespace strait::trace
