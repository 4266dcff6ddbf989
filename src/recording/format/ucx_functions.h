// The traced functions of UCX's protocol layer. No field names a rank: an endpoint does not say where it
// leads, and the MPI or OpenSHMEM call around these has already counted the traffic.
#pragma once

#include <array>

#include "recording/format/event_type.h"

namespace strait::format::ucx {

inline constexpr const char* kLayer = "ucx";
inline constexpr Meaning kMeaning{Paradigm::kTransport};

namespace field {
using K = FieldKind;
inline constexpr Field kEndpoint{"endpoint", K::kAddress};
inline constexpr Field kWorker{"worker", K::kAddress};
inline constexpr Field kBuffer{"buffer", K::kAddress};
inline constexpr Field kOut{"bytes", K::kBytesSent};
inline constexpr Field kIn{"bytes", K::kBytesReceived};
inline constexpr Field kRoom{"buffer_bytes", K::kNumber};
inline constexpr Field kTag{"tag", K::kAddress};
inline constexpr Field kMask{"tag_mask", K::kAddress};
inline constexpr Field kSenderTag{"sender_tag", K::kAddress};
inline constexpr Field kMessage{"message", K::kAddress};
inline constexpr Field kMessageSize{"message_bytes", K::kNumber};
inline constexpr Field kRemote{"remote_address", K::kAddress};
inline constexpr Field kKey{"rkey", K::kAddress};
inline constexpr Field kId{"message_id", K::kNumber};
inline constexpr Field kHeader{"header", K::kAddress};
inline constexpr Field kHeaderSize{"header_bytes", K::kNumber};
inline constexpr Field kSent{"bytes_sent", K::kBytesSent};
inline constexpr Field kReceived{"bytes_received", K::kBytesReceived};

inline constexpr std::array kTagSend{kEndpoint, kBuffer, kOut, kTag};
inline constexpr std::array kTagReceive{kWorker, kBuffer, kRoom, kTag, kMask};
inline constexpr std::array kProbe{kWorker, kTag, kMask, kSenderTag, kMessageSize};
inline constexpr std::array kTakeMessage{kWorker, kBuffer, kIn, kMessage};
inline constexpr std::array kPut{kEndpoint, kBuffer, kOut, kRemote, kKey};
inline constexpr std::array kGet{kEndpoint, kBuffer, kIn, kRemote, kKey};
inline constexpr std::array kAtomic{kEndpoint, kSent, kReceived, kRemote, kKey, Field{"opcode", K::kNumber}};
inline constexpr std::span kFixedAtomic = std::span(kAtomic).first(5);
inline constexpr std::array kAmSend{kEndpoint, kBuffer, kOut, kId, kHeader, kHeaderSize};
inline constexpr std::array kAmArrival{kWorker, kIn, kId, kMessageSize, kHeader, kHeaderSize};
inline constexpr std::array kStreamSend{kEndpoint, kBuffer, kOut};
inline constexpr std::array kStreamReceive{kEndpoint, kBuffer, kRoom};
inline constexpr std::array kStreamData{kEndpoint, kBuffer, kIn};
inline constexpr std::array kOfEndpoint{kEndpoint};
inline constexpr std::array kOfWorker{kWorker};

inline constexpr std::array kPacked{kOut};
inline constexpr std::array kTagArrived{kIn, kSenderTag};
inline constexpr std::array kArrived{kIn};
// "caller" is the event type of the call inside which the receive was posted, or 0.
inline constexpr std::array kCompleted{kIn, Field{"origin", K::kOrigin},
                                       Field{"caller", K::kNumber, FieldRole::kCaller}};
}  // namespace field

// Each row has the name, the fields, the operation and traits of its meaning, and whether the result is a
// pointer that may stand for a status. Those that move data come first.
// clang-format off
#define STRAIT_UCX_FUNCTIONS(ROW)                                                         \
  ROW(ucp_tag_send_nbx,            kTagSend,       kSend,            0,            true)  \
  ROW(ucp_tag_send_sync_nbx,       kTagSend,       kSend,            kSynchronous, true)  \
  ROW(ucp_tag_send_nb,             kTagSend,       kSend,            0,            true)  \
  ROW(ucp_tag_send_sync_nb,        kTagSend,       kSend,            kSynchronous, true)  \
  ROW(ucp_tag_send_nbr,            kTagSend,       kSend,            0,            false) \
  ROW(ucp_tag_recv_nbx,            kTagReceive,    kReceive,         0,            true)  \
  ROW(ucp_tag_recv_nb,             kTagReceive,    kReceive,         0,            true)  \
  ROW(ucp_tag_recv_nbr,            kTagReceive,    kReceive,         0,            false) \
  ROW(ucp_tag_probe_nb,            kProbe,         kProbe,           0,            true)  \
  ROW(ucp_tag_msg_recv_nbx,        kTakeMessage,   kReceive,         0,            true)  \
  ROW(ucp_tag_msg_recv_nb,         kTakeMessage,   kReceive,         0,            true)  \
  ROW(ucp_put_nbx,                 kPut,           kPut,             0,            true)  \
  ROW(ucp_put_nb,                  kPut,           kPut,             0,            true)  \
  ROW(ucp_put_nbi,                 kPut,           kPut,             0,            false) \
  ROW(ucp_put,                     kPut,           kPut,             0,            false) \
  ROW(ucp_get_nbx,                 kGet,           kGet,             0,            true)  \
  ROW(ucp_get_nb,                  kGet,           kGet,             0,            true)  \
  ROW(ucp_get_nbi,                 kGet,           kGet,             0,            false) \
  ROW(ucp_get,                     kGet,           kGet,             0,            false) \
  ROW(ucp_atomic_op_nbx,           kAtomic,        kFetchAndOperate, 0,            true)  \
  ROW(ucp_atomic_fetch_nb,         kAtomic,        kFetchAndOperate, 0,            true)  \
  ROW(ucp_atomic_post,             kAtomic,        kAccumulate,      0,            false) \
  ROW(ucp_atomic_add32,            kFixedAtomic,   kAccumulate,      0,            false) \
  ROW(ucp_atomic_add64,            kFixedAtomic,   kAccumulate,      0,            false) \
  ROW(ucp_atomic_fadd32,           kFixedAtomic,   kFetchAndOperate, 0,            false) \
  ROW(ucp_atomic_fadd64,           kFixedAtomic,   kFetchAndOperate, 0,            false) \
  ROW(ucp_atomic_swap32,           kFixedAtomic,   kFetchAndOperate, 0,            false) \
  ROW(ucp_atomic_swap64,           kFixedAtomic,   kFetchAndOperate, 0,            false) \
  ROW(ucp_atomic_cswap32,          kFixedAtomic,   kCompareAndSwap,  0,            false) \
  ROW(ucp_atomic_cswap64,          kFixedAtomic,   kCompareAndSwap,  0,            false) \
  ROW(ucp_am_send_nbx,             kAmSend,        kSend,            0,            true)  \
  ROW(ucp_am_send_nb,              kAmSend,        kSend,            0,            true)  \
  ROW(ucp_am_recv_data_nbx,        kTakeMessage,   kReceive,         0,            true)  \
  ROW(ucp_stream_send_nbx,         kStreamSend,    kSend,            0,            true)  \
  ROW(ucp_stream_send_nb,          kStreamSend,    kSend,            0,            true)  \
  ROW(ucp_stream_recv_nbx,         kStreamReceive, kReceive,         0,            true)  \
  ROW(ucp_stream_recv_nb,          kStreamReceive, kReceive,         0,            true)  \
  ROW(ucp_stream_recv_data_nb,     kStreamData,    kReceive,         0,            true)  \
  ROW(ucp_ep_flush_nbx,            kOfEndpoint,    kFlush,           0,            true)  \
  ROW(ucp_ep_flush_nb,             kOfEndpoint,    kFlush,           0,            true)  \
  ROW(ucp_ep_flush,                kOfEndpoint,    kFlush,           0,            false) \
  ROW(ucp_worker_flush_nbx,        kOfWorker,      kFlush,           0,            true)  \
  ROW(ucp_worker_flush_nb,         kOfWorker,      kFlush,           0,            true)  \
  ROW(ucp_worker_flush,            kOfWorker,      kFlush,           0,            false) \
  ROW(ucp_worker_fence,            kOfWorker,      kOther,           0,            false) \
  ROW(ucp_worker_wait,             kOfWorker,      kOther,           0,            false)
// clang-format on

#define STRAIT_UCX_NAME(name, fields, operation, traits, returns_pointer) name,
enum class Operation : uint8_t { STRAIT_UCX_FUNCTIONS(STRAIT_UCX_NAME) };
#undef STRAIT_UCX_NAME

struct Function {
  EventType event_type;
  bool returns_pointer;
};

constexpr uint16_t event_type_id(Operation operation) {
  return kFirstUcxEventType + static_cast<uint16_t>(operation);
}
constexpr bool moves_data(Operation operation) {
  return operation < Operation::ucp_ep_flush_nbx && operation != Operation::ucp_tag_probe_nb;
}

#define STRAIT_UCX_ROW(name, fields, operation, traits, returns_pointer)                          \
  Function{make_event_type(event_type_id(Operation::name), #name, kLayer,                         \
                           kMeaning.with({format::Operation::operation, traits}), field::fields), \
           returns_pointer},
// With its type deduced from the braces, GCC 12 would not treat the event types as constants.
inline constexpr auto kFunctions = std::to_array<Function>({STRAIT_UCX_FUNCTIONS(STRAIT_UCX_ROW)});
#undef STRAIT_UCX_ROW
#undef STRAIT_UCX_FUNCTIONS

constexpr const Function& function_of(Operation operation) {
  return kFunctions[static_cast<size_t>(operation)];
}

inline constexpr uint16_t kFirstOtherEventType = kFirstUcxEventType + 180;
// The program's handler of an active message, as UCX calls it.
inline constexpr EventType kAmHandler =
    make_event_type(kFirstOtherEventType, "ucp_am_recv_callback", kLayer,
                    kMeaning.with(format::Operation::kReceive), field::kAmArrival);
// Holds the note of a receive that completes later, inside a call that is not traced.
inline constexpr EventType kCompletion =
    make_event_type(kFirstOtherEventType + 1, "completion", kLayer, kMeaning, {}, kHiddenEventType);
inline constexpr EventType kCompletedNote =
    make_event_type(kFirstOtherEventType + 2, "received", kLayer, kMeaning, field::kCompleted);
inline constexpr EventType kTagArrivedNote =
    make_event_type(kFirstOtherEventType + 3, "received", kLayer, kMeaning, field::kTagArrived);
inline constexpr EventType kArrivedNote =
    make_event_type(kFirstOtherEventType + 4, "received", kLayer, kMeaning, field::kArrived);
inline constexpr EventType kPackedNote =
    make_event_type(kFirstOtherEventType + 5, "packed", kLayer, kMeaning, field::kPacked);

}  // namespace strait::format::ucx
