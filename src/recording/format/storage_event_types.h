// The events of hipFile and cuFile. The two libraries have the same functions, so one table serves both.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "recording/format/event_type.h"

namespace strait::format::storage {

enum class Library : uint8_t { kCuFile, kHipFile };
inline constexpr std::array kLibraries{Library::kCuFile, Library::kHipFile};
inline constexpr const char* kCategory = "hipfile";

// What keeps a transfer off the direct path. Recordings store sets of these as bits.
enum Reason : uint8_t {
  kNoDriver,
  kForced,
  kFilesystem,
  kMountOption,
  kDevice,
  kNoDirectIo,
  kNotOpenedDirect,
  // The rest differ from one transfer of a file to the next.
  kFileOffset,
  kSize,
  kBufferOffset,
  kBufferAddress,
  kHostMemory,
  kReasonCount
};
constexpr uint32_t bit(Reason reason) { return 1U << reason; }
// A transfer's text `why` has one phrase for each of its reasons, in their order.
inline constexpr std::string_view kBetweenPhrases = "; ";

// Among a transfer's fields. Only a batch's results have this one and the next.
inline constexpr size_t kBytesAt = 9;

namespace field {
using K = FieldKind;
using R = FieldRole;
constexpr auto outcome(K bytes) {
  return std::to_array<Field>({{"file", K::kText, R::kPath},
                               {"gpu", K::kGpu},
                               {"offset", K::kNumber},
                               {"size", K::kNumber, R::kWantedBytes},
                               {"buffer", K::kAddress},
                               {"buffer_offset", K::kNumber},
                               {"why", K::kText, R::kFallbackText},
                               {"reason_bits", K::kNumber, R::kFallbackReasons},
                               {"certain_bits", K::kNumber, R::kCertainReasons},
                               {"bytes", bytes},
                               {"error", K::kNumber, R::kError}});
}
inline constexpr auto kRead = outcome(K::kBytesRead);
inline constexpr auto kWritten = outcome(K::kBytesWritten);
inline constexpr auto kTransfer = std::span(kRead).first(kBytesAt);
inline constexpr auto kFile = std::to_array<Field>({{"file", K::kText, R::kPath},
                                                    {"fd", K::kNumber},
                                                    {"o_direct", K::kNumber},
                                                    {"filesystem", K::kText, R::kFilesystem},
                                                    {"mount_options", K::kText, R::kMountOptions},
                                                    {"device", K::kText, R::kDevice},
                                                    {"alignment", K::kNumber, R::kAlignment}});
inline constexpr auto kBuffer = std::to_array<Field>({{"buffer", K::kAddress}, {"size", K::kNumber}});
inline constexpr auto kBatch = std::to_array<Field>({{"batch", K::kAddress}, {"entries", K::kNumber}});
inline constexpr auto kStream = std::to_array<Field>({{"stream", K::kAddress}});
inline constexpr auto kSample = std::to_array<Field>({{"value", K::kSample}});
}  // namespace field

// In the order of kRows. The numbers are stored in recordings, and each write follows its read.
enum Event : uint8_t {
  kRead,
  kWrite,
  kReadAsync,
  kWriteAsync,
  kBatchReadNote,
  kBatchWriteNote,
  kQueuedReadNote,  // an entry of a batch whose result was never seen, or cannot be told from another's
  kQueuedWriteNote,
  kReadNote,
  kWriteNote,
  kFileNote,
  kSample,
  kHandleRegister,
  kHandleDeregister,
  kBufRegister,
  kBufDeregister,
  kStreamRegister,
  kStreamDeregister,
  kDriverOpen,
  kDriverClose,
  kBatchIOSetUp,
  kBatchIOSubmit,
  kBatchIOGetStatus,
  kBatchIOCancel,
  kBatchIODestroy,
  kEventCount
};

constexpr bool is_write(Event transfer) { return transfer % 2 != 0; }

struct Row {
  std::string_view name;  // a function's starts with a capital, and follows the library's prefix
  std::span<const Field> fields;
  Does does = Operation::kOtherFile;
};

inline constexpr std::array<Row, kEventCount> kRows{{
    {"Read", field::kTransfer, Operation::kRead},
    {"Write", field::kTransfer, Operation::kWrite},
    {"ReadAsync", field::kTransfer, {Operation::kRead, kEnqueued}},
    {"WriteAsync", field::kTransfer, {Operation::kWrite, kEnqueued}},
    {"batch read", field::kRead, Operation::kRead},
    {"batch write", field::kWritten, Operation::kWrite},
    {"queued read", field::kTransfer, {Operation::kRead, kEnqueued}},
    {"queued write", field::kTransfer, {Operation::kWrite, kEnqueued}},
    {"read", std::span(field::kRead).subspan(kBytesAt, 1), Operation::kOther},
    {"written", std::span(field::kWritten).subspan(kBytesAt, 1), Operation::kOther},
    {"file", field::kFile, Operation::kOther},
    {"storage counter", field::kSample, Operation::kOther},
    {"HandleRegister", {}},
    {"HandleDeregister", field::kTransfer.first(1)},
    {"BufRegister", field::kBuffer},
    {"BufDeregister", std::span(field::kBuffer).first(1)},
    {"StreamRegister", field::kStream},
    {"StreamDeregister", field::kStream},
    {"DriverOpen", {}, {Operation::kOtherFile, kSetUp}},
    {"DriverClose", {}, {Operation::kOtherFile, kSetUp}},
    {"BatchIOSetUp", std::span(field::kBatch).last(1)},
    {"BatchIOSubmit", field::kBatch},
    {"BatchIOGetStatus", std::span(field::kBatch).first(1)},
    {"BatchIOCancel", std::span(field::kBatch).first(1)},
    {"BatchIODestroy", std::span(field::kBatch).first(1), {Operation::kOtherFile, kSetUp}},
}};

constexpr std::string_view name_of(Library library) {
  return library == Library::kCuFile ? "cuFile" : "hipFile";
}
constexpr const char* layer_of(Library library) { return library == Library::kCuFile ? "cufile" : "hipfile"; }

constexpr auto make_event_types(Library library) {
  constexpr int kIdsOfLibrary = 50;
  const Meaning meaning{.paradigm = Paradigm::kStorage, .traits = library == Library::kHipFile ? kAmd : 0U};
  std::array<EventType, kEventCount> event_types{};
  for (int event = 0; event < kEventCount; ++event) {
    const Row& row = kRows[event];
    const int id = kFirstStorageEventType + kIdsOfLibrary * static_cast<int>(library) + event;
    const std::string_view prefix = row.name[0] <= 'Z' ? name_of(library) : "";
    event_types[event] =
        make_event_type(static_cast<uint16_t>(id), prefix, layer_of(library), meaning.with(row.does),
                        row.fields, event == kSample ? kSpanEventType : 0, kCategory);
    std::copy(row.name.begin(), row.name.end(), event_types[event].name.begin() + prefix.size());
  }
  return event_types;
}

inline constexpr std::array kEventTypes{make_event_types(Library::kCuFile),
                                        make_event_types(Library::kHipFile)};

constexpr const EventType& event_type_of(Library library, int event) {
  return kEventTypes[static_cast<size_t>(library)][event];
}

}  // namespace strait::format::storage
