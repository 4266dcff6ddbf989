// One intercepted call. Everything here is inlined with a constant operation, as the recorder wants its
// event types.
#pragma once

#include <initializer_list>

#include "recording/interpose/unlisted_export.h"
#include "recording/probes/ucx/library.h"
#include "recording/record/definitions.h"
#include "recording/record/thread_log.h"

namespace strait::ucx {

// Null when the call is not to be recorded. UCX builds its older functions from the newer ones, and those
// calls are not the program's; the calls of a callback are.
[[gnu::always_inline]] inline record::ThreadLog* log_for(uintptr_t site) {
  record::ThreadLog* log = record::usable_log();
  const format::EventType* outer = log != nullptr ? log->innermost() : nullptr;
  if (outer == nullptr || outer->id < format::kFirstUcxEventType ||
      outer->id >= format::ucx::kFirstOtherEventType) {
    return log;
  }
  return is_internal(site) ? nullptr : log;
}

// Values beyond the event type's fields are ignored.
using Values = std::initializer_list<Word>;

[[gnu::always_inline]] inline uint32_t enter(record::ThreadLog& log, const format::EventType& event_type,
                                             uintptr_t site, Values values) {
  log.enter(event_type, log.contexts().site(site), reinterpret_cast<const int64_t*>(values.begin()));
  return log.depth();
}

[[gnu::always_inline]] inline void note(record::ThreadLog& log, const format::EventType& event_type,
                                        Values values) {
  log.note(event_type, record::kNoSite, reinterpret_cast<const int64_t*>(values.begin()));
}

constexpr int error_in(Operation operation, Word result) {
  return function_of(operation).returns_pointer ? error_in_pointer(result) : error_in_status(result);
}

template <Operation kOperation, class... Words>
[[gnu::always_inline]] inline Word trace(uintptr_t site, Values values, Words... arguments) {
  void* real = real_function(kOperation, site);
  record::ThreadLog* log = log_for(site);
  if (log == nullptr) return call_function(real, arguments...);
  const uint32_t depth = enter(*log, function_of(kOperation).event_type, site, values);
  const Word result = call_function(real, arguments...);
  log->leave_at(depth, record::now_ticks(), error_in(kOperation, result));
  return result;
}

[[gnu::always_inline]] inline const RequestParameters& parameters_at(Word address) {
  return *reinterpret_cast<const RequestParameters*>(address);
}

[[gnu::always_inline]] inline Word datatype_in(Word parameters) {
  const RequestParameters& given = parameters_at(parameters);
  return (given.attributes & kHasDatatype) != 0 ? given.datatype : kByteType;
}

// 0 for a generic datatype, whose size only the program's own functions know.
[[gnu::always_inline]] inline Word size_of(Word buffer, Word count, Word datatype) {
  if (class_of(datatype) == kContiguous) [[likely]] {
    return count * (datatype >> kClassBits);
  }
  Word bytes = 0;
  if (class_of(datatype) != kVector || buffer == 0) return 0;
  for (const VectorPart& part : std::span(reinterpret_cast<const VectorPart*>(buffer), count)) {
    bytes += part.length;
  }
  return bytes;
}

}  // namespace strait::ucx

// Every parameter and result is an integer or a pointer, and is passed on as the word that it came in.
#define STRAIT_UCX_EXPORT(name, parameters) STRAIT_UNLISTED_EXPORT(Word, name, parameters)
#define STRAIT_SITE reinterpret_cast<uintptr_t>(__builtin_return_address(0))
