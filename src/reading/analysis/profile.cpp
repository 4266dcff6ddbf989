#include "reading/analysis/profile.h"

#include <algorithm>
#include <mutex>
#include <tuple>
#include <utility>

#include "reading/analysis/problems.h"
#include "reading/analysis/process_pass.h"
#include "reading/analysis/shares.h"
#include "reading/parallel/for_each.h"

namespace strait::analysis {
namespace {

enum class Depth : uint8_t { kChecksums, kCalls };

// A pair can be counted at both ends: sends at one, fetches at the other.
void combine_traffic(std::vector<Traffic>& traffic) {
  const auto key = [](const Traffic& t) { return std::tie(t.layer, t.from, t.to); };
  std::sort(traffic.begin(), traffic.end(),
            [&](const Traffic& a, const Traffic& b) { return key(a) < key(b); });
  size_t kept = 0;
  for (const Traffic& next : traffic) {
    if (kept != 0 && key(traffic[kept - 1]) == key(next)) {
      traffic[kept - 1].messages += next.messages;
      traffic[kept - 1].bytes += next.bytes;
    } else {
      traffic[kept++] = next;
    }
  }
  traffic.resize(kept);
}

Profile sum_processes(const trace::Recording& recording, Depth depth, const PassPlan& plan,
                      Progress* progress, const parallel::Team& team, ProcessPasses summed = {},
                      std::vector<Tally>* tallies = nullptr) {
  summed.resize(recording.processes.size());
  Profile profile{.window = plan.window};
  std::map<int64_t, RankProfile> ranks;
  std::mutex merging;
  const std::vector<const trace::Process*> own = own_processes(recording, team);
  std::vector<std::vector<Tally>> found(own.size());
  parallel::for_each(own.size(), [&](size_t index) {
    const trace::Process& process = *own[index];
    std::unique_ptr<ProcessPass> pass = std::move(summed[&process - recording.processes.data()]);
    if (!pass) {
      pass = std::make_unique<ProcessPass>(recording, process, plan);
      if (depth == Depth::kCalls) {
        pass->read(progress);
      } else {
        pass->verify();
      }
    } else if (progress != nullptr) {
      progress->advance(process.event_bytes);
    }
    const std::lock_guard lock(merging);
    pass->merge(profile, ranks[process.rank], found[index]);
  });
  for (auto& [number, rank] : ranks) {
    rank.rank = number;
    profile.end_ns = std::max(profile.end_ns, rank.end_ns);
    profile.ranks.push_back(std::move(rank));
  }
  if (tallies != nullptr) {
    for (const std::vector<Tally>& more : found) tallies->insert(tallies->end(), more.begin(), more.end());
    gather_tallies(team, *tallies);
  }
  gather_profile(recording, team, profile);
  if (!team.leads()) return {};
  add_ccl_traffic(profile);
  combine_traffic(profile.traffic);
  profile.world_size = world_size_of(recording);
  add_launch_problems(recording, profile);
  return profile;
}

}  // namespace

Profile make_profile(const trace::Recording& recording, Progress* progress, const parallel::Team& team,
                     const trace::Window& window) {
  return sum_processes(recording, Depth::kCalls, {window}, progress, team);
}

Profile complete_profile(const trace::Recording& recording, const PassPlan& plan, ProcessPasses summed,
                         Progress* progress, const parallel::Team& team, std::vector<Tally>& tallies) {
  return sum_processes(recording, Depth::kCalls, plan, progress, team, std::move(summed), &tallies);
}

Profile check_recording(const trace::Recording& recording) {
  return sum_processes(recording, Depth::kChecksums, {}, nullptr, {});
}

}  // namespace strait::analysis
