#include "reading/analysis/transport.h"

#include <algorithm>

#include "recording/format/ucx_functions.h"

namespace strait::analysis {
namespace {

bool can_be_caller(const trace::Function* function, trace::StringId ucx) {
  return function != nullptr && function->layer != ucx && !function->is_region && !function->hidden;
}

trace::StringId caller_of(const trace::Call& call) {
  const std::span<const trace::Call> outer = call.ancestors();
  const auto caller = std::find_if(outer.rbegin(), outer.rend(), [&](const trace::Call& ancestor) {
    return can_be_caller(ancestor.function, call.function->layer);
  });
  return caller != outer.rend() ? caller->function->name : trace::kEmptyWord;
}

}  // namespace

void Transport::add(const trace::Process& process, const trace::Call& call) {
  const TransportKey own{caller_of(call), call.function->name};
  if (call.returned()) operations[own] += {call.count, call.time_ns()};
  call.for_each_transfer([&](const trace::Event& event) {
    if (!event.function->has_volume) return;
    TransportKey key = own;
    if (event.has(format::FieldKind::kOrigin)) {
      const trace::Function* receive = process.function(event.get(format::FieldKind::kOrigin));
      const trace::Function* poster = process.function(event.values[format::ucx::kCallerAt]);
      if (receive == nullptr) return;
      key = {can_be_caller(poster, call.function->layer) ? poster->name : trace::kEmptyWord, receive->name};
    }
    const format::Volume volume = event.volume();
    operations[key] += {0, 0, volume.sent, volume.received};
  });
}

TransportSums& TransportSums::operator+=(const TransportSums& other) {
  count += other.count;
  time_ns += other.time_ns;
  bytes_sent += other.bytes_sent;
  bytes_received += other.bytes_received;
  return *this;
}

Transport& Transport::operator+=(const Transport& other) {
  for (const auto& [key, sums] : other.operations) operations[key] += sums;
  return *this;
}

trace::StringId transport_layer(const trace::Recording& recording, const trace::Process& process) {
  for (const trace::Function* function : process.functions) {
    if (function != nullptr && recording.strings[function->layer] == format::ucx::kLayer) {
      return function->layer;
    }
  }
  return trace::kEmptyWord;
}

}  // namespace strait::analysis
