// What the probe knows of each function. A route is worked out from the table at the function's first call,
// so a program pays nothing for the functions that it does not use.
#pragma once

#include <array>
#include <cstdint>

#include "recording/format/shmem_functions.h"

namespace strait::shmem {

using Word = uintptr_t;
using format::shmem::Effect;

// How the value of a field follows from the arguments.
struct Source {
  uint8_t position = 0;
  uint8_t unused_bits = 0;  // at the top of the word
  uint8_t factor = 0;
  uint8_t constant = 0;

  [[nodiscard, gnu::always_inline]] int64_t value(const Word* arguments) const {
    const int64_t argument = static_cast<int64_t>(arguments[position] << unused_bits) >> unused_bits;
    return static_cast<int64_t>(static_cast<uint64_t>(argument) * factor + constant);
  }
};

inline constexpr size_t kMostFields = 9;

// The other PE comes first among the fields, if there is one. The bytes come next, those sent first. A
// numbered collective ends with its communicator, its sequence number and, if it has a root, that PE.
struct Route {
  void* real = nullptr;           // null until the route is known
  void* simple_access = nullptr;  // `real` again, for a plain put or get with neither context nor strides
  bool is_openshmem = false;
  bool traced = false;
  bool has_context = false;
  bool is_plain = false;  // traced, and its sources say all that there is to record
  Effect effect = Effect::kNone;
  bool is_numbered = false;
  std::string_view parameters;
  std::array<Source, kMostFields> sources{};
  format::EventType event_type{.category =
                                   nullptr};  // all zeros, to keep the routes out of the library's file
  std::array<format::Field, kMostFields> fields{};
};

[[gnu::visibility("hidden")]] extern constinit std::array<Route, format::shmem::kFunctionCount> routes;

const Route& find_route(size_t index);

[[gnu::always_inline]] inline const Route& route_at(size_t index) {
  const Route& route = routes[index];
  return __atomic_load_n(&route.real, __ATOMIC_ACQUIRE) != nullptr ? route : find_route(index);
}

}  // namespace strait::shmem
