#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

#include <cstddef>

#include "recording/probes/markers/nvtx_abi.h"

namespace strait::markers::nvtx {
namespace {

template <class Ours, class Real>
constexpr bool equal(Ours ours, Real real) {
  return static_cast<int64_t>(ours) == static_cast<int64_t>(real);
}

static_assert(sizeof(Attributes) == sizeof(nvtxEventAttributes_t));
static_assert(offsetof(Attributes, size) == offsetof(nvtxEventAttributes_t, size));
static_assert(offsetof(Attributes, message_type) == offsetof(nvtxEventAttributes_t, messageType));
static_assert(offsetof(Attributes, message) == offsetof(nvtxEventAttributes_t, message));
static_assert(offsetof(Callbacks, get_functions) ==
              offsetof(NvtxExportTableCallbacks, GetModuleFunctionTable));

static_assert(equal(MessageType::kAscii, NVTX_MESSAGE_TYPE_ASCII));
static_assert(equal(MessageType::kWide, NVTX_MESSAGE_TYPE_UNICODE));
static_assert(equal(MessageType::kRegistered, NVTX_MESSAGE_TYPE_REGISTERED));
static_assert(equal(kCallbacksTable, NVTX_ETID_CALLBACKS));
static_assert(equal(kCoreModule, NVTX_CB_MODULE_CORE));
static_assert(equal(kDomainModule, NVTX_CB_MODULE_CORE2));

static_assert(equal(kMarkEx, NVTX_CBID_CORE_MarkEx));
static_assert(equal(kMarkA, NVTX_CBID_CORE_MarkA));
static_assert(equal(kMarkW, NVTX_CBID_CORE_MarkW));
static_assert(equal(kStartEx, NVTX_CBID_CORE_RangeStartEx));
static_assert(equal(kStartA, NVTX_CBID_CORE_RangeStartA));
static_assert(equal(kStartW, NVTX_CBID_CORE_RangeStartW));
static_assert(equal(kEnd, NVTX_CBID_CORE_RangeEnd));
static_assert(equal(kPushEx, NVTX_CBID_CORE_RangePushEx));
static_assert(equal(kPushA, NVTX_CBID_CORE_RangePushA));
static_assert(equal(kPushW, NVTX_CBID_CORE_RangePushW));
static_assert(equal(kPop, NVTX_CBID_CORE_RangePop));

static_assert(equal(kDomainMark, NVTX_CBID_CORE2_DomainMarkEx));
static_assert(equal(kDomainStart, NVTX_CBID_CORE2_DomainRangeStartEx));
static_assert(equal(kDomainEnd, NVTX_CBID_CORE2_DomainRangeEnd));
static_assert(equal(kDomainPush, NVTX_CBID_CORE2_DomainRangePushEx));
static_assert(equal(kDomainPop, NVTX_CBID_CORE2_DomainRangePop));
static_assert(equal(kRegisterA, NVTX_CBID_CORE2_DomainRegisterStringA));
static_assert(equal(kRegisterW, NVTX_CBID_CORE2_DomainRegisterStringW));
static_assert(equal(kCreateA, NVTX_CBID_CORE2_DomainCreateA));
static_assert(equal(kCreateW, NVTX_CBID_CORE2_DomainCreateW));

}  // namespace
}  // namespace strait::markers::nvtx
#endif
