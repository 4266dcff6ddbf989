// `strait library`, and its commands `build`, `plan` and `inspect`.
#include "cli/library.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cache.h"
#include "compiling/library/builder/build_files.h"
#include "compiling/library/builder/process.h"
#include "compiling/library/builder/toolchain.h"
#include "compiling/library/query/query.h"

namespace strait::cli {
namespace {

// `plan` takes them all too, so that a script needs one list.
std::vector<Option> flags() {
  return {
      {"arch", '\0', "LIST+", "the targets, such as gfx906:xnack-,navi21,sm_90 or all"},
      {"layout", '\0', "LAYOUT", "lazy (the default), separate for a catalog per architecture, or merged"},
      {"format", '\0', "FORMAT", "of the catalogs: msgpack (the default) or yaml"},
      {"code-object-version", '\0', "NUMBER", "for AMD: 4, 5 (the default) or 6"},
      {"include", 'I', "DIR+", "a folder of headers for your own sources"},
      {"define", 'D', "NAME=VALUE+", "a macro for your own sources"},
      {"jobs", 'j', "COUNT", "compiles at a time; one for each core, unless it is given"},
      {"memory", '\0', "SIZE",
       "for all compiles together, such as 8G; 3/4 of what is free, unless it is given"},
      {"cache", '\0', "DIR", "the kernel cache's store, or :memory: (STRAIT_CACHE_DIR)"},
      {"clang", '\0', "PROGRAM", "for AMD; the newest that is found, unless it is given"},
      {"nvrtc", '\0', "FILE", "for NVIDIA; the libnvrtc.so of CUDA_HOME or the loader, unless it is given"},
      {"depfile", '\0', "FILE", "write a rule for Make or Ninja, whose target is FILE without its extension"},
      kForceFlag,
      kSkipFlag,
      {"json", '\0', "", "for scripts"},
      {"quiet", 'q', "", "print only errors, and what the library lacks"},
      {"verbose", 'v', "", "name the compilers, and each compile"},
  };
}

builder::Options read_options(const Arguments& arguments, const std::vector<std::string>& operands) {
  builder::Options options;
  options.logic = operands[0];
  if (operands.size() > 1) options.out = operands[1];
  if (std::ranges::count(operands, "") != 0) throw UsageError("a folder's name is empty.");
  read_targets(arguments.value("arch"), "--arch", options);
  options.layout = static_cast<logic::Layout>(
      choice(arguments, "layout", "merged separate lazy", static_cast<size_t>(options.layout)));
  options.format = static_cast<logic::Format>(choice(arguments, "format", "msgpack yaml"));
  options.include_folders = arguments.values("include");
  options.macros = arguments.values("define");
  if (std::ranges::count(options.macros, "") + std::ranges::count(options.include_folders, "") != 0) {
    throw UsageError("--define and --include need a value.");
  }
  options.clang = arguments.value("clang");
  options.nvrtc = arguments.value("nvrtc");
  options.jobs = jobs_at_once(arguments);

  options.console.verbosity = arguments.has("quiet") ? -1 : arguments.has("verbose") ? 1 : 0;
  read_shared_flags(arguments, options);
  return options;
}

int build(Words words) {
  const Arguments arguments(
      words,
      "strait library build LOGIC OUT --arch LIST\n\n"
      "Builds OUT/library from the logic files and the .s, .hip and .cu files in LOGIC.",
      flags());
  const builder::Options options = read_options(arguments, arguments.operands(2, 2));
  if (!options.replaces_any_file) builder::require_replaceable_depfile(arguments.value("depfile"));
  const builder::Summary summary = build_library(options);
  if (arguments.has("depfile")) write_depfile(arguments.value("depfile"), options, summary);
  if (arguments.has("json")) {
    print(summary_json(options, summary, true));
  } else if (options.console.shows(0)) {
    print(describe_build(options, summary));
  }
  return 0;
}

int plan(Words words) {
  const Arguments arguments(
      words,
      "strait library plan LOGIC [OUT] --arch LIST\n\n"
      "Lists the files that `build` would write. It needs no compiler, and leaves OUT alone.",
      flags());
  const builder::Options options = read_options(arguments, arguments.operands(1, 2));
  const builder::Summary summary = plan_library(options);
  print(arguments.has("json") ? summary_json(options, summary, false) : describe_plan(options, summary));
  return 0;
}

int inspect(Words words) {
  const Arguments arguments(
      words,
      "strait library inspect LIBRARY [--json]\n\n"
      "Reads every catalog of a library, Strait's or Tensile's, and says what it holds and what it lacks.\n"
      "LIBRARY is a folder or a catalog. The exit status is 1 if a catalog cannot be read or a code object\n"
      "is missing.",
      {{"json", 0, "", "write JSON, with every solution"}});
  return query::inspect(arguments.operands(1, 1)[0], arguments.has("json")) ? 0 : 1;
}

constexpr auto kSubcommands = std::to_array<Subcommand>({
    {"build", build, "build catalogs and code objects from logic files and your own kernels"},
    {"plan", plan, "list the files that a build would write"},
    {"select", library_select, "say which solution of a library serves a problem"},
    {"inspect", inspect, "check a library, and say what it holds"},
});

}  // namespace

void read_shared_flags(const Arguments& arguments, builder::Options& options) {
  if (arguments.has("cache")) setenv("STRAIT_CACHE_DIR", arguments.value("cache").c_str(), 1);
  const bool is_set = read_cache_settings(arguments).is_on(settings::Key::kLibrarySkipUnsupported);
  options.skips_unsupported =
      arguments.has(kSkipFlag.name) || (is_set && !arguments.is_switched_off(kSkipFlag.name));
  options.replaces_any_file = arguments.has(kForceFlag.name);
  if (const std::string version = arguments.given("code-object-version").value_or("default");
      to_lower(version) != "default") {
    constexpr int kOldest = 4;
    const std::string number = version.substr(to_lower(version).starts_with('v') ? 1 : 0);
    options.code_object_version =
        kOldest + static_cast<int>(choose(number, "--code-object-version", "4 5 6"));
  }
  options.memory_bytes = arguments.has("memory")
                             ? parse_size(arguments.value("memory")).value_or(0)
                             : std::max<uint64_t>(builder::available_memory_bytes() / 4 * 3, 1);
  if (options.memory_bytes == 0) {
    throw UsageError(fmt::format("--memory: '{}' is not a size such as 8G.", arguments.value("memory")));
  }
}

void read_targets(const std::string& list, std::string_view flag, builder::Options& options) {
  try {
    options.targets = compiler::parse_targets(list);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: {}", flag, error.what()));
  }
  if (options.targets.empty()) {
    throw UsageError(fmt::format("{0} is missing. Name the GPUs, as in {0} gfx90a,navi21,sm_90.", flag));
  }
}

int library(Words words) {
  if (!words.empty() && words[0] == builder::kNvrtcCommand) return builder::run_nvrtc(words.subspan(1));
  return run_subcommand("strait library", kSubcommands, "strait library build logic out --arch gfx90a,sm_90",
                        words);
}

}  // namespace strait::cli
