// Some sizes are only ever told to the program's callbacks, so the probe puts its own in front of those.
//
// A stand-in is one of a fixed set of functions, each of which remembers one callback. Nothing is kept for a
// single request, so nothing leaks when a request is freed early, and its user data stays the program's.
#pragma once

#include "recording/probes/ucx/library.h"
#include "recording/record/word_map.h"

namespace strait::ucx {

// Notes the length of a receive, then calls `callback` unless that is null. `caller` is the event type of the
// call around the receive, or 0. When the stand-ins have run out, the result is `callback`.
Word watch_receive(Word callback, Operation receive, uint16_t caller);

// While this is kWanted, the next size that a generic datatype reports replaces it.
inline constexpr Word kWanted = ~Word{0};
[[gnu::tls_model("initial-exec"), gnu::visibility("hidden")]] extern constinit thread_local Word packed_bytes;

// The lengths of the messages that a probe or a handler has handed to the program, for it to receive.
[[gnu::visibility("hidden")]] extern record::WordMap waiting_lengths;

}  // namespace strait::ucx
