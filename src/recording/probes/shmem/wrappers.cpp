// The symbols that the probe exports. shmem_exports.inc lists them, and list_exports.cpp writes it from the
// table. Functions whose parameters are passed alike share their code.
#include <type_traits>

#include "recording/interpose/unlisted_export.h"
#include "recording/probes/shmem/call.h"

namespace strait::shmem {
namespace {

template <class Value>
[[gnu::always_inline]] inline Word as_word(Value value) {
  if constexpr (std::is_floating_point_v<Value>) {
    return 0;
  } else {
    return value;
  }
}

// The program's arguments come first so that they stay in their registers.
template <class Result, class... Parameters>
[[gnu::noinline]] Result intercept_any(Parameters... arguments, size_t index, void* return_address) {
  const Route& route = route_at(index);
  auto* real = reinterpret_cast<Result (*)(Parameters...)>(route.real);
  if (inside_call || !route.is_openshmem) return real(arguments...);
  const std::array<Word, sizeof...(arguments) + 1> words{as_word(arguments)...};
  const OpenCall call = begin_call(route, words.data(), reinterpret_cast<uintptr_t>(return_address));
  const Result result = real(arguments...);
  end_call(route, words.data(), call, as_word(result));
  return result;
}

// What programs call in their innermost loops. The PE is last, and the count before it if there is one.
template <class Result, class... Parameters>
[[gnu::noinline]] Result intercept_access(Parameters... arguments, const Route& route, void* return_address) {
  auto* real =
      reinterpret_cast<Result (*)(Parameters...)>(__atomic_load_n(&route.simple_access, __ATOMIC_ACQUIRE));
  record::ThreadLog* log = ready_log();
  if (real == nullptr || log == nullptr || inside_call) [[unlikely]] {
    return intercept_any<Result, Parameters...>(arguments..., &route - routes.data(), return_address);
  }
  inside_call = true;
  const std::array words{as_word(arguments)...};
  const Word bytes = words[words.size() - 2] * route.sources[1].factor + route.sources[1].constant;
  const OpenCall call = enter_with(*log, route, reinterpret_cast<uintptr_t>(return_address),
                                   {static_cast<int>(words.back()), static_cast<int64_t>(bytes)});
  const Result result = real(arguments...);
  log->leave_at(call.depth, record::now_ticks(), 0);
  inside_call = false;
  return result;
}

template <class Result, class... Parameters>
[[gnu::always_inline]] inline Result enter(size_t index, void* return_address, Parameters... arguments) {
  if constexpr (sizeof...(arguments) >= 2 && sizeof...(arguments) <= 4) {
    return intercept_access<Result, Parameters...>(arguments..., routes[index], return_address);
  } else {
    return intercept_any<Result, Parameters...>(arguments..., index, return_address);
  }
}

}  // namespace
}  // namespace strait::shmem

using strait::shmem::Word;

// A function that returns nothing is taken to return a word, which its caller ignores.
#define STRAIT_SHMEM_FUNCTION(index, Result, name, parameters, ...)                                     \
  STRAIT_UNLISTED_EXPORT(Result, name, parameters) {                                                    \
    return strait::shmem::enter<Result>(index, __builtin_return_address(0) __VA_OPT__(, ) __VA_ARGS__); \
  }

#include "shmem_exports.inc"
