#include "reading/analysis/problems.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/text.h"
#include "recording/format/probe_environment.h"

namespace strait::analysis {
namespace {

using Runs = std::vector<std::pair<int64_t, int64_t>>;  // of ranks; inclusive

void add_run(Runs& runs, int64_t first, int64_t last) {
  if (runs.empty() || runs.back().second + 1 != first) runs.emplace_back(first, last);
  runs.back().second = last;
}

std::string describe_runs(const Runs& runs) {
  std::vector<std::string> texts;
  for (const auto& [first, last] : runs) {
    texts.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return (runs.size() == 1 && runs[0].first == runs[0].second ? "rank " : "ranks ") + join(texts, ",");
}

void check_signal(int64_t rank, const format::RankEnd& end, std::vector<Problem>& problems) {
  if (end.was_hung) {
    problems.push_back({rank, "ended by Strait, because the job hung and --on-hang is abort"});
  } else if (end.signal != 0) {
    problems.push_back({rank, "ended by " + signal_name(end.signal)});
  }
}

void check_launch(int64_t rank, const trace::Launch& launch, int64_t logs, std::vector<Problem>& problems) {
  if (!launch.end) {
    problems.push_back({rank, "no end was recorded: still running, or killed together with its launcher"});
    if (launch.spool_elsewhere && launch.start) {
      problems.push_back(
          {rank, fmt::format("calls since the last copy may still be on {}; run `strait collect` there",
                             launch.start->host)});
    }
    return;
  }
  if (!launch.has_workers) check_signal(rank, *launch.end, problems);
  if (logs + launch.logs_left_out < launch.end->logs) {
    problems.push_back({rank, "a log is missing or could not be written"});
  }
}

// A launcher packs the log of every process that has ended, and leaves the others where they are.
bool outlived_launcher(const trace::Process& process, const format::RankEnd& end) {
  const auto has_file = [&](const char* suffix) {
    return std::ranges::any_of(process.files,
                               [&](const fs::path& file) { return file.extension() == suffix; });
  };
  return has_file(format::kTailSuffix) ||
         (has_file(format::probe_environment::kLiveSuffix) && !process.finished && end.signal == 0);
}

void check_absent_ranks(const trace::Recording& recording, Profile& profile) {
  Runs expected{{0, profile.world_size - 1}};
  std::set<int64_t> present;
  for (const auto& [slot, launch] : recording.launches) {
    if (!launch.has_workers) present.insert(slot);
    if (!launch.start) continue;
    const bool is_own_rank = !launch.has_workers || launch.ranks == std::set{slot};
    const Runs& recorded = is_own_rank && !launch.start->recorded.empty() ? launch.start->recorded
                           : launch.has_workers                           ? launch.start->recorded_workers
                                                                          : Runs();
    if (!recorded.empty()) expected = recorded;
  }
  for (const trace::Process& process : recording.processes) present.insert(process.rank);
  // In runs, since one damaged number can make millions absent.
  Runs absent;
  int64_t next = 0;
  std::ranges::sort(expected);
  for (const auto& [first, last] : expected) {
    const int64_t end = std::min(last, profile.world_size - 1) + 1;
    for (next = std::max(next, std::min(first, profile.world_size)); next < end;) {
      const auto found = present.lower_bound(next);
      const int64_t until = found != present.end() ? std::min(*found, end) : end;
      if (until > next) add_run(absent, next, until - 1);
      next = std::min(until + 1, end);
    }
  }
  if (!absent.empty()) profile.problems.push_back({-1, describe_runs(absent) + ": not in the recording"});
}

std::vector<std::string> describe_each(const std::vector<Problem>& problems) {
  std::map<std::string, std::set<int64_t>> ranks_by_text;
  for (const Problem& problem : problems) ranks_by_text[problem.text].insert(problem.rank);
  std::multimap<int64_t, std::string> by_first_rank;
  for (const auto& [text, ranks] : ranks_by_text) {
    by_first_rank.emplace(*ranks.begin(), *ranks.begin() < 0 ? text : describe_ranks(ranks) + ": " + text);
  }
  std::vector<std::string> lines;
  for (auto& [rank, line] : by_first_rank) lines.push_back(std::move(line));
  return lines;
}

}  // namespace

std::string describe_ranks(const std::set<int64_t>& ranks) {
  Runs runs;
  for (const int64_t rank : ranks) add_run(runs, rank, rank);
  return describe_runs(runs);
}

std::string describe_ranks_first(const std::set<int64_t>& ranks) {
  return describe_ranks(ranks).replace(0, 1, "R");
}

std::string describe_failure(const trace::Recording& recording) {
  std::set<int64_t> failed;
  int status = 0;
  const auto add = [&](int64_t rank, const format::RankEnd* end) {
    if (end == nullptr || end->exit_code == 0) return;
    if (status == 0) status = end->exit_code;
    if (end->exit_code == status) failed.insert(rank);
  };
  std::map<uint32_t, int64_t> starts_ns;  // of the last worker of each launch
  for (const trace::Process& process : recording.processes) {
    if (process.is_worker) starts_ns[process.launch] = std::max(starts_ns[process.launch], process.start_ns);
  }
  const auto last = std::ranges::max_element(starts_ns, {}, [](const auto& entry) { return entry.second; });
  for (const trace::Process& process : recording.processes) {
    const bool was_restarted =
        process.is_worker && process.launch != last->first && process.end_ns <= last->second;
    // A worker's children have its end too.
    const bool is_rank = process.is_worker || process.must_finish;
    if (process.child_end >= 0 && is_rank && !was_restarted) add(process.rank, recording.end_of(process));
  }
  for (const auto& [slot, launch] : recording.launches) {
    if (!launch.has_workers && launch.end) add(slot, &*launch.end);
  }
  if (!failed.empty()) return fmt::format("{} exited with status {}.", describe_ranks_first(failed), status);
  for (const auto& [slot, launch] : recording.launches) add(slot, launch.end ? &*launch.end : nullptr);
  return failed.empty() ? ""
                        : fmt::format("The command that started the ranks exited with status {}.", status);
}

std::string signal_name(int signal) {
  for (const auto& [number, name] : {std::pair{SIGHUP, "HUP"},
                                     {SIGINT, "INT"},
                                     {SIGQUIT, "QUIT"},
                                     {SIGILL, "ILL"},
                                     {SIGABRT, "ABRT"},
                                     {SIGBUS, "BUS"},
                                     {SIGFPE, "FPE"},
                                     {SIGKILL, "KILL"},
                                     {SIGUSR1, "USR1"},
                                     {SIGSEGV, "SEGV"},
                                     {SIGUSR2, "USR2"},
                                     {SIGPIPE, "PIPE"},
                                     {SIGALRM, "ALRM"},
                                     {SIGTERM, "TERM"},
                                     {SIGXCPU, "XCPU"},
                                     {SIGXFSZ, "XFSZ"}}) {
    if (number == signal) return std::string("SIG") + name;
  }
  return fmt::format("signal {}", signal);
}

int64_t world_size_of(const trace::Recording& recording) {
  int64_t size = 0;
  for (const auto& [slot, launch] : recording.launches) {
    if (!launch.has_workers) size = std::max({size, slot + 1, launch.start ? launch.start->job_size : 0});
  }
  for (const trace::Process& process : recording.processes) {
    size = std::max({size, process.rank + 1, process.world_size});
  }
  return std::min(size, trace::kMaxRanks);
}

void add_launch_problems(const trace::Recording& recording, Profile& profile) {
  std::vector<Problem>& problems = profile.problems;
  for (const std::string& text : recording.problems) problems.push_back({-1, text});
  if (recording.launches.empty() && recording.processes.empty()) {
    problems.push_back({-1, "no rank has started"});
  }

  std::map<int64_t, int64_t> logs;
  for (const trace::Process& process : recording.processes) {
    ++logs[process.slot];
    if (!recording.launches.contains(process.slot)) check_launch(process.slot, {}, 0, problems);
    const format::RankEnd* end = recording.end_of(process);
    if (end != nullptr && outlived_launcher(process, *end) && !has_only_samples(process)) {
      problems.push_back({process.rank, fmt::format("a process of {} was still running when the rank ended",
                                                    process.program())});
    } else if (process.must_finish && process.is_worker && end != nullptr && end->exit_code != 0) {
      problems.push_back({process.rank, fmt::format("exited with status {}", end->exit_code)});
    } else if (process.must_finish && !process.finished && end != nullptr && end->signal == 0) {
      problems.push_back({process.rank, fmt::format("exited with status {} before {} was finalised",
                                                    end->exit_code, process.standard)});
    }
    if (end != nullptr && (process.is_worker || process.must_finish)) {
      check_signal(process.rank, *end, problems);
    }
  }
  for (const auto& [slot, launch] : recording.launches) {
    if (launch.ranks.empty()) check_launch(launch.has_workers ? -1 : slot, launch, logs[slot], problems);
    for (const int64_t rank : launch.ranks) check_launch(rank, launch, logs[slot], problems);
  }
  std::set<int64_t> explained;
  for (const Problem& problem : problems) explained.insert(problem.rank);
  for (const RankProfile& rank : profile.ranks) {
    if (!rank.whereabouts.empty() && !explained.contains(rank.rank)) {
      problems.push_back({rank.rank, "did not end in order"});
    }
  }
  check_absent_ranks(recording, profile);
}

std::vector<std::string> describe_problems(const Profile& profile) { return describe_each(profile.problems); }

std::vector<std::string> describe_notices(const trace::Recording& recording) {
  std::vector<Problem> notices;
  notices.reserve(recording.notices.size());
  for (const std::string& text : recording.notices) notices.push_back({-1, text});
  for (const trace::Process& process : recording.processes) {
    for (const std::string& text : process.notices) notices.push_back({process.rank, text});
  }
  return describe_each(notices);
}

}  // namespace strait::analysis
