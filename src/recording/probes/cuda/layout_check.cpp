#if __has_include(<cupti.h>) && __has_include(<cuda.h>) && __has_include(<builtin_types.h>)
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>
#endif

// An installation that is too old turns the layer off at run time, and must not fail the build.
#if CUPTI_API_VERSION >= 18
#include <cstddef>

#include "recording/probes/cuda/cupti_abi.h"

namespace strait::cuda::cupti {
namespace {

// A record's struct gets a new number whenever it grows.
#if CUPTI_API_VERSION >= 130200
using RealKernel = CUpti_ActivityKernel11;
#elif CUPTI_API_VERSION >= 130000
using RealKernel = CUpti_ActivityKernel10;
#elif CUPTI_API_VERSION >= 19
using RealKernel = CUpti_ActivityKernel9;
#else
using RealKernel = CUpti_ActivityKernel8;
#endif
#if CUPTI_API_VERSION >= 26
using RealCopy = CUpti_ActivityMemcpy6;
#else
using RealCopy = CUpti_ActivityMemcpy5;
#endif
using RealFill = CUpti_ActivityMemset4;
using RealPeerCopy = CUpti_ActivityMemcpyPtoP4;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STRAIT_SAME(Ours, ours, Real, real)                     \
  static_assert(offsetof(Ours, ours) == offsetof(Real, real) && \
                sizeof(decltype(Ours::ours)) == sizeof(decltype(Real::real)))
#define STRAIT_SAME_WORK(Ours, Real)                   \
  STRAIT_SAME(Ours, kind, Real, kind);                 \
  STRAIT_SAME(Ours, start, Real, start);               \
  STRAIT_SAME(Ours, end, Real, end);                   \
  STRAIT_SAME(Ours, device, Real, deviceId);           \
  STRAIT_SAME(Ours, stream, Real, streamId);           \
  STRAIT_SAME(Ours, correlation, Real, correlationId); \
  STRAIT_SAME(Ours, graph, Real, graphId);             \
  static_assert(sizeof(Ours) <= sizeof(Real))
// NOLINTEND(bugprone-macro-parentheses)

STRAIT_SAME_WORK(Kernel, RealKernel);
STRAIT_SAME(Kernel, grid[0], RealKernel, gridX);
STRAIT_SAME(Kernel, grid[2], RealKernel, gridZ);
STRAIT_SAME(Kernel, block[0], RealKernel, blockX);
STRAIT_SAME(Kernel, block[2], RealKernel, blockZ);
STRAIT_SAME(Kernel, static_shared_bytes, RealKernel, staticSharedMemory);
STRAIT_SAME(Kernel, dynamic_shared_bytes, RealKernel, dynamicSharedMemory);
STRAIT_SAME(Kernel, name, RealKernel, name);
STRAIT_SAME(Kernel, graph_node, RealKernel, graphNodeId);

STRAIT_SAME_WORK(Copy, RealCopy);
STRAIT_SAME(Copy, direction, RealCopy, copyKind);
STRAIT_SAME(Copy, from_memory, RealCopy, srcKind);
STRAIT_SAME(Copy, to_memory, RealCopy, dstKind);
STRAIT_SAME(Copy, bytes, RealCopy, bytes);

STRAIT_SAME_WORK(Copy, RealFill);
STRAIT_SAME(Copy, bytes, RealFill, bytes);

STRAIT_SAME_WORK(PeerCopy, RealPeerCopy);
STRAIT_SAME(PeerCopy, bytes, RealPeerCopy, bytes);
STRAIT_SAME(PeerCopy, from_device, RealPeerCopy, srcDeviceId);
STRAIT_SAME(PeerCopy, to_device, RealPeerCopy, dstDeviceId);

STRAIT_SAME(CallbackData, is_exit, CUpti_CallbackData, callbackSite);
STRAIT_SAME(CallbackData, result, CUpti_CallbackData, functionReturnValue);
STRAIT_SAME(CallbackData, correlation, CUpti_CallbackData, correlationId);
STRAIT_SAME(ResourceData, context, CUpti_ResourceData, context);
STRAIT_SAME(ResourceData, details, CUpti_ResourceData, resourceDescriptor);
STRAIT_SAME(GraphData, node, CUpti_GraphData, node);
STRAIT_SAME(GraphData, original_node, CUpti_GraphData, originalNode);

template <class Ours, class Real>
constexpr bool equal(Ours ours, Real real) {
  return static_cast<int64_t>(ours) == static_cast<int64_t>(real);
}

static_assert(equal(0, CUPTI_API_ENTER));
static_assert(equal(Result::kSuccess, CUPTI_SUCCESS));
static_assert(equal(Result::kNoMoreRecords, CUPTI_ERROR_MAX_LIMIT_REACHED));
static_assert(equal(Result::kHasSubscriber, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED));
static_assert(equal(Kind::kCopy, CUPTI_ACTIVITY_KIND_MEMCPY));
static_assert(equal(Kind::kFill, CUPTI_ACTIVITY_KIND_MEMSET));
static_assert(equal(Kind::kKernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
static_assert(equal(Kind::kPeerCopy, CUPTI_ACTIVITY_KIND_MEMCPY2));
static_assert(equal(kPageableMemory, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE));
static_assert(equal(Direction::kHostToDevice, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD));
static_assert(equal(Direction::kDeviceToHost, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH));
static_assert(equal(Direction::kHostToArray, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA));
static_assert(equal(Direction::kArrayToHost, CUPTI_ACTIVITY_MEMCPY_KIND_ATOH));
static_assert(equal(Direction::kHostToHost, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH));
static_assert(equal(Domain::kDriver, CUPTI_CB_DOMAIN_DRIVER_API));
static_assert(equal(Domain::kRuntime, CUPTI_CB_DOMAIN_RUNTIME_API));
static_assert(equal(Domain::kResource, CUPTI_CB_DOMAIN_RESOURCE));
static_assert(equal(kContextCreated, CUPTI_CBID_RESOURCE_CONTEXT_CREATED));
static_assert(equal(kContextEnding, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING));
static_assert(equal(kNodeCreated, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED));
static_assert(equal(kNodeCloned, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED));
static_assert(equal(kForcedFlush, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
static_assert(equal(kTimesOnHost, CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED));
static_assert(equal(kBuffersAreZeroed, CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER));

}  // namespace
}  // namespace strait::cuda::cupti
#endif
