// The compiles that rocFFT hands to its helper.
#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "base/rocm.h"
#include "base/text.h"
#include "compiling/cache/compiled.h"
#include "compiling/cache/rocfft.h"
#include "compiling/compiler/inputs.h"

namespace strait::cache {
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

}  // namespace

std::string compile_for_rocfft(const std::string& target, std::FILE* source) {
  compiler::Request request{.name = "rocfft_rtc.hip",
                            .options = {"-O3", "-std=c++14", "--gpu-architecture=" + target, "-mcumode"}};
  std::array<char, 16384> block;
  for (size_t count = 0; (count = std::fread(block.data(), 1, block.size(), source)) != 0;) {
    request.source.append(block.data(), count);
  }
  // The probe would wait for the claim that this process holds.
  unsetenv(kInterceptVariable);
  Made made = make_cached(*Cache::open(Options::from_environment()), find_hiprtc(), request);
  if (made.status == 0) return std::move(made.outputs.by_kind["Code"].bytes);
  const std::string& log = made.outputs.by_kind[compiler::kLogKind].bytes;
  throw Error(log.empty() ? fmt::format("hipRTC failed with status {}", made.status) : log);
}

}  // namespace strait::cache
