#include "kernels/profile/profile.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/console.h"
#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "kernels/profile/collectors.h"
#include "recording/launch/job_launcher.h"
#include "recording/launch/placement.h"
#include "recording/launch/probe_setup.h"

namespace strait::counters {
namespace {

using settings::Flavour;

// Holds the id of the job that has the folder, so that its ranks all come to the same one.
constexpr const char* kClaim = ".strait-job";
// Left by a rank that needs another run. The launcher may be on a host without GPUs, which cannot know.
constexpr const char* kAgain = ".strait-again";

bool is_free_or_ours(const fs::path& folder, const std::string& job_id) {
  if (path_exists(folder) && !fs::is_directory(folder)) return false;
  make_folders(folder);
  // The claim is looked for second, since a rank of this job makes it before anything else.
  const bool is_used = std::ranges::any_of(
      list_folder(folder), [](const fs::path& entry) { return !entry.filename().string().starts_with('.'); });
  if (!is_used) create_file_if_absent(folder / kClaim, job_id);
  return read_file(folder / kClaim) == job_id;
}

struct Claim {
  fs::path folder;
  bool existed;  // so it is the user's, though it was empty
};

// `rank` is a folder in it, or empty. If that exists, an earlier job had the same id.
Claim claim(const fs::path& wanted, const std::string& job_id, const std::string& rank,
            const Console& console) {
  for (int number = 1;; ++number) {
    fs::path folder = number == 1 ? wanted : fs::path(fmt::format("{}-{}", wanted.string(), number));
    const bool existed = path_exists(folder);
    if (!is_free_or_ours(folder, job_id) || (!rank.empty() && !fs::create_directory(folder / rank))) continue;
    if (number > 1) {
      console.warning(fmt::format("{} is in use, so this workload goes to {}.", display_path(wanted),
                                  display_path(folder)));
    }
    return {folder, existed};
  }
}

bool has_counters(const fs::path& folder) {
  std::error_code ignored;
  return std::ranges::any_of(fs::recursive_directory_iterator(folder, ignored),
                             [](const fs::path& file) { return file.extension() == ".csv"; });
}

// So that the next try gets the same name. Only what this run made goes, and only if it is empty.
void release(const Claim& claimed) {
  std::error_code ignored;
  for (const fs::path& entry : list_folder(claimed.folder)) {
    const bool is_of_rank = fs::is_directory(entry, ignored) && parse_integer(entry.filename().string());
    if (is_of_rank || entry.filename() == kClaim) fs::remove(entry, ignored);
  }
  if (!claimed.existed) fs::remove(claimed.folder, ignored);
}

// Ends as the program did, or with 1 if that went well and yet there are no counters.
int conclude(const Claim& claimed, const RunResult& result, bool is_whole, const ProfileOptions& options) {
  const Console console;
  launch::allow_interrupt();
  const bool has_any = has_counters(claimed.folder);
  if (has_any) {
    if (!is_whole) console.warning("the program did not end well, so the remaining passes were not run.");
    console.info(0, fmt::format("to see the counters: {} analyze -p {}",
                                options.flavour == Flavour::kRocm ? "rocprof-compute" : "strait kernel",
                                shell_word(display_path(claimed.folder))));
  } else {
    release(claimed);
    console.error(
        "no counters were collected. Unless a message above says why, the program launched no kernel that "
        "the filters let through, on a GPU that Strait knows. --verbose shows each step.");
  }
  if (!result.succeeded()) launch::exit_like(result.end);
  return has_any ? 0 : 1;
}

int profile_job(const ProfileOptions& options, const std::vector<size_t>& programs) {
  const Claim claimed = claim(options.folder, launch::unique_job_id(), "", Console());
  const fs::path& folder = claimed.folder;
  for (size_t run = 0;; ++run) {
    if (run > 0) Console().info(0, fmt::format("running the job again, for pass {}", run + 1));
    // The flags are counted, because some launchers remove a `--`.
    launch::Command prefix{launch::own_executable(),
                           "kernel",
                           launch::kInsertedCommand,
                           std::string(settings::prefix_of(options.flavour)),
                           folder,
                           std::to_string(run),
                           std::to_string(options.flags.size())};
    std::ranges::copy(options.flags, std::back_inserter(prefix));
    const RunResult result = supervise(launch::insert_before(options.command, programs, prefix), {});
    const bool is_whole = !fs::remove(folder / kAgain);
    if (is_whole || !result.succeeded()) return conclude(claimed, result, is_whole, options);
  }
}

void print_plan(const Collector& collector) {
  for (size_t run = 0; run < collector.runs.size(); ++run) {
    print(fmt::format("run {}: {}\n", run + 1, join(collector.runs[run], " ")));
  }
}

}  // namespace

int profile_kernels(const ProfileOptions& options) {
  if (options.is_dry_run) {
    print_plan(choose_collector(options));
    return 0;
  }
  if (launch::check_runnable(options.command[0]) != 0) launch::replace_process(options.command);
  if (const std::optional<size_t> launcher = launch::find_job_launcher(options.command)) {
    const std::vector<size_t> programs = launch::find_programs(options.command, *launcher);
    if (!programs.empty()) return profile_job(options, programs);
    throw UsageError(fmt::format("cannot tell which program {} starts. Name it on the command line.",
                                 options.command[*launcher]));
  }

  const Collector collector = choose_collector(options);
  const launch::Placement placement = launch::detect_placement();
  const std::string rank = placement.has_rank && placement.size != 1 ? std::to_string(placement.slot) : "";
  if (!rank.empty() && collector.runs.size() > 1) {
    throw UsageError(
        fmt::format("these counters take {} runs, and one rank cannot run again alone. Put this command "
                    "before mpirun or srun.",
                    collector.runs.size()));
  }
  const std::string job_id = rank.empty() ? launch::unique_job_id() : placement.job_id;
  const Claim root = claim(options.folder, job_id, rank, Console{.silenced = placement.slot != 0});
  const Claim claimed = rank.empty() ? root : Claim{root.folder / rank, false};
  const fs::path& folder = claimed.folder;
  for (size_t run = 0;; ++run) {
    if (collector.runs.size() > 1) {
      Console().info(0, fmt::format("pass {} of {}", run + 1, collector.runs.size()));
    }
    const RunResult result = collect_run(collector, run, options, folder);
    const bool is_whole = run + 1 == collector.runs.size();
    // A rank that launches nothing is no fault, and its failure would end the job.
    if (!rank.empty() && !has_counters(folder)) {
      Console().warning(fmt::format("rank {} collected no counters.", rank));
      launch::exit_like(result.end);
    }
    if (is_whole || !result.succeeded() || (result.is_empty && run == 0)) {
      return conclude(claimed, result, is_whole, options);
    }
  }
}

void profile_rank(const ProfileOptions& options, const fs::path& root, size_t run) {
  const Collector collector = choose_collector(options);
  // Ranks on another model of GPU may need more passes.
  if (run >= collector.runs.size()) launch::replace_process(options.command);
  const fs::path folder = root / std::to_string(launch::detect_placement().slot);
  make_folders(folder);
  const RunResult result = collect_run(collector, run, options, folder);
  if (run + 1 < collector.runs.size() && !result.is_empty) create_file_if_absent(root / kAgain, "");
  launch::exit_like(result.end);
}

}  // namespace strait::counters
