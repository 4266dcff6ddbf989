#include "reading/report/report.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "reading/analysis/shares.h"
#include "reading/outputs/focus.h"
#include "reading/outputs/open.h"
#include "reading/outputs/outputs.h"
#include "reading/parallel/mpi_team.h"
#include "reading/report/html/html.h"

namespace strait::outputs {
namespace {

analysis::Examination add_up(const trace::Recording& recording, const trace::Window& window,
                             const Console& console, const parallel::Team& team) {
  Progress progress(console, "reading the recording", recording.event_bytes() / team.size);
  return {analysis::make_profile(recording, &progress, team, window)};
}

void write_report(const ReportRequest& request, trace::Recording& recording, const parallel::Team& team) {
  const Console console{.silenced = !team.leads()};
  const auto locations = team.leads() ? trace::symbolise(recording) : std::vector<trace::Location>();
  if (request.focus.steps || !request.diagnoses) analysis::align_clocks(recording, console, team);
  const analysis::Focus focus = locate_focus(recording, request.focus, team);
  const auto [profile, diagnosis] = request.diagnoses
                                        ? analysis::examine(recording, locations, console, team, focus)
                                        : add_up(recording, focus.window, console, team);
  if (!team.leads()) return;

  const report::Subject subject{recording, profile, locations, request.diagnoses ? &diagnosis : nullptr};
  if (request.as_json) report::write_json(subject, stdout);
  print(request.as_json || is_standard_output(request.page.value_or(""))
            ? ""
            : report::render_terminal(subject, report::Length::of_top(request.top)));
  if (request.page) {
    report::write_html(subject, *request.page);
    console.info(0, "wrote " + display_path(*request.page));
  }
}

bool all_agree(const parallel::Team& team, const std::string& own) {
  const std::vector<std::string> all = team.share(own);
  return std::all_of(all.begin(), all.end(), [&](const std::string& other) { return other == own; });
}

void report_in_team(const ReportRequest& request, const parallel::Team& given) {
  // Ranks that were given different things to do each do their own.
  const parallel::Team team = all_agree(given, shell_command(request.words)) ? given : parallel::Team{};
  const fs::path folder = locate_named_recording(request.recording, {.silenced = !team.leads()});
  if (request.page) check_page_path(*request.page, request.forces, folder);
  trace::Recording recording = trace::open_recording(folder);
  if (all_agree(team, std::to_string(analysis::fingerprint(recording)))) {
    write_report(request, recording, team);
  } else if (team.leads()) {
    Console().warning(
        "the workers do not all see the same recording, as when its job still runs. One reads it alone.");
    write_report(request, recording, {});
  }
}

// MPI_Init cannot be interrupted, so this replaces the process.
[[noreturn]] void start_again_alone(const std::vector<std::string>& words) {
  Console().warning(
      "the other ranks did not start `strait report`, so this one goes on alone. --no-mpi saves the wait.");
  std::vector<const char*> argv{"strait", "report", "--no-mpi"};
  for (const std::string& word : words) argv.push_back(word.c_str());
  argv.push_back(nullptr);
  execv("/proc/self/exe", const_cast<char* const*>(argv.data()));
  _exit(1);
}

}  // namespace

void report_recording(const ReportRequest& request) {
  std::optional<parallel::MpiLaunch> launch;
  if (request.may_use_mpi) {
    launch = request.mpi_library ? parallel::MpiLaunch{{*request.mpi_library}} : parallel::find_mpi_launch();
  }
  const auto work = [&](const parallel::Team& team) { report_in_team(request, team); };
  if (launch) {
    if (parallel::work_over_mpi(*launch, work, [&] { start_again_alone(request.words); })) return;
    if (request.mpi_library) throw Error("cannot load the MPI library " + *request.mpi_library + ".");
    if (launch->rank != 0) return;
    Console().warning("found no MPI library, so one process does all the work. Name it with --mpi-library.");
  }
  work({});
}

}  // namespace strait::outputs
