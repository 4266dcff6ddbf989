#include "recording/launch/launcher_options.h"

#include <algorithm>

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
};

constexpr Dialect kMpirun{
    .no_value =
        "oversubscribe nooversubscribe allow-run-as-root use-hwthread-cpus report-bindings display-map "
        "display-allocation tag-output timestamp-output merge-stderr-to-stdout nolocal pernode bynode "
        "byslot q quiet v verbose l prepend-rank genvall genvnone envall envnone print-all-exitcodes "
        "disable-auto-cleanup preload-binary",
    .one_value =
        "n np c N H host hosts hostfile machinefile machine f default-hostfile rankfile rf x wdir wd path "
        "prefix map-by rank-by bind-to npernode npersocket ppn perhost grr cpus-per-proc cpus-per-rank "
        "cpu-set cpu-list slot-list ppr timeout stdin output output-filename xml-file xterm tune am "
        "launch-agent debugger preload-files report-pid report-uri ompi-server personality "
        "runtime-options display with-ft launcher launcher-exec bootstrap bootstrap-exec rmk iface demux "
        "genvlist envlist genvexcl envexcl outfile errfile outfile-pattern errfile-pattern "
        "prepend-pattern membind topolib localhost nameserver usize pmi-port gpus-per-proc depth cpu-bind "
        "mem-bind pmi arch soft app configfile",
    .two_values = "mca gmca omca prtemca pmixmca gpmixmca env genv"};

constexpr Dialect kSrun{
    .no_value =
        "l label u unbuffered v verbose Q quiet K kill-on-bad-exit k no-kill O overcommit s oversubscribe "
        "E preserve-env exclusive exact overlap pty contiguous bcast send-libs compress multi-prog",
    .one_value =
        "A account B b begin C constraint c cpus-per-task D chdir d dependency e error F nodefile G gpus "
        "gres gpus-per-node gpus-per-task gpu-bind cpu-bind mem-bind hint i input J job-name jobid L "
        "licenses M clusters m distribution mem mem-per-cpu mem-per-gpu mpi N nodes n ntasks "
        "ntasks-per-node ntasks-per-socket o output p partition q qos r relative reservation S signal T "
        "threads t time W wait w nodelist x exclude export prolog epilog task-prolog task-epilog comment "
        "container het-group network bcast-exclude"};

// Launchers also look in the working directory, which a shell does not.
bool could_be_program(const std::string& word) {
  return check_runnable(word) == 0 || check_runnable("./" + word) == 0 || word.starts_with("./");
}

size_t count_values(const Dialect& dialect, const std::string& name, const std::string& next) {
  // Hydra takes `-env NAME VALUE` and `-env NAME=VALUE`.
  if (is_listed(dialect.two_values, name)) {
    return name.ends_with("env") && next.find('=') != std::string::npos ? 1 : 2;
  }
  if (is_listed(dialect.one_value, name)) return 1;
  const bool value_attached = name.size() > 1 && parse_integer(name.substr(1));  // -n4
  if (value_attached || is_listed(dialect.no_value, name)) return 0;
  return next.starts_with('-') || could_be_program(next) ? 0 : 1;
}

Segment read_segment(const Dialect& dialect, const Command& command, size_t at) {
  Segment segment{.options_begin = at};
  while (at < command.size() && command[at].starts_with('-') && command[at] != "--") {
    const std::string& word = command[at++];
    const size_t equals = std::min(word.find('='), word.size());
    const size_t dashes = std::min(word.find_first_not_of('-'), equals);
    LauncherOption& option =
        segment.options.emplace_back(LauncherOption{word.substr(dashes, equals - dashes)});
    if (equals < word.size()) option.value = word.substr(equals + 1);
    if (option.value || at == command.size()) continue;
    const size_t values = count_values(dialect, option.name, command[at]);
    if (values != 0) option.value = command[at];
    at = std::min(at + values, command.size());
  }
  segment.options_end = at;
  segment.program = at < command.size() && command[at] == "--" ? at + 1 : at;
  return segment;
}

}  // namespace

LauncherKind launcher_kind(const std::string& program) {
  // Distributions add a suffix: mpirun.openmpi, mpiexec.hydra, mpiexec-mpich.
  const std::string file = fs::path(program).filename();
  const std::string name = file.substr(0, file.find_first_of(".-"));
  if (file.ends_with(".sh") || file.ends_with(".py")) return LauncherKind::kNone;
  if (name == "srun") return LauncherKind::kSrun;
  return is_listed("mpirun mpiexec orterun prterun oshrun", name) ? LauncherKind::kMpirun
                                                                  : LauncherKind::kNone;
}

const LauncherOption* Segment::find(std::string_view names) const {
  const auto found = std::find_if(options.rbegin(), options.rend(), [&](const LauncherOption& option) {
    return is_listed(names, option.name);
  });
  return found != options.rend() ? &*found : nullptr;
}

std::vector<Segment> read_segments(const Command& command, size_t launcher) {
  const Dialect& dialect = launcher_kind(command[launcher]) == LauncherKind::kSrun ? kSrun : kMpirun;
  std::vector<Segment> segments;
  for (size_t at = launcher + 1; at < command.size();
       at = end_of_segment(command, segments.back().program) + 1) {
    segments.push_back(read_segment(dialect, command, at));
  }
  return segments;
}

size_t end_of_segment(const Command& command, size_t program) {
  return static_cast<size_t>(
      std::find(command.begin() + static_cast<ptrdiff_t>(program), command.end(), ":") - command.begin());
}

}  // namespace strait::launch
