// The stream calls that rocSHMEM and NVSHMEM share. Their event types, and the layout in which the SDK passes
// rocSHMEM's arguments, follow from this table.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>

#include "recording/format/event_type.h"

namespace strait::gpu_shmem {

enum class Library : uint8_t { kRocshmem, kNvshmem };

// In the order of the table.
enum Operation : uint8_t {
  kBarrierAll,
  kQuiet,
  kSyncAll,
  kAlltoall,
  kBroadcast,
  kGet,
  kPut,
  kPutSignal,
  kSignalWait,
  kSignalAdd,  // this and the next are rocSHMEM's alone
  kSignalSet,
};

struct Parameter {
  format::Field field;
  bool is_int = false;  // in rocSHMEM; the others are words
};

struct Function {
  std::string_view name;
  format::Operation operation;
  size_t parameter_count = 0;
  std::array<Parameter, 8> parameters{};
  bool has_team = false;  // then it is the first parameter
  // The parameters, the batch, and for a team its size and the volumes.
  size_t field_count = 0;
  std::array<format::Field, format::kMaxFields> fields{};
};

namespace table {
using K = format::FieldKind;
using O = format::Operation;

inline constexpr Parameter kTeam{{"team", K::kAddress}};
inline constexpr Parameter kDest{{"dest", K::kAddress}};
inline constexpr Parameter kSource{{"source", K::kAddress}};
inline constexpr Parameter kBlock{{"bytes", K::kNumber}};
inline constexpr Parameter kSent{{"bytes", K::kBytesSent}};
inline constexpr Parameter kFetched{{"bytes", K::kBytesReceived}};
inline constexpr Parameter kRoot{{"root", K::kNumber, format::FieldRole::kLocalRoot}, true};
inline constexpr Parameter kPe{{"pe", K::kTarget}, true};
inline constexpr Parameter kSignalled{{"pe", K::kPeer}, true};
inline constexpr Parameter kSignalAt{{"signal_address", K::kAddress}};
inline constexpr Parameter kSignal{{"signal", K::kNumber}};
inline constexpr Parameter kSignalOp{{"signal_op", K::kNumber}, true};
inline constexpr Parameter kComparison{{"comparison", K::kNumber}, true};
inline constexpr Parameter kValue{{"value", K::kNumber}};
inline constexpr Parameter kStream{{"stream", K::kAddress}};

constexpr Function row(std::string_view name, O operation, std::initializer_list<Parameter> parameters) {
  Function function{.name = name,
                    .operation = operation,
                    .has_team = std::string_view(parameters.begin()->field.name) == "team"};
  const auto add = [&](format::Field field) { function.fields[function.field_count++] = field; };
  for (const Parameter& parameter : parameters) {
    function.parameters[function.parameter_count++] = parameter;
    add(parameter.field);
  }
  add({"batch", K::kBatch});
  if (function.has_team) {
    add({"team_size", K::kNumber});
    add({"bytes_sent", K::kBytesSent});
    add({"bytes_received", K::kBytesReceived});
  }
  return function;
}

inline constexpr std::array kFunctions{
    row("barrier_all", O::kBarrier, {kStream}),
    row("quiet", O::kFlush, {kStream}),
    row("sync_all", O::kBarrier, {kStream}),
    row("alltoallmem", O::kAllToAll, {kTeam, kDest, kSource, kBlock, kStream}),
    row("broadcastmem", O::kBroadcast, {kTeam, kDest, kSource, kBlock, kRoot, kStream}),
    row("getmem", O::kGet, {kDest, kSource, kFetched, kPe, kStream}),
    row("putmem", O::kPut, {kDest, kSource, kSent, kPe, kStream}),
    row("putmem_signal", O::kPut, {kDest, kSource, kSent, kSignalAt, kSignal, kSignalOp, kPe, kStream}),
    row("signal_wait_until", O::kOtherOneSided, {kSignalAt, kComparison, kValue, kStream}),
    row("signal_add", O::kOtherOneSided, {kSignalAt, kSignal, kSignalled, kStream}),
    row("signal_set", O::kOtherOneSided, {kSignalAt, kSignal, kSignalled, kStream}),
};

constexpr auto event_types(uint16_t first_id, std::string_view prefix, const char* layer, uint32_t traits) {
  std::array<format::EventType, kFunctions.size()> all;
  for (size_t i = 0; i < all.size(); ++i) {
    const Function& function = kFunctions[i];
    all[i] =
        format::make_event_type(static_cast<uint16_t>(first_id + i), "", layer,
                                {format::Paradigm::kGpuPgas, function.operation, traits | format::kEnqueued},
                                std::span(function.fields).first(function.field_count),
                                format::kOwnTrackEventType, "rocm_rocshmem_api");
    auto* end = all[i].name.data();
    for (const std::string_view part : {prefix, function.name, std::string_view("_on_stream")}) {
      end = std::copy(part.begin(), part.end(), end);
    }
  }
  return all;
}
}  // namespace table

using table::kFunctions;

// Positions among the arguments of a call that has a team.
inline constexpr size_t kBlockArgument = 3;
inline constexpr size_t kRootArgument = 4;

// By Library, then by Operation.
inline constexpr std::array kEventTypes{
    table::event_types(format::kFirstGpuShmemEventType, "rocshmem_", "rocshmem", format::kAmd),
    table::event_types(format::kFirstGpuShmemEventType + 32, "nvshmemx_", "nvshmem", 0)};

}  // namespace strait::gpu_shmem
