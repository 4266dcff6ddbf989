#include "compiling/library/builder/toolchain.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/console.h"
#include "base/error.h"
#include "base/files.h"
#include "base/rocm.h"
#include "base/text.h"
#include "compiling/compiler/rtc.h"
#include "compiling/library/builder/process.h"

namespace strait::builder {
namespace {

// The first that writes code objects of version 5.
constexpr int64_t kOldestClang = 15;
constexpr const char* kInstallClang =
    "Install clang and lld (Debian: clang-22 lld-22), or name one with --clang.";

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return access(path.c_str(), X_OK) == 0 && !fs::is_directory(path, ignored);
}

std::vector<std::string> program_folders() {
  std::vector<std::string> folders = split(environment("PATH"), ":");
  for (const std::string& folder : rocm_paths("llvm/bin")) folders.push_back(folder);
  return folders;
}

// Empty if there is none.
fs::path find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return is_program(name) ? fs::absolute(name) : "";
  for (const fs::path folder : program_folders()) {
    if (is_program(folder / name)) return fs::absolute(folder / name);
  }
  return {};
}

// The digits that follow the label, or 0.
int64_t number_after(std::string_view text, std::string_view label) {
  const size_t at = text.rfind(label);
  if (at == std::string_view::npos) return 0;
  text.remove_prefix(at + label.size());
  return parse_integer(text.substr(0, text.find_first_not_of("0123456789"))).value_or(0);
}

std::string version_line(const fs::path& clang) {
  for (const std::string& line : split(run_command({clang, {clang, "--version"}}).log, "\n")) {
    if (line.find("clang version ") != std::string::npos) return line;
  }
  return "";
}

// From its path where that tells, since starting each candidate would take longer than an unchanged build.
int64_t major_version(const fs::path& clang) {
  const fs::path real = fs::canonical(clang);
  const int64_t named =
      std::max({number_after(clang.filename().string(), "clang-"),
                number_after(real.filename().string(), "clang-"), number_after(real.string(), "/lib/llvm-")});
  return named != 0 ? named : number_after(version_line(clang), "clang version ");
}

fs::path linker_of(const fs::path& clang, int64_t major) {
  for (const std::string& name : {(fs::canonical(clang).parent_path() / "ld.lld").string(),
                                  fmt::format("ld.lld-{}", major), std::string("ld.lld")}) {
    if (fs::path path = find_program(name); !path.empty()) return path;
  }
  return {};
}

fs::path newest_clang() {
  std::vector<fs::path> candidates{find_program("clang")};
  // Listing the folders of PATH takes longer than asking for each name.
  constexpr int64_t kNewestName = 60;
  for (int64_t major = kOldestClang; major <= kNewestName; ++major) {
    candidates.push_back(find_program(fmt::format("clang-{}", major)));
  }
  for (const std::string& folder : program_folders()) {
    if (folder.ends_with("/llvm/bin")) candidates.push_back(find_program(folder + "/clang"));
  }
  fs::path best;
  std::pair<bool, int64_t> best_rank{false, 0};
  for (const fs::path& path : candidates) {
    if (path.empty()) continue;
    const int64_t major = major_version(path);
    const std::pair rank{major >= kOldestClang && path_exists(linker_of(path, major)), major};
    if (rank <= best_rank) continue;
    best = path;
    best_rank = rank;
  }
  return best;
}

void add_file(const fs::path& path, compiler::Hasher& hasher) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) hasher.add(status.st_size).add(status.st_mtime);
}

std::vector<std::string> nvrtc_candidates() {
  std::vector<std::string> names;
  const auto add_toolkit = [&](const fs::path& toolkit) {
    if (toolkit.empty()) return;
    for (const char* folder : {"lib64", "lib"}) {
      for (const fs::path& path : list_folder(toolkit / folder)) {
        if (path.filename().string().starts_with("libnvrtc.so")) names.push_back(path);
      }
    }
  };
  add_toolkit(environment("CUDA_HOME"));
  add_toolkit(environment("CUDA_PATH"));
  for (const char* version : {"", ".15", ".14", ".13", ".12", ".11.2"}) {
    names.push_back(std::string("libnvrtc.so") + version);
  }
  add_toolkit("/usr/local/cuda");
  return names;
}

compiler::Library open_nvrtc(const std::string& path) {
  const auto library = compiler::Library::open(compiler::Vendor::kNvidia, path);
  if (!library) throw Error(fmt::format("cannot load {} as NVRTC: {}", path, dlerror()));
  return *library;
}

compiler::Library first_nvrtc() {
  for (const std::string& name : nvrtc_candidates()) {
    if (const auto library = compiler::Library::open(compiler::Vendor::kNvidia, name)) return *library;
  }
  throw Error(
      "NVIDIA targets need NVRTC, and libnvrtc.so was not found. Set CUDA_HOME, or name it with --nvrtc.");
}

}  // namespace

Clang find_clang(const std::string& chosen) {
  const fs::path path = chosen.empty() ? newest_clang() : find_program(chosen);
  if (path.empty()) {
    throw Error(fmt::format("AMD targets need clang, and {} was found. {}",
                            chosen.empty() ? "none" : "no program " + chosen, kInstallClang));
  }
  Clang clang{.path = path, .linker = {}, .version = version_line(path), .identity = {}};
  const int64_t major = number_after(clang.version, "clang version ");
  if (major < kOldestClang) {
    throw Error(fmt::format("AMD targets need clang {} or later, and {} is {}. {}", kOldestClang, clang.path,
                            major == 0 ? "no clang" : clang.version, kInstallClang));
  }
  clang.linker = linker_of(path, major);
  if (clang.linker.empty()) throw Error(fmt::format("{} has no ld.lld. {}", clang.path, kInstallClang));
  compiler::Hasher hasher;
  add_file(clang.path, hasher.add(clang.version));
  add_file(clang.linker, hasher);
  clang.identity = hasher.finish();
  return clang;
}

Nvrtc find_nvrtc(const std::string& chosen) {
  const compiler::Library library = chosen.empty() ? first_nvrtc() : open_nvrtc(chosen);
  compiler::Hasher hasher;
  library.add_identity(hasher);
  Nvrtc nvrtc{.path = fs::canonical(library.path()), .include_folder = {}, .identity = hasher.finish()};
  reinterpret_cast<int (*)(int*, int*)>(library.find("Version"))(&nvrtc.major, &nvrtc.minor);
  const fs::path headers = fs::path(nvrtc.path).parent_path().parent_path() / "include";
  if (path_exists(headers / "cuda_fp16.h")) nvrtc.include_folder = headers;
  return nvrtc;
}

int run_nvrtc(std::span<const std::string> words) {
  if (words.size() < 3) throw UsageError("this command is the builder's own.");
  const compiler::Library library = open_nvrtc(words[0]);
  const std::optional<std::string> source = read_file(words[1]);
  if (!source) throw_errno("read", words[1]);
  compiler::Request request;
  request.source = *source;
  request.name = "kernels.cu";
  request.options.assign(words.begin() + 3, words.end());
  compiler::Program program = library.create(request);
  if (program == nullptr) throw Error("NVRTC cannot create a program");
  const int status = library.compile(program, request);
  compiler::Outputs outputs = library.collect(program, request);
  library.destroy(program);
  const std::string& log = outputs.by_kind[compiler::kLogKind].bytes;
  write_to_stderr(std::string_view(log).substr(0, log.find('\0')));
  if (status != 0) return 1;
  write_file(words[2], outputs.by_kind["CUBIN"].bytes);
  return 0;
}

}  // namespace strait::builder
