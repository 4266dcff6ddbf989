// Fails the build where rocprofiler-sdk 0.6 or 1.x is installed and disagrees with sdk_abi.h.
#if __has_include(<rocprofiler-sdk/version.h>) && __has_include(<hip/hip_runtime_api.h>)
#include <rocprofiler-sdk/version.h>
#if ROCPROFILER_VERSION_MAJOR == 1 || (ROCPROFILER_VERSION_MAJOR == 0 && ROCPROFILER_VERSION_MINOR >= 6)

#define __HIP_PLATFORM_AMD__ 1  // NOLINT(bugprone-reserved-identifier)
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>

#include "recording/probes/rocm/sdk_abi.h"

namespace strait::rocm::sdk {

#define STRAIT_SAME(Ours, ours, Theirs, theirs) \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs))
#define STRAIT_EQUAL(ours, theirs) static_assert(static_cast<uint32_t>(ours) == static_cast<uint32_t>(theirs))

#if ROCPROFILER_VERSION_MAJOR == 0
using OurClientId = v0::ClientId;
using OurCallback = v0::Callback;
constexpr size_t kLackingBytes = sizeof(Correlation::ancestor);
STRAIT_EQUAL(v0::kCopyRequest, ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY);
STRAIT_EQUAL(v0::kKernelRequest, ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH);
#else
using OurClientId = ClientId;
using OurCallback = Callback;
constexpr size_t kLackingBytes = 0;
STRAIT_SAME(Agent, unique_id, rocprofiler_agent_v0_t, uuid);
STRAIT_EQUAL(kSetStream, ROCPROFILER_HIP_STREAM_SET);
#endif
#define STRAIT_SAME_AFTER_CORRELATION(Ours, ours, Theirs, theirs) \
  static_assert(offsetof(Ours, ours) - kLackingBytes == offsetof(Theirs, theirs))

STRAIT_SAME(OurClientId, name, rocprofiler_client_id_t, name);
STRAIT_SAME(Tool, finalize, rocprofiler_tool_configure_result_t, finalize);
STRAIT_SAME(Header, payload, rocprofiler_record_header_t, payload);

static_assert(kLeastAgentBytes <= sizeof(rocprofiler_agent_v0_t));
STRAIT_SAME(Agent, type, rocprofiler_agent_v0_t, type);
STRAIT_SAME(Agent, pci_location, rocprofiler_agent_v0_t, location_id);
STRAIT_SAME(Agent, pci_domain, rocprofiler_agent_v0_t, domain);
STRAIT_SAME(Agent, product, rocprofiler_agent_v0_t, product_name);
STRAIT_SAME(Agent, index_in_type, rocprofiler_agent_v0_t, logical_node_type_id);

static_assert(sizeof(OurCallback) == sizeof(rocprofiler_callback_tracing_record_t));
STRAIT_SAME(OurCallback, operation, rocprofiler_callback_tracing_record_t, operation);
STRAIT_SAME(OurCallback, payload, rocprofiler_callback_tracing_record_t, payload);

using HipData = rocprofiler_callback_tracing_hip_api_data_t;
using MarkerData = rocprofiler_callback_tracing_marker_api_data_t;
using SymbolData = rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t;
static_assert(sizeof(HipData) - offsetof(HipData, retval) == kHipResultBytes);
static_assert(sizeof(MarkerData) - offsetof(MarkerData, retval) == kMarkerResultBytes);
static_assert(offsetof(SymbolData, kernel_name) == kKernelNameOffset);

using KernelRecord = rocprofiler_buffer_tracing_kernel_dispatch_record_t;
STRAIT_SAME(Kernel, work.start_ns, KernelRecord, start_timestamp);
STRAIT_SAME(Kernel, agent, KernelRecord, dispatch_info.agent_id);
STRAIT_SAME(Kernel, kernel, KernelRecord, dispatch_info.kernel_id);
STRAIT_SAME(Kernel, group_bytes, KernelRecord, dispatch_info.group_segment_size);
STRAIT_SAME(Kernel, work_items, KernelRecord, dispatch_info.grid_size);

using CopyRecord = rocprofiler_buffer_tracing_memory_copy_record_t;
STRAIT_SAME(Copy, work.start_ns, CopyRecord, start_timestamp);
STRAIT_SAME(Copy, to_agent, CopyRecord, dst_agent_id);
STRAIT_SAME(Copy, bytes, CopyRecord, bytes);

STRAIT_SAME_AFTER_CORRELATION(Scratch, agent, rocprofiler_buffer_tracing_scratch_memory_record_t, agent_id);
STRAIT_SAME_AFTER_CORRELATION(Scratch, start_ns, rocprofiler_buffer_tracing_scratch_memory_record_t,
                              start_timestamp);
STRAIT_SAME_AFTER_CORRELATION(Allocation, start_ns, rocprofiler_buffer_tracing_memory_allocation_record_t,
                              start_timestamp);
STRAIT_SAME_AFTER_CORRELATION(Allocation, bytes, rocprofiler_buffer_tracing_memory_allocation_record_t,
                              allocation_size);

STRAIT_EQUAL(kError, ROCPROFILER_STATUS_ERROR);
STRAIT_EQUAL(kLocked, ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED);
STRAIT_EQUAL(kAgentVersion, ROCPROFILER_AGENT_INFO_VERSION_0);
STRAIT_EQUAL(kGpuAgent, ROCPROFILER_AGENT_TYPE_GPU);
STRAIT_EQUAL(Phase::kExit, ROCPROFILER_CALLBACK_PHASE_EXIT);
STRAIT_EQUAL(kStopRange, ROCPROFILER_MARKER_CORE_API_ID_roctxRangeStop);
STRAIT_EQUAL(kResume, ROCPROFILER_MARKER_CONTROL_API_ID_roctxProfilerResume);
STRAIT_EQUAL(kRegisterKernel, ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER);
STRAIT_EQUAL(kLossless, ROCPROFILER_BUFFER_POLICY_LOSSLESS);
STRAIT_EQUAL(kTracingCategory, ROCPROFILER_BUFFER_CATEGORY_TRACING);
STRAIT_EQUAL(kDeviceToHost, ROCPROFILER_MEMORY_COPY_DEVICE_TO_HOST);

}  // namespace strait::rocm::sdk

#endif
#endif
