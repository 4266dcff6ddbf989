#include "job/instrument.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "base/output_file.h"
#include "base/text.h"
#include "base/units.h"
#include "reading/report/table.h"
#include "recording/instrument/binary.h"
#include "recording/instrument/libraries.h"
#include "recording/instrument/plan_file.h"
#include "recording/launch/job_launcher.h"
#include "recording/launch/placement.h"

namespace strait::job {
namespace {

using instrument::Candidate;
using instrument::Survey;
using instrument::SurveyedModule;
using instrument::Verdict;
using launch::Command;

constexpr const char* kPlanVariable = format::function_plan::kPathVariable;

// As a shell would, and then in the working directory, as mpirun does.
std::optional<fs::path> find_program(const std::string& word) {
  if (word.find('/') != std::string::npos) {
    return launch::check_runnable(word) == 0 ? std::optional(word) : std::nullopt;
  }
  for (const std::string& folder : split(environment("PATH") + ":.", ":")) {
    if (launch::check_runnable(fs::path(folder) / word) == 0) return fs::path(folder) / word;
  }
  return std::nullopt;
}

// `numactl -m 0 ./app` and `./choose_gpu.sh ./app` mean ./app. Throws Error.
fs::path program_of(const Command& command) {
  constexpr std::string_view kWrappers =
      "env time timeout nice nohup stdbuf numactl taskset hwloc-bind setarch sh bash";
  std::optional<fs::path> first;
  for (const std::string& word : command) {
    const std::optional<fs::path> path = find_program(word);
    if (!first && !path) {
      if (path_exists(word)) return word;
      throw_errno("find", word, ENOENT);
    }
    if (!path) continue;
    if (instrument::is_elf_file(*path) && !is_listed(kWrappers, path->filename().string())) return *path;
    if (!first) first = path;
  }
  if (instrument::is_elf_file(*first)) {
    throw Error(fmt::format("cannot tell which program {} starts", command[0]));
  }
  return *first;
}

bool is_in(Listing listing, Verdict verdict) {
  switch (listing) {
    case Listing::kInstrumented: return verdict == Verdict::kPatched;
    case Listing::kExcluded: return verdict != Verdict::kPatched;
    case Listing::kOverlapping: return verdict == Verdict::kJumpedInto || verdict == Verdict::kNotAnEntry;
    default: return true;
  }
}

void print_listing(const Survey& survey, Listing listing, bool modules_only) {
  for (const SurveyedModule& module : survey.modules) {
    report::Table table(">>><");
    table.add({"address", "bytes", "instructions", "verdict", "function"});
    bool any = false;
    for (const Candidate& function : module.functions) {
      if (!is_in(listing, function.verdict)) continue;
      any = true;
      table.add({fmt::format("{:#x}", function.address), std::to_string(function.bytes),
                 std::to_string(function.instructions), std::string(describe(function.verdict)),
                 instrument::readable_name(function.symbol)});
    }
    if (any) print(printable(module.path.string()) + "\n" + (modules_only ? "" : table.render()));
  }
}

void summarise(const Survey& survey, const Console& console) {
  for (const std::string& warning : survey.warnings) console.warning(warning);
  bool any_patched = false;
  for (const SurveyedModule& module : survey.modules) {
    if (module.functions.empty()) continue;
    uint64_t patched = 0;
    uint64_t unsafe = 0;
    for (const Candidate& function : module.functions) {
      patched += function.verdict == Verdict::kPatched ? 1 : 0;
      unsafe += is_unsafe(function.verdict) && function.verdict != Verdict::kNotAnEntry ? 1 : 0;
    }
    any_patched |= patched != 0;
    const std::string name = module.path.filename();
    std::string line = fmt::format("{}: {} of {} instrumented", name, format_count(patched),
                                   format_count(module.functions.size(), "function"));
    if (unsafe != 0) line += fmt::format(", and {} more would not be safe", format_count(unsafe));
    if (module.is_stripped) line += ". It is stripped, so its local functions are named by address";
    console.info(0, line);
  }
  if (!any_patched) {
    console.warning("no function is instrumented. --list says why, and `-i 0` takes the small ones too.");
  }
  if (survey.uses_mpi) console.info(0, "its symbols show that the program uses MPI");
}

Survey survey_and_tell(const fs::path& program, const InstrumentOptions& options, const Console& console) {
  Survey survey = instrument::survey(program, options.selection);
  if (console.silenced) return survey;
  for (const Listing listing : options.listings) print_listing(survey, listing, options.lists_modules);
  summarise(survey, console);
  return survey;
}

bool is_instrumented_copy(const fs::path& file) {
  return instrument::read_instrumented_copy(file).has_value();
}

void write_copy(const fs::path& program, const InstrumentOptions& options, const Console& console) {
  const fs::path copy = options.copy->empty() ? program.filename().string() + ".inst" : *options.copy;
  std::error_code ignored;
  if (fs::is_directory(copy, ignored)) {
    throw UsageError(fmt::format(
        "{} is a folder. -o names an instrumented copy, and --output-path the folder of a recording.",
        copy.string()));
  }
  if (fs::equivalent(program, copy, ignored)) {
    throw UsageError(fmt::format("{} is the program itself. Give the copy another name.", copy.string()));
  }
  check_replaceable(copy, {"an instrumented copy", is_instrumented_copy}, options.forces);
  const Survey survey = survey_and_tell(program, options, console);
  instrument::write_instrumented_copy(program, instrument::encode_plan(survey, options.environment), copy);
  const std::string runnable = copy.has_parent_path() ? copy : "." / copy;
  console.info(0, fmt::format("wrote {0}. Record it with `strait run -- {0}`", shell_word(runnable)));
  if (!fs::is_regular_file(copy, ignored)) return;
  for (const instrument::Library& library : instrument::find_libraries(instrument::Binary(copy))) {
    if (!library.path.empty()) continue;
    console.warning(fmt::format("{} does not find {}. Put it beside the program, or set LD_LIBRARY_PATH.",
                                copy.string(), library.name));
  }
}

// The plan lives in the memory of this process, which outlasts the program.
void plan_run(const Command& command, const InstrumentOptions& options, const Console& console) {
  setenv(kPlanVariable, "", 1);
  try {
    const Survey survey = survey_and_tell(program_of(command), options, console);
    const int fd = memfd_create("strait-plan", MFD_CLOEXEC);
    if (fd < 0) throw_errno("keep", "the plan");
    std::error_code ignored;
    const std::string path =
        fmt::format("/proc/{}/fd/{}", fs::read_symlink("/proc/self", ignored).string(), fd);
    File(path, O_WRONLY).write(instrument::encode_plan(survey, {}));
    setenv(kPlanVariable, path.c_str(), 1);
  } catch (const Error& error) {
    if (!find_program(command[0])) return;
    console.warning(fmt::format(
        "{}. It runs all the same. Functions are recorded only of instrumented copies (-o) that it starts.",
        error.what()));
  }
}

Console console_of_first_rank(const settings::Settings& settings) {
  Console console = console_for(settings);
  console.silenced = launch::detect_placement().slot != 0;
  return console;
}

}  // namespace

void set_defaults(const std::vector<std::string>& assignments) {
  for (const std::string& assignment : assignments) {
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) continue;
    setenv(assignment.substr(0, equals).c_str(), assignment.c_str() + equals + 1, 0);
  }
}

