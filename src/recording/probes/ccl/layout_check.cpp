#if __has_include(<nccl.h>) && __has_include(<cuda_runtime.h>)
#include <nccl.h>

#include <cstddef>
#include <string_view>

#include "recording/probes/ccl/nccl_abi.h"

namespace strait::ccl {
namespace {

constexpr bool is_type(ncclDataType_t type, std::string_view name) { return kDatatypes[type].name == name; }
constexpr bool is_reduction(ncclRedOp_t op, std::string_view name) { return kReductions[op] == name; }

static_assert(sizeof(UniqueId) == sizeof(ncclUniqueId));
static_assert(sizeof(Handle) == sizeof(ncclComm_t));
static_assert(sizeof(int) == sizeof(ncclResult_t));
static_assert(sizeof(int) == sizeof(ncclDataType_t));
static_assert(sizeof(int) == sizeof(ncclRedOp_t));
static_assert(kSuccess == ncclSuccess && kInvalidUsage == ncclInvalidUsage);
static_assert(is_type(ncclInt8, "int8") && is_type(ncclUint8, "uint8") && is_type(ncclInt32, "int32") &&
              is_type(ncclUint32, "uint32") && is_type(ncclInt64, "int64") && is_type(ncclUint64, "uint64") &&
              is_type(ncclFloat16, "float16") && is_type(ncclFloat32, "float32") &&
              is_type(ncclFloat64, "float64"));
static_assert(is_reduction(ncclSum, "sum") && is_reduction(ncclProd, "prod") &&
              is_reduction(ncclMax, "max") && is_reduction(ncclMin, "min"));

#if NCCL_VERSION_CODE >= 22400
static_assert(kInProgress == ncclInProgress && kNoColor == NCCL_SPLIT_NOCOLOR);
static_assert(is_type(ncclBfloat16, "bfloat16") && is_type(ncclFloat8e4m3, "float8e4m3") &&
              is_type(ncclFloat8e5m2, "float8e5m2") && is_reduction(ncclAvg, "avg"));
#endif

#if NCCL_VERSION_CODE >= 22900
static_assert(sizeof(AwaitedSignals) == sizeof(ncclWaitSignalDesc_t));
static_assert(offsetof(AwaitedSignals, count) == offsetof(ncclWaitSignalDesc_t, opCnt));
static_assert(offsetof(AwaitedSignals, peer) == offsetof(ncclWaitSignalDesc_t, peer));
#endif

}  // namespace
}  // namespace strait::ccl
#endif
