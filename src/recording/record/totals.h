// Counters in the mapped file, for the calls that no longer have room for a record.
#pragma once

#include <cstdint>

#include "recording/format/event_type.h"

namespace strait::record {

// Called when the log opens: once the disk is full it would be too late.
bool reserve_totals();

void total_call(const format::EventType& event_type, uint32_t site, bool nested, uint64_t ticks);
// Adds the bytes and the traffic of a call or a note. `call` is credited unless the event names its origin.
void total_volume(const format::EventType& event, const int64_t* values, const format::EventType& call);

void abandon_totals();

}  // namespace strait::record
