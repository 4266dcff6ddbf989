#include "compiling/library/builder/units.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "compiling/library/builder/hip_prelude.h"

namespace strait::builder {
namespace {

using compiler::Vendor;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string cause_of(const Finished& finished) {
  if (WIFSIGNALED(finished.status)) {
    const int signal = WTERMSIG(finished.status);
    return fmt::format("the compiler ended with signal {} ({}){}", signal, strsignal(signal),
                       signal == SIGKILL ? ". If memory ran out, lower --memory or --jobs" : "");
  }
  const std::vector<std::string> lines = split(finished.log, "\n");
  const auto error = std::ranges::find_if(lines, [](const std::string& line) {
    return line.find("error:") != std::string::npos || line.find("error   :") != std::string::npos;
  });
  if (error != lines.end()) return *error;
  return lines.empty() ? fmt::format("the compiler ended with status {}", WEXITSTATUS(finished.status))
                       : lines[0];
}

// Compilers gain targets, and drop them.
bool is_about_target(std::string_view error) {
  constexpr std::array kPhrases{"error: unsupported HIP gpu architecture", "error: invalid target ID",
                                "error: invalid value for --gpu-architecture"};
  return std::ranges::any_of(
      kPhrases, [&](const char* phrase) { return error.find(phrase) != std::string_view::npos; });
}

void append(std::vector<std::string>& words, const std::vector<std::string>& more) {
  words.insert(words.end(), more.begin(), more.end());
}

bool is_assembly(const Unit& unit) {
  return !unit.sources.empty() && unit.sources[0]->language == Language::kAssembly;
}

}  // namespace

CompileError::CompileError(const std::string& action, const Finished& finished)
    : Error(fmt::format("cannot {}: {}", action, cause_of(finished))),
      log(std::make_shared<std::string>(finished.log)) {}

Compilers::Compilers(const Options& options, const std::vector<Source>& sources)
    : options_(options), root_(source_root(options)), gate_(options.memory_bytes) {
  const auto has = [&](Vendor vendor) {
    return std::ranges::any_of(options.targets,
                               [&](const compiler::Target& one) { return one.vendor() == vendor; });
  };
  if (has(Vendor::kAmd)) {
    clang_ = find_clang(options.clang);
    options.console.info(1, fmt::format("using {} ({}) and {}", clang_.path, clang_.version, clang_.linker));
  }
  if (has(Vendor::kNvidia)) {
    nvrtc_ = find_nvrtc(options.nvrtc);
    options.console.info(1, fmt::format("using {} (NVRTC {}.{})", nvrtc_.path, nvrtc_.major, nvrtc_.minor));
  }
  for (const Source& source : sources) {
    contents_[&source] = read_contents(options, source, system_folders(source));
  }
}

std::vector<std::string> Compilers::system_folders(const Source& source) const {
  if (source.language != Language::kCuda) return {"/usr/local/include", "/usr/include"};
  if (nvrtc_.include_folder.empty()) return {};
  return {nvrtc_.include_folder};
}

// No path is among them.
std::vector<std::string> Compilers::flags_of(const Unit& unit) const {
  const std::string target = unit.target.name();
  const std::string version = fmt::format("-mcode-object-version={}", options_.code_object_version);
  std::vector<std::string> flags;
  if (unit.target.vendor() == Vendor::kNvidia) {
    flags = {"--gpu-architecture=" + target, "--std=c++17"};
    // It would start the driver, to keep a second copy.
    if (std::pair(nvrtc_.major, nvrtc_.minor) >= std::pair(12, 9)) flags.emplace_back("--no-cache");
  } else if (is_assembly(unit)) {
    const bool has_macros = unit.sources[0]->path.extension() == ".S";
    flags = {"-x",
             has_macros ? "assembler-with-cpp" : "assembler",
             "--target=amdgcn-amd-amdhsa",
             "-mcpu=" + target,
             version,
             "-nogpulib",
             "-Qunused-arguments",
             "-c"};
  } else {
    // With -c the driver would start two more processes, and link. The id is in a symbol's name, and is
    // random unless it is given.
    const std::string id = !unit.sources.empty()   ? unit.sources[0]->name
                           : !unit.kernels.empty() ? gemm::kernel_name(unit.kernels[0])
                                                   : "empty";
    flags = {"-x",
             "hip",
             "--offload-arch=" + target,
             version,
             "--cuda-device-only",
             "--no-gpu-bundle-output",
             "-nogpulib",
             "-nogpuinc",
             "-std=c++17",
             "-O3",
             "-S",
             "-Xclang",
             "-emit-obj",
             "-fintegrated-cc1",
             "-fno-crash-diagnostics",
             "-cuid=" + id};
    if (!unit.sources.empty()) append(flags, {"-fdeclspec", "-mllvm", "-amdgpu-internalize-symbols"});
  }
  if (unit.sources.empty()) return flags;
  for (const std::string& macro : options_.macros) flags.push_back("-D" + macro);
  return flags;
}

std::vector<std::string> Compilers::search_flags(const Unit& unit) const {
  if (unit.sources.empty()) return {};
  std::vector<std::string> flags;
  if (is_assembly(unit)) flags.push_back("-I" + fs::path(unit.sources[0]->name).parent_path().string());
  for (const std::string& folder : options_.include_folders) {
    flags.push_back("-I./" + fs::proximate(fs::absolute(folder), root_).string());
  }
  flags.emplace_back("-I.");
  return flags;
}

compiler::Digest Compilers::key_of(const Unit& unit, const compiler::Digest& text) const {
  compiler::Hasher hasher;
  hasher.add("library unit 1")
      .add(unit.target.vendor() == Vendor::kAmd ? clang_.identity : nvrtc_.identity)
      .add(text);
  for (const std::string& flag : flags_of(unit)) hasher.add(flag);
  for (const std::string& flag : search_flags(unit)) hasher.add(flag);
  for (const Source* source : unit.sources) {
    hasher.add(contents_.at(source).digest).add(kHipKeywords).add(kHipRuntime);
  }
  return hasher.finish();
}

bool Compilers::is_cacheable(const Unit& unit) const {
  return std::ranges::all_of(unit.sources,
                             [&](const Source* source) { return contents_.at(source).is_complete; });
}

std::vector<std::string> Compilers::inputs() const {
  std::vector<std::string> paths;
  for (const auto& [source, contents] : contents_) {
    paths.push_back(source->path);
    append(paths, contents.headers);
  }
  for (const std::string& tool : {clang_.path, clang_.linker, nvrtc_.path}) {
    if (!tool.empty()) paths.push_back(tool);
  }
  return paths;
}

void Compilers::prepare(const fs::path& scratch) {
  scratch_ = scratch;
  make_folders(scratch / "include/hip");
  write_file(scratch / "include/hip/hip_runtime.h", kHipRuntime);
  write_file(scratch / "include/hip/keywords.h", kHipKeywords);
}

// NVRTC and the assembler take a byte order mark for code. They then run in a copy of the unit's files.
fs::path Compilers::folder_for(const Unit& unit, const fs::path& output) const {
  if (unit.target.vendor() == Vendor::kAmd && !is_assembly(unit)) return root_;
  std::map<fs::path, std::string> texts;
  bool has_mark = false;
  for (const Source* source : unit.sources) {
    const Contents& contents = contents_.at(source);
    std::vector<std::string> paths = contents.headers;
    paths.push_back(root_ / source->name);
    for (const std::string& path : paths) {
      std::string& text = texts[fs::absolute(path).relative_path()] = read_file(path).value_or("");
      if (!text.starts_with(kByteOrderMark) || contents.binaries.contains(path)) continue;
      text.erase(0, kByteOrderMark.size());
      has_mark = true;
    }
  }
  if (!has_mark) return root_;
  const fs::path copy = output.string() + ".files";
  for (const auto& [path, text] : texts) {
    make_folders(copy / path.parent_path());
    write_file(copy / path, text);
  }
  return copy / root_.relative_path();
}

Command Compilers::clang_command(const Unit& unit, const fs::path& output) const {
  Command command{clang_.path, {clang_.path}, folder_for(unit, output)};
  append(command.words, flags_of(unit));
  append(command.words, search_flags(unit));
  std::string input = output.string() + ".source";
  if (unit.sources.empty()) {
    write_file(input, "#line 1 \"generated.hip\"\n" + gemm::kernel_source(unit.kernels));
    // Distributions put flags for the host in clang's configuration files. Clang 15 has no flag for this.
    command.settings = {"CLANG_NO_DEFAULT_CONFIG=1"};
  } else if (!is_assembly(unit)) {
    const fs::path headers = scratch_ / "include";
    append(command.words, {"-isystem", headers, "-include", headers / "hip/keywords.h"});
    input = unit.sources[0]->name;
  } else {
    input = unit.sources[0]->name;
  }
  append(command.words, {input, "-o", output});
  return command;
}

Command Compilers::nvrtc_command(const Unit& unit, const fs::path& output) const {
  // The namespace keeps the generator's names from the user's.
  std::string text = unit.kernels.empty()
                         ? ""
                         : "namespace strait_generated {\n" + gemm::kernel_source(unit.kernels) + "}\n";
  for (const Source* source : unit.sources) {
    if (source->name.find_first_of("\"\r\n") != std::string::npos) {
      throw Error(source->path.string() +
                  ": NVRTC cannot read a file with a quote or a line break in its name");
    }
    text += fmt::format("#include \"{}\"\n", source->name.substr(2));
  }
  const std::string input = output.string() + ".source";
  write_file(input, text);
  // NVRTC finds its built-in functions through the loader.
  Command command{"/proc/self/exe",
                  {"strait", "library", kNvrtcCommand, nvrtc_.path, input, output},
                  folder_for(unit, output),
                  fs::path(nvrtc_.path).parent_path()};
  append(command.words, flags_of(unit));
  append(command.words, search_flags(unit));
  if (!unit.sources.empty() && !nvrtc_.include_folder.empty()) {
    command.words.push_back("-I" + nvrtc_.include_folder);
  }
  return command;
}

std::string Compilers::run(const std::string& action, const Command& command) {
  options_.console.info(1, action);
  options_.console.info(2, shell_command(command.words));
  Finished finished = gate_.run(command);
  if (finished.status != 0) throw CompileError(action, finished);
  return std::move(finished.log);
}

std::string Compilers::compile(const Unit& unit, const std::string& output) {
  const fs::path path = scratch_ / output;
  const bool is_amd = unit.target.vendor() == Vendor::kAmd;
  std::string log;
  try {
    log = run(fmt::format("compile {} for {}", unit.title, unit.target.name()),
              is_amd ? clang_command(unit, path) : nvrtc_command(unit, path));
  } catch (const CompileError& error) {
    if (!is_about_target(error.what())) throw;
    throw Error(fmt::format("{} ({}) does not know {}. Leave that target out, or choose another compiler.",
                            is_amd ? clang_.path : nvrtc_.path,
                            is_amd ? clang_.version : fmt::format("NVRTC {}.{}", nvrtc_.major, nvrtc_.minor),
                            unit.target.name()));
  }
  fs::remove(path.string() + ".source");
  // The result would be kept under the key of the old text.
  for (const Source* source : unit.sources) {
    if (read_contents(options_, *source, system_folders(*source)).digest == contents_.at(source).digest) {
      continue;
    }
    throw Error(source->path.string() + " or one of its headers changed during the build. Build again.");
  }
  return log;
}

std::string Compilers::link(const std::string& title, const std::vector<std::string>& objects,
                            const std::string& output) {
  Command command{
      clang_.linker, {"ld.lld", "-shared", "--no-undefined", "--threads=1", "-o", output}, scratch_};
  append(command.words, objects);
  return run("link " + title, command);
}

}  // namespace strait::builder
