#include "compiling/compiler/inputs.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "compiling/compiler/environment.h"
#include "compiling/compiler/headers.h"

namespace strait::compiler {
namespace {

using Words = std::span<const std::string_view>;
template <size_t kCount>
constexpr auto words(const std::string_view (&list)[kCount]) {  // NOLINT(modernize-avoid-c-arrays)
  return std::to_array(list);
}

// Variables with options in them end in _APPEND or _FLAGS, and those with folders of headers are
// kPathVariables.
constexpr auto kNvidiaVariables = words({"NVRTC_APPEND_FLAGS", "NV_NVVM_VERSION"});
constexpr auto kAmdVariables =
    words({"HIPRTC_COMPILE_OPTIONS_APPEND", "HIPRTC_LINK_OPTIONS_APPEND", "AMD_COMGR_DRIVER_OPTIONS_APPEND",
           "AMD_COMGR_EMIT_VERBOSE_LOGS", "AMD_COMGR_SAVE_TEMPS", "CCC_OVERRIDE_OPTIONS", "CPATH",
           "CPLUS_INCLUDE_PATH", "ROCM_PATH", "HIP_PATH", "LLVM_PATH", "HIP_DEVICE_LIB_PATH",
           "GPU_ENABLE_WGP_MODE", "GPU_ENABLE_WAVE32_MODE"});
constexpr auto kPathVariables = words({"CPATH", "CPLUS_INCLUDE_PATH"});

// Options are named without their dashes. A name comes before any that it starts with.
constexpr auto kTargetOptions = words({"gpu-architecture", "offload-arch", "arch", "mcpu"});
constexpr auto kFolderOptions =
    words({"include-path", "include-directory", "isystem-after", "isystem", "cxx-isystem", "internal-isystem",
           "stdlib++-isystem", "embed-dir", "iquote", "idirafter", "I"});
constexpr auto kFileOptions = words({"pre-include", "include", "imacros"});
constexpr auto kMacroOptions = words({"define-macro", "D"});
// The output has the working directory in it.
constexpr auto kDebugOptions = words(
    {"G", "device-debug", "lineinfo", "generate-line-info", "gline", "ggdb", "gdwarf", "g1", "g2", "g3"});
// These write files, or read some that are not headers.
constexpr auto kUncachedOptions = words({"@",
                                         "pch",
                                         "create-pch",
                                         "use-pch",
                                         "include-pch",
                                         "time",
                                         "fdevice-time-trace",
                                         "ftime-trace",
                                         "save-temps",
                                         "options-file",
                                         "config",
                                         "sysroot",
                                         "isysroot",
                                         "iprefix",
                                         "ivfsoverlay",
                                         "mlink-",
                                         "fprofile-",
                                         "fplugin",
                                         "fpass-plugin",
                                         "fmodule",
                                         "fms-compatibility",
                                         "Xclang=",
                                         "hip-device-lib",
                                         "rocm-",
                                         "MD",
                                         "MMD",
                                         "MF",
                                         "Wp,",
                                         "Xpreprocessor",
                                         "iwithprefix",
                                         "iwithsysroot",
                                         "working-directory",
                                         "resource-dir",
                                         "hip-path",
                                         "gcc-",
                                         "load",
                                         "fsanitize-ignorelist"});

std::string_view bare(std::string_view option) {
  return option.substr(std::min(option.find_first_not_of(" \t-"), option.size()));
}

// As the second word of "-I", "time" is. NVRTC allows blanks before an option.
bool is_value(std::string_view word) {
  const size_t start = word.find_first_not_of(" \t");
  return start == std::string_view::npos || (word[start] != '-' && word[start] != '@');
}

bool is_one_of(std::string_view option, Words names) {
  return std::any_of(names.begin(), names.end(),
                     [&](std::string_view name) { return bare(option).starts_with(name); });
}

// The value of options[index] if it is one of these: a view of the rest of it, or of the next option.
std::optional<std::string_view> value_of(const std::vector<std::string>& options, size_t index, Words names) {
  if (is_value(options[index])) return {};
  std::string_view option = bare(options[index]);
  for (const std::string_view name : names) {
    if (!option.starts_with(name)) continue;
    option.remove_prefix(std::min(option.find_first_not_of("= \t", name.size()), option.size()));
    if (option.empty() && index + 1 < options.size()) option = options[index + 1];
    return option.substr(0, option.find_last_not_of(" \t") + 1);
  }
  return {};
}

// No list can have every option that reads a file: ptxas and LLVM take their own.
bool names_a_file(const std::string& option) {
  return std::ranges::any_of(pieces_of(option, "=,@ \t"), [](const std::string& piece) {
    struct stat status {};
    return piece[0] != '-' && stat(piece.c_str(), &status) == 0 && S_ISREG(status.st_mode);
  });
}

Words variables_of(Vendor vendor) {
  return vendor == Vendor::kNvidia ? Words(kNvidiaVariables) : Words(kAmdVariables);
}

void add_pieces(const std::string& text, const char* separators, std::vector<std::string>& to) {
  for (std::string& piece : pieces_of(text, separators)) to.push_back(std::move(piece));
}

std::vector<std::string> options_in_force(Vendor vendor, const Request& request) {
  std::vector<std::string> options = request.options;
  for (const std::string_view name : variables_of(vendor)) {
    if (name.ends_with("_APPEND") || name.ends_with("_FLAGS")) add_pieces(variable(name), " \t", options);
  }
  return options;
}

// CuPy names each program after a file in a new folder of Python's tempfile, which is gone after the compile.
std::string_view lasting_name(std::string_view name) {
  constexpr size_t kFolderLength = std::string_view("/tmp12345678").size();
  const size_t slash = name.rfind('/');
  if (slash == std::string_view::npos || slash < kFolderLength) return name;
  const std::string_view folder = name.substr(slash - kFolderLength, kFolderLength);
  return folder.starts_with("/tmp") && folder.rfind('/') == 0 ? name.substr(slash) : name;
}

void add_list(const std::vector<std::string>& texts, Hasher& hasher) {
  hasher.add(texts.size());
  for (const std::string& text : texts) hasher.add(text);
}

}  // namespace

std::vector<std::string> altering_variables(Vendor vendor) {
  std::vector<std::string> settings;
  for (const std::string_view name : variables_of(vendor)) {
    std::string& setting = settings.emplace_back(name);
    if (const char* value = std::getenv(setting.c_str())) setting.append("=").append(value);
  }
  return settings;
}

Digest digest_request(const Library& library, const Request& request) {
  Hasher hasher;
  library.add_identity(hasher);
  hasher.add(request.source).add(lasting_name(request.name));
  for (const auto* list : {&request.header_names, &request.headers, &request.options, &request.expressions}) {
    add_list(*list, hasher);
  }
  add_list(altering_variables(library.vendor()), hasher);
  return hasher.finish();
}

std::optional<Digest> digest_inputs(const Library& library, const Request& request) {
  const bool is_amd = library.vendor() == Vendor::kAmd;
  const std::vector<std::string> options = options_in_force(library.vendor(), request);
  Hasher hasher;
  hasher.add(digest_request(library, request));
  Search search;
  bool has_target = false;
  for (size_t i = 0; i < options.size(); ++i) {
    if (!is_value(options[i]) && is_one_of(options[i], kUncachedOptions)) return {};
    std::optional<std::string_view> value;
    if (value = value_of(options, i, kTargetOptions); value) {
      if (*value == "native") return {};
      has_target = true;
    } else if (value = value_of(options, i, kFolderOptions); value) {
      search.folders.emplace_back(*value);
    } else if (value = value_of(options, i, kFileOptions); value) {
      search.first_files.emplace_back(*value);
    } else if (value = value_of(options, i, kMacroOptions); value) {
      search.macros.emplace_back(*value);
    } else if (options[i] == "-g" || is_one_of(options[i], kDebugOptions)) {
      hasher.add(request.name).add(working_folder());
    } else if (names_a_file(options[i])) {
      return {};
    }
    // Then it is another option than it seemed, as in --include-prefix or -Xclang -I -Xclang DIR.
    if (value && value->starts_with('-')) return {};
    if (value && i + 1 < options.size() && value->data() == options[i + 1].data()) ++i;
  }
  // hipRTC would ask the current device.
  if (is_amd && !has_target) return {};
  if (is_amd) {
    for (const std::string_view name : kPathVariables) add_pieces(variable(name), ":", search.folders);
    search.system_folders = {"/usr/local/include", "/usr/include"};
  }
  if (!add_headers(request, search, hasher)) return {};
  return hasher.finish();
}

std::optional<Vendor> vendor_of_target(std::string_view target) {
  for (const auto& [start, vendor] : {std::pair<std::string_view, Vendor>{"sm_", Vendor::kNvidia},
                                      {"compute_", Vendor::kNvidia},
                                      {"gfx", Vendor::kAmd}}) {
    if (target.starts_with(start) && target.find_first_of("0123456789") == start.size()) return vendor;
  }
  return {};
}

bool retarget(std::vector<std::string>& options, const std::string& target) {
  bool has_target = false;
  for (size_t i = 0; i < options.size(); ++i) {
    const std::optional<std::string_view> old = value_of(options, i, kTargetOptions);
    if (!old || old->empty()) continue;
    const size_t bar = old->find('_');
    const std::string now = bar == std::string_view::npos
                                ? target
                                : std::string(old->substr(0, bar)) + target.substr(target.find('_'));
    std::string& holder = options[options[i].find(*old) != std::string::npos ? i : i + 1];
    holder.replace(old->data() - holder.data(), old->size(), now);
    has_target = true;
  }
  return has_target;
}

}  // namespace strait::compiler
