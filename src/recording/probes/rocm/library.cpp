#include "recording/probes/rocm/library.h"

#include <cstring>

#include "recording/interpose/binder.h"
#include "recording/record/messages.h"

namespace strait::rocm {

sdk::Functions api;
uint64_t context = 0;
uint32_t sdk_version = 0;

namespace {

constexpr const char* kTopic = "rocprofiler-sdk";
constexpr uint32_t kMostKinds = 128;

struct Subscriber {
  sdk::OnCallback* callback;
  void* data;
};

std::array<Subscriber, kMostKinds> subscribers;  // by kind

void on_callback_of_v0(sdk::v0::Callback call, uint64_t* user, void* data) {
  const Subscriber& subscriber = *static_cast<const Subscriber*>(data);
  const sdk::Correlation correlation{call.internal_correlation, call.external_correlation, 0};
  subscriber.callback(
      {call.context, call.thread, correlation, call.kind, call.operation, call.phase, call.payload}, user,
      subscriber.data);
}

}  // namespace

bool bind_sdk(const void* address) {
  interpose::Binder binder{address};
#define STRAIT_SDK(how, name) binder.how(api.name, "rocprofiler_" #name)
  STRAIT_SDK(require, create_context);
  STRAIT_SDK(require, start_context);
  STRAIT_SDK(require, create_buffer);
  STRAIT_SDK(require, flush_buffer);
  STRAIT_SDK(require, configure_buffer_tracing_service);
  STRAIT_SDK(require, configure_callback_tracing_service);
  STRAIT_SDK(require, query_buffer_tracing_kind_name);
  STRAIT_SDK(require, query_callback_tracing_kind_name);
  STRAIT_SDK(require, query_callback_tracing_kind_operation_name);
  STRAIT_SDK(require, query_available_agents);
  STRAIT_SDK(require, get_timestamp);
  STRAIT_SDK(bind, get_status_string);
  STRAIT_SDK(bind, query_external_correlation_id_request_kind_name);
  STRAIT_SDK(bind, configure_external_correlation_id_request_service);
#undef STRAIT_SDK
  if (binder.missing != nullptr) {
    record::give_notice(kTopic, "%s lacks %s, so %s. Use the rocprofiler-sdk of a ROCm release.",
                        interpose::library_name_at(address), binder.missing, kNothingRecorded);
  }
  return binder.missing == nullptr;
}

bool succeeded(sdk::Status status, const char* function, const char* lost) {
  if (status == 0) return true;
  const char* text = api.get_status_string != nullptr ? api.get_status_string(status) : nullptr;
  record::give_notice(kTopic, "rocprofiler_%s failed with status %d (%s), so the recording lacks %s.",
                      function, status, text != nullptr ? text : "unknown", lost);
  return false;
}

std::optional<uint32_t> find_kind(sdk::KindName* query, const char* name) {
  for (uint32_t kind = 0; kind < kMostKinds && query != nullptr; ++kind) {
    const char* found = nullptr;
    if (query(kind, &found, nullptr) == 0 && found != nullptr && std::strcmp(found, name) == 0) return kind;
  }
  return std::nullopt;
}

std::optional<uint32_t> require_kind(sdk::KindName* query, const char* name, const char* lost) {
  const std::optional<uint32_t> kind = find_kind(query, name);
  if (!kind) {
    record::give_notice(
        kTopic, "this rocprofiler-sdk has no %s, so the recording lacks %s. A later one has it.", name, lost);
  }
  return kind;
}

std::string_view operation_name(uint32_t kind, uint32_t operation) {
  const char* name = nullptr;
  const sdk::Status status = api.query_callback_tracing_kind_operation_name(kind, operation, &name, nullptr);
  return status == 0 && name != nullptr ? name : "";
}

bool subscribe(const char* kind, std::span<const uint32_t> operations, sdk::OnCallback* callback, void* data,
               const char* lost) {
  const std::optional<uint32_t> number = require_kind(api.query_callback_tracing_kind_name, kind, lost);
  if (!number) return false;
  void* on_callback = reinterpret_cast<void*>(callback);
  if (sdk_version < sdk::kVersion1) {
    subscribers[*number] = {callback, data};
    on_callback = reinterpret_cast<void*>(&on_callback_of_v0);
    data = &subscribers[*number];
  }
  return succeeded(api.configure_callback_tracing_service(context, *number, operations.data(),
                                                          operations.size(), on_callback, data),
                   "configure_callback_tracing_service", lost);
}

}  // namespace strait::rocm
