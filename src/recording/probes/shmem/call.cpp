#include "recording/probes/shmem/call.h"

#include "recording/probes/shmem/job.h"

namespace strait::shmem {

constinit thread_local bool inside_call = false;

namespace {

using Values = std::array<int64_t, format::kMaxFields>;

bool polls(Effect effect) { return effect >= Effect::kTest && effect <= Effect::kTestLock; }

bool found_nothing(Effect effect, Word result) {
  if (effect == Effect::kTestAny) return result == SIZE_MAX;
  return (static_cast<int>(result) == 0) == (effect == Effect::kTest);
}

// Only these, of the calls that move data, say whether they failed.
bool is_team_collective(const Route& route) {
  return route.effect >= Effect::kBroadcast && route.effect <= Effect::kReduce &&
         route.parameters.starts_with('t');
}

// As for MPI: what this PE contributes and what it ends up with, its own block included. Both start as one
// block.
void count_collective(const Route& route, const Word* arguments, int64_t& sent, int64_t& received) {
  const auto integer = [&](char letter) {
    return static_cast<int>(arguments[route.parameters.find(letter)]);
  };
  const bool has_team = is_team_collective(route);
  const Group group = has_team ? team_of(arguments[0]) : active_set(integer('F'), integer('L'), integer('N'));
  if (route.effect == Effect::kBroadcast) {
    // Only a team's root gets a copy of its own.
    if (group.own_index != integer('r')) {
      sent = 0;
    } else if (!has_team) {
      received = 0;
    }
    return;
  }
  received *= std::max<int64_t>(group.size, 1);
  if (route.effect == Effect::kAllToAll) sent = received;
}

[[gnu::noinline]] OpenCall begin_any(const Route& route, const Word* arguments, uintptr_t site) {
  record::ThreadLog* log = route.traced ? record::usable_log() : nullptr;
  if (log == nullptr) return {};
  Values values{};
  for (size_t i = 0; i < route.event_type.fields.size(); ++i) values[i] = route.sources[i].value(arguments);
  const Effect effect = route.effect;
  if (effect == Effect::kBroadcast || effect == Effect::kFixedCollect || effect == Effect::kAllToAll) {
    count_collective(route, arguments, values[0], values[1]);
  } else if (route.has_context && effect != Effect::kNone) {
    if (const Word team = context_teams.get(arguments[0])) values[0] = world_pe(team, values[0]);
  }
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
