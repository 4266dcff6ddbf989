// The wrappers of NVSHMEM's stream calls.
#include <atomic>
#include <string_view>
#include <type_traits>

#include "recording/interpose/hooks.h"
#include "recording/interpose/libraries.h"
#include "recording/interpose/real_symbol.h"
#include "recording/probes/gpu/options.h"
#include "recording/probes/gpu_shmem/stream_calls.h"
#include "recording/record/system.h"

namespace strait::gpu_shmem {
namespace {

using TeamQuery = int(int32_t team);

template <class Value>
int64_t as_word(Value value) {
  if constexpr (std::is_pointer_v<Value>) {
    return reinterpret_cast<intptr_t>(value);
  } else {
    return static_cast<int64_t>(value);
  }
}

// Where NVSHMEM's code lies. The end is set last.
std::atomic<uintptr_t> code_begin = 0;
std::atomic<uintptr_t> code_end = 0;

// Functions that are not traced, such as nvshmem_finalize, call those that are.
bool is_inside_nvshmem(uintptr_t caller, void* function) {
  if (code_end == 0) {
    const interpose::Segment code = interpose::segment_at(function);
    // A library of another name has NVSHMEM linked in, beside the program's own calls.
    const bool is_alone = std::string_view(code.library).find("libnvshmem") != std::string_view::npos;
    code_begin = code.start;
    code_end = code.start + (is_alone ? code.bytes : 0);
  }
  return caller >= code_begin && caller < code_end;
}

Team ask_about(int32_t team, const void* library) {
  static std::atomic<TeamQuery*> size = nullptr;
  static std::atomic<TeamQuery*> own_pe = nullptr;
  if (size == nullptr || own_pe == nullptr) {
    const record::Undisturbed undisturbed;
    size = reinterpret_cast<TeamQuery*>(interpose::find_beside(library, "nvshmem_team_n_pes"));
    own_pe = reinterpret_cast<TeamQuery*>(interpose::find_beside(library, "nvshmem_team_my_pe"));
  }
  return size != nullptr && own_pe != nullptr ? Team{size.load()(team), own_pe.load()(team)} : Team{};
}

template <Operation kOperation, class Result, class... Values>
Result trace(const void* caller, Result (*real)(Values...), Values... values) {
  static_assert(sizeof...(Values) == kFunctions[kOperation].parameter_count);
  if (real == nullptr) return static_cast<Result>(-1);
  const auto site = reinterpret_cast<uintptr_t>(caller);
  if (!gpu::options().domains.has("rocshmem_api") || is_inside_nvshmem(site, reinterpret_cast<void*>(real))) {
    return real(values...);
  }
  const Arguments arguments{as_word(values)...};
  const Team team = kFunctions[kOperation].has_team
                        ? ask_about(static_cast<int32_t>(arguments[0]), reinterpret_cast<const void*>(real))
                        : Team{};
  begin_call(Library::kNvshmem, kOperation, site, arguments, team);
  if constexpr (std::is_void_v<Result>) {
    real(values...);
    end_call(0);
  } else {
    const Result status = real(values...);
    end_call(status);
    return status;
  }
}

}  // namespace

#define STRAIT_WRAP(operation, Result, name, parameters, ...)                                      \
  STRAIT_HOOK(Result, nvshmemx_##name##_on_stream, parameters) {                                   \
    return trace<operation>(__builtin_return_address(0), STRAIT_REAL(nvshmemx_##name##_on_stream), \
                            __VA_ARGS__);                                                          \
  }

// clang-format off
STRAIT_WRAP(kBarrierAll, void, barrier_all, (void* stream), stream)
STRAIT_WRAP(kQuiet, void, quiet, (void* stream), stream)
STRAIT_WRAP(kSyncAll, void, sync_all, (void* stream), stream)
STRAIT_WRAP(kAlltoall, int, alltoallmem, (int32_t team, void* dest, const void* source, size_t bytes, void* stream),
            team, dest, source, bytes, stream)
STRAIT_WRAP(kBroadcast, int, broadcastmem,
            (int32_t team, void* dest, const void* source, size_t bytes, int root, void* stream),
            team, dest, source, bytes, root, stream)
STRAIT_WRAP(kGet, void, getmem, (void* dest, const void* source, size_t bytes, int pe, void* stream),
            dest, source, bytes, pe, stream)
STRAIT_WRAP(kPut, void, putmem, (void* dest, const void* source, size_t bytes, int pe, void* stream),
            dest, source, bytes, pe, stream)
STRAIT_WRAP(kPutSignal, void, putmem_signal,
            (void* dest, const void* source, size_t bytes, uint64_t* address, uint64_t signal, int op, int pe,
             void* stream),
            dest, source, bytes, address, signal, op, pe, stream)
STRAIT_WRAP(kSignalWait, void, signal_wait_until, (uint64_t* address, int comparison, uint64_t value, void* stream),
            address, comparison, value, stream)
// clang-format on

}  // namespace strait::gpu_shmem
