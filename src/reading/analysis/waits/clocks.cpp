#include "reading/analysis/waits/clocks.h"

#include <algorithm>

#include "reading/analysis/waits/sweep.h"
#include "reading/parallel/wire.h"

namespace strait::analysis {
namespace {

using namespace waits;

// A draft is tried if it reads this many times less, and kept if it leaves no more doubt than this.
constexpr uint64_t kLeastSaving = 3;
constexpr int64_t kMostDraftDoubtNs = 50'000;

// Among the first calls, since the program may have used a GPU or opened a range before.
std::optional<std::pair<int64_t, int64_t>> find_init(const trace::Process& process) {
  constexpr int kMostCalls = 100'000;
  trace::ProcessReader reader(process);
  const trace::Call* call = reader.next();
  for (int count = 0; call != nullptr && count < kMostCalls; ++count, call = reader.next()) {
    // Without MPI, ranks first meet when they make a communicator.
    const bool joins = call->function->is(format::Operation::kJoin) ||
                       (call->function->is(format::Paradigm::kGpuCollectives) &&
                        call->function->is(format::Operation::kCreateCommunicator));
    if (joins && call->returned()) {
      return std::pair{call->start_ns, call->end_ns};
    }
    if (call->function->meaning.is_between_ranks()) break;
  }
  return {};
}

// A sweep holds all that is sent while one clock catches up with another, so it needs a fair start. Ranks
// join their job together, and a host that seems not to have been is moved there.
std::vector<trace::Correction> align_roughly(const Job& job, size_t hosts) {
  std::vector<trace::Correction> corrections(hosts);
  std::vector<bool> seen(hosts);
  std::optional<std::pair<int64_t, int64_t>> first;
  for (size_t member = 0; member < job.processes.size(); ++member) {
    const uint32_t host = job.hosts[member];
    if (seen[host]) continue;
    seen[host] = true;
    const auto init = find_init(*job.processes[member]);
    if (!first) first = init;
    if (init && first && (init->second < first->first || init->first > first->second)) {
      corrections[host].offset_ns = first->second - init->second;
    }
  }
  return corrections;
}

struct WideNumbers {
  void operator()(parallel::Wire& wire, __uint128_t& value) const { wire.bytes(&value, sizeof value); }
};

size_t count_hosts(const trace::Recording& recording) {
  const std::vector<uint32_t> numbers = trace::number_hosts(recording);
  return numbers.empty() ? 0 : *std::max_element(numbers.begin(), numbers.end()) + 1;
}

bool moves_any(std::span<const trace::Correction> corrections) {
  return std::ranges::any_of(corrections, [](const auto& c) { return c.offset_ns != 0 || c.drift != 0; });
}

uint64_t event_bytes(const std::vector<Job>& jobs) {
  uint64_t bytes = 0;
  for (const Job& job : jobs) {
    for (const trace::Process* process : job.processes) bytes += process->event_bytes;
  }
  return bytes;
}

Links find_links(const std::vector<Job>& jobs, const Console& console, const parallel::Team& team) {
  Progress progress(console, "aligning the clocks", event_bytes(jobs) / team.size);
  Links links;
  for (const Job& job : jobs) run({job, Purpose::kClocks, team, &progress, &links});
  return links;
}

ClockFit fit_together(Links links, size_t hosts, bool distrusted, const parallel::Team& team) {
  parallel::gather(
      team, links,
      [&](const Links& theirs) {
        for (const auto& [ends, link] : theirs) links[ends] += link;
      },
      WideNumbers{});
  ClockFit fit = team.leads() ? fit_clocks(links, hosts, distrusted) : ClockFit{};
  parallel::broadcast(team, fit);
  return fit;
}

}  // namespace

Alignment draft_alignment(trace::Recording& recording, const Console& console, const parallel::Team& team) {
  const size_t hosts = count_hosts(recording);
  if (hosts < 2) return {};
  const std::vector<Job> jobs = list_jobs(recording);
  if (jobs.empty()) return {.uncertainty_ns = std::nullopt};

  std::vector<trace::Correction> rough;
  if (team.leads()) rough = align_roughly(jobs.front(), hosts);
  parallel::broadcast(team, rough);
  trace::correct_clocks(recording, rough);

  const auto fit_to = [&](const std::vector<Job>& read) {
    return fit_together(find_links(read, console, team), hosts, moves_any(rough), team);
  };
  std::vector<Job> few(jobs.size());
  std::ranges::transform(jobs, few.begin(), outer_members);
  ClockFit fit = event_bytes(few) <= event_bytes(jobs) / kLeastSaving ? fit_to(few) : ClockFit{};
  const bool is_draft = fit.uncertainty_ns.value_or(INT64_MAX) <= kMostDraftDoubtNs && fit.backwards_ns == 0;
  if (!is_draft) fit = fit_to(jobs);
  trace::correct_clocks(recording, fit.corrections);
  return {fit.uncertainty_ns, fit.backwards_ns, is_draft};
}

bool confirm_alignment(trace::Recording& recording, Links links, const parallel::Team& team,
                       Alignment& alignment) {
  const ClockFit fit = fit_together(std::move(links), count_hosts(recording), false, team);
  trace::correct_clocks(recording, fit.corrections);
  alignment = {fit.uncertainty_ns, fit.backwards_ns};
  return !moves_any(fit.corrections);
}

Alignment align_clocks(trace::Recording& recording, const Console& console, const parallel::Team& team) {
  Alignment alignment = draft_alignment(recording, console, team);
  if (alignment.is_draft) {
    confirm_alignment(recording, find_links(list_jobs(recording), console, team), team, alignment);
  }
  return alignment;
}

}  // namespace strait::analysis
