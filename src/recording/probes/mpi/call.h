// One intercepted call. Its members are inlined with a constant Function, so that on the hot paths the
// look-ups in the table fold away and the arguments stay in registers.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

#include "recording/format/mpi_functions.h"
#include "recording/probes/mpi/communicators.h"
#include "recording/probes/mpi/datatypes.h"
#include "recording/probes/mpi/requests.h"
#include "recording/record/thread_log.h"

namespace strait::mpi {

using format::mpi::Function;
using format::mpi::Param;
using Arguments = std::array<Word, format::mpi::kMaxParams>;
using Values = std::array<int64_t, format::kMaxFields>;

// Passing more words than a function has parameters is harmless, as the caller removes them.
[[gnu::always_inline]] inline int forward(void* real, size_t arity, const Arguments& a) {
  using W = Word;
  if (arity <= 6) {
    return reinterpret_cast<int (*)(W, W, W, W, W, W)>(real)(a[0], a[1], a[2], a[3], a[4], a[5]);
  }
  if (arity <= 8) {
    return reinterpret_cast<int (*)(W, W, W, W, W, W, W, W)>(real)(a[0], a[1], a[2], a[3], a[4], a[5], a[6],
                                                                   a[7]);
  }
  return reinterpret_cast<int (*)(W, W, W, W, W, W, W, W, W, W, W, W, W)>(real)(
      a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
}

struct Call {
  const Function& function;
  Arguments arguments;
  void* real;
  uintptr_t site;
  record::ThreadLog* log;
  bool traced;         // false when a filter or a pause leaves the call out; its bookkeeping still happens
  uint32_t depth = 0;  // of the call's frame in the log; 0 when it has none
  uint64_t end_ticks = 0;

  [[nodiscard, gnu::always_inline]] bool has(Param param) const { return function.has(param); }
  [[nodiscard, gnu::always_inline]] Word word(Param param) const {
    return arguments[function.position(param)];
  }
  [[nodiscard, gnu::always_inline]] int integer(Param param) const { return static_cast<int>(word(param)); }
  [[nodiscard, gnu::always_inline]] Handle handle(Param param) const { return word(param) & abi.handle_mask; }
  [[nodiscard, gnu::always_inline]] int64_t count(Param param) const {
    return function.large ? static_cast<int64_t>(word(param)) : integer(param);
  }
  [[nodiscard, gnu::always_inline]] int64_t tag(Param param) const {
    return integer(param) == abi.any_tag ? format::kAnyTag : integer(param);
  }
  [[nodiscard, gnu::always_inline]] Datatype datatype(Param param = Param::kType) const {
    return find_datatype(handle(param));
  }
  [[nodiscard, gnu::always_inline]] Communicator& communicator() const {
    return find_object(Object::kCommunicator, handle(Param::kComm));
  }
  // The id for the request that this call starts, or 0.
  [[nodiscard, gnu::always_inline]] int64_t request_id() const {
    return has(Param::kNewRequest) && !function.persistent && traced ? new_request_id() : 0;
  }

  // Returns the status that the library will fill, which is `own` if the program ignores it or the call has
  // none.
  [[gnu::always_inline]] Word demand_status(Param param, StatusStorage* own) {
    if (!has(param)) return reinterpret_cast<Word>(own);
    Word& status = arguments[function.position(param)];
    if (status == abi.status_ignore) status = reinterpret_cast<Word>(own);
    return status;
  }

  // Records the entry and makes the real call. Values beyond the event type's fields are ignored.
  [[gnu::always_inline]] int run(std::initializer_list<int64_t> values) { return run_with(values.begin()); }

  [[gnu::always_inline]] int run_with(const int64_t* values) {
    if (traced) [[likely]] {
      if (function.polls) {
        log->enter_poll(function.event_type, site, values);
      } else {
        log->enter(function.event_type, site, values);
      }
      depth = log->depth();
    }
    const int result = forward(real, function.arity, arguments);
    if (traced) [[likely]] {
      end_ticks = record::now_ticks();
      if (log->depth() != depth) [[unlikely]] {
        depth = recover_depth(*log, depth);
      }
    }
    return result;
  }

  [[gnu::always_inline]] void note(const format::EventType& event_type,
                                   std::initializer_list<int64_t> values) {
    if (depth != 0) log->note(event_type, site, values.begin());
  }

  // For the result of a request that a traced call started: it counts even when this call is filtered.
  [[gnu::always_inline]] void note_always(const format::EventType& event_type,
                                          std::initializer_list<int64_t> values) {
    if (!traced && depth == 0) [[unlikely]] {
      depth = enter_filtered(*log, site);
      end_ticks = record::now_ticks();
    }
    note(event_type, values);
  }

  [[gnu::always_inline]] int leave(int result) const {
    if (depth == 0) return result;
    if (result == 0) [[likely]] {
      log->leave(end_ticks);
    } else {
      log->leave_failed(end_ticks, result);
    }
    return result;
  }

  [[gnu::always_inline]] int leave_empty_poll() const {
    if (depth != 0) log->leave_empty_poll(end_ticks);
    return 0;
  }

  [[nodiscard, gnu::always_inline]] bool flag_is_clear(int result) const {
    return has(Param::kFlag) && result == 0 && load<int>(word(Param::kFlag)) == 0;
  }

  // Remembers the request that a successful call returned.
  [[gnu::always_inline]] void keep_request(int result, Request request) const {
    if (!has(Param::kNewRequest) || result != 0) return;
    request.persistent = function.persistent;
    request.origin = function.event_type.id;
    const Word address = word(Param::kNewRequest);
    const Handle request_handle = load_handle(address);
    requests_for(request_handle).add(request_handle, address, request);
  }

  // Messages are matched by counting them, so one that goes unrecorded must leave a mark.
  [[gnu::always_inline]] void mark_if_filtered() const {
    if (!traced) [[unlikely]] {
      note_gap(function.event_type.name.data());
    }
  }

  // After a fork or a longjmp inside the call. Returns the depth that the call has now.
  static uint32_t recover_depth(record::ThreadLog& log, uint32_t depth);
  static uint32_t enter_filtered(record::ThreadLog& log, uintptr_t site);
};

}  // namespace strait::mpi
