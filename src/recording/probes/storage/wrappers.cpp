// The functions of hipFile and cuFile that Strait replaces. The table is at the end.
#include <cerrno>
#include <ctime>
#include <type_traits>

#include "recording/interpose/hooks.h"
#include "recording/probes/storage/batches.h"
#include "recording/probes/storage/files.h"
#include "recording/probes/storage/sampler.h"
#include "recording/probes/storage/statistics.h"
#include "recording/probes/storage/transfers.h"
#include "recording/record/system.h"

namespace strait::storage {
namespace {

namespace event_types = format::storage;
using abi::Error;
using record::TracedCall;

struct Thread {
  bool is_inside;          // the libraries call their own exported functions
  uintptr_t hipfile_site;  // of the call that hipFile is forwarding to cuFile
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Thread thread{};

struct Call {
  Library library;
  event_types::Event event;
  uintptr_t site;

  [[nodiscard]] const format::EventType& event_type() const { return event_type_of(library, event); }
  [[nodiscard]] Direction direction() const { return is_write(event) ? kWriting : kReading; }
  [[nodiscard]] TracedCall enter(std::initializer_list<int64_t> values = {}) const {
    return {event_type(), site, values};
  }
};

template <class Argument>
int64_t as_value(Argument argument) {
  if constexpr (std::is_pointer_v<Argument>) {
    return reinterpret_cast<intptr_t>(argument);
  } else {
    return static_cast<int64_t>(argument);
  }
}

Error finish(TracedCall& traced, Error error) {
  traced.leave(error.code);
  return error;
}

// The event type's fields are the first arguments.
Error trace(const Call& call, auto* real, auto... arguments) {
  TracedCall traced = call.enter({as_value(arguments)...});
  return finish(traced, real(arguments...));
}

// Not traced, but it shows that the program uses the library.
auto query(const Call& /*call*/, auto* real, auto... arguments) { return real(arguments...); }

Error choose_statistics(const Call& /*call*/, auto* real, auto... arguments) {
  leave_cufile_statistics_to_program();
  return real(arguments...);
}

ssize_t transfer(const Call& call, auto* real, void* handle, void* buffer, size_t size, off_t file_offset,
                 off_t buffer_offset) {
  const Transfer io =
      describe(call.library, call.direction(), handle, {buffer, size, file_offset, buffer_offset});
  TracedCall traced = enter_transfer(call.event_type(), call.site, io);
  const ssize_t result = real(handle, buffer, size, file_offset, buffer_offset);
  traced.stop_clock();
  if (result >= 0) {
    traced.note(event_type_of(call.library, event_types::kReadNote + int{io.direction}), {result});
    traced.leave();
    count_transfer(io, result);
  } else {
    traced.leave(result == -1 && errno != 0 ? errno : static_cast<int>(-result));
    count_error(io);
  }
  return result;
}

// The result arrives in the program's memory when the stream gets there, and nothing says for how long it
// stays.
Error queue_transfer(const Call& call, auto* real, void* handle, void* buffer, size_t* size,
                     off_t* file_offset, off_t* buffer_offset, ssize_t* done, void* stream) {
  const auto now = [](const auto* value) { return value != nullptr ? *value : 0; };
  const Transfer io = describe(call.library, call.direction(), handle,
                               {buffer, now(size), now(file_offset), now(buffer_offset)});
  TracedCall traced = enter_transfer(call.event_type(), call.site, io);
  const Error error = finish(traced, real(handle, buffer, size, file_offset, buffer_offset, done, stream));
  if (error.code == 0) {
    count_transfer(io, io.request.size);
  } else {
    count_error(io);
  }
  return error;
}

Error register_file(const Call& call, auto* real, void** handle, abi::Descriptor* descriptor) {
  TracedCall traced = call.enter();
  const Error error = real(handle, descriptor);
  traced.stop_clock();
  if (error.code == 0 && handle != nullptr && descriptor != nullptr) {
    const record::Undisturbed undisturbed;
    add_file(call.library, *handle, *descriptor, traced);
    if (call.library == Library::kCuFile) find_cuda_driver();
    if (call.library == Library::kCuFile && wants_counters()) turn_on_cufile_statistics();
  }
  return finish(traced, error);
}

void deregister_file(const Call& call, auto* real, void* handle) {
  TracedCall traced = call.enter({find_file(handle).path});
  // Afterwards, another thread may be given the same handle.
  remove_file(handle);
  real(handle);
  traced.leave();
}

Error close_driver(const Call& call, auto* real) {
  const SamplingPause pause(call.library);
  return trace(call, real);
}

Error set_up_batch(const Call& call, auto* real, void** batch, unsigned capacity) {
  TracedCall traced = call.enter({capacity});
  const Error error = finish(traced, real(batch, capacity));
  if (error.code == 0 && batch != nullptr) add_batch(*batch, capacity);
  return error;
}

Error submit_batch(const Call& call, auto* real, void* batch, unsigned count, abi::BatchEntry* entries,
                   unsigned flags) {
  const uint64_t submission = add_entries(call.library, batch, entries, count);
  const Error error = trace(call, real, batch, count, entries, flags);
  if (error.code != 0) withdraw_entries(batch, submission);
  return error;
}

Error collect_batch(const Call& call, auto* real, void* batch, unsigned least, unsigned* count,
                    abi::BatchEvent* events, timespec* timeout) {
  TracedCall traced = call.enter({as_value(batch)});
  const Error error = real(batch, least, count, events, timeout);
  traced.stop_clock();
  if (error.code == 0 && count != nullptr && events != nullptr) end_entries(batch, {events, *count}, traced);
  return finish(traced, error);
}

void destroy_batch(const Call& call, auto* real, void* batch) {
  TracedCall traced = call.enter({as_value(batch)});
  remove_batch(batch, traced);
  real(batch);
  traced.leave();
}

// The program found our definition, but no library has the function.
template <class Result>
Result missing() {
  if constexpr (std::is_same_v<Result, Error>) {
    return {abi::kInternalError, 0};
  } else if constexpr (!std::is_void_v<Result>) {
    return -abi::kInternalError;
  }
}

// Decides whether a call is the program's own, for as long as it lasts.
class Entrance {
 public:
  Entrance(Library library, event_types::Event event, const void* real, const void* caller)
      : call_{library, event, reinterpret_cast<uintptr_t>(caller)}, outer_(thread) {
    if (thread.is_inside || !gpu::options().storage) return;
    const LoadedLibrary& loaded = adopt(library, real);
    if (loaded.forwards) {
      thread.hipfile_site = call_.site;
    } else if (!loaded.code.holds(call_.site)) {
      is_traced_ = thread.is_inside = true;
      if (thread.hipfile_site != 0) call_.site = thread.hipfile_site;
    }
  }
  ~Entrance() {
    if (is_traced_) sample_library_in_use(call_.library);
    thread = outer_;
  }
  Entrance(const Entrance&) = delete;
  Entrance& operator=(const Entrance&) = delete;

