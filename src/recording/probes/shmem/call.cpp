#include "recording/probes/shmem/call.h"

#include "recording/probes/shmem/job.h"
#include "recording/probes/shmem/teams.h"

namespace strait::shmem {

constinit thread_local bool inside_call = false;

namespace {

using Values = std::array<int64_t, format::kMaxFields>;

bool polls(Effect effect) { return effect >= Effect::kTest && effect <= Effect::kTestLock; }

bool found_nothing(Effect effect, Word result) {
  if (effect == Effect::kTestAny) return result == SIZE_MAX;
  return (static_cast<int>(result) == 0) == (effect == Effect::kTest);
}

// Only these say whether they failed.
bool is_team_collective(const Route& route) {
  return is_collective(route.effect) && route.parameters.starts_with('t');
}

int integer(const Route& route, const Word* arguments, char letter) {
  return static_cast<int>(arguments[route.parameters.find(letter)]);
}

Team& team_of_collective(const Route& route, const Word* arguments) {
  if (route.parameters.empty()) return world_team();
  if (is_team_collective(route)) return team_of(arguments[0]);
  return active_set(integer(route, arguments, 'F'), integer(route, arguments, 'L'),
                    integer(route, arguments, 'N'));
}

// The bytes are as for MPI: what this PE contributes and what it ends up with, its own block included. Both
// start as one block.
void describe_collective(const Route& route, const Word* arguments, const Team& team, Values& values) {
  int64_t& sent = values[0];
  int64_t& received = values[1];
  size_t end = route.event_type.fields.size();
  if (route.effect == Effect::kBroadcast) {
    const int root = integer(route, arguments, 'r');
    if (route.is_numbered) values[--end] = team.world_pe(root);
    // Only a team's root gets a copy of its own.
    if (team.own_index != root) {
      sent = 0;
    } else if (!is_team_collective(route)) {
      received = 0;
    }
  } else if (route.effect == Effect::kFixedCollect || route.effect == Effect::kAllToAll) {
    received *= std::max<int64_t>(team.size, 1);
    if (route.effect == Effect::kAllToAll) sent = received;
  }
  if (!route.is_numbered) return;
  values[end - 2] = team.id;
  values[end - 1] = team.collectives;
}

void adopt_split_teams(const Route& route, const Word* arguments) {
  for (size_t at = 0; at < route.parameters.size(); ++at) {
    if (route.parameters[at] != 'o') continue;
    on_split(team_of(arguments[0]), at, *reinterpret_cast<const Word*>(arguments[at]));
  }
}

[[gnu::noinline]] OpenCall begin_any(const Route& route, const Word* arguments, uintptr_t site) {
  const Effect effect = route.effect;
  // A call that is filtered or paused takes its number too.
  Team* const team = is_collective(effect) ? &team_of_collective(route, arguments) : nullptr;
  if (team != nullptr && team->id != 0) ++team->collectives;
  record::ThreadLog* log = route.traced ? record::usable_log() : nullptr;
  if (log == nullptr) return {};
  Values values{};
  for (size_t i = 0; i < route.event_type.fields.size(); ++i) values[i] = route.sources[i].value(arguments);
  if (team != nullptr) {
    describe_collective(route, arguments, *team, values);
  } else if (route.has_context && effect >= Effect::kPut) {
    if (const Word handle = context_teams.get(arguments[0])) values[0] = world_pe(handle, values[0]);
  }
  site = log->contexts().site(site);
  if (polls(effect)) {
    log->enter_poll(route.event_type, site, values.data());
  } else {
    log->enter(route.event_type, site, values.data());
  }
  return {log, log->depth()};
}

[[gnu::noinline]] void end_any(const Route& route, const Word* arguments, OpenCall call, Word result) {
  if (call.log != nullptr) {
    const uint64_t end_ticks = record::now_ticks();
    if (call.log->unwind_to(call.depth, end_ticks)) {
      if (polls(route.effect) && found_nothing(route.effect, result)) {
        call.log->leave_empty_poll(end_ticks);
      } else if (is_team_collective(route) && static_cast<int>(result) != 0) {
        call.log->leave_failed(end_ticks, static_cast<int>(result));
      } else {
        call.log->leave(end_ticks);
      }
    }
  }
  if (route.effect == Effect::kJoin) {
    // Only the form with threads has a result.
    if (route.parameters.size() != 2 || static_cast<int>(result) == 0) on_initialised();
  } else if (route.effect == Effect::kLeave) {
    on_finalised();
  } else if (route.effect == Effect::kCreateTeamContext && static_cast<int>(result) == 0) {
    context_teams.set(*reinterpret_cast<const Word*>(arguments[2]), arguments[0]);
  } else if (route.effect == Effect::kSplitTeam && static_cast<int>(result) == 0) {
    adopt_split_teams(route, arguments);
  }
  inside_call = false;
}

}  // namespace

OpenCall begin_call(const Route& route, const Word* arguments, uintptr_t site) {
  inside_call = true;
  record::ThreadLog* log = ready_log();
  // Accesses with a context, and atomics that fetch.
  if (route.is_plain && route.event_type.fields.size() == 3 && log != nullptr &&
      (!route.has_context || context_teams.get(arguments[0]) == 0)) {
    const auto value = [&](size_t field) { return route.sources[field].value(arguments); };
    return enter_with(*log, route, site, {value(0), value(1), value(2)});
  }
  // Before the real call, after which another thread may get the same handle.
  if (route.effect == Effect::kDestroyContext) context_teams.set(arguments[0], 0);
  if (route.effect == Effect::kDestroyTeam) on_destroying(arguments[0]);
  return begin_any(route, arguments, site);
}

void end_call(const Route& route, const Word* arguments, OpenCall call, Word result) {
  if (call.log == nullptr || !route.is_plain || call.log->depth() != call.depth) [[unlikely]] {
    return end_any(route, arguments, call, result);
  }
  call.log->leave(record::now_ticks());
  inside_call = false;
}

}  // namespace strait::shmem
