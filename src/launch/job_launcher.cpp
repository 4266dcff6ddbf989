#include "launch/job_launcher.h"

#include <algorithm>
#include <optional>

#include "base/files.h"
#include "base/text.h"

namespace strait::launch {
namespace {

// Options are listed without their dashes. One that is missing here is taken to have a value unless the next
// word names an executable.
struct Dialect {
  std::string_view no_value;
  std::string_view one_value;
  std::string_view two_values;
  std::string_view programs_in_file;
};

constexpr Dialect kMpirun{
    .no_value =
        "oversubscribe nooversubscribe allow-run-as-root use-hwthread-cpus report-bindings display-map "
        "display-allocation tag-output timestamp-output merge-stderr-to-stdout nolocal pernode bynode "
        "byslot q quiet v verbose l prepend-rank genvall genvnone envall envnone print-all-exitcodes "
        "disable-auto-cleanup",
    .one_value =
        "n np c N H host hosts hostfile machinefile machine f default-hostfile rankfile rf x wdir wd path "
        "prefix map-by rank-by bind-to npernode npersocket ppn perhost grr cpus-per-proc cpus-per-rank "
        "cpu-set cpu-list slot-list ppr timeout stdin output output-filename xml-file xterm tune am "
        "launch-agent debugger preload-files report-pid report-uri ompi-server personality "
        "runtime-options display with-ft launcher launcher-exec bootstrap bootstrap-exec rmk iface demux "
        "genvlist envlist genvexcl envexcl outfile errfile outfile-pattern errfile-pattern "
        "prepend-pattern membind topolib localhost nameserver usize pmi-port gpus-per-proc depth cpu-bind "
        "mem-bind pmi arch soft",
    .two_values = "mca gmca omca prtemca pmixmca gpmixmca env genv",
    .programs_in_file = "app configfile"};

constexpr Dialect kSrun{
    .no_value =
        "l label u unbuffered v verbose Q quiet K kill-on-bad-exit k no-kill O overcommit s oversubscribe "
        "E preserve-env exclusive exact overlap pty contiguous",
    .one_value =
        "A account B b begin C constraint c cpus-per-task D chdir d dependency e error F nodefile G gpus "
        "gres gpus-per-node gpus-per-task gpu-bind cpu-bind mem-bind hint i input J job-name jobid L "
        "licenses M clusters m distribution mem mem-per-cpu mem-per-gpu mpi N nodes n ntasks "
        "ntasks-per-node ntasks-per-socket o output p partition q qos r relative reservation S signal T "
        "threads t time W wait w nodelist x exclude export prolog epilog task-prolog task-epilog comment "
        "container het-group network",
    .programs_in_file = "multi-prog"};

const Dialect* dialect_of(const std::string& program) {
  // Distributions add a suffix: mpirun.openmpi, mpiexec.hydra, mpiexec-mpich.
  const std::string file = fs::path(program).filename();
  const std::string name = file.substr(0, file.find_first_of(".-"));
  if (file.ends_with(".sh") || file.ends_with(".py")) return nullptr;
  if (name == "srun") return &kSrun;
  for (const char* known : {"mpirun", "mpiexec", "orterun", "prterun", "oshrun"}) {
    if (name == known) return &kMpirun;
  }
  return nullptr;
}

// Launchers also look in the working directory, which a shell does not.
bool could_be_program(const std::string& word) {
  return check_runnable(word) == 0 || check_runnable("./" + word) == 0 || word.starts_with("./");
}

size_t count_values(const Dialect& dialect, const std::string& option, const std::string& next) {
  if (option.find('=') != std::string::npos) return 0;
  const std::string name = option.substr(std::min(option.find_first_not_of('-'), option.size()));
  // Hydra takes `-env NAME VALUE` and `-env NAME=VALUE`.
  if (is_listed(dialect.two_values, name)) {
    return name.ends_with("env") && next.find('=') != std::string::npos ? 1 : 2;
  }
  if (is_listed(dialect.one_value, name)) return 1;
  const bool value_attached = name.size() > 1 && parse_integer(name.substr(1));  // -n4
  if (value_attached || is_listed(dialect.no_value, name)) return 0;
  return next.starts_with('-') || could_be_program(next) ? 0 : 1;
}

std::optional<size_t> next_program(const Dialect& dialect, const Command& command, size_t at) {
  while (at < command.size() && command[at].starts_with('-')) {
    const std::string& option = command[at++];
    if (option == "--" || at == command.size()) break;
    if (is_listed(dialect.programs_in_file, split(option, "=")[0].substr(option.starts_with("--") ? 2 : 1))) {
      return {};
    }
    at += count_values(dialect, option, command[at]);
  }
  return at < command.size() ? std::optional(at) : std::nullopt;
}

size_t end_of_segment(const Command& command, size_t start) {
  return static_cast<size_t>(std::find(command.begin() + static_cast<ptrdiff_t>(start), command.end(), ":") -
                             command.begin());
}

}  // namespace

std::optional<size_t> find_job_launcher(const Command& command) {
  const bool wrapped =
      is_listed("env time timeout nice nohup stdbuf", fs::path(command[0]).filename().string());
  for (size_t at = 0; at < (wrapped ? command.size() : 1); ++at) {
    if (dialect_of(command[at]) != nullptr && command[at].find('=') == std::string::npos) return at;
  }
  return std::nullopt;
}

std::vector<size_t> find_programs(const Command& command, size_t launcher) {
  const Dialect* dialect = dialect_of(command[launcher]);
  std::vector<size_t> programs;
  for (size_t at = launcher + 1; dialect != nullptr && at < command.size();) {
    const std::optional<size_t> program = next_program(*dialect, command, at);
    if (!program) return {};
    programs.push_back(*program);
    at = end_of_segment(command, *program) + 1;
  }
  return programs;
}

Command program_at(const Command& command, size_t index) {
  return {command.begin() + static_cast<ptrdiff_t>(index),
          command.begin() + static_cast<ptrdiff_t>(end_of_segment(command, index))};
}

int64_t requested_ranks(const Command& command, const std::vector<size_t>& programs) {
  int64_t ranks = 0;
  size_t at = find_job_launcher(command).value_or(0) + 1;
  for (const size_t program : programs) {
    for (; at < program; ++at) {
      const std::string& word = command[at];
      const size_t digits = std::min(word.find_first_of("=0123456789"), word.size());
      if (!is_listed("-n --n -np --np --ntasks", word.substr(0, digits))) continue;
      const std::string value =
          digits < word.size() ? word.substr(digits + (word[digits] == '=' ? 1 : 0)) : command[at + 1];
      ranks += parse_integer(value).value_or(0);
    }
    at = end_of_segment(command, program);
  }
  return std::max<int64_t>(ranks, 1);
}

Command insert_before(Command command, const std::vector<size_t>& programs, const Command& prefix) {
  size_t inserted = 0;
  for (const size_t program : programs) {
    command.insert(command.begin() + static_cast<ptrdiff_t>(program + inserted), prefix.begin(),
                   prefix.end());
    inserted += prefix.size();
  }
  return command;
}

}  // namespace strait::launch
