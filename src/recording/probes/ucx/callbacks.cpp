#include "recording/probes/ucx/callbacks.h"

#include <atomic>

#include "recording/probes/ucx/call.h"
#include "recording/probes/ucx/stand_ins.h"
#include "recording/record/messages.h"

namespace strait::ucx {

constinit thread_local Word packed_bytes = 0;
constinit record::WordMap waiting_lengths;

namespace {

// What a stand-in remembers.
struct Watch {
  Word callback;
  Word caller;
  uint64_t role;  // an index into kReceives, plus 1; or kPackedSize

  // Never 0.
  [[nodiscard]] uint64_t packed() const { return callback << 16U | caller << 4U | role; }
  static Watch unpack(uint64_t word) { return {word >> 16U, word >> 4U & 0xfffU, word & 0xfU}; }
};
static_assert(format::kMaxEventTypes <= 0x1000);

constexpr std::array kReceives{Operation::ucp_tag_recv_nbx, Operation::ucp_tag_recv_nb,
                               Operation::ucp_tag_recv_nbr, Operation::ucp_stream_recv_nbx,
                               Operation::ucp_stream_recv_nb};
constexpr uint64_t kPackedSize = 15;

std::array<std::atomic<uint64_t>, size_t{1} << kStandInBits> watches;

// `result` is a tagged message's information, or a stream's length.
void note_completion(Watch watch, Word result) {
  // First, since another thread may already see the request as complete, and reuse it.
  const Operation receive = kReceives[watch.role - 1];
  const Word bytes =
      receive < Operation::ucp_stream_recv_nbx ? reinterpret_cast<const TagInfo*>(result)->length : result;
  record::ThreadLog* log = record::usable_log();
  if (log == nullptr) return;
  log->enter(format::ucx::kCompletion, record::kNoSite, nullptr, 0);
  note(*log, format::ucx::kCompletedNote, {bytes, event_type_id(receive), watch.caller});
  log->leave(log->start_ticks());
}

Word find_stand_in(Word callback, uint64_t role, uint16_t caller) {
  const uint64_t key = Watch{callback, caller, role}.packed();
  const size_t first = record::mix_bits(key) >> (64 - kStandInBits);
  for (size_t tried = 0; tried < watches.size() && callback >> 48U == 0; ++tried) {
    const size_t index = (first + tried) % watches.size();
    uint64_t found = watches[index].load(std::memory_order_relaxed);
    if (found == key ||
        (found == 0 && (watches[index].compare_exchange_strong(found, key) || found == key))) {
      return stand_in_at(index);
    }
  }
  static std::atomic<bool> said = false;
  if (!said.exchange(true)) {
    record::give_notice("ucx-callbacks",
                        "the program has too many UCX callbacks, so some bytes go uncounted.");
  }
  return callback;
}

struct Handler {
  Word worker;
  Word id;
  void* callback;
  Word argument;
};

// Handlers are few, and UCX may still be calling one that has been replaced.
Word keep(const Handler& handler) {
  void* kept = record::allocate_forever(sizeof handler);
  if (kept != nullptr) *static_cast<Handler*>(kept) = handler;
  return reinterpret_cast<Word>(kept);
}

template <class... Words>
Word run_handler(const Handler& handler, Values values, Words... arguments) {
  record::ThreadLog* log = record::usable_log();
  // A site is a return address, which readers take to follow the instruction that they want.
  const uintptr_t site = reinterpret_cast<uintptr_t>(handler.callback) + 1;
  const uint32_t depth = log != nullptr ? enter(*log, format::ucx::kAmHandler, site, values) : 0;
  const Word status = call_function(handler.callback, handler.argument, arguments...);
  if (log != nullptr) log->leave_at(depth, record::now_ticks(), 0);
  return status;
}

// Bytes that have come with the message count here, and the others in the call that fetches them.
Word on_message(const Handler* handler, Word header, Word header_bytes, Word data, Word bytes,
                const uint64_t* attributes) {
  const Word waiting = (*attributes & kRendezvous) != 0 ? bytes : 0;
  if (waiting_lengths.get(data) != waiting) waiting_lengths.set(data, waiting);
  return run_handler(*handler, {handler->worker, bytes - waiting, handler->id, bytes, header, header_bytes},
                     header, header_bytes, data, bytes, attributes);
}

Word on_plain_message(const Handler* handler, Word data, Word bytes, Word reply_endpoint, Word flags) {
  return run_handler(*handler, {handler->worker, bytes, handler->id, bytes, 0, 0}, data, bytes,
                     reply_endpoint, flags);
}

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] { waiting_lengths.abandon(); });
}

}  // namespace

Word stand_in_for(Word first, Word status, Word result, Word user_data, size_t index) {
  const Watch watch = Watch::unpack(watches[index].load(std::memory_order_relaxed));
  void* callback = reinterpret_cast<void*>(watch.callback);
  if (watch.role == kPackedSize) {
    const Word bytes = call_function(callback, first);
    if (packed_bytes == kWanted) packed_bytes = bytes;
    return bytes;
  }
  if (error_in_status(status) == 0) note_completion(watch, result);
  return callback != nullptr ? call_function(callback, first, status, result, user_data) : 0;
}

Word watch_receive(Word callback, Operation receive, uint16_t caller) {
  uint64_t role = 1;
  while (kReceives[role - 1] != receive) ++role;
  return find_stand_in(callback, role, caller);
}

// Asking a datatype for its size would start and finish a packing, and MPICH releases the type at each
// finish.
STRAIT_UCX_EXPORT(ucp_dt_create_generic, (const GenericOperations* operations, Word context, Word datatype)) {
  void* real = find_function("ucp_dt_create_generic", STRAIT_SITE);
  GenericOperations watched = *operations;
  if (watched.packed_size != 0) watched.packed_size = find_stand_in(watched.packed_size, kPackedSize, 0);
  return call_function(real, &watched, context, datatype);
}

STRAIT_UCX_EXPORT(ucp_worker_set_am_recv_handler, (Word worker, const HandlerParameters* given)) {
  void* real = find_function("ucp_worker_set_am_recv_handler", STRAIT_SITE);
  constexpr uint64_t kNeeded = kHandlerId | kHandlerCallback;
  if ((given->fields & kNeeded) != kNeeded || given->fields > kHandlerFields || given->callback == 0) {
    return call_function(real, worker, given);
  }
  const Word kept = keep({worker, given->id, reinterpret_cast<void*>(given->callback),
                          (given->fields & kHandlerArgument) != 0 ? given->argument : 0});
  const HandlerParameters watched{given->fields | kHandlerArgument, given->id, given->flags,
                                  reinterpret_cast<Word>(&on_message), kept};
  return call_function(real, worker, kept != 0 ? &watched : given);
}

STRAIT_UCX_EXPORT(ucp_worker_set_am_handler,
                  (Word worker, Word id, void* callback, Word argument, Word flags)) {
  void* real = find_function("ucp_worker_set_am_handler", STRAIT_SITE);
  const Word kept = callback != nullptr ? keep({worker, static_cast<uint16_t>(id), callback, argument}) : 0;
  if (kept == 0) return call_function(real, worker, id, callback, argument, flags);
  return call_function(real, worker, id, &on_plain_message, kept, flags);
}

}  // namespace strait::ucx
