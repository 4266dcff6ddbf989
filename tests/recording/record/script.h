// A seeded, random history of calls that tries the recorder's corners: deep nesting, long runs of notes, more
// sites than slots, polls that fold and polls that do not, failures, and arguments of any size.
#pragma once

#include <array>
#include <random>
#include <string>

#include "recording/format/event_type.h"

namespace strait::script {

using format::FieldKind;
using Values = std::array<int64_t, 3>;

inline constexpr std::array<format::Field, 3> kSendFields{
    {{"any", FieldKind::kNumber}, {"peer", FieldKind::kDestination}, {"bytes", FieldKind::kBytesSent}}};
inline constexpr std::array<format::Field, 3> kNoteFields{
    {{"any", FieldKind::kNumber}, {"peer", FieldKind::kSource}, {"bytes", FieldKind::kBytesReceived}}};
inline constexpr format::EventType kSend = format::make_event_type(1, "send", "test", {}, kSendFields);
inline constexpr format::EventType kPoll = format::make_event_type(2, "poll", "test", {}, {});
inline constexpr format::EventType kNote = format::make_event_type(3, "note", "test", {}, kNoteFields);

inline constexpr std::array<format::Field, 3> kSpanFields{
    {{"any", FieldKind::kNumber}, {"start", FieldKind::kNumber}, {"length", FieldKind::kNumber}}};
inline constexpr format::EventType kSpan =
    format::make_event_type(4, "span", "test", {}, kSpanFields, format::kSpanEventType);

inline constexpr uint64_t kFirstSeedWithSpans = 1000;

// Player has enter(event type, site, values), note(site, values), span(name, values), leave(error) and
// leave_empty().
template <class Player>
class Script {
 public:
  Script(uint64_t seed, Player& player)
      : random_(seed), player_(player), with_spans_(seed >= kFirstSeedWithSpans) {}

  void play(int calls) {
    while (calls-- > 0) call(0, below(100) == 0);
  }

 private:
  uint64_t below(uint64_t limit) { return random_() % limit; }

  Values values() {
    if (below(2) == 0) return {0, 1, 8};
    return {static_cast<int64_t>(random_() >> below(64)), static_cast<int64_t>(below(5)) - 1,
            static_cast<int64_t>(below(100'000))};
  }

  void perhaps_span() {
    if (!with_spans_ || below(4) != 0) return;
    player_.span("name " + std::to_string(below(400)),
                 {values()[0], static_cast<int64_t>(random_() >> (24 + below(40))),
                  static_cast<int64_t>(below(1'000'000))});
  }

  void call(size_t depth, bool dive) {
    const uintptr_t site = 0x1000 + (below(20) == 0 ? below(300) : below(3));
    const bool polls = below(2) == 0;
    player_.enter(polls ? kPoll : kSend, site, polls ? Values{} : values());
    const bool nests = depth + 1 < format::kMaxDepth && (dive || below(20) == 0);
    if (nests) call(depth + 1, dive);
    perhaps_span();
    if (polls && below(4) != 0) {
      player_.leave_empty();
    } else if (below(50) == 0) {
      player_.leave(-7);
    } else {
      for (uint64_t notes = below(500) == 0 ? 3000 : below(3); notes > 0; --notes) {
        player_.note(site, values());
        perhaps_span();
      }
      player_.leave(0);
    }
  }

  std::mt19937_64 random_;
  Player& player_;
  bool with_spans_;
};

}  // namespace strait::script
