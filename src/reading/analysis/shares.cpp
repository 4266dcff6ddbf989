#include "reading/analysis/shares.h"

#include "reading/analysis/channel_table.h"
#include "reading/parallel/wire.h"

namespace strait::analysis {
namespace {

// Pointers travel as positions in the recording's tables.
struct Pointers {
  const trace::Recording& recording;

  void operator()(parallel::Wire& wire, const trace::Process*& process) const {
    const size_t at = wire.count(process != nullptr ? process - recording.processes.data() + 1 : 0);
    process = at != 0 ? &recording.processes.at(at - 1) : nullptr;
  }
  void operator()(parallel::Wire& wire, const trace::Function*& function) const {
    const size_t at = wire.count(function != nullptr ? function->index + 1 : 0);
    function = at != 0 ? &recording.functions.at(at - 1) : nullptr;
  }
  // One that is kept has no notes.
  void operator()(parallel::Wire& wire, trace::Call& call) const {
    const trace::Function* function = call.function;
    wire.bytes(&call, sizeof call);
    (*this)(wire, function);
    call.function = function;
  }
};

template <class Value>
void move_all(std::vector<Value>& from, std::vector<Value>& to) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

}  // namespace

std::vector<const trace::Process*> own_processes(const trace::Recording& recording,
                                                 const parallel::Team& team) {
  std::vector<const trace::Process*> own;
  const std::vector<trace::Process>& all = recording.processes;
  for (size_t i = 0, first = 0; i < all.size(); ++i) {
    if (all[i].rank != all[first].rank) first = i;
    if (team.owns(first, all.size())) own.push_back(&all[i]);
  }
  return own;
}

uint64_t fingerprint(const trace::Recording& recording) {
  uint64_t hash = 1;
  const auto add = [&](auto... values) { ((hash = mix(hash + 1, static_cast<uint64_t>(values))), ...); };
  add(recording.origin_unix_ns, recording.strings.size(), recording.functions.size(), recording.sites.size());
  for (const auto& [slot, launch] : recording.launches) add(slot, launch.end.has_value());
  for (const trace::Process& process : recording.processes) {
    add(process.pid, process.rank, process.chunk_count, process.event_bytes, process.timebase.ns_per_tick,
        process.finished);
  }
  return hash;
}

void gather_profile(const trace::Recording& recording, const parallel::Team& team, Profile& profile) {
  const auto take = [&](Profile theirs) {
    move_all(theirs.ranks, profile.ranks);
    move_all(theirs.traffic, profile.traffic);
    move_all(theirs.problems, profile.problems);
    profile.calls += theirs.calls;
    profile.records += theirs.records;
    profile.dropped += theirs.dropped;
    profile.totalled += theirs.totalled;
    profile.end_ns = std::max(profile.end_ns, theirs.end_ns);
  };
  parallel::gather(team, profile, take, Pointers{recording});
}

void gather_tallies(const parallel::Team& team, std::vector<Tally>& tallies) {
  parallel::gather(team, tallies, [&](std::vector<Tally> theirs) { move_all(theirs, tallies); });
}

}  // namespace strait::analysis
