// Receives. A message may be shorter than the buffer, so its bytes count when its length is known.
//
// The older functions have no user data and some no callback. They become the calls of the current ones that
// UCX itself makes of them.
#include <atomic>
#include <cstring>

#include "recording/probes/ucx/call.h"
#include "recording/probes/ucx/callbacks.h"

namespace strait::ucx {
namespace {

using enum Operation;

constexpr size_t kUnfilled = SIZE_MAX;

// UCX 1.13 does not describe a message that a receive takes at once, though it is asked to. This is a
// ucp_tag_recv_nbx that is known to.
std::atomic<void*> describing_receive = nullptr;

// The program's structure may be from an older header, and shorter.
[[gnu::always_inline]] inline RequestParameters copy_of(Word parameters) {
  const RequestParameters& given = parameters_at(parameters);
  RequestParameters copy;
  std::memcpy(&copy, &given, offsetof(RequestParameters, tag_info));
  copy.tag_info = (given.attributes & kHasReceiveInfo) != 0 ? given.tag_info : nullptr;
  copy.memory_handle = (given.attributes & kHasMemoryHandle) != 0 ? given.memory_handle : 0;
  return copy;
}

[[gnu::always_inline]] inline record::ThreadLog* log_for_receive(uintptr_t site, Word parameters) {
  return (parameters_at(parameters).attributes & kHasLaterFields) == 0 ? log_for(site) : nullptr;
}

// The event type that readers take for the caller of a call made now, or 0.
[[gnu::always_inline]] inline uint16_t caller_in(const record::ThreadLog& log) {
  for (size_t depth = log.depth(); depth-- != 0;) {
    const format::EventType& event_type = *log.open_calls()[depth].event_type;
    const bool is_ucx =
        event_type.id >= format::kFirstUcxEventType && event_type.id < format::kFirstShmemEventType;
    if (!is_ucx && (event_type.flags & (format::kRegionEventType | format::kHiddenEventType)) == 0) {
      return event_type.id;
    }
  }
  return 0;
}

[[gnu::always_inline]] inline void watch(RequestParameters& parameters, Operation receive,
                                         const record::ThreadLog& log) {
  parameters.callback = watch_receive((parameters.attributes & kHasCallback) != 0 ? parameters.callback : 0,
                                      receive, caller_in(log));
  if (parameters.callback != 0) parameters.attributes |= kHasCallback;
}

struct TagReceive {
  Word worker;
  Word buffer;
  Word count;
  Word tag;
  Word mask;
};

template <Operation kOperation>
[[gnu::always_inline]] inline Word receive_tagged(record::ThreadLog& log, uintptr_t site, TagReceive receive,
                                                  RequestParameters& parameters) {
  const auto [worker, buffer, count, tag, mask] = receive;
  void* real = real_function(ucp_tag_recv_nbx, site);
  watch(parameters, kOperation, log);
  TagInfo* const wanted = parameters.tag_info;
  TagInfo described{0, kUnfilled};
  TagInfo probed{0, 0};
  Word message = 0;
  if ((parameters.attributes & kNeverImmediate) == 0) {
    parameters.attributes |= kHasReceiveInfo;
    parameters.tag_info = &described;
    if (describing_receive.load(std::memory_order_relaxed) != real) {
      // Another thread may change the queue meanwhile. So the message is claimed, and one that arrives after
      // an empty look goes to the callback.
      const int claims = library_has(ucp_tag_msg_recv_nbx, site) ? 1 : 0;
      const Word found =
          call_function(real_function(ucp_tag_probe_nb, site), worker, tag, mask, claims, &probed);
      if (found == 0) parameters.attributes |= kNeverImmediate;
      if (claims != 0 && error_in_pointer(found) == 0) message = found;
    }
  }
  const Word room = size_of(buffer, count, datatype_in(reinterpret_cast<Word>(&parameters)));
  const uint32_t depth =
      enter(log, function_of(kOperation).event_type, site, {worker, buffer, room, tag, mask});
  const Word result = message != 0 ? call_function(real_function(ucp_tag_msg_recv_nbx, site), worker, buffer,
                                                   count, message, &parameters)
                                   : call_function(real, worker, buffer, count, tag, mask, &parameters);
  const uint64_t end_ticks = record::now_ticks();
  if (described.length != kUnfilled) {
    if (describing_receive.load(std::memory_order_relaxed) != real) describing_receive = real;
    if (wanted != nullptr) *wanted = described;
    probed = described;
  }
  if (result == 0 && log.unwind_to(depth, end_ticks)) {
    note(log, format::ucx::kTagArrivedNote, {probed.length, probed.sender_tag});
  }
  log.leave_at(depth, end_ticks, error_in_pointer(result));
  return result;
}

Word receive_stream(record::ThreadLog& log, Operation operation, uintptr_t site, Word endpoint, Word buffer,
                    Word count, size_t* length, RequestParameters& parameters) {
  void* real = real_function(ucp_stream_recv_nbx, site);
  watch(parameters, operation, log);
  const Word room = size_of(buffer, count, datatype_in(reinterpret_cast<Word>(&parameters)));
  const uint32_t depth = enter(log, function_of(operation).event_type, site, {endpoint, buffer, room});
  const Word result = call_function(real, endpoint, buffer, count, length, &parameters);
  const uint64_t end_ticks = record::now_ticks();
  if (result == 0 && log.unwind_to(depth, end_ticks)) note(log, format::ucx::kArrivedNote, {*length});
  log.leave_at(depth, end_ticks, error_in_pointer(result));
  return result;
}

// The length of a message that the program has been handed, or 0 if it will not fit.
Word fitting_length(Word message, Word buffer, Word count, Word datatype) {
  const Word length = waiting_lengths.get(message);
  return class_of(datatype) == kGeneric || length <= size_of(buffer, count, datatype) ? length : 0;
}

// Programs poll with these millions of times, and MPI's polls would no longer fold if each held a call. So
// only one that finds something is recorded, afterwards and without a duration.
void record_find(Operation operation, uintptr_t site, Values values) {
  record::ThreadLog* log = log_for(site);
  if (log == nullptr) return;
  enter(*log, function_of(operation).event_type, site, values);
  log->leave(log->start_ticks());
}

}  // namespace

STRAIT_UCX_EXPORT(ucp_tag_recv_nbx,
                  (Word worker, Word buffer, Word count, Word tag, Word mask, Word parameters)) {
  record::ThreadLog* log = log_for_receive(STRAIT_SITE, parameters);
  if (log == nullptr) {
    return call_function(real_function(ucp_tag_recv_nbx, STRAIT_SITE), worker, buffer, count, tag, mask,
                         parameters);
  }
  RequestParameters copy = copy_of(parameters);
  return receive_tagged<ucp_tag_recv_nbx>(*log, STRAIT_SITE, {worker, buffer, count, tag, mask}, copy);
}

STRAIT_UCX_EXPORT(ucp_tag_recv_nb,
                  (Word worker, Word buffer, Word count, Word datatype, Word tag, Word mask, Word callback)) {
  record::ThreadLog* log = log_for(STRAIT_SITE);
  if (log == nullptr || !library_has(ucp_tag_recv_nbx, STRAIT_SITE)) {
    return call_function(real_function(ucp_tag_recv_nb, STRAIT_SITE), worker, buffer, count, datatype, tag,
                         mask, callback);
  }
  RequestParameters parameters{.attributes = kHasDatatype | kHasCallback | kNeverImmediate,
                               .callback = callback,
                               .datatype = datatype};
  return receive_tagged<ucp_tag_recv_nb>(*log, STRAIT_SITE, {worker, buffer, count, tag, mask}, parameters);
}

STRAIT_UCX_EXPORT(ucp_tag_recv_nbr,
                  (Word worker, Word buffer, Word count, Word datatype, Word tag, Word mask, Word request)) {
  record::ThreadLog* log = log_for(STRAIT_SITE);
  if (log == nullptr || !library_has(ucp_tag_recv_nbx, STRAIT_SITE)) {
    return call_function(real_function(ucp_tag_recv_nbr, STRAIT_SITE), worker, buffer, count, datatype, tag,
                         mask, request);
  }
  RequestParameters parameters{
      .attributes = kHasDatatype | kHasRequest | kNeverImmediate, .request = request, .datatype = datatype};
  return static_cast<Word>(error_in_pointer(
      receive_tagged<ucp_tag_recv_nbr>(*log, STRAIT_SITE, {worker, buffer, count, tag, mask}, parameters)));
}

STRAIT_UCX_EXPORT(ucp_tag_probe_nb, (Word worker, Word tag, Word mask, int claims, const TagInfo* found)) {
  const Word message =
      call_function(real_function(ucp_tag_probe_nb, STRAIT_SITE), worker, tag, mask, claims, found);
  if (message == 0 || error_in_pointer(message) != 0) return message;
  if (claims != 0 && waiting_lengths.get(message) != found->length) {
    waiting_lengths.set(message, found->length);
  }
  record_find(ucp_tag_probe_nb, STRAIT_SITE, {worker, tag, mask, found->sender_tag, found->length});
  return message;
}

STRAIT_UCX_EXPORT(ucp_tag_msg_recv_nbx,
                  (Word worker, Word buffer, Word count, Word message, Word parameters)) {
  const Word bytes = fitting_length(message, buffer, count, datatype_in(parameters));
  return trace<ucp_tag_msg_recv_nbx>(STRAIT_SITE, {worker, buffer, bytes, message}, worker, buffer, count,
                                     message, parameters);
}

STRAIT_UCX_EXPORT(ucp_tag_msg_recv_nb,
                  (Word worker, Word buffer, Word count, Word datatype, Word message, Word callback)) {
  const Word bytes = fitting_length(message, buffer, count, datatype);
  return trace<ucp_tag_msg_recv_nb>(STRAIT_SITE, {worker, buffer, bytes, message}, worker, buffer, count,
                                    datatype, message, callback);
}

STRAIT_UCX_EXPORT(ucp_am_recv_data_nbx,
                  (Word worker, Word message, Word buffer, Word count, Word parameters)) {
  const Word bytes = fitting_length(message, buffer, count, datatype_in(parameters));
  return trace<ucp_am_recv_data_nbx>(STRAIT_SITE, {worker, buffer, bytes, message}, worker, message, buffer,
                                     count, parameters);
}

STRAIT_UCX_EXPORT(ucp_stream_recv_nbx,
                  (Word endpoint, Word buffer, Word count, size_t* length, Word parameters)) {
  record::ThreadLog* log = log_for_receive(STRAIT_SITE, parameters);
  if (log == nullptr) {
    return call_function(real_function(ucp_stream_recv_nbx, STRAIT_SITE), endpoint, buffer, count, length,
                         parameters);
  }
  RequestParameters copy = copy_of(parameters);
  return receive_stream(*log, ucp_stream_recv_nbx, STRAIT_SITE, endpoint, buffer, count, length, copy);
}

STRAIT_UCX_EXPORT(ucp_stream_recv_nb, (Word endpoint, Word buffer, Word count, Word datatype, Word callback,
                                       size_t* length, uint32_t flags)) {
  record::ThreadLog* log = log_for(STRAIT_SITE);
  if (log == nullptr || !library_has(ucp_stream_recv_nbx, STRAIT_SITE)) {
    return call_function(real_function(ucp_stream_recv_nb, STRAIT_SITE), endpoint, buffer, count, datatype,
                         callback, length, flags);
  }
  RequestParameters parameters{.attributes = kHasDatatype | kHasCallback | kHasFlags,
                               .flags = flags,
                               .callback = callback,
                               .datatype = datatype};
  return receive_stream(*log, ucp_stream_recv_nb, STRAIT_SITE, endpoint, buffer, count, length, parameters);
}

STRAIT_UCX_EXPORT(ucp_stream_recv_data_nb, (Word endpoint, const size_t* length)) {
  const Word data = call_function(real_function(ucp_stream_recv_data_nb, STRAIT_SITE), endpoint, length);
  if (data != 0 && error_in_pointer(data) == 0) {
    record_find(ucp_stream_recv_data_nb, STRAIT_SITE, {endpoint, data, *length});
  }
  return data;
}

}  // namespace strait::ucx
