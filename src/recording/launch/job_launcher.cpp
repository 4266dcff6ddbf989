#include "recording/launch/job_launcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <ranges>

#include "base/files.h"
#include "base/text.h"
#include "recording/launch/launcher_options.h"
#include "recording/launch/probe_setup.h"
#include "recording/launch/start_hook/protocol.h"

namespace strait::launch {
namespace {

// As the launcher will see it, since `env NAME=VALUE` may come first.
std::optional<std::string> launcher_variable(const Command& command, const std::string& name) {
  for (size_t at = find_job_launcher(command).value_or(0); at-- > 0;) {
    if (command[at].starts_with(name + "=")) return command[at].substr(name.size() + 1);
  }
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

bool has_option(const std::vector<Segment>& segments, std::string_view names) {
  return std::ranges::any_of(segments,
                             [&](const Segment& segment) { return segment.find(names) != nullptr; });
}

bool lists_programs_in_file(const std::vector<Segment>& segments) {
  return has_option(segments, "multi-prog app configfile");
}

// A launcher of Strait's in the program's place would be copied instead of it.
bool copies_programs(const Command& command, LauncherKind kind, const std::vector<Segment>& segments) {
  if (kind == LauncherKind::kSrun) {
    return has_option(segments, "bcast") || launcher_variable(command, "SLURM_BCAST").has_value();
  }
  return std::ranges::any_of(segments, [](const Segment& segment) {
    // With a value, -s is Intel MPI's option for standard input.
    const LauncherOption* option = segment.find("preload-binary s");
    return option != nullptr && !option->value;
  });
}

// Launchers split a variable's value at commas, semicolons, quotes or spaces.
std::string encode_words(const Command& words) {
  std::string text;
  for (const std::string& word : words) {
    for (const char c : word) {
      const auto byte = static_cast<unsigned char>(c);
      const bool is_plain =
          std::isalnum(byte) != 0 || std::string_view("/_-.=:@").find(c) != std::string_view::npos;
      text += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
    }
    text += start_hook::kWordEnd;
  }
  return text;
}

// srun obeys only the last --export, so this one repeats what the user chose.
std::string srun_export(const Command& command, const Segment& segment,
                        std::vector<std::string> assignments) {
  std::string chosen = "ALL";
  for (const char* variable : {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"}) {
    chosen = launcher_variable(command, variable).value_or(chosen);
  }
  const LauncherOption* option = segment.find("exp expo expor export");
  if (option != nullptr) chosen = option->value.value_or("");
  assignments.push_back(fmt::format("{}=1", start_hook::kOnlySlurmTask));
  if (!is_listed("NONE NIL", to_upper(chosen))) assignments.push_back(chosen);
  return "--export=" + join(assignments, ",");
}

void insert_at(Command& command, size_t index, const Command& words) {
  command.insert(command.begin() + static_cast<ptrdiff_t>(index), words.begin(), words.end());
}

// Through options, so that the ranks get the variables and the launcher and its daemons do not.
void add_start_hook(Command& command, size_t launcher, const std::vector<Segment>& segments,
                    const Command& prefix) {
  const LauncherKind kind = launcher_kind(command[launcher]);
  const std::string auditors = launcher_variable(command, "LD_AUDIT").value_or("");
  const std::vector<std::string> assignments{
      "LD_AUDIT=" + installed_probe(start_hook::kLibrary).string() + (auditors.empty() ? "" : ":" + auditors),
      fmt::format("{}={}", start_hook::kLauncher, encode_words(prefix))};
  for (const Segment& segment : std::views::reverse(segments)) {
    if (kind == LauncherKind::kSrun) {
      insert_at(command, segment.options_end, {srun_export(command, segment, assignments)});
    } else {
      const char* option = segment.find("configfile") != nullptr ? "-genv" : "-x";
      insert_at(command, segment.options_begin, {option, assignments[0], option, assignments[1]});
    }
  }
  // Open MPI 4 ignores -x beside --app. This parameter is how it reads the -x of a --tune file.
  if (has_option(segments, "app") && !has_option(segments, "tune")) {
    insert_at(command, launcher + 1, {"--mca", "mca_base_env_list_internal", join(assignments, ";")});
  }
  // Under srun, an inherited value would win over the option's.
  if (!auditors.empty()) insert_at(command, launcher, {"env", "-u", "LD_AUDIT"});
}

// mpirun would search its --path for Strait's launcher, and no longer for the program.
std::string find_in_path_option(const Segment& segment, const std::string& program) {
  const LauncherOption* option = segment.find("path");
  if (option == nullptr || program.find('/') != std::string::npos) return program;
  for (const std::string& folder : split(option->value.value_or(""), ":")) {
    if (check_runnable(fs::path(folder) / program) == 0) return fs::path(folder) / program;
  }
  return program;
}

}  // namespace

std::optional<size_t> find_job_launcher(const Command& command) {
  const bool wrapped =
      is_listed("env time timeout nice nohup stdbuf", fs::path(command[0]).filename().string());
  for (size_t at = 0; at < (wrapped ? command.size() : 1); ++at) {
    if (launcher_kind(command[at]) != LauncherKind::kNone && command[at].find('=') == std::string::npos) {
      return at;
    }
  }
  return std::nullopt;
}

std::vector<size_t> find_programs(const Command& command, size_t launcher) {
  const std::vector<Segment> segments = read_segments(command, launcher);
  if (lists_programs_in_file(segments)) return {};
  std::vector<size_t> programs;
  for (const Segment& segment : segments) {
    if (segment.program == command.size()) return {};
    programs.push_back(segment.program);
  }
  return programs;
}

bool can_reach_ranks(const Command& command, size_t launcher) {
  return !find_programs(command, launcher).empty() ||
         lists_programs_in_file(read_segments(command, launcher));
}

Command program_at(const Command& command, size_t index) {
  return {command.begin() + static_cast<ptrdiff_t>(index),
          command.begin() + static_cast<ptrdiff_t>(end_of_segment(command, index))};
}

int64_t requested_ranks(const Command& command) {
  int64_t ranks = 0;
  for (const Segment& segment : read_segments(command, find_job_launcher(command).value_or(0))) {
    for (const auto& [name, value] : segment.options) {
      const size_t digits = std::min(name.find_first_of("0123456789"), name.size());
      if (!is_listed("n np ntasks", name.substr(0, digits))) continue;
      ranks += parse_integer(digits < name.size() ? name.substr(digits) : value.value_or("")).value_or(0);
    }
  }
  return std::max<int64_t>(ranks, 1);
}

Command insert_before(Command command, const std::vector<size_t>& programs, const Command& prefix) {
  const size_t launcher = find_job_launcher(command).value_or(0);
  const LauncherKind kind = launcher_kind(command[launcher]);
  const std::vector<Segment> segments = read_segments(command, launcher);
  if (programs.empty() || copies_programs(command, kind, segments)) {
    add_start_hook(command, launcher, segments, prefix);
    return command;
  }
  const std::string name = fs::path(command[programs[0]]).filename();
  for (const Segment& segment : std::views::reverse(segments)) {
    command[segment.program] = find_in_path_option(segment, command[segment.program]);
    insert_at(command, segment.program, prefix);
  }
  // srun names a job after its program, for squeue, scancel and %x. A later -J wins.
  if (kind == LauncherKind::kSrun && !launcher_variable(command, "SLURM_JOB_NAME")) {
    insert_at(command, launcher + 1, {"--job-name=" + name});
  }
  return command;
}

}  // namespace strait::launch
