// Expands the rows of mpi_rows.h, at compile time, into one entry for each exported function.
#pragma once

#include <array>
#include <bit>
#include <span>
#include <string_view>

#include "recording/format/mpi_fields.h"
#include "recording/format/mpi_rows.h"

namespace strait::format::mpi {

struct Function {
  static constexpr uint8_t kAbsent = 0xff;

  EventType event_type;
  std::string_view category;
  Action action = Action::kTime;
  Rule rule = Rule::kNone;
  bool large = false;       // counts are MPI_Count
  bool persistent = false;  // the call only prepares a request for MPI_Start
  bool polls = false;       // the call may find that nothing has happened
  bool by_all = false;      // no collective, but made by all members in one order, and numbered like one
  uint8_t arity = 0;
  std::array<uint8_t, kParamKinds> positions{};

  [[nodiscard]] constexpr bool has(Param param) const { return position(param) != kAbsent; }
  [[nodiscard]] constexpr uint8_t position(Param param) const {
    return positions[static_cast<size_t>(param)];
  }
  [[nodiscard]] constexpr std::string_view name() const { return event_type.name.data(); }
  [[nodiscard]] constexpr size_t index() const { return event_type.id - kFirstFunctionEventType; }
};

namespace detail {

using Fields = std::span<const Field>;

constexpr Fields request_if_any(const Function& f, Fields fields) {
  return f.has(Param::kNewRequest) ? fields : fields.first(fields.size() - 1);
}

constexpr Fields collective_fields(const Function& f) {
  const bool is_barrier = f.event_type.meaning.is(Operation::kBarrier);
  if (f.persistent) {
    return Fields(field::kPrepareCollective).first(is_barrier ? 2 : f.has(Param::kRoot) ? 4 : 3);
  }
  if (is_barrier) return request_if_any(f, field::kBarrier);
  return request_if_any(f, f.has(Param::kRoot) ? Fields(field::kRootedCollective) : field::kCollective);
}

// For calls that move no data: the object that they act on.
constexpr Fields subject_fields(const Function& f) {
  if (f.has(Param::kErrorCode)) return field::kAbort;
  if (f.has(Param::kComm)) return field::kOnComm;
  if (f.has(Param::kTarget)) return field::kOnWindow;
  if (f.has(Param::kWindow)) return Fields(field::kOnWindow).first(1);
  if (f.has(Param::kFile) || f.has(Param::kFileName)) return field::kOnFile;
  if (f.action == Action::kFree) return field::kOnComm;
  return {};
}

constexpr Fields numbered_fields(const Function& f) {
  const bool at = f.has(Param::kOffset);
  if (f.action == Action::kWrite) {
    return request_if_any(f, at ? Fields(field::kAllWriteAt) : field::kAllWrite);
  }
  if (f.action == Action::kRead) return request_if_any(f, at ? Fields(field::kAllReadAt) : field::kAllRead);
  if (f.has(Param::kFile) || f.has(Param::kFileOut)) return field::kAllOnFile;
  return f.has(Param::kComm) ? request_if_any(f, field::kBarrier) : field::kAllOnWindow;
}

constexpr Fields fields_of(const Function& f) {
  const bool at = f.has(Param::kOffset);
  switch (f.action) {
    case Action::kSend:
      return f.persistent ? Fields(field::kPrepareMessage) : request_if_any(f, field::kSend);
    case Action::kReceive:
      if (f.persistent) return field::kPrepareMessage;
      return f.has(Param::kNewRequest) ? Fields(field::kPostReceive) : field::kReceive;
    case Action::kSendReceive: return request_if_any(f, field::kSendReceive);
    case Action::kProbe: return field::kProbe;
    case Action::kMatchedReceive: return field::kMatchedReceive;
    case Action::kStart:
    case Action::kComplete: return f.has(Param::kRequestCount) ? Fields(field::kRequests) : Fields();
    case Action::kReleaseRequest: return field::kOneRequest;
    case Action::kCollective: return collective_fields(f);
    case Action::kPut: return request_if_any(f, field::kPut);
    case Action::kGet: return request_if_any(f, field::kGet);
    case Action::kFetch: return request_if_any(f, field::kFetch);
    case Action::kWrite: return request_if_any(f, at ? Fields(field::kWriteAt) : field::kWrite);
    case Action::kRead:
      if (!f.has(Param::kCount)) return field::kOnFile;
      return request_if_any(f, at ? Fields(field::kReadAt) : field::kRead);
    default: return subject_fields(f);
  }
}

constexpr void spell_name(Function& f, const Row& row, uint8_t form) {
  size_t length = 0;
  const auto append = [&](std::string_view text) {
    for (const char c : text) f.event_type.name[length++] = c;
  };
  append("MPI_");
  if (form != kNonblocking) {
    append(row.name);
  } else if (row.name.starts_with("File_")) {
    append("File_i");
    append(row.name.substr(5));
  } else {
    append("I");
    append(row.name);
    f.event_type.name[5] = static_cast<char>(row.name[0] - 'A' + 'a');
  }
  if (form == kPersistent) append("_init");
  if (f.large) append("_c");
}

constexpr uint32_t implied_traits(const Function& f) {
  const Meaning& meaning = f.event_type.meaning;
  uint32_t traits = 0;
  if (f.persistent) traits |= Trait::kPersistent | kSetUp;
  if (f.action == Action::kInit || f.action == Action::kFinalize) traits |= kSetUp;
  if (f.has(Param::kCounts) || f.has(Param::kReceiveCounts)) traits |= kVaryingCounts;
  if (f.has(Param::kTypes)) traits |= kVaryingTypes;
  const bool manages_window = meaning.is(Topic::kOneSided) && !f.has(Param::kType);
  if (f.by_all || manages_window || meaning.is(Topic::kCommunicator)) traits |= kMayWait;
  return traits;
}

constexpr Function make_function(const Row& row, uint8_t form, bool large, size_t index) {
  Function f{.event_type = make_event_type(static_cast<uint16_t>(kFirstFunctionEventType + index), "", kLayer,
                                           kMeaning.with(row.does), {}),
             .category = row.category,
             .action = row.action,
             .rule = row.rule,
             .large = large};
  spell_name(f, row, form);
  f.positions.fill(Function::kAbsent);
  const auto add = [&](Param param) { f.positions[static_cast<size_t>(param)] = f.arity++; };
  for (const Param param : row.params) {
    if (param != Param::kEnd && (form == 0 || param != Param::kStatus)) add(param);
  }
  if (form == kPersistent && row.action == Action::kCollective) add(Param::kOther);  // the MPI_Info
  if (form != 0) add(Param::kNewRequest);
  f.large = large || f.has(Param::kPartitions);
  f.persistent = form == kPersistent || f.has(Param::kPartitions);
  f.polls = f.has(Param::kFlag) || row.does.operation == Operation::kTest;
  f.by_all = (row.forms & kByAll) != 0 || (row.action == Action::kCreate && row.rule != Rule::kByGroup);
  f.event_type.fields = f.by_all ? numbered_fields(f) : fields_of(f);
  f.event_type.meaning.traits |= implied_traits(f);
  return f;
}

constexpr size_t count_functions() {
  size_t count = 0;
  for (const Row& row : rows::kAll) {
    const size_t forms =
        1 + static_cast<size_t>(std::popcount<uint8_t>(row.forms & (kNonblocking | kPersistent)));
    count += (row.forms & kLarge) != 0 ? 2 * forms : forms;
  }
  return count;
}

constexpr auto expand_rows() {
  std::array<Function, count_functions()> functions{};
  size_t index = 0;
  for (const Row& row : rows::kAll) {
    for (const uint8_t form : {uint8_t{0}, kNonblocking, kPersistent}) {
      if ((row.forms & form) != form) continue;
      for (const bool large : {false, true}) {
        if (large && (row.forms & kLarge) == 0) continue;
        functions[index] = make_function(row, form, large, index);
        ++index;
      }
    }
  }
  return functions;
}

}  // namespace detail

inline constexpr auto kFunctions = detail::expand_rows();

}  // namespace strait::format::mpi
