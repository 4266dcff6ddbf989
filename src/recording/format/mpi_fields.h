// What is recorded of MPI calls and of their results. Lists end with the request where a nonblocking form has
// one, and the blocking form leaves it off.
#pragma once

#include <algorithm>
#include <array>

#include "recording/format/event_type.h"

namespace strait::format::mpi {

inline constexpr const char* kLayer = "mpi";
inline constexpr Meaning kMeaning{Paradigm::kMessagePassing};

namespace field {
using K = FieldKind;
using R = FieldRole;
inline constexpr Field kComm{"communicator", K::kCommunicator};
inline constexpr Field kWindow{"window", K::kCommunicator};
inline constexpr Field kFile{"file", K::kText, R::kPath};
inline constexpr Field kType{"datatype", K::kText, R::kDatatype};
inline constexpr Field kRoot{"root", K::kPeer, R::kRoot};
inline constexpr Field kSequence{"sequence", K::kNumber, R::kSequence};
inline constexpr Field kOffset{"offset", K::kNumber};
inline constexpr Field kDestination{"peer", K::kDestination};
inline constexpr Field kSendTag{"tag", K::kSendTag};
inline constexpr Field kSource{"peer", K::kSource};
inline constexpr Field kReceiveTag{"tag", K::kReceiveTag};
inline constexpr Field kPostedSource{"peer", K::kWantedSource};
inline constexpr Field kPostedTag{"tag", K::kWantedTag};
inline constexpr Field kWantedSource{"wanted_peer", K::kWantedSource};
inline constexpr Field kWantedTag{"wanted_tag", K::kWantedTag};
inline constexpr Field kPeer{"peer", K::kPeer};
inline constexpr Field kTag{"tag", K::kTag};
inline constexpr Field kTarget{"peer", K::kTarget};
inline constexpr Field kBytesOut{"bytes", K::kBytesSent};
inline constexpr Field kBytesIn{"bytes", K::kBytesReceived};
inline constexpr Field kBytesRead{"bytes", K::kBytesRead};
inline constexpr Field kSent{"bytes_sent", K::kBytesSent};
inline constexpr Field kReceived{"bytes_received", K::kBytesReceived};
inline constexpr Field kMessageSize{"message_bytes", K::kNumber};
inline constexpr Field kWantedBytes{"wanted_bytes", K::kNumber, R::kWantedBytes};
inline constexpr Field kRequest{"request", K::kRequest};
inline constexpr Field kEnded{"request", K::kEndedRequest};
inline constexpr Field kOrigin{"origin", K::kOrigin};

inline constexpr std::array kSend{kComm, kDestination, kSendTag, kType, kBytesOut, kRequest};
inline constexpr std::array kReceive{kComm, kWantedSource, kWantedTag, kType};
inline constexpr std::array kPostReceive{kComm, kPostedSource, kPostedTag, kType, kRequest};
inline constexpr std::array kSendReceive{kComm, kDestination,  kSendTag,   kType,
                                         kSent, kWantedSource, kWantedTag, kRequest};
inline constexpr std::array kPrepareMessage{kComm, kPeer, kTag, kType};
inline constexpr std::array kProbe{kComm, kWantedSource, kWantedTag};
inline constexpr std::array kMatchedReceive{kType, Field{"matched_request", K::kNumber}};
inline constexpr std::array kRequests{Field{"requests", K::kNumber, R::kRequestCount}};
inline constexpr std::array kOneRequest{Field{"request", K::kNumber, R::kSubjectRequest}};
inline constexpr std::array kBarrier{kComm, kSequence, kRequest};
inline constexpr std::array kCollective{kComm, kSequence, kType, kSent, kReceived, kRequest};
inline constexpr std::array kRootedCollective{kComm, kSequence, kType, kSent, kReceived, kRoot, kRequest};
inline constexpr std::array kPrepareCollective{kComm, kSequence, kType, kRoot};
inline constexpr std::array kPut{kWindow, kTarget, kType, kBytesOut, kRequest};
inline constexpr std::array kGet{kWindow, kTarget, kType, kBytesIn, kRequest};
inline constexpr std::array kFetch{kWindow, kTarget, kType, kSent, kReceived, kRequest};
inline constexpr std::array kWrite{kFile, kType, Field{"bytes", K::kBytesWritten}, kRequest};
inline constexpr std::array kWriteAt{kFile, kType, Field{"bytes", K::kBytesWritten}, kOffset, kRequest};
inline constexpr std::array kRead{kFile, kType, kWantedBytes, kRequest};
inline constexpr std::array kReadAt{kFile, kType, kWantedBytes, kOffset, kRequest};
inline constexpr std::array kOnComm{kComm};
inline constexpr std::array kOnWindow{kWindow, kPeer};
inline constexpr std::array kOnFile{kFile};
inline constexpr std::array kAbort{kComm, Field{"error_code", K::kNumber}};

// A call that all members make starts with their communicator and its number on it, as a collective does.
template <size_t kCount>
constexpr auto numbered(const std::array<Field, kCount>& fields) {
  std::array<Field, kCount + 2> all{kComm, kSequence};
  std::ranges::copy(fields, all.begin() + 2);
  return all;
}
inline constexpr std::array kAllOnWindow{kWindow, kSequence};
inline constexpr std::array kAllOnFile = numbered(kOnFile);
inline constexpr std::array kAllWrite = numbered(kWrite);
inline constexpr std::array kAllWriteAt = numbered(kWriteAt);
inline constexpr std::array kAllRead = numbered(kRead);
inline constexpr std::array kAllReadAt = numbered(kReadAt);

inline constexpr std::array kReceivedNow{kSource, kReceiveTag, kBytesIn};
inline constexpr std::array kReceivedToo{Field{"source", K::kSource}, Field{"receive_tag", K::kReceiveTag},
                                         kReceived};
inline constexpr std::array kReceivedLater{kComm, kSource, kReceiveTag, kBytesIn, kEnded, kOrigin};
inline constexpr std::array kFound{kPeer, kTag, kMessageSize};
inline constexpr std::array kMatched{kPostedSource, kPostedTag, kMessageSize, kRequest};
inline constexpr std::array kEndedOnly{kEnded};
inline constexpr std::array kCancelled{Field{"cancelled_request", K::kEndedRequest}};
inline constexpr std::array kFreed{Field{"freed_request", K::kEndedRequest}};
inline constexpr std::array kStartedCollective{kComm, kSent, kReceived, kRequest};
inline constexpr std::array kReadNow{kBytesRead};
inline constexpr std::array kReadLater{kBytesRead, kEnded, kOrigin};
inline constexpr std::array kCreated{Field{"created", K::kCommunicator}};
}  // namespace field

constexpr EventType note(uint16_t id, std::string_view name, std::span<const Field> fields) {
  return make_event_type(id, name, kLayer, kMeaning, fields);
}

inline constexpr EventType kReceivedNow = note(1, "received", field::kReceivedNow);
inline constexpr EventType kReceivedToo = note(2, "received", field::kReceivedToo);
inline constexpr EventType kReceivedLater = note(3, "received", field::kReceivedLater);
inline constexpr EventType kFound = note(4, "found", field::kFound);
inline constexpr EventType kMatched = note(5, "matched", field::kMatched);
inline constexpr EventType kCompleted = note(6, "completed", field::kEndedOnly);
inline constexpr EventType kCancelled = note(7, "cancelled", field::kCancelled);
inline constexpr EventType kStartedSend = note(8, "started", field::kSend);
inline constexpr EventType kStartedReceive = note(9, "started", field::kPostReceive);
inline constexpr EventType kStartedCollective = note(10, "started", field::kStartedCollective);
inline constexpr EventType kReadNow = note(11, "read", field::kReadNow);
inline constexpr EventType kReadLater = note(12, "read", field::kReadLater);
inline constexpr EventType kCreated = note(13, "created", field::kCreated);
inline constexpr EventType kFilteredCall =
    make_event_type(14, "filtered call", kLayer, kMeaning, {}, kHiddenEventType);
inline constexpr EventType kFreed = note(15, "freed", field::kFreed);
inline constexpr uint16_t kFirstFunctionEventType = 32;

}  // namespace strait::format::mpi
