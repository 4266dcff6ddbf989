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
bool has_process_log();

void define(format::Definition kind, std::span<const int64_t> numbers,
            std::span<const std::string_view> texts);

inline void define(format::Definition kind, std::initializer_list<int64_t> numbers,
                   std::initializer_list<std::string_view> texts = {}) {
  define(kind, std::span(numbers), std::span(texts));
}

// For definitions that only event records refer to. They stop with the records, to leave the room to totals.
bool keeps_details();
void stop_details();
// For those that a program can need any number of. False if only the room of the totals is left.
bool define_detail(format::Definition kind, std::span<const int64_t> numbers);

void define_event_type(const format::EventType& event_type);
// Ids start at 1.
uint32_t text_id(std::string_view text);
uint32_t site_id(uintptr_t return_address);

struct DefinedModule {
  uint32_t id;
  uintptr_t base;  // what addresses within it count from
};
DefinedModule module_at(uintptr_t address);

// For addresses that now belong to another library.
void forget_sites(interpose::Segment code);
// After a dlclose, for the sake of a next library that does not announce itself.
void forget_unloaded_code();

// For a communicator definition. The layers of a process share one table of them.
int64_t new_communicator_id();
// The numbers are those of Definition::kCommunicator.
void define_communicator(std::span<const int64_t> numbers, std::string_view name,
                         const format::Meaning& meaning);
// These stand in for a return address, in events that have none.
inline constexpr uintptr_t kNoSite = 0;
// Marks the id of a name or a context. No address has this bit, and it lies below the bits where a slot's key
// has the event type.
inline constexpr uintptr_t kDefinedSite = uintptr_t{1} << 51U;
constexpr bool is_return_address(uintptr_t site) {
  return site != kNoSite && site >> 32U != kDefinedSite >> 32U;
}
// Gives the meaning of a function whose name is known only at run time. It is called once for each name.
using Classify = format::Meaning(const format::Meaning& of_event_type, std::string_view name);
// Readers show the event under this name in place of its event type's. The result is void after a fork.
uintptr_t name_site(const format::EventType& event_type, std::string_view name, Classify* classify = nullptr);

// For a call that is made from that stack. It keeps the name of `plain_site`, if that has one, and is
// `plain_site` itself when there is no room left.
uintptr_t context_site(uint32_t stack, uintptr_t plain_site);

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
