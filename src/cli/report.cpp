#include "reading/report/report.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/destination.h"
#include "cli/open.h"
#include "cli/output_kinds.h"
#include "reading/analysis/shares.h"
#include "reading/parallel/mpi_team.h"
#include "reading/report/html/html.h"

namespace strait::cli {
namespace {

void check_page_path(const Arguments& arguments, const fs::path& folder) {
  const fs::path page = arguments.value("html");
  if (page.empty()) throw UsageError("--html needs the name of a file.");
  refuse_inside_recording(page, folder);
  check_replaceable(page, kRunPage, arguments.has("force"));
}

analysis::Examination add_up(trace::Recording& recording, const Console& console,
                             const parallel::Team& team) {
  analysis::align_clocks(recording, console, team);
  Progress progress(console, "reading the recording", recording.event_bytes() / team.size);
  return {analysis::make_profile(recording, &progress, team)};
}

void write_report(const Arguments& arguments, trace::Recording& recording, const parallel::Team& team) {
  const Console console{.silenced = !team.leads()};
  const bool diagnoses = !arguments.has("no-findings");
  const auto locations = team.leads() ? trace::symbolise(recording) : std::vector<trace::Location>();
  const auto [profile, diagnosis] =
      diagnoses ? analysis::examine(recording, locations, console, team) : add_up(recording, console, team);
  if (!team.leads()) return;

  const report::Subject subject{recording, profile, locations, diagnoses ? &diagnosis : nullptr};
  if (arguments.has("json")) report::write_json(subject, stdout);
  print(arguments.has("json") || is_standard_output(arguments.value("html"))
            ? ""
            : report::render_terminal(subject));
  if (arguments.has("html")) {
    report::write_html(subject, arguments.value("html"));
    console.info(0, "wrote " + display_path(arguments.value("html")));
  }
}

bool all_agree(const parallel::Team& team, const std::string& own) {
  const std::vector<std::string> all = team.share(own);
  return std::all_of(all.begin(), all.end(), [&](const std::string& other) { return other == own; });
}

void report_in_team(Words words, const Arguments& arguments, const parallel::Team& given) {
  // Ranks that were given different things to do each do their own.
  const parallel::Team team = all_agree(given, shell_command(words)) ? given : parallel::Team{};
  const fs::path folder = locate_named_recording(arguments.operands(1, 1)[0], {.silenced = !team.leads()});
  if (arguments.has("html")) check_page_path(arguments, folder);
  trace::Recording recording = trace::open_recording(folder);
  if (all_agree(team, std::to_string(analysis::fingerprint(recording)))) {
    write_report(arguments, recording, team);
  } else if (team.leads()) {
    Console().warning(
        "the workers do not all see the same recording, as when its job still runs. One reads it alone.");
    write_report(arguments, recording, {});
  }
}

// MPI_Init cannot be interrupted, so this replaces the process.
[[noreturn]] void start_again_alone(Words words) {
  Console().warning(
      "the other ranks did not start `strait report`, so this one goes on alone. --no-mpi saves the wait.");
  std::vector<const char*> argv{"strait", "report", "--no-mpi"};
  for (const std::string& word : words) argv.push_back(word.c_str());
  argv.push_back(nullptr);
  execv("/proc/self/exe", const_cast<char* const*>(argv.data()));
  _exit(1);
}

}  // namespace

int report(Words words) {
  const Arguments arguments(
      words,
      "strait report DIR [--json] [--html FILE]\n\n"
      "Says who caused the waits, where the time went and who talked to whom. The job may be running, or "
      "killed.\n"
      "Under `mpirun -n K`, K processes share the work.",
      {{"json", '\0', "", "print every figure as JSON"},
       {"html", '\0', "FILE", "also write the report as one page that works offline"},
       {"force", '\0', "", "let the page replace a file that is no earlier report"},
       {"no-findings", '\0', "", "only add up time and traffic, which is much faster"},
       {"mpi-library", '\0', "FILE", "share the work through this MPI library, whatever the launcher"},
       {"no-mpi", '\0', "", "work alone, even under mpirun"}});
  const bool is_named = arguments.has("mpi-library");
  if (is_named && arguments.has("no-mpi")) {
    throw UsageError("--mpi-library and --no-mpi contradict each other.");
  }
  std::optional<parallel::MpiLaunch> launch;
  if (!arguments.has("no-mpi")) {
    launch = is_named ? parallel::MpiLaunch{{arguments.value("mpi-library")}} : parallel::find_mpi_launch();
  }
  const auto work = [&](const parallel::Team& team) { report_in_team(words, arguments, team); };
  if (launch) {
    if (parallel::work_over_mpi(*launch, work, [&] { start_again_alone(words); })) return 0;
    if (is_named) throw Error("cannot load the MPI library " + arguments.value("mpi-library") + ".");
    if (launch->rank != 0) return 0;
    Console().warning("found no MPI library, so one process does all the work. Name it with --mpi-library.");
  }
  work({});
  return 0;
}

}  // namespace strait::cli
