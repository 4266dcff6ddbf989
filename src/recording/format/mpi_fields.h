// What is recorded of MPI calls and of their results. Lists end with the request where a nonblocking form has
// one, and the blocking form leaves it off.
#pragma once

#include <algorithm>
#include <array>

#include "recording/format/shape.h"

namespace strait::format::mpi {

inline constexpr const char* kLayer = "mpi";

namespace field {
using K = FieldKind;
inline constexpr Field kComm{"communicator", K::kCommunicator};
inline constexpr Field kWindow{"window", K::kCommunicator};
inline constexpr Field kFile{"file", K::kText};
inline constexpr Field kType{"datatype", K::kText};
inline constexpr Field kRoot{"root", K::kPeer};
inline constexpr Field kSequence{"sequence", K::kNumber};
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
inline constexpr std::array kRequests{Field{"requests", K::kNumber}};
inline constexpr std::array kOneRequest{Field{"request", K::kNumber}};
inline constexpr std::array kBarrier{kComm, kSequence, kRequest};
inline constexpr std::array kCollective{kComm, kSequence, kType, kSent, kReceived, kRequest};
inline constexpr std::array kRootedCollective{kComm, kSequence, kType, kSent, kReceived, kRoot, kRequest};
inline constexpr std::array kPrepareCollective{kComm, kSequence, kType, kRoot};
inline constexpr std::array kPut{kWindow, kTarget, kType, kBytesOut, kRequest};
inline constexpr std::array kGet{kWindow, kTarget, kType, kBytesIn, kRequest};
inline constexpr std::array kFetch{kWindow, kTarget, kType, kSent, kReceived, kRequest};
inline constexpr std::array kWrite{kFile, kType, Field{"bytes", K::kBytesWritten}, kRequest};
inline constexpr std::array kWriteAt{kFile, kType, Field{"bytes", K::kBytesWritten}, kOffset, kRequest};
inline constexpr std::array kRead{kFile, kType, Field{"wanted_bytes", K::kNumber}, kRequest};
inline constexpr std::array kReadAt{kFile, kType, Field{"wanted_bytes", K::kNumber}, kOffset, kRequest};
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

inline constexpr Shape kReceivedNow = make_shape(1, "received", kLayer, field::kReceivedNow);
inline constexpr Shape kReceivedToo = make_shape(2, "received", kLayer, field::kReceivedToo);
inline constexpr Shape kReceivedLater = make_shape(3, "received", kLayer, field::kReceivedLater);
inline constexpr Shape kFound = make_shape(4, "found", kLayer, field::kFound);
inline constexpr Shape kMatched = make_shape(5, "matched", kLayer, field::kMatched);
inline constexpr Shape kCompleted = make_shape(6, "completed", kLayer, field::kEndedOnly);
inline constexpr Shape kCancelled = make_shape(7, "cancelled", kLayer, field::kCancelled);
inline constexpr Shape kStartedSend = make_shape(8, "started", kLayer, field::kSend);
inline constexpr Shape kStartedReceive = make_shape(9, "started", kLayer, field::kPostReceive);
inline constexpr Shape kStartedCollective = make_shape(10, "started", kLayer, field::kStartedCollective);
inline constexpr Shape kReadNow = make_shape(11, "read", kLayer, field::kReadNow);
inline constexpr Shape kReadLater = make_shape(12, "read", kLayer, field::kReadLater);
inline constexpr Shape kCreated = make_shape(13, "created", kLayer, field::kCreated);
inline constexpr Shape kFilteredCall = make_shape(14, "filtered call", kLayer, {}, kHiddenShape);
inline constexpr Shape kFreed = make_shape(15, "freed", kLayer, field::kFreed);
inline constexpr uint16_t kFirstFunctionShape = 32;

}  // namespace strait::format::mpi
