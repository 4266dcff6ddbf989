// The calls whose size is known when they are made: sends, remote accesses, atomics and flushes.
#include <utility>

#include "recording/probes/ucx/call.h"
#include "recording/probes/ucx/callbacks.h"

namespace strait::ucx {
namespace {

using enum Operation;

// UCX asks a generic datatype for its size during the call, so those bytes are in a note.
template <class... Words>
[[gnu::noinline]] Word send_packed(Operation operation, uintptr_t site, Values values, Words... arguments) {
  void* real = real_function(operation, site);
  record::ThreadLog* log = log_for(site);
  if (log == nullptr) return call_function(real, arguments...);
  const uint32_t depth = enter(*log, function_of(operation).event_type, site, values);
  const Word outer_bytes = std::exchange(packed_bytes, kWanted);
  const Word result = call_function(real, arguments...);
  const uint64_t end_ticks = record::now_ticks();
  const Word bytes = std::exchange(packed_bytes, outer_bytes);
  const int error = error_in(operation, result);
  if (error == 0 && bytes != kWanted && log->unwind_to(depth, end_ticks)) {
    note(*log, format::ucx::kPackedNote, {bytes});
  }
  log->leave_at(depth, end_ticks, error);
  return result;
}

struct Data {
  Word buffer;
  Word count;
  Word datatype;
};

// `rest` has the fields that follow the endpoint, the buffer and the bytes.
template <Operation kOperation, class... Words>
[[gnu::always_inline]] inline Word send(uintptr_t site, Data data, std::array<Word, 3> rest, Word endpoint,
                                        Words... arguments) {
  if (class_of(data.datatype) == kGeneric) [[unlikely]] {
    return send_packed(kOperation, site, {endpoint, data.buffer, 0, rest[0], rest[1], rest[2]}, endpoint,
                       arguments...);
  }
  const Word bytes = size_of(data.buffer, data.count, data.datatype);
  return trace<kOperation>(site, {endpoint, data.buffer, bytes, rest[0], rest[1], rest[2]}, endpoint,
                           arguments...);
}

// A comparison sends two operands.
constexpr Word operands(Word opcode) { return static_cast<uint32_t>(opcode) == kCompareAndSwap ? 2 : 1; }

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STRAIT_TAG_SEND(name)                                                                                \
  STRAIT_UCX_EXPORT(name, (Word endpoint, Word buffer, Word count, Word tag, Word parameters)) {             \
    return send<name>(STRAIT_SITE, {buffer, count, datatype_in(parameters)}, {tag}, endpoint, buffer, count, \
                      tag, parameters);                                                                      \
  }
#define STRAIT_OLD_TAG_SEND(name)                                                                            \
  STRAIT_UCX_EXPORT(name, (Word endpoint, Word buffer, Word count, Word datatype, Word tag, Word last)) {    \
    return send<name>(STRAIT_SITE, {buffer, count, datatype}, {tag}, endpoint, buffer, count, datatype, tag, \
                      last);                                                                                 \
  }
#define STRAIT_ACCESS(name)                                                                              \
  STRAIT_UCX_EXPORT(name,                                                                                \
                    (Word endpoint, Word buffer, Word count, Word remote, Word key, Word parameters)) {  \
    return trace<name>(STRAIT_SITE,                                                                      \
                       {endpoint, buffer, size_of(buffer, count, datatype_in(parameters)), remote, key}, \
                       endpoint, buffer, count, remote, key, parameters);                                \
  }
// Only some of these have a callback, and a word too many does no harm.
#define STRAIT_OLD_ACCESS(name)                                                                              \
  STRAIT_UCX_EXPORT(name, (Word endpoint, Word buffer, Word bytes, Word remote, Word key, Word callback)) {  \
    return trace<name>(STRAIT_SITE, {endpoint, buffer, bytes, remote, key}, endpoint, buffer, bytes, remote, \
                       key, callback);                                                                       \
  }
#define STRAIT_ATOMIC(name, sent, received)                                                                \
  STRAIT_UCX_EXPORT(name, (Word endpoint, Word value, Word remote, Word key, Word result)) {               \
    return trace<name>(STRAIT_SITE, {endpoint, sent, received, remote, key}, endpoint, value, remote, key, \
                       result);                                                                            \
  }
#define STRAIT_COMPARE_AND_SWAP(name, bytes)                                                                \
  STRAIT_UCX_EXPORT(name, (Word endpoint, Word compared, Word value, Word remote, Word key, Word result)) { \
    return trace<name>(STRAIT_SITE, {endpoint, 2 * bytes, bytes, remote, key}, endpoint, compared, value,   \
                       remote, key, result);                                                                \
  }
#define STRAIT_CONTROL(name)                                            \
  STRAIT_UCX_EXPORT(name, (Word subject, Word second, Word third)) {    \
    return trace<name>(STRAIT_SITE, {subject}, subject, second, third); \
  }
// NOLINTEND(bugprone-macro-parentheses)

STRAIT_TAG_SEND(ucp_tag_send_nbx)
STRAIT_TAG_SEND(ucp_tag_send_sync_nbx)
STRAIT_OLD_TAG_SEND(ucp_tag_send_nb)
STRAIT_OLD_TAG_SEND(ucp_tag_send_sync_nb)
STRAIT_OLD_TAG_SEND(ucp_tag_send_nbr)

STRAIT_ACCESS(ucp_put_nbx)
STRAIT_ACCESS(ucp_get_nbx)
STRAIT_OLD_ACCESS(ucp_put_nb)
STRAIT_OLD_ACCESS(ucp_put_nbi)
STRAIT_OLD_ACCESS(ucp_put)
STRAIT_OLD_ACCESS(ucp_get_nb)
STRAIT_OLD_ACCESS(ucp_get_nbi)
STRAIT_OLD_ACCESS(ucp_get)

STRAIT_ATOMIC(ucp_atomic_add32, 4, 0)
STRAIT_ATOMIC(ucp_atomic_add64, 8, 0)
STRAIT_ATOMIC(ucp_atomic_fadd32, 4, 4)
STRAIT_ATOMIC(ucp_atomic_fadd64, 8, 8)
STRAIT_ATOMIC(ucp_atomic_swap32, 4, 4)
STRAIT_ATOMIC(ucp_atomic_swap64, 8, 8)
STRAIT_COMPARE_AND_SWAP(ucp_atomic_cswap32, 4)
STRAIT_COMPARE_AND_SWAP(ucp_atomic_cswap64, 8)

STRAIT_CONTROL(ucp_ep_flush_nbx)
STRAIT_CONTROL(ucp_ep_flush_nb)
STRAIT_CONTROL(ucp_ep_flush)
STRAIT_CONTROL(ucp_worker_flush_nbx)
STRAIT_CONTROL(ucp_worker_flush_nb)
STRAIT_CONTROL(ucp_worker_flush)
STRAIT_CONTROL(ucp_worker_fence)
STRAIT_CONTROL(ucp_worker_wait)

STRAIT_UCX_EXPORT(ucp_atomic_op_nbx, (Word endpoint, Word opcode, Word buffer, Word count, Word remote,
                                      Word key, Word parameters)) {
  const Word bytes = size_of(buffer, count, datatype_in(parameters));
  const Word fetched = (parameters_at(parameters).attributes & kHasReplyBuffer) != 0 ? bytes : 0;
  return trace<ucp_atomic_op_nbx>(
      STRAIT_SITE, {endpoint, operands(opcode) * bytes, fetched, remote, key, static_cast<uint32_t>(opcode)},
      endpoint, opcode, buffer, count, remote, key, parameters);
}

STRAIT_UCX_EXPORT(ucp_atomic_fetch_nb, (Word endpoint, Word opcode, Word value, Word result, Word bytes,
                                        Word remote, Word key, Word callback)) {
  return trace<ucp_atomic_fetch_nb>(
      STRAIT_SITE, {endpoint, operands(opcode) * bytes, bytes, remote, key, static_cast<uint32_t>(opcode)},
      endpoint, opcode, value, result, bytes, remote, key, callback);
}

STRAIT_UCX_EXPORT(ucp_atomic_post,
                  (Word endpoint, Word opcode, Word value, Word bytes, Word remote, Word key)) {
  return trace<ucp_atomic_post>(STRAIT_SITE, {endpoint, bytes, 0, remote, key, static_cast<uint32_t>(opcode)},
                                endpoint, opcode, value, bytes, remote, key);
}

STRAIT_UCX_EXPORT(ucp_am_send_nbx, (Word endpoint, Word id, Word header, Word header_bytes, Word buffer,
                                    Word count, Word parameters)) {
  return send<ucp_am_send_nbx>(STRAIT_SITE, {buffer, count, datatype_in(parameters)},
                               {static_cast<uint32_t>(id), header, header_bytes}, endpoint, id, header,
                               header_bytes, buffer, count, parameters);
}

STRAIT_UCX_EXPORT(ucp_am_send_nb, (Word endpoint, Word id, Word buffer, Word count, Word datatype,
                                   Word callback, Word flags)) {
  return send<ucp_am_send_nb>(STRAIT_SITE, {buffer, count, datatype}, {static_cast<uint16_t>(id)}, endpoint,
                              id, buffer, count, datatype, callback, flags);
}

STRAIT_UCX_EXPORT(ucp_stream_send_nbx, (Word endpoint, Word buffer, Word count, Word parameters)) {
  return send<ucp_stream_send_nbx>(STRAIT_SITE, {buffer, count, datatype_in(parameters)}, {}, endpoint,
                                   buffer, count, parameters);
}

STRAIT_UCX_EXPORT(ucp_stream_send_nb,
                  (Word endpoint, Word buffer, Word count, Word datatype, Word callback, Word flags)) {
  return send<ucp_stream_send_nb>(STRAIT_SITE, {buffer, count, datatype}, {}, endpoint, buffer, count,
                                  datatype, callback, flags);
}

}  // namespace strait::ucx
