#include <fmt/core.h>
#include <regex.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "cli/kernel.h"
#include "kernels/profile/profile.h"
#include "recording/launch/job_launcher.h"

namespace strait::cli {
namespace {

using counters::ProfileOptions;

constexpr std::string_view kUsage =
    "strait kernel profile -n NAME [FLAGS] -- PROGRAM [ARGUMENTS]\n"
    "       rocprof-compute profile -n NAME [FLAGS] -- PROGRAM [ARGUMENTS]\n\n"
    "Collects the memory counters of a program's GPU kernels in workloads/NAME, for `analyze`. PROGRAM may "
    "be\n"
    "mpirun or srun. On NVIDIA it runs once, and on AMD once for each pass.";

// These wait for other GPUs, which do not take part in a replay.
constexpr std::string_view kCommunication = "nccl|rccl|msccl|nvshmem|rocshmem";

Arguments read_arguments(Words words) {
  return {words,
          kUsage,
          {{"name", 'n', "NAME", "the workload, which goes to workloads/NAME"},
           {"output-directory", 'd', "DIR", "another folder for it"},
           {"path", 'p', "DIR", "the same"},
           {"kernel", 'k', "REGEX...", "only the kernels with a match in their name"},
           {"exclude-kernel", '\0', "REGEX...", "not these; those of NCCL, NVSHMEM and their like never are"},
           {"launches", '\0', "N", "the first N launches of each kernel and shape (3), or 'all'"},
           {"kernel-iteration-range", '\0', "RANGE...", "these launches of each kernel, from 1: 2 5:7"},
           {"block", 'b', "ID...", "only what these blocks, tables or metrics need, or 'all'"},
           {"membw-analysis", '\0', "", "also all of block 30, which AMD's reference rules need"},
           {"vendor", '\0', "NAME", "amd or nvidia, on a host with both"},
           {"dry-run", '\0', "", "list the counters of each run, and run nothing"},
           {"verbose", 'V', "", "say each step"},
           {"experimental", '\0', "", "accepted and not needed"},
           {"no-roof", '\0', "", "accepted; there are no roofline benchmarks"}}};
}

void refuse_upstream_flags(Words words) {
  constexpr std::array<Refusal, 7> kRefused{
      {{"--overwrite", "a workload is never overwritten. Remove it, or take the numbered folder beside it"},
       {"--roof-only --bench-only --device --pc-sampling", "Strait has no roofline and no PC sampling"},
       {"--set --list-sets --list-metrics", "choose with -b; `analyze --list-metrics ARCH` lists the ids"},
       {"--dispatch", "use --kernel-iteration-range, which counts from 1"},
       {"--attach-pid --attach-duration-msec", "Strait has to start the program"},
       {"--iteration-multiplexing --no-native-tool --torch-trace --triton-trace",
        "there is one way to collect"},
       {"--join-type --format-rocprof-output --retain-rocpd-output", "a workload has one layout"}}};
  for (const std::string& word : words) refuse_flag(word, kRefused);
}

std::string any_of(const std::vector<std::string>& expressions) {
  for (const std::string& expression : expressions) {
    regex_t compiled;
    const int error = regcomp(&compiled, expression.c_str(), REG_EXTENDED | REG_NOSUB);
    if (error == 0) {
      regfree(&compiled);
      continue;
    }
    std::array<char, 128> cause{};
    regerror(error, &compiled, cause.data(), cause.size());
    throw UsageError(fmt::format("'{}' is not a regular expression: {}.", expression, cause.data()));
  }
  return join(expressions, "|");
}

std::string read_range(const std::string& word) {
  const size_t mark = word.find_first_of(":-");
  const int64_t first = parse_integer(word.substr(0, mark)).value_or(0);
  const int64_t last = mark == std::string::npos ? first : parse_integer(word.substr(mark + 1)).value_or(0);
  if (first >= 1 && last >= first) return fmt::format("{}-{}", first, last);
  throw UsageError(
      fmt::format("--kernel-iteration-range takes numbers from 1, or ranges such as 3:5; not '{}'.", word));
}

void read_launches(const Arguments& arguments, ProfileOptions& options) {
  options.counts_by_shape = !arguments.has("kernel-iteration-range");
  options.chose_launches = arguments.has("launches") || !options.counts_by_shape;
  if (!options.counts_by_shape) {
    if (arguments.has("launches")) throw UsageError("give either --launches or --kernel-iteration-range.");
    std::vector<std::string> ranges = split(arguments.value("kernel-iteration-range"), ",");
    std::ranges::transform(ranges, ranges.begin(), read_range);
    options.launches = join(ranges, ",");
    return;
  }
  const std::string count = arguments.has("launches") ? to_lower(arguments.value("launches")) : "3";
  if (count == "all") return;
  const int64_t last = parse_integer(count).value_or(0);
  if (last < 1) throw UsageError(fmt::format("--launches takes a number from 1, or 'all'; not '{}'.", count));
  options.launches = fmt::format("1-{}", last);
}

fs::path read_folder(const Arguments& arguments) {
  if (arguments.has("path") && arguments.has("output-directory")) throw UsageError("give either -p or -d.");
  const std::string named = arguments.value("path") + arguments.value("output-directory");
  const std::string name = arguments.value("name");
  if (named.empty() && name.empty()) {
    throw UsageError("name the workload with -n NAME. --help lists the flags.");
  }
  if (name.find('/') != std::string::npos || name == "." || name == "..") {
    throw UsageError(fmt::format("-n takes a name, and -d a folder such as '{}'.", name));
  }
  const fs::path folder = fs::absolute(named.empty() ? "workloads/" + name : named).lexically_normal();
  return folder.has_filename() ? folder : folder.parent_path();
}

ProfileOptions read_options(Words words, settings::Flavour flavour) {
  const auto divider = std::ranges::find(words, "--");
  ProfileOptions options{.flavour = flavour, .flags = {words.begin(), divider}};
  // Some launchers remove one `--`, so users write two.
  options.command = {std::find_if(divider, words.end(), [](const std::string& word) { return word != "--"; }),
                     words.end()};
  refuse_upstream_flags(options.flags);
  const Arguments arguments = read_arguments(options.flags);
  if (std::ranges::count(options.flags, "") > 0) throw UsageError("the value of a flag is empty.");
  options.is_dry_run = arguments.has("dry-run");
  if (options.command.empty() && !options.is_dry_run) {
    throw UsageError("no program was given. Put it after `--`.");
  }
  std::ignore = arguments.operands(0, 0);

  if (!options.is_dry_run) options.folder = read_folder(arguments);
  options.vendor = static_cast<counters::Vendor>(choice(arguments, "vendor", "any amd nvidia"));
  options.blocks = read_blocks(arguments);
  options.with_bandwidth_analysis = arguments.has("membw-analysis");
  options.included = any_of(arguments.values("kernel"));
  std::vector<std::string> excluded = arguments.values("exclude-kernel");
  excluded.emplace_back(kCommunication);
  options.excluded = any_of(excluded);
  read_launches(arguments, options);
  options.is_verbose = arguments.has("verbose");
  return options;
}

}  // namespace

int kernel_profile(Words words, settings::Flavour flavour) {
  return counters::profile_kernels(read_options(words, flavour));
}

int kernel_profile_inserted(Words words) {
  constexpr size_t kHead = 4;  // the flavour, the folder, the run and the number of flags
  const size_t flags = words.size() > kHead ? parse_integer(words[3]).value_or(-1) : SIZE_MAX;
  if (flags >= words.size() || kHead + flags >= words.size()) {
    throw UsageError(
        fmt::format("{} is only for `strait kernel profile` to call.", launch::kInsertedCommand));
  }
  std::vector<std::string> line(words.begin() + kHead, words.end());
  line.insert(line.begin() + static_cast<ptrdiff_t>(flags), "--");
  const ProfileOptions options = read_options(line, words[0] == settings::prefix_of(settings::Flavour::kRocm)
                                                        ? settings::Flavour::kRocm
                                                        : settings::Flavour::kStrait);
  counters::profile_rank(options, words[1], parse_integer(words[2]).value_or(0));
}

}  // namespace strait::cli
