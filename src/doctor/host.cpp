// The checks of Strait itself, and of the communication libraries.
#include <fmt/core.h>
#include <gnu/libc-version.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/files.h"
#include "base/shell.h"
#include "base/text.h"
#include "compiling/cache/options.h"
#include "doctor/checks.h"
#include "recording/launch/probe_setup.h"

namespace strait::doctor {
namespace {

// The installations of the launchers on PATH come first: modules often leave LD_LIBRARY_PATH alone.
std::vector<std::string> mpi_folders() {
  std::vector<std::string> folders;
  for (const char* name : {"mpirun", "mpiexec", "oshrun"}) {
    std::error_code error;
    const fs::path root = fs::canonical(find_program(name), error).parent_path().parent_path();
    if (!error) folders.insert(folders.end(), {root / "lib", root / "lib64"});
  }
  folders.emplace_back();
  return folders;
}

// The loader only complains of a library that it cannot preload, so its words are the result.
Answer check_probes() {
  std::vector<fs::path> probes;
  for (const launch::Layer& layer : launch::layers()) {
    if (layer.is_built()) probes.push_back(launch::installed_probe(layer.probe));
  }
  launch::Variables variables;
  launch::preload(probes, variables);
  std::string settings;
  for (const auto& [name, value] : variables) settings += fmt::format("{}={} ", name, shell_word(value));
  const std::string said = output_of(fmt::format("{{ {}/bin/sh -c 'echo loaded' 2>&1; }}", settings));
  if (said == "loaded\n") return {.state = State::kFound, .path = probes[0].parent_path()};
  return {.state = State::kUnusable,
          .path = probes[0].parent_path(),
          .detail = said.empty() ? "a program does not start with them" : said.substr(0, said.find('\n'))};
}

Answer check_processor() {
  utsname system{};
  uname(&system);
  return {.state = std::string_view(system.machine) == "x86_64" ? State::kFound : State::kMissing,
          .detail = fmt::format("{}, Linux {}", system.machine, system.release)};
}

Answer check_glibc() { return {.state = State::kFound, .version = gnu_get_libc_version()}; }

Answer check_local_folder() {
  const std::optional<cache::Folder> store = cache::default_store();
  return store ? Answer{.state = State::kFound, .path = store->path} : Answer{};
}

Answer check_launcher() {
  for (const char* name : {"mpirun", "mpiexec", "srun"}) {
    if (const std::string path = find_program(name); !path.empty()) {
      return {.state = State::kFound, .path = path};
    }
  }
  return {};
}

}  // namespace

std::vector<Check> host_checks() {
  return {
      {"probes", "Strait's probes", check_probes,
       "Install Strait again, whole, on a filesystem that allows programs and at a path without a colon."},
      {"x86_64", "x86-64 processor", check_processor, "Other processors are not supported for this."},
      {"glibc", "glibc", check_glibc, ""},
      {"local_folder", "node-local folder", check_local_folder,
       "Set TMPDIR to a folder of yours on this node's disk or in its memory."},
      {"launcher", "MPI launcher", check_launcher, launch::kGetMpi},
  };
}

std::string file_of(const void* address) {
  Dl_info info{};
  std::error_code ignored;
  return dladdr(address, &info) != 0 ? fs::weakly_canonical(info.dli_fname, ignored) : "";
}

std::string find_program(const std::string& name) {
  return std::string(trim(output_of("command -v " + shell_word(name))));
}

Loaded load_library(std::string_view names, const std::vector<std::string>& folders, const char* symbol) {
  Loaded library;
  for (const fs::path folder : folders) {
    for (const std::string& name : split(names, " ")) {
      const std::string path = folder / name;
      void* handle = dlopen(path.c_str(), RTLD_LAZY);
      const std::string error = handle == nullptr ? dlerror() : fmt::format("{} lacks {}", path, symbol);
      if (const void* address = handle != nullptr ? dlsym(handle, symbol) : nullptr) {
        const fs::path file = file_of(address);
        const std::string file_name = file.filename();
        const size_t suffix = file_name.find(".so.");
        return {handle,
                {State::kFound, suffix != std::string::npos ? file_name.substr(suffix + 4) : "", file}};
      }
      // The same words after another name mean that it is there, and one of its own libraries is not.
      const bool is_absent = error.starts_with(path + ": cannot open shared object file");
      if (!is_absent && library.answer.detail.empty()) {
        library.answer = {.state = State::kUnusable, .detail = error};
      }
    }
  }
  return library;
}

Answer check_library(const launch::TracedLibrary& traced) {
  const Loaded library = load_library(traced.files, mpi_folders(), traced.symbol);
  if (library.handle == nullptr) return library.answer;
  // The version in the file's name is not the release's.
  const launch::Release release =
      traced.release != nullptr ? traced.release(library.handle) : launch::Release{};
  return {State::kFound, release.version, library.answer.path, release.vendor};
}

}  // namespace strait::doctor