  [[nodiscard]] bool is_traced() const { return is_traced_; }
  [[nodiscard]] const Call& call() const { return call_; }

 private:
  Call call_;
  Thread outer_;
  bool is_traced_ = false;
};

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STRAIT_WRAP(library, Result, name, event, handler, parameters, ...)                            \
  STRAIT_HOOK(Result, name, parameters) {                                                              \
    auto* real = STRAIT_REAL(name);                                                                    \
    if (real == nullptr) return missing<Result>();                                                     \
    const Entrance entrance(Library::library, event_types::event, reinterpret_cast<const void*>(real), \
                            __builtin_return_address(0));                                              \
    return entrance.is_traced() ? handler(entrance.call(), real __VA_OPT__(, ) __VA_ARGS__)            \
                                : real(__VA_ARGS__);                                                   \
  }
#define STRAIT_WRAP_BOTH(Result, name, ...)                        \
  STRAIT_WRAP(kCuFile, Result, cuFile##name, k##name, __VA_ARGS__) \
  STRAIT_WRAP(kHipFile, Result, hipFile##name, k##name, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
STRAIT_WRAP_BOTH(ssize_t, Read, transfer, (void* a, void* b, size_t c, off_t d, off_t e), a, b, c, d, e)
STRAIT_WRAP_BOTH(ssize_t, Write, transfer, (void* a, void* b, size_t c, off_t d, off_t e), a, b, c, d, e)
STRAIT_WRAP_BOTH(Error, ReadAsync, queue_transfer,
                 (void* a, void* b, size_t* c, off_t* d, off_t* e, ssize_t* f, void* g), a, b, c, d, e, f, g)
STRAIT_WRAP_BOTH(Error, WriteAsync, queue_transfer,
                 (void* a, void* b, size_t* c, off_t* d, off_t* e, ssize_t* f, void* g), a, b, c, d, e, f, g)
STRAIT_WRAP_BOTH(Error, HandleRegister, register_file, (void** a, abi::Descriptor* b), a, b)
STRAIT_WRAP_BOTH(void, HandleDeregister, deregister_file, (void* a), a)
STRAIT_WRAP_BOTH(Error, BufRegister, trace, (const void* a, size_t b, int c), a, b, c)
STRAIT_WRAP_BOTH(Error, BufDeregister, trace, (const void* a), a)
STRAIT_WRAP_BOTH(Error, StreamRegister, trace, (void* a, unsigned b), a, b)
STRAIT_WRAP_BOTH(Error, StreamDeregister, trace, (void* a), a)
STRAIT_WRAP_BOTH(Error, DriverOpen, trace, ())
STRAIT_WRAP_BOTH(Error, DriverClose, close_driver, ())
STRAIT_WRAP_BOTH(Error, BatchIOSetUp, set_up_batch, (void** a, unsigned b), a, b)
STRAIT_WRAP_BOTH(Error, BatchIOSubmit, submit_batch, (void* a, unsigned b, abi::BatchEntry* c, unsigned d),
                 a, b, c, d)
STRAIT_WRAP_BOTH(Error, BatchIOGetStatus, collect_batch,
                 (void* a, unsigned b, unsigned* c, abi::BatchEvent* d, timespec* e), a, b, c, d, e)
STRAIT_WRAP_BOTH(Error, BatchIOCancel, trace, (void* a), a)
STRAIT_WRAP_BOTH(void, BatchIODestroy, destroy_batch, (void* a), a)

STRAIT_WRAP(kCuFile, Error, cuFileDriverClose_v2, kDriverClose, close_driver, ())
STRAIT_WRAP(kCuFile, Error, cuFileSetStatsLevel, kSample, choose_statistics, (int a), a)
STRAIT_WRAP(kCuFile, Error, cuFileStatsStop, kSample, choose_statistics, ())
STRAIT_WRAP(kHipFile, Error, hipFileGetVersion, kSample, query, (unsigned* a, unsigned* b, unsigned* c), a, b, c)
STRAIT_WRAP(kHipFile, Error, hipFileDriverGetProperties, kSample, query, (void* a), a)
STRAIT_WRAP(kHipFile, Error, hipFileGetStatsL1, kSample, query, (void* a), a)
STRAIT_WRAP(kHipFile, Error, hipFileGetStatsL2, kSample, query, (void* a), a)
STRAIT_WRAP(kHipFile, Error, hipFileGetStatsL3, kSample, query, (void* a), a)
// clang-format on

}  // namespace strait::storage
