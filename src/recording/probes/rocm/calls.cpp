#include "recording/probes/rocm/calls.h"

#include <string_view>

#include "recording/probes/gpu/api_calls.h"
#include "recording/probes/gpu/options.h"
#include "recording/probes/markers/ranges.h"
#include "recording/probes/rocm/activity.h"
#include "recording/probes/rocm/event_types.h"
#include "recording/probes/rocm/library.h"
#include "recording/probes/rocm/old_roctx.h"
#include "recording/probes/rocm/origins.h"
#include "recording/record/definitions.h"
#include "recording/record/pause.h"
#include "recording/record/system.h"

namespace strait::rocm {
namespace {

struct Api {
  const char* domain;
  const char* kind;
  const format::EventType* event_type;
};

constexpr auto kApis = std::to_array<Api>({
    {"hip_runtime_api", "HIP_RUNTIME_API", &gpu::event_type::kHipCall},
    {"hip_compiler_api", "HIP_COMPILER_API", &gpu::event_type::kHipCall},
    {"hsa_core_api", "HSA_CORE_API", &event_type::kHsaCall},
    {"hsa_amd_ext_api", "HSA_AMD_EXT_API", &event_type::kHsaCall},
    {"hsa_image_ext_api", "HSA_IMAGE_EXT_API", &event_type::kHsaCall},
    {"hsa_finalize_ext_api", "HSA_FINALIZE_EXT_API", &event_type::kHsaCall},
    {"rocdecode_api", "ROCDECODE_API", &event_type::kRocDecodeCall},
    {"rocjpeg_api", "ROCJPEG_API", &event_type::kRocJpegCall},
});
constexpr size_t kHipRuntime = 0;

// HIP 7 has about 500.
constexpr uint32_t kMostOperations = 1024;

struct Function {
  gpu::FunctionName name;
  const format::EventType* event_type;  // null unless it is recorded
  gpu::Context context;
  bool launches;
  bool launches_graph;
  bool returns_status;

  [[nodiscard]] bool is_wanted() const { return event_type != nullptr || launches; }
};

// HIP can start, and fill this, before this library's constructors have run.
constinit std::array<std::array<Function, kMostOperations>, kApis.size()> functions{};

void on_call(sdk::Callback call, uint64_t* /*user*/, void* api_functions) {
  if (call.operation >= kMostOperations) return;
  Function& function = static_cast<Function*>(api_functions)[call.operation];
  if (!function.is_wanted()) return;
  const uint64_t correlation = short_correlation(call.correlation.internal);
  if (call.phase == sdk::Phase::kExit) {
    gpu::end_call(function.returns_status ? call.result<int>(sdk::kHipResultBytes) : 0);
    if (function.launches) end_launch(correlation);
    return;
  }
  if (function.launches) keep_collecting();
  const bool recorded = function.event_type != nullptr && !record::Locked::any_by_this_thread() &&
                        !gpu::OwnCalls::are_being_made();
  const uint64_t graph = function.launches_graph ? call.first_argument<uint64_t>() : 0;
  gpu::begin_call({.event_type = recorded ? function.event_type : nullptr,
                   .name = recorded ? function.name.site(*function.event_type) : record::kNoSite,
                   .context = function.context,
                   .correlation = correlation,
                   .launches = function.launches && begin_launch(correlation, graph)});
}

bool returns_hip_error(std::string_view name) {
  return !name.starts_with("hipGetError") && !name.starts_with("hipKernelNameRef") && name != "hipApiName" &&
         name != "hipGetCmdName" && name != "hipCreateChannelDesc" && name != "hipGetStreamDeviceId";
}

void describe(Function& function, std::string_view name, size_t api_index) {
  const bool is_hip = api_index == kHipRuntime;
  const gpu::CallKind kind = is_hip ? gpu::kind_of_call(name) : gpu::CallKind::kWork;
  const bool recorded = gpu::options().domains.has(kApis[api_index].domain) &&
                        (kind != gpu::CallKind::kQuery || gpu::options().all_calls);
  function.name.text = name;
  function.event_type = recorded ? kApis[api_index].event_type : nullptr;
  function.context = is_hip ? gpu::context_of_call(name, kind) : gpu::Context::kNone;
  function.launches = kind == gpu::CallKind::kLaunch;
  function.launches_graph = name.starts_with("hipGraphLaunch");
  function.returns_status = is_hip && returns_hip_error(name);
}

void trace_api(size_t index) {
  const Api& traced = kApis[index];
  const auto kind = require_kind(api.query_callback_tracing_kind_name, traced.kind, traced.domain);
  if (!kind) return;
  if (index == kHipRuntime) pytorch::look_for_library();
  std::array<uint32_t, kMostOperations> wanted;
  size_t count = 0;
  bool can_list = true;
  for (uint32_t operation = 0; operation < kMostOperations; ++operation) {
    const std::string_view name = operation_name(*kind, operation);
    if (name.empty()) continue;
    Function& function = functions[index][operation];
    describe(function, name, index);
    if (function.is_wanted()) wanted[count++] = operation;
    can_list = operation < sdk::kShortListOperations || sdk_version >= sdk::kLongListsVersion;
  }
  if (count == 0) return;
  subscribe(traced.kind, std::span(wanted).first(can_list ? count : 0), on_call, functions[index].data(),
            traced.domain);
}

// A range leaves out the time of the calls that open and close it.
void on_marker(sdk::Callback call, uint64_t* /*user*/, void* /*data*/) {
  constexpr auto kAmd = gpu::Vendor::kAmd;
  if (is_in_old_roctx()) return;
  const auto text = [&] {
    const char* argument = call.first_argument<const char*>();
    return argument != nullptr ? argument : "";
  };
  if (call.phase == sdk::Phase::kEnter) {
    if (call.operation == sdk::kMark) markers::mark(kAmd, text());
    if (call.operation == sdk::kPopRange) markers::pop_range();
    if (call.operation == sdk::kStopRange) markers::end_range(kAmd, call.first_argument<uint64_t>());
  } else if (call.operation == sdk::kPushRange) {
    markers::push_range(kAmd, text());
  } else if (call.operation == sdk::kStartRange) {
    markers::start_range(kAmd, call.result<uint64_t>(sdk::kMarkerResultBytes), text());
  }
}

void on_control(sdk::Callback call, uint64_t* /*user*/, void* /*data*/) {
  if (call.phase == sdk::Phase::kEnter && call.operation <= sdk::kResume) {
    record::set_paused(call.operation == sdk::kPause);
  }
}

void forget_parent() {
  for (auto& api_functions : functions) {
    for (Function& function : api_functions) function.name.forget();
  }
}

}  // namespace

void trace_calls() {
  const gpu::WordList& domains = gpu::options().domains;
  pthread_atfork(nullptr, nullptr, forget_parent);
  for (size_t index = 0; index < kApis.size(); ++index) {
    if (domains.has(kApis[index].domain) || (index == kHipRuntime && gpu::follows_launches())) {
      trace_api(index);
    }
  }
  if (domains.has("marker_api")) subscribe("MARKER_CORE_API", {}, on_marker, nullptr, "marker_api");
  subscribe("MARKER_CONTROL_API", {}, on_control, nullptr, "the program's pauses");
}

}  // namespace strait::rocm
