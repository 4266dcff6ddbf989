// The flags of `strait instrument` are those of rocprof-sys-instrument, mixed with those of `strait run`.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "job/instrument.h"
#include "recording/launch/job_launcher.h"
#include "recording/launch/layers.h"
#include "settings/flags.h"

namespace strait::cli {
namespace {

using job::Listing;
using launch::kInsertedCommand;
using settings::Flavour;

// Those without help are accepted and ignored.
constexpr auto kFlags = std::to_array<Option>({
    {"output", 'o', "[FILE]", "write an instrumented copy, by default PROGRAM.inst, and do not run"},
    {"force", '\0', "", "let the copy replace a file that is no earlier copy"},
    {"output-path", '\0', "DIR", "the folder of the recording"},
    {"function-include", 'I', "REGEX...", "also these functions, whatever their size"},
    {"function-exclude", 'E', "REGEX...", "never these"},
    {"function-restrict", 'R', "REGEX...", "only these, whatever their size"},
    {"caller-include", '\0', "REGEX...", "also the functions that call these"},
    {"module-include", '\0', "REGEX...", "also these libraries", "-MI"},
    {"module-exclude", '\0', "REGEX...", "never these libraries, or this program", "-ME"},
    {"module-restrict", '\0', "REGEX...", "only these", "-MR"},
    {"exe-only", '\0', "", "no library"},
    {"max-library-functions", '\0', "N", "no library with more functions than this"},
    {"min-instructions", 'i', "N", "no function with fewer instructions"},
    {"min-address-range", 'r', "BYTES", "no function that is shorter"},
    {"list", '\0', "", "say of every function whether it is patched, and why not; do not run"},
    {"simulate", '\0', "", "neither run nor write a copy"},
    {"dump-info", '\0', "", "the same as --print-available"},
    {"print-available", '\0', "[modules]", "list every function"},
    {"print-instrumented", '\0', "[modules]", "list those that are patched"},
    {"print-excluded", '\0', "[modules]", "list those that are not"},
    {"print-overlapping", '\0', "[modules]", "list those with a second way in"},
    {"mode", 'M', "MODE", "trace, or sampling: patch main alone, and sample call stacks"},
    {"env", '\0', "NAME=VALUE...", "defaults for the environment, which a copy keeps"},
    {"mpi", '\0', "", "the same as --env ROCPROFSYS_USE_MPIP=ON"},
    {"instrument-loops", 'l', "", ""},
    {"coverage", '\0', "[MODE]", ""},
    {"label", '\0', "[LABEL...]", ""},
});

// Without a separator, a flag takes no word that might be the program. -o is known to be followed by its
// file.
std::vector<Option> flags_without_separator() {
  std::vector<Option> flags(kFlags.begin(), kFlags.end());
  for (Option& flag : flags) {
    if (flag.value_name.ends_with("...")) flag.value_name = "VALUE+";
    if (flag.value_name.starts_with('[') && flag.name != "output") flag.value_name = "[=VALUE]";
  }
  return flags;
}

// The flags of `strait run` and the command are left in `run_words`.
Arguments split_command_line(Words words, std::vector<std::string>& run_words) {
  const size_t separator = std::ranges::find(words, "--") - words.begin();
  const bool has_separator = separator != words.size();
  // The last word has to be the program.
  const size_t end = has_separator || words.empty() || is_flag(words.back()) ? separator : separator - 1;
  const std::vector<Option> flags =
      has_separator ? std::vector(kFlags.begin(), kFlags.end()) : flags_without_separator();
  Arguments arguments(words.first(end), flags, Others::kEndAtOperand);
  // After a flag of `strait run`, a word may be its value. Before one, it is the program, with a `--` of its
  // own.
  if (has_separator && !arguments.others().empty() && is_flag(arguments.others()[0])) {
    arguments = Arguments(words.first(end), flags, Others::kKeep);
  }
  if (arguments.has("output-path")) run_words.push_back("--output=" + arguments.value("output-path"));
  std::ranges::copy(arguments.others(), std::back_inserter(run_words));
  std::ranges::copy(words.subspan(end), std::back_inserter(run_words));
  return arguments;
}

[[noreturn]] void refuse(const Arguments& arguments, std::string_view name, const std::string& value,
                         std::string_view fault) {
  throw UsageError(fmt::format("{}: '{}' is {}.", arguments.spelling(name), value, fault));
}

uint64_t whole_number(const Arguments& arguments, std::string_view name, uint64_t absent) {
  if (!arguments.has(name)) return absent;
  const int64_t number = parse_integer(arguments.value(name)).value_or(-1);
  if (number < 0) refuse(arguments, name, arguments.value(name), "not a whole number");
  return static_cast<uint64_t>(number);
}

instrument::Selection read_selection(const Arguments& arguments, Flavour flavour) {
  const auto patterns = [&](const std::string& of) {
    return instrument::Patterns{arguments.values(of + "-include"), arguments.values(of + "-exclude"),
                                arguments.values(of + "-restrict")};
  };
  instrument::Selection selection{
      .functions = patterns("function"),
      .modules = patterns("module"),
      .callers_of = arguments.values("caller-include"),
      .least_instructions = whole_number(arguments, "min-instructions", 0),
      .least_bytes = whole_number(arguments, "min-address-range", 0),
      .program_only = arguments.has("exe-only"),
      .most_library_functions = whole_number(arguments, "max-library-functions", 0)};
  if (!arguments.has("min-instructions") && !arguments.has("min-address-range")) {
    selection.least_instructions = flavour == Flavour::kRocm ? 1024 : 128;
    selection.least_bytes = flavour == Flavour::kRocm ? 4096 : 0;
    selection.loops_and_mpi = flavour == Flavour::kStrait;
  }
  instrument::check_patterns(selection);
  return selection;
}

void read_listings(const Arguments& arguments, job::InstrumentOptions& options) {
  if (arguments.has("list") || arguments.has("dump-info")) options.listings.insert(Listing::kAvailable);
  for (const auto& [name, listing] : {std::pair{"print-available", Listing::kAvailable},
                                      {"print-instrumented", Listing::kInstrumented},
                                      {"print-excluded", Listing::kExcluded},
                                      {"print-overlapping", Listing::kOverlapping}}) {
    if (!arguments.has(name)) continue;
    const std::string form = arguments.value(name);
    if (!form.empty() && !is_listed("modules functions functions+ pair pair+", form)) {
      refuse(arguments, name, form, "none of modules, functions and pair");
    }
    options.listings.insert(listing);
    options.lists_modules |= form == "modules";
  }
}

job::InstrumentOptions read_options(const Arguments& arguments, Flavour flavour) {
  job::InstrumentOptions options{.selection = read_selection(arguments, flavour),
                                 .copy = arguments.given("output"),
                                 .environment = arguments.values("env"),
                                 .simulates = arguments.has("list") || arguments.has("simulate"),
                                 .forces = arguments.has("force"),
                                 .rank_words = {"instrument", kInsertedCommand}};
  read_listings(arguments, options);
  for (const std::string& assignment : options.environment) {
    if (assignment.find('=') == std::string::npos || assignment[0] == '=') {
      refuse(arguments, "env", assignment, "not NAME=VALUE");
    }
  }
  if (arguments.has("mpi")) options.environment.emplace_back("ROCPROFSYS_USE_MPIP=ON");
  const std::string mode = arguments.given("mode").value_or("trace");
  if (to_lower(mode) == "sampling") {
    options.selection.functions.restrict_to.emplace_back("^main$");
    options.selection.program_only = true;
    options.environment.emplace_back("ROCPROFSYS_USE_SAMPLING=ON");
  } else if (to_lower(mode) != "trace") {
    refuse(arguments, "mode", mode, "neither trace nor sampling");
  }
  for (const Option& flag : kFlags) {
    if (!arguments.has(flag.name)) continue;
    if (flag.help.empty()) {
      options.warnings.push_back(fmt::format("--{} is not supported, and is ignored.", flag.name));
    }
    if (flag.value_name.empty()) options.rank_words.push_back(fmt::format("--{}", flag.name));
    for (const std::string& value : arguments.values(flag.name)) {
      options.rank_words.push_back(fmt::format("--{}={}", flag.name, value));
    }
  }
  return options;
}

// The flags of this command come first, and then a second kInsertedCommand with its words.
int instrument_inserted(Words words) {
  const size_t end = std::ranges::find(words, kInsertedCommand) - words.begin();
  const Words rank_words = words.subspan(std::min(end + 1, words.size()));
  const job::InsertedRank rank = job::read_inserted(rank_words);
  const job::InstrumentOptions options = read_options(
      {words.first(end), {kFlags.begin(), kFlags.end()}, Others::kKeep}, rank.settings.flavour());
  job::set_defaults(options.environment);
  job::instrument_rank(rank, options);
  return run_inserted(rank_words);
}

}  // namespace

int instrument(Words words, Flavour flavour, std::string_view command_name) {
  if (!words.empty() && words[0] == kInsertedCommand) return instrument_inserted(words.subspan(1));
  std::vector<std::string> run_words;
  const job::InstrumentOptions options = read_options(split_command_line(words, run_words), flavour);
  job::set_defaults(options.environment);
  settings::Settings settings(flavour);
  const settings::CommandLine line = read_all_sources(run_words, settings);
  if (line.wants_help) {
    print(
        fmt::format("usage: mpirun ... {0} [flags] -- PROGRAM [ARGUMENTS]\n"
                    "       {0} [flags] -- mpirun ... PROGRAM [ARGUMENTS]\n"
                    "       {0} -o COPY [flags] -- PROGRAM\n\n"
                    "Records the calls of a program's own functions too, without recompiling it.\n\n{1}\n"
                    "The other flags are those of `strait run`.\n",
                    command_name, describe_options(kFlags)));
    return 0;
  }
  if (line.command.empty()) {
    throw UsageError(fmt::format("no program was given. Usage: {} [flags] -- PROGRAM", command_name));
  }
  launch::apply_mode(settings);
  return job::instrument_command(settings, line.command, options) ? run(run_words, flavour, command_name) : 0;
}

}  // namespace strait::cli
