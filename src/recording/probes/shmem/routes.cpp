#include "recording/probes/shmem/routes.h"

#include <cstring>

#include "recording/interpose/real_symbol.h"
#include "recording/interpose/wrappers.h"
#include "recording/probes/shmem/teams.h"
#include "recording/record/configuration.h"
#include "recording/record/messages.h"
#include "recording/record/system.h"

namespace strait::shmem {

constinit std::array<Route, format::shmem::kFunctionCount> routes;

namespace {

using format::shmem::Function;
using enum format::FieldKind;

pthread_once_t filter_read = PTHREAD_ONCE_INIT;
std::array<char, format::shmem::kFunctionCount + 1> skipped;

void read_filter() { record::copy_variable(format::shmem::kSkippedVariable, skipped); }

[[gnu::constructor]] void prepare() { pthread_once(&filter_read, read_filter); }

bool is_traced(size_t index, const Function& function) {
  pthread_once(&filter_read, read_filter);
  return skipped[index] != '\0' ? skipped[index] == '0' : is_traced_by_default(function.row.category);
}

struct Shown {
  char letter;
  bool is_int;
  format::Field field;
};

constexpr auto kShown = std::to_array<Shown>({
    {'t', false, {"team", kAddress}},
    {'r', true, {"root", kNumber, format::FieldRole::kLocalRoot}},
    {'F', true, {"pe_start", kNumber}},
    {'L', true, {"log_pe_stride", kNumber}},
    {'N', true, {"pe_size", kNumber}},
    {'d', false, {"dest_stride", kNumber}},
    {'s', false, {"source_stride", kNumber}},
    {'k', false, {"count", kNumber}},
    {'z', false, {"size", kNumber}},
});

// Returns the number of fields.
size_t add_fields(Route& route, const Function& function) {
  size_t count = 0;
  const auto add = [&](format::Field field, Source source) {
    route.fields[count] = field;
    route.sources[count++] = source;
  };
  const auto has = [&](char letter) { return route.parameters.find(letter) != std::string_view::npos; };
  const auto argument = [&](char letter, bool is_int, uint8_t factor = 1) {
    return Source{static_cast<uint8_t>(route.parameters.find(letter) + (function.has_context ? 1 : 0)),
                  static_cast<uint8_t>(is_int ? 32 : 0), factor};
  };
  const uint8_t element = function.type.bytes;
  const Source block = has('n')   ? argument('n', false, element)
                       : has('i') ? argument('i', true, element)
                                  : Source{.constant = element};

  if (has('p')) add({"pe", kTarget}, argument('p', true));
  if (route.effect == Effect::kPut) {
    add({"bytes", kBytesSent}, block);
  } else if (route.effect == Effect::kGet) {
    add({"bytes", kBytesReceived}, block);
  } else if (route.effect >= Effect::kFetch && route.effect <= Effect::kReduce) {
    const Source two_operands{.constant = static_cast<uint8_t>(2 * element)};
    add({"bytes_sent", kBytesSent}, route.effect == Effect::kCompareAndSwap ? two_operands : block);
    if (route.effect != Effect::kCollect) add({"bytes_received", kBytesReceived}, block);
  }
  if (function.has_context) add({"context", kAddress}, {.factor = 1});
  for (const Shown& shown : kShown) {
    if (has(shown.letter)) add(shown.field, argument(shown.letter, shown.is_int));
  }
  if (route.is_numbered) {
    add({"communicator", kCommunicator}, {});
    add({"sequence", kNumber, format::FieldRole::kSequence}, {});
    if (has('r')) add({"root_pe", kPeer, format::FieldRole::kRoot}, {});
  }
  return count;
}

// For a program that was built against a newer library, and that the loader would have ended.
Word missing_function() { return 0; }
constinit Route missing_route;

// Other libraries use some of these names too.
void* substitute(const char* name, void* real, const void* caller) {
  const bool is_openshmem = interpose::find_beside(real, "shmem_n_pes") != nullptr;
  return is_openshmem ? interpose::substitute_export(name, real, caller) : real;
}

}  // namespace

STRAIT_WRAPPERS(shmem){.substitute = substitute};

const Route& find_route(size_t index) {
  const record::Undisturbed undisturbed;
  const Function function = format::shmem::function_at(index);
  const auto name = function.name();
  void* real = interpose::find_real_function(name.data());
  if (real == nullptr) {
    record::say_once(record::Severity::kError, name.data(),
                     "the program called %s, which none of its libraries has. The call does nothing.",
                     name.data());
    missing_route.real = reinterpret_cast<void*>(&missing_function);
    return missing_route;
  }
  Route found{.is_openshmem = interpose::find_real_function("shmem_n_pes") != nullptr,
              .traced = is_traced(index, function),
              .has_context = function.has_context,
              .effect = function.row.effect,
              .parameters = function.parameters()};
  found.is_plain = found.is_openshmem && found.traced && found.effect <= Effect::kCompareAndSwap;
  found.is_numbered =
      is_collective(found.effect) && (!found.parameters.starts_with('t') || can_identify_teams());
  Route& route = routes[index];
  found.event_type =
      format::make_event_type(static_cast<uint16_t>(format::kFirstShmemEventType + index), name.data(),
                              format::shmem::kLayer, format::shmem::kMeaning.with(what_it_does(function.row)),
                              {route.fields.data(), add_fields(found, function)});
  // Threads that get here together write the same bytes, and none of them takes a function back.
  constexpr size_t kRest = sizeof route.real + sizeof route.simple_access;
  std::memcpy(reinterpret_cast<char*>(&route) + kRest, reinterpret_cast<char*>(&found) + kRest,
              sizeof route - kRest);
  __atomic_store_n(&route.real, real, __ATOMIC_RELEASE);
  if (found.is_plain && found.event_type.fields.size() == 2 &&
      (found.effect == Effect::kPut || found.effect == Effect::kGet)) {
    __atomic_store_n(&route.simple_access, real, __ATOMIC_RELEASE);
  }
  return route;
}

}  // namespace strait::shmem