void adopt_instrumented_programs(std::span<const std::string> words) {
  for (const std::string& word : words) {
    const std::optional<fs::path> path = find_program(word);
    if (const auto stored = path ? instrument::read_instrumented_copy(*path) : std::nullopt) {
      setenv(kPlanVariable, "", 0);
      set_defaults(*stored);
    }
  }
}

bool instrument_command(const settings::Settings& settings, const Command& command,
                        const InstrumentOptions& options) {
  const Console console = console_of_first_rank(settings);
  for (const std::string& warning : options.warnings) console.warning(warning);

  const std::optional<size_t> launcher = launch::find_job_launcher(command);
  const std::vector<size_t> programs =
      launcher ? launch::find_programs(command, *launcher) : std::vector<size_t>();
  if (options.simulates || options.copy) {
    const fs::path program =
        program_of(programs.empty() ? command : launch::program_at(command, programs[0]));
    if (options.simulates) {
      survey_and_tell(program, options, console);
    } else {
      write_copy(program, options, console);
    }
    return false;
  }
  if (launcher && launch::can_reach_ranks(command, *launcher)) {
    // Each rank makes its own plan, from the files and libraries of its node.
    launch::survive(SIGPIPE);
    run_job(settings, command, programs, options.rank_words);
  }
  if (launcher) {
    console.warning(fmt::format("functions are not recorded, because the program that {} starts is unknown.",
                                command[*launcher]));
  } else {
    plan_run(command, options, console);
  }
  return true;
}

void instrument_rank(const InsertedRank& rank, const InstrumentOptions& options) {
  plan_run(rank.command, options, console_of_first_rank(rank.settings));
}

}  // namespace strait::job
