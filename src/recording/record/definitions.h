// The tables that give meaning to the numbers in events. Each entry is written when it is first needed.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "recording/format/event_type.h"
#include "recording/interpose/libraries.h"

namespace strait::record {

// Creates the process's log on first use. False when nothing is being recorded.
bool open_process_log();

void define(format::Definition kind, std::span<const int64_t> numbers,
            std::span<const std::string_view> texts);

inline void define(format::Definition kind, std::initializer_list<int64_t> numbers,
                   std::initializer_list<std::string_view> texts = {}) {
  define(kind, std::span(numbers), std::span(texts));
}

// For definitions that only event records refer to. They stop with the records, to leave the room to totals.
bool keeps_details();
void stop_details();

void define_event_type(const format::EventType& event_type);
// Ids start at 1.
uint32_t text_id(std::string_view text);
uint32_t site_id(uintptr_t return_address);
// For addresses that now belong to another library.
void forget_sites(interpose::Segment code);
// For a communicator definition. The layers of a process share one table of them.
int64_t new_communicator_id();
// The numbers are those of Definition::kCommunicator.
void define_communicator(std::span<const int64_t> numbers, std::string_view name,
                         const format::Meaning& meaning);
// These stand in for a return address, in events that have none.
inline constexpr uintptr_t kNoSite = 0;
// Gives the meaning of a function whose name is known only at run time. It is called once for each name.
using Classify = format::Meaning(const format::Meaning& of_event_type, std::string_view name);
// Readers show the event under this name in place of its event type's. The result is void after a fork.
uintptr_t name_site(const format::EventType& event_type, std::string_view name, Classify* classify = nullptr);

struct CounterName {
  std::string_view track;   // "GPU [0] Storage Read Bytes (S)"
  std::string_view symbol;  // "Read Bytes"
  std::string_view key;     // "device_storage_read_bytes"
  std::string_view unit;
  int64_t gpu = -1;
  int64_t divisor = 1;  // samples are whole numbers, this many to the unit
};
// The event type is a span with one field, of the kind kSample. The track identifies the counter.
uintptr_t counter_site(const format::EventType& event_type, const CounterName& name);

// Adds a calibration point. Worth doing after a call that is known to be long.
void define_clock();

}  // namespace strait::record
