#include "cli/cache.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/console.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "compiling/cache/rocfft.h"
#include "compiling/cache/stores.h"
#include "compiling/cache/warm.h"
#include "compiling/compiler/inputs.h"
#include "compiling/compiler/targets.h"
#include "job/cached_run.h"
#include "reading/report/table.h"

namespace strait::cli {
namespace {

using settings::Key;

struct StoreFlag {
  Option option;
  Key key;
};

constexpr auto kStoreFlags = std::to_array<StoreFlag>({
    {{"dir", '\0', "DIR", "the store, or :memory: (STRAIT_CACHE_DIR)"}, Key::kCacheDir},
    {{"shared", '\0', "DIR", "a store for all nodes (STRAIT_CACHE_SHARED_DIR)"}, Key::kCacheSharedDir},
    {{"system", '\0', "DIRS", "read-only stores (STRAIT_CACHE_SYSTEM_DIRS)"}, Key::kCacheSystemDirs},
    {{"trust", '\0', "DIRS", "stores that someone else may write (STRAIT_CACHE_TRUSTED_DIRS)"},
     Key::kCacheTrustedDirs},
    {{"policy", '\0', "POLICY", "read-write, read-only or off (STRAIT_CACHE_POLICY)"}, Key::kCachePolicy},
});

std::vector<Option> with_store_flags(std::vector<Option> options) {
  for (const StoreFlag& flag : kStoreFlags) options.push_back(flag.option);
  return options;
}

cache::Options read_cache_options(const Arguments& arguments) {
  read_cache_settings(arguments);
  return cache::Options::from_environment();
}

int cache_run(Words words) {
  // Every flag takes a value, and the first other word starts the program.
  size_t end = 0;
  while (end < words.size() && words[end].starts_with('-') && words[end] != "--") {
    end += words[end].find('=') == std::string::npos ? 2 : 1;
  }
  end = std::min(end, words.size());
  const Arguments arguments(
      words.first(end),
      "strait cache run [--dir DIR] -- PROGRAM [ARGUMENTS]\n\n"
      "Runs a program with its NVRTC and hipRTC compiles cached. Put it after mpirun or srun.",
      with_store_flags({}));
  // Some launchers remove one `--`, so users write two.
  while (end < words.size() && words[end] == "--") ++end;
  const launch::Command command(words.begin() + static_cast<ptrdiff_t>(end), words.end());
  if (command.empty()) throw UsageError("no program was given. Usage: strait cache run [flags] -- PROGRAM");
  job::run_cached(command, read_cache_options(arguments));
}

int stats(Words words) {
  const Arguments arguments(words,
                            "strait cache stats [--dir DIR] [--json]\n\n"
                            "Shows what a store holds, and the compiles and hits of this node.",
                            with_store_flags({{"json", '\0', "", "for scripts"}}));
  std::ignore = arguments.operands(0, 0);
  const cache::Store store = open_store(read_cache_options(arguments));
  const auto [entries, packs, bytes, counts] = cache::measure_store(store);
  const std::array<std::pair<const char*, uint64_t>, 6> figures{{{"entries", entries},
                                                                 {"compiles", counts.compiles},
                                                                 {"hits", counts.hits},
                                                                 {"failures", counts.failures},
                                                                 {"packs", packs},
                                                                 {"bytes", bytes}}};
  const auto object = json::object([&](json::Writer& out) {
    out.members({{"dir", store.path}});
    for (const auto& [name, figure] : figures) out.members({{name, figure}});
  });
  report::Table table("<>");
  for (const auto& [name, figure] : figures) table.add({name, format_count(figure)});
  print(arguments.has("json") ? json::text(object) + "\n" : printable(store.path) + "\n" + table.render());
  return 0;
}

int verify(Words words) {
  const Arguments arguments(words,
                            "strait cache verify [--dir DIR]\n\n"
                            "Checks every entry of a store. The status is 1 if any is damaged.",
                            with_store_flags({}));
  std::ignore = arguments.operands(0, 0);
  const auto [intact, faults] = cache::verify_store(open_store(read_cache_options(arguments)));
  for (const std::string& fault : faults) print(printable(fault) + "\n");
  print(fmt::format("{} intact, {}\n", format_count(intact, "kernel"), format_count(faults.size(), "fault")));
  if (!faults.empty()) print("What is damaged is only a miss. `strait cache trim` removes it.\n");
  return faults.empty() ? 0 : 1;
}

cache::Limits limits_from(const Arguments& arguments) {
  cache::Limits limits;
  if (arguments.has("max-size")) {
    const std::optional<uint64_t> bytes = parse_size(arguments.value("max-size"));
    if (!bytes) {
      throw UsageError(
          fmt::format("--max-size: '{}' is not a size such as 500M or 2G.", arguments.value("max-size")));
    }
    limits.max_bytes = *bytes;
  }
  if (arguments.has("max-age")) {
    const std::string age = arguments.value("max-age");
    const std::optional<double> age_ns = parse_duration_ns(age);
    // Whoever leaves out the unit may mean days, and would lose everything.
    if (!age_ns || parse_number(age)) {
      throw UsageError(fmt::format("--max-age: '{}' is not an age such as 90m, 12h or 30d.", age));
    }
    limits.oldest_s = static_cast<uint32_t>(std::max(cache::now_s() + 1 - *age_ns / 1e9, 0.0));
  }
  return limits;
}

int trim_store(Words words) {
  const Arguments arguments(
      words,
      "strait cache trim [--dir DIR] [--max-size SIZE] [--max-age AGE]\n\n"
      "Drops the kernels that were used least lately, and any that are damaged. Jobs may be running.",
      with_store_flags(
          {{"max-size", '\0', "SIZE", "keep at most this much, such as 2G"},
           {"max-age", '\0', "AGE", "keep what was used within this time, such as 12h or 30d"}}));
  std::ignore = arguments.operands(0, 0);
  const cache::Limits limits = limits_from(arguments);
  const cache::Options options = read_cache_options(arguments);
  const cache::Store store = open_store(options);
  const auto tell = [](const cache::Folder& folder, size_t kept) {
    print(fmt::format("{} keeps {}\n", printable(folder.path), format_count(kept, "kernel")));
  };
  if (store.local) tell(*store.local, trim_local(*store.local, options, limits));
  if (store.packs) tell(*store.packs, trim_packs(*store.packs, limits));
  return 0;
}

int merge(Words words) {
  const Arguments arguments(
      words,
      "strait cache merge -o OUTPUT INPUT...\n\n"
      "Adds the kernels of stores and saved packs to the store OUTPUT, or those of rocFFT's\n"
      "cache files to the cache file OUTPUT.",
      with_store_flags({{"output", 'o', "PATH", "where they go; --dir, unless it is given"}}));
  const std::vector<std::string>& inputs = arguments.operands(1, SIZE_MAX);
  const cache::Options options = read_cache_options(arguments);
  const std::string output = arguments.has("output") ? arguments.value("output") : arguments.value("dir");
  if (output.empty()) throw UsageError("-o is missing. Usage: strait cache merge -o OUTPUT INPUT...");
  const uint64_t added = merge_stores(inputs, output, options);
  print(fmt::format("added {} to {}\n", format_count(added, "kernel"), printable(output)));
  return 0;
}

// A name in a compiler's form stays as it is written: the key has the program's spelling, and the compiler
// may be newer than our table.
std::vector<std::string> read_targets(const Arguments& arguments) {
  std::vector<std::string> targets;
  for (const std::string& word : split(to_lower(arguments.value("arch")), ",; ")) {
    if (compiler::vendor_of_target(word)) {
      targets.push_back(word);
      continue;
    }
    for (const compiler::Target& target : compiler::parse_targets(word)) targets.push_back(target.name());
  }
  if (targets.empty()) throw UsageError("--arch is missing. Usage: strait cache warm --arch LIST");
  return targets;
}

int cache_warm(Words words) {
  const Arguments arguments(
      words,
      "strait cache warm --arch LIST [--dir DIR] [-o OUTPUT]\n\n"
      "Compiles the kernels of a store again for other targets. It needs no GPU.",
      with_store_flags(
          {{"arch", '\0', "LIST...", "such as sm_80,sm_90, navi21 or gfx90a:sramecc+:xnack-"},
           {"output", 'o', "DIR", "the system store to fill; the store itself, unless it is given"},
           {"jobs", 'j', "COUNT", "compiles at a time; one for each core, unless it is given"}}));
  std::ignore = arguments.operands(0, 0);
  const std::vector<std::string> targets = read_targets(arguments);
  const size_t at_once = jobs_at_once(arguments);
  const auto [output, added, failed] =
      warm_store(read_cache_options(arguments), targets, arguments.given("output"), at_once);
  print(fmt::format("added {} to {}{}\n", format_count(added, "kernel"), printable(output),
                    failed != 0 ? fmt::format("; {} failed", format_count(failed, "compile")) : ""));
  return failed != 0 ? 1 : 0;
}

constexpr auto kSubcommands = std::to_array<Subcommand>({
    {"run", cache_run, "run a program with its NVRTC and hipRTC compiles cached"},
    {"stats", stats, "show what a store holds, and its compiles and hits"},
    {"merge", merge, "join stores, saved packs or rocFFT's cache files"},
    {"verify", verify, "check every entry"},
    {"trim", trim_store, "drop kernels by size and age"},
    {"warm", cache_warm, "compile what a program used for other targets, into a system store"},
});

}  // namespace

settings::Settings read_cache_settings(const Arguments& arguments) {
  settings::Settings settings(settings::Flavour::kStrait);
  for (const auto& [option, key] : kStoreFlags) {
    if (!arguments.has(option.name)) continue;
    settings.set(key, arguments.value(option.name), settings::Source::kFlag,
                 fmt::format("--{}", option.name));
  }
  settings.read_environment();
  settings.read_config_files();
  for (const std::string& warning : settings.warnings()) Console().warning(warning);
  job::export_cache_settings(settings);
  return settings;
}

int kernel_cache(Words words) {
  return run_subcommand("strait cache", kSubcommands, "mpirun -n 4 strait cache run -- ./app", words);
}

// rocFFT reads the code, or else the message, from standard output.
int rocfft_helper(Words words) {
  try {
    if (words.size() != 1 || compiler::vendor_of_target(words[0]) != compiler::Vendor::kAmd) {
      throw Error("usage: rocfft_rtc_helper TARGET < SOURCE > CODE, with a target such as gfx90a");
    }
    print(cache::compile_for_rocfft(words[0], stdin));
    return 0;
  } catch (const Error& error) {
    print(error.what());
    return 1;
  }
}

}  // namespace strait::cli
