// TensileCreateLibrary's command line, on Strait's builder.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/library.h"
#include "compiling/library/builder/build_files.h"
#include "compiling/library/builder/toolchain.h"
#include "reading/parallel/for_each.h"

namespace strait::cli {
namespace {

// The help of a flag that starts so is the reason for which it is refused.
constexpr std::string_view kRefused = "refused: ";

constexpr auto kFlags = std::to_array<Option>({
    {"architecture", '\0', "LIST", "the targets, with ; or _ between them; all, unless it is given"},
    {"merge-files", '\0', "", "the default"},
    {"no-merge-files", '\0', "", "accepted: a target's kernels are merged all the same"},
    {"num-merged-files", '\0', "COUNT", "accepted: kernels are compiled one by one"},
    {"separate-architectures", '\0', "", "a catalog for each architecture"},
    {"lazy-library-loading", '\0', "", "a catalog and a code object for each type of problem"},
    {"library-format", '\0', "FORMAT", "msgpack (the default) or yaml"},
    {"code-object-version", '\0', "VERSION", "default (V5), V4, V5 or V6"},
    {"cxx-compiler", '\0', "PROGRAM", "used if it is a clang; otherwise the newest clang is"},
    {"cmake-cxx-compiler", '\0', "PROGRAM", "accepted: nothing is compiled for the host"},
    {"c-compiler", '\0', "PROGRAM", "accepted: nothing is compiled for the host"},
    {"assembler", '\0', "PROGRAM", "accepted: the same clang assembles"},
    {"offload-bundler", '\0', "PROGRAM", "accepted: code objects are plain ELF files"},
    {"jobs", 'j', "COUNT", "compiles at a time; below 1, one for each core"},
    {"verbose", 'v', "LEVEL", "0 for errors and what the library lacks, 1 (the default) or 2"},
    kForceFlag,
    kSkipFlag,
    {"version", '\0', "TEXT", "accepted: catalogs carry the version of Strait's format"},
    {"generate-manifest-and-exit", '\0', "", "write library/TensileManifest.txt, and compile nothing"},
    {"generate-sources-and-exit", '\0', "",
     "write the generated kernels to Kernels.cpp, and compile nothing"},
    {"verify-manifest", '\0', "", "check that the manifest's files exist"},
    {"short-file-names", '\0', "", "accepted: no file is named after a kernel"},
    {"no-short-file-names", '\0', "", "the default"},
    {"no-enumerate", '\0', "", "the default: no GPU is looked for"},
    {"ignore-asm-cap-cache", '\0', "", "accepted: the assembler is not probed"},
    {"keep-build-tmp", '\0', "", "accepted: compiled kernels stay in the kernel cache"},
    {"library-print-debug", '\0', "", "accepted: it concerns Tensile's host library"},
    {"no-library-print-debug", '\0', "", "the default"},
    {"new-client-only", '\0', "", "the default"},
    {"no-legacy-components", '\0', "", "the default"},
    {"embed-library", '\0', "NAME",
     "refused: embedding needs Tensile's host library. Install the folder instead"},
    {"embed-library-key", '\0', "KEY",
     "refused: embedding needs Tensile's host library. Install the folder instead"},
    {"build-client", '\0', "", "refused: the benchmark client is part of Tensile, and not of Strait"},
    {"client-config", '\0', "", "refused: the benchmark client is part of Tensile, and not of Strait"},
    {"write-master-solution-index", '\0', "", "refused: `strait library inspect --json` describes a library"},
    {"package-library", '\0', "", "refused: --separate-architectures gives each architecture its files"},
    {"global-parameters", '\0', "KEY=VALUE...", "refused: they steer Tensile's own generator"},
});

int64_t number_of(const Arguments& arguments, std::string_view name, int64_t otherwise) {
  const std::optional<int64_t> number =
      arguments.has(name) ? parse_integer(arguments.value(name)) : otherwise;
  if (!number) throw UsageError(fmt::format("--{}: '{}' is not a number.", name, arguments.value(name)));
  return *number;
}

// Build scripts name hipcc or amdclang++ whether or not it is there.
std::string usable_clang(const std::string& program, const Console& console) {
  if (program.empty() || fs::path(program).filename() == "hipcc") return "";
  try {
    return builder::find_clang(program).path;
  } catch (const Error&) {
    console.info(0,
                 fmt::format("--cxx-compiler: there is no usable {}, so the newest clang is used", program));
    return "";
  }
}

builder::Options read_options(const Arguments& arguments) {
  for (const Option& flag : kFlags) {
    if (!arguments.has(flag.name) || !flag.help.starts_with(kRefused)) continue;
    throw UsageError(fmt::format("--{} is not supported: {}.", flag.name, flag.help.substr(kRefused.size())));
  }
  const std::vector<std::string>& operands = arguments.operands(3, 3);
  if (!is_listed("HIP HSA", to_upper(operands[2]))) {
    throw UsageError(fmt::format("the language is HIP or HSA, and not '{}'.", operands[2]));
  }
  builder::Options options;
  options.logic = operands[0];
  options.out = operands[1];
  options.has_absolute_manifest = true;
  options.console.verbosity =
      static_cast<int>(std::clamp<int64_t>(number_of(arguments, "verbose", 1), 0, 3)) - 1;
  read_targets(arguments.given("architecture").value_or("all"), "--architecture", options);
  const bool is_lazy = arguments.has("lazy-library-loading");
  const bool is_separate = arguments.has("separate-architectures");
  if (is_lazy && (!is_separate || arguments.has("no-merge-files"))) {
    throw UsageError("--lazy-library-loading needs --merge-files and --separate-architectures.");
  }
  options.layout = is_lazy       ? logic::Layout::kLazy
                   : is_separate ? logic::Layout::kPerArchitecture
                                 : logic::Layout::kMerged;
  options.format = static_cast<logic::Format>(choice(arguments, "library-format", "msgpack yaml"));
  const int64_t jobs = number_of(arguments, "jobs", 0);
  options.jobs = jobs < 1 ? parallel::usable_cores() : std::min<size_t>(jobs, parallel::usable_cores());
  read_shared_flags(arguments, options);
  return options;
}

}  // namespace

int tensile_create_library(Words words) {
  const Arguments arguments(words,
                            "TensileCreateLibrary [FLAGS] LOGIC OUT HIP\n\n"
                            "Builds OUT/library, as `strait library build` does.",
                            {kFlags.begin(), kFlags.end()});
  builder::Options options = read_options(arguments);
  if (arguments.has("verify-manifest")) return builder::verify_manifest(library_folder(options)) ? 0 : 1;
  if (arguments.has("generate-manifest-and-exit")) {
    builder::write_manifest(options, plan_library(options));
    return 0;
  }
  if (arguments.has("generate-sources-and-exit")) {
    write_sources(options, plan_library(options).distinct_kernels);
    return 0;
  }
  options.clang = usable_clang(arguments.value("cxx-compiler"), options.console);
  const builder::Summary summary = build_library(options);
  if (options.console.shows(0)) print(describe_build(options, summary));
  return 0;
}

}  // namespace strait::cli
