#include "recording/probes/shmem/teams.h"

#include <cstdlib>
#include <new>

#include "recording/format/checksum.h"
#include "recording/probes/shmem/job.h"
#include "recording/record/definitions.h"

namespace strait::shmem {

constinit record::WordMap context_teams;

namespace {

struct Library {
  int (*team_size)(Word) = nullptr;
  int (*team_pe)(Word) = nullptr;
  int (*translate_pe)(Word, int, Word) = nullptr;
  const Word* world_handle = nullptr;
} library;

// What a team's identity starts from, where it has no parent's.
enum Origin : uint8_t { kWorld = 1, kActiveSet, kPredefined };

Team world;
// Stands for what the library is about to refuse. Nothing writes to it.
Team invalid;
constinit record::WordMap active_sets;
constinit record::WordMap teams;
record::Mutex adopting;

// A handle may be 0, and a key may not.
uint64_t key_of(Word handle) {
  return handle ^ uint64_t { 1 } << 62U;
}

void define(Team& team, const char* name, uint64_t origin, uint32_t traits) {
  const auto word = [](int64_t number) { return static_cast<uint64_t>(number); };
  team.id = record::new_communicator_id();
  team.identity = format::hash_of({origin, word(team.first_pe), word(team.stride), word(team.size)});
  const int64_t runs = team.stride != 0 ? 1 : 0;
  const auto numbers = std::to_array<int64_t>(
      {team.id, static_cast<int64_t>(team.identity), 0, runs, team.first_pe, team.stride, team.size});
  record::define_communicator(std::span(numbers).first(4 + 3 * runs), name,
                              format::shmem::kMeaning.with({format::Operation::kOther, traits}));
}

// Its size is 0 unless this PE is a member.
Team ask_about(Word handle) {
  if (library.team_size == nullptr || library.team_pe == nullptr) return {};
  Team team{.size = library.team_size(handle)};
  if (team.size <= 0) return {};
  team.own_index = library.team_pe(handle);
  team.first_pe = world_pe(handle, 0);
  team.stride = team.size > 1 ? world_pe(handle, 1) - team.first_pe : 1;
  return team;
}

Team& keep(record::WordMap& map, uint64_t key, const Team& team) {
  void* memory = team.size > 0 ? std::malloc(sizeof team) : nullptr;
  if (memory == nullptr) return invalid;
  map.set(key, reinterpret_cast<uint64_t>(new (memory) Team(team)));
  return *static_cast<Team*>(memory);
}

// For what no traced call creates.
template <class Make>
Team& find_or_adopt(record::WordMap& map, uint64_t key, Make make) {
  if (const uint64_t known = map.get(key)) return *reinterpret_cast<Team*>(known);
  const record::Undisturbed undisturbed;
  const record::Locked lock(adopting);
  const uint64_t known = map.get(key);
  return known != 0 ? *reinterpret_cast<Team*>(known) : keep(map, key, make());
}

}  // namespace

void join_world(int pe, int pe_count) {
  if (world.id != 0) return;
  world = {.stride = 1, .size = pe_count, .own_index = pe};
  define(world, "SHMEM_TEAM_WORLD", kWorld, format::kPredefined | format::kWorld);
  library.team_size = query<int(Word)>("pshmem_team_n_pes");
  if (library.team_size == nullptr) return;
  library.team_pe = query<int(Word)>("pshmem_team_my_pe");
  library.translate_pe = query<int(Word, int, Word)>("pshmem_team_translate_pe");
  for (const char* name : {"oshmem_team_world", "SHMEM_TEAM_WORLD"}) {
    if (library.world_handle != nullptr) break;
    library.world_handle = static_cast<const Word*>(interpose::find_variable(name));
  }
}

bool can_identify_teams() { return library.translate_pe != nullptr && library.world_handle != nullptr; }

Team& world_team() { return world; }

Team& active_set(int first_pe, int log_stride, int size) {
  if (size == 1) log_stride = 0;
  if (first_pe == 0 && log_stride == 0 && size == world.size) return world;
  if (first_pe < 0 || log_stride < 0 || log_stride > 30 || size <= 0) return invalid;
  const uint64_t key = format::hash_of(
      {static_cast<uint64_t>(first_pe), static_cast<uint64_t>(log_stride), static_cast<uint64_t>(size)});
  return find_or_adopt(active_sets, key, [&] {
    Team set{first_pe, int64_t{1} << log_stride, size, (world.own_index - first_pe) >> log_stride};
    if (set.world_pe(set.own_index) != world.own_index || set.world_pe(size - 1) >= world.size) return Team{};
    define(set, "active set", kActiveSet, format::kImplicit);
    return set;
  });
}

Team& team_of(Word handle) {
  if (library.world_handle != nullptr && handle == *library.world_handle) return world;
  return find_or_adopt(teams, key_of(handle), [&] {
    Team team = ask_about(handle);
    if (team.size == 0 || !can_identify_teams()) return team;
    // Unlike the result of a split, the team of the PEs that share memory may have any members.
    for (int64_t index = 2; index < team.size && team.stride != 0; ++index) {
      if (world_pe(handle, index) != team.world_pe(index)) team.stride = 0;
    }
    define(team, "team", kPredefined, team.stride != 0 ? format::kImplicit : 0U);
    return team;
  });
}

void on_split(const Team& parent, size_t result, Word handle) {
  if (parent.id == 0 || !can_identify_teams()) return;
  const record::Undisturbed undisturbed;
  Team team = ask_about(handle);
  if (team.size == 0) return;
  if (parent.stride == 0) team.stride = 0;
  define(team, "team", format::hash_of({parent.identity, static_cast<uint64_t>(parent.collectives), result}),
         0);
  keep(teams, key_of(handle), team);
}

void on_destroying(Word handle) {
  const uint64_t known = teams.get(key_of(handle));
  if (known == 0) return;
  const record::Undisturbed undisturbed;
  teams.set(key_of(handle), 0);
  std::free(reinterpret_cast<Team*>(known));
}

void abandon_teams() {
  adopting = {};
  world.id = 0;
  for (record::WordMap* map : {&context_teams, &active_sets, &teams}) map->abandon();
}

int64_t world_pe(Word team, int64_t pe) {
  if (!can_identify_teams()) return format::kUnknownPeer;
  const int translated = library.translate_pe(team, static_cast<int>(pe), *library.world_handle);
  return translated >= 0 ? translated : format::kUnknownPeer;
}

}  // namespace strait::shmem
