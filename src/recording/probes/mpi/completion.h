// Starting, waiting for, testing and freeing requests.
#pragma once

#include <cstdlib>

#include "recording/probes/mpi/call.h"

namespace strait::mpi {

[[gnu::always_inline]] inline void note_completion(Call& call, const Request& request, Word status) {
  if (request.id == 0) return;
  if (request.kind == Request::Kind::kSend || request.kind == Request::Kind::kCollective ||
      request.kind == Request::Kind::kOther) {
    call.note_always(format::mpi::kCompleted, {request.id});
    return;
  }
  Status got = read_status(status);
  int64_t peer = request.peers->world_rank(got.source);
  if (request.kind == Request::Kind::kRead) {
    call.note_always(format::mpi::kReadLater, {got.bytes, request.id, request.origin});
    return;
  }
  if (request.peer == format::kNoPeer) {
    got = {0, format::kAnyTag, 0, false};
    peer = format::kNoPeer;
  } else if (request.kind == Request::Kind::kAssumedReceive) {
    got = {0, request.tag, request.bytes_received, false};
    peer = request.peer;
  }
  if (got.cancelled) {
    call.note_always(format::mpi::kCancelled, {request.id});
  } else {
    call.note_always(format::mpi::kReceivedLater,
                     {request.communicator, peer, got.tag, got.bytes, request.id, request.origin});
  }
}

// Takes the request out of the table, or leaves a persistent one there inactive. Its id is 0 if it is
// unknown.
[[gnu::always_inline]] inline Request end_request(Handle handle, Word address) {
  Request ended;
  requests_for(handle).visit(handle, address, [&](Request& request) {
    ended = request;
    request.id = 0;
    return request.persistent;
  });
  return ended;
}

// The handles as they were before the call overwrote them, and statuses in case the program ignores them.
class SavedRequests {
 public:
  [[gnu::always_inline]] SavedRequests(Word array, size_t count) {
    if (count > kOnStack) [[unlikely]] {
      const record::Undisturbed undisturbed;
      heap_ = std::malloc(count * (sizeof(StatusStorage) + sizeof(Handle)));
      statuses = static_cast<StatusStorage*>(heap_);
      if (heap_ == nullptr) return;
      handles = reinterpret_cast<Handle*>(statuses + count);
    }
    for (size_t i = 0; i < count; ++i) handles[i] = load_handle(array, i);
  }
  [[gnu::always_inline]] ~SavedRequests() {
    if (heap_ != nullptr) [[unlikely]] {
      const record::Undisturbed undisturbed;
      std::free(heap_);
    }
  }
  SavedRequests(const SavedRequests&) = delete;
  SavedRequests& operator=(const SavedRequests&) = delete;

 private:
  static constexpr size_t kOnStack = 128;
  std::array<Handle, kOnStack> stack_handles_;
  std::array<StatusStorage, kOnStack> stack_statuses_;
  void* heap_ = nullptr;

 public:
  Handle* handles = stack_handles_.data();
  StatusStorage* statuses = stack_statuses_.data();  // null when memory has run out
};

[[gnu::always_inline]] inline size_t request_count(const Call& call) {
  if (call.word(Param::kRequests) == 0) return 0;
  if (!call.has(Param::kRequestCount)) return 1;
  return call.integer(Param::kRequestCount) > 0 ? static_cast<size_t>(call.integer(Param::kRequestCount)) : 0;
}

// After an error, the requests whose handles changed are gone, and what they moved is unknown.
void drop_failed_requests(const Function& function, Word array, const Handle* before, size_t count);

[[gnu::always_inline]] inline int complete(Call& call) {
  const Word array = call.word(Param::kRequests);
  const size_t count = request_count(call);
  const SavedRequests saved(array, count);
  if (saved.statuses == nullptr) return forward(call.real, call.function.arity, call.arguments);
  const Word statuses =
      call.demand_status(call.has(Param::kStatuses) ? Param::kStatuses : Param::kStatus, saved.statuses);
  const int result = call.run({static_cast<int64_t>(count)});
  if (result != 0) [[unlikely]] {
    drop_failed_requests(call.function, array, saved.handles, count);
    return call.leave(result);
  }

  // Every form comes down to a number of completions, each with a status and an index into the array.
  Word indices = 0;
  size_t done = count;
  if (call.has(Param::kIndex)) {
    indices = call.word(Param::kIndex);
    done = load<int>(indices) >= 0 ? 1 : 0;
  } else if (call.has(Param::kIndices)) {
    indices = call.word(Param::kIndices);
    done = static_cast<size_t>(std::max(0, load<int>(call.word(Param::kDoneCount))));
  }
  if (call.flag_is_clear(result) || (call.function.polls && done == 0)) return call.leave_empty_poll();
  bool any_known = false;
  for (size_t i = 0; i < done; ++i) {
    const size_t index = indices != 0 ? static_cast<size_t>(load<int>(indices, i)) : i;
    if (index >= count) continue;
    const Request request = end_request(saved.handles[index], array + index * abi.handle_bytes);
    note_completion(call, request, statuses + i * abi.status_bytes);
    any_known |= request.id != 0;
  }
  // Testing a null or inactive request succeeds, but nothing happened.
  return call.function.polls && !any_known ? call.leave_empty_poll() : call.leave(result);
}

int start(Call& call);
int release_request(Call& call);

}  // namespace strait::mpi
