// The program to which rocFFT gives a compile.
#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/rocm.h"
#include "base/text.h"
#include "cli/commands.h"
#include "compiling/cache/compiled.h"
#include "compiling/compiler/inputs.h"

namespace strait::cli {
namespace {

// The copy that rocFFT has loaded, if that can be seen: any other might not match the runtime.
compiler::Library find_hiprtc() {
  std::vector<std::string> paths;
  for (const std::string& line :
       split(read_file(fmt::format("/proc/{}/maps", getppid())).value_or(""), "\n")) {
    if (line.find("/libhiprtc.so") != std::string::npos) paths.push_back(line.substr(line.find('/')));
  }
  std::vector<std::string> folders = rocm_paths("lib/");
  folders.insert(folders.begin(), "");
  for (const std::string& folder : folders) {
    for (const std::string& name : rocm_library_names("libhiprtc.so")) paths.push_back(folder + name);
  }
  for (const std::string& path : paths) {
    if (const auto library = compiler::Library::open(compiler::Vendor::kAmd, path)) return *library;
  }
  throw Error("cannot find libhiprtc.so. Put its folder in LD_LIBRARY_PATH, or set ROCM_PATH.");
}

std::string compile_for_rocfft(Words words) {
  if (words.size() != 1 || compiler::vendor_of_target(words[0]) != compiler::Vendor::kAmd) {
    throw Error("usage: rocfft_rtc_helper TARGET < SOURCE > CODE, with a target such as gfx90a");
  }
  compiler::Request request{.name = "rocfft_rtc.hip",
                            .options = {"-O3", "-std=c++14", "--gpu-architecture=" + words[0], "-mcumode"}};
  std::array<char, 16384> block;
  for (size_t count = 0; (count = std::fread(block.data(), 1, block.size(), stdin)) != 0;) {
    request.source.append(block.data(), count);
  }
  // The probe would wait for the claim that this process holds.
  unsetenv(cache::kInterceptVariable);
  cache::Made made =
      cache::make_cached(*cache::Cache::open(cache::Options::from_environment()), find_hiprtc(), request);
  if (made.status == 0) return std::move(made.outputs.by_kind["Code"].bytes);
  const std::string& log = made.outputs.by_kind[compiler::kLogKind].bytes;
  throw Error(log.empty() ? fmt::format("hipRTC failed with status {}", made.status) : log);
}

}  // namespace

// rocFFT reads the code, or else the message, from standard output.
int rocfft_helper(Words words) {
  try {
    print(compile_for_rocfft(words));
    return 0;
  } catch (const Error& error) {
    print(error.what());
    return 1;
  }
}

}  // namespace strait::cli
