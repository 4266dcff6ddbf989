#include "reading/export/otf2_job.h"

#include <algorithm>

namespace strait::exports::otf2 {

Job::Job(const Source& source) {
  std::vector<const trace::Process*> others;
  for (const trace::Process& process : source.processes) {
    const bool is_rank = (process.world_size != 0 || process.uses(format::FieldKind::kTarget)) &&
                         by_rank_.try_emplace({process.launch, process.rank}, processes.size()).second;
    (is_rank ? processes : others).push_back(&process);
  }
  ranks = processes.size();
  processes.insert(processes.end(), others.begin(), others.end());
  const auto join = [&](uint32_t place, uint64_t identity, const std::string& name,
                        format::Paradigm paradigm) {
    const auto [entry, is_new] =
        by_identity_.try_emplace({processes[place]->launch, identity}, communicators.size());
    if (is_new) communicators.push_back({name, identity, paradigm, {}});
    std::vector<Member>& members = communicators[entry->second].members;
    if (members.empty() || members.back().place != place) {
      members.push_back({place, static_cast<uint32_t>(members.size())});
    }
  };
  const bool needs_all_ranks = std::ranges::any_of(source.recording.functions, [](const trace::Function& f) {
    return f.at.has(format::FieldKind::kTarget) && !f.at.has(format::FieldKind::kCommunicator);
  });
  for (uint32_t place = 0; place < ranks; ++place) {
    for (const trace::Communicator& own : processes[place]->communicators) {
      // No record refers to the others.
      if (own.identity != 0 && own.meaning.is_between_ranks()) {
        join(place, own.identity, source.recording.strings[own.label], own.meaning.paradigm);
      }
    }
    if (needs_all_ranks) join(place, 0, "all ranks", format::Paradigm::kPgas);
  }
  // Communicators are in the order of their first members, so each of those is read once.
  const trace::Process* definer = nullptr;
  std::map<uint64_t, trace::Groups> defined;
  for (uint32_t index = 0; index < communicators.size(); ++index) {
    const trace::Process* first = processes[communicators[index].members.front().place];
    if (std::exchange(definer, first) != first) defined = trace::read_groups(*definer);
    const auto groups = defined.find(communicators[index].identity);
    if (groups != defined.end()) order_members(index, *definer, groups->second);
  }
}

void Job::order_members(uint32_t index, const trace::Process& definer, const trace::Groups& groups) {
  Communicator& changed = communicators[index];
  std::vector<Member> ordered;
  size_t size = 0;
  for (const uint32_t group : {0U, 1U}) {
    uint32_t rank = 0;
    for (const int64_t world_rank : trace::world_ranks(groups[group])) {
      if (const Member* found = member(index, definer, world_rank)) {
        ordered.push_back({found->place, rank++, group});
      }
      ++size;
    }
  }
  std::ranges::sort(ordered, {}, &Member::place);
  // Only damage makes them differ.
  if (!std::ranges::equal(ordered, changed.members, {}, &Member::place, &Member::place)) return;
  changed.is_inter = !groups[1].empty();
  changed.is_whole = ordered.size() == size;
  changed.members = std::move(ordered);
}

std::array<std::vector<uint64_t>, 2> Job::Communicator::groups() const {
  std::array<std::vector<uint64_t>, 2> places;
  for (const Member& some : members) places[some.group].emplace_back();
  for (const Member& some : members) places[some.group][some.rank] = some.place;
  return places;
}

std::optional<uint32_t> Job::communicator(const trace::Process& process, uint64_t identity) const {
  const auto found = by_identity_.find({process.launch, identity});
  return found != by_identity_.end() ? std::optional(found->second) : std::nullopt;
}

const Job::Member* Job::member(uint32_t communicator, const trace::Process& asker, int64_t world_rank) const {
  const auto place = by_rank_.find({asker.launch, world_rank});
  if (place == by_rank_.end()) return nullptr;
  const std::vector<Member>& members = communicators[communicator].members;
  const auto found = std::ranges::lower_bound(members, place->second, {}, &Member::place);
  return found != members.end() && found->place == place->second ? &*found : nullptr;
}

}  // namespace strait::exports::otf2
