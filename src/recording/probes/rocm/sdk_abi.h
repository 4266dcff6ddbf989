// What Strait uses of rocprofiler-sdk 0.6 and 1.x. Its ids are structs of one word, which are passed as that
// word.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace strait::rocm::sdk {

constexpr uint32_t version_of(uint32_t major, uint32_t minor, uint32_t patch) {
  return major * 10000 + minor * 100 + patch;
}

// A callback's record has no size to check, so versions whose layouts are unknown are refused.
constexpr bool is_supported(uint32_t version) {
  return version >= version_of(0, 6, 0) && version < version_of(2, 0, 0);
}

// The layouts here are this version's. Those of namespace v0 differ before it.
inline constexpr uint32_t kVersion1 = version_of(1, 0, 0);
// Before this, a subscriber to HIP_STREAM makes a call on hipStreamPerThread or hipStreamLegacy throw.
inline constexpr uint32_t kSafeStreamsVersion = version_of(1, 0, 1);
// Before this, a list of operations may have room for only so many, and then a call of a later one throws.
inline constexpr uint32_t kLongListsVersion = version_of(1, 3, 0);
inline constexpr uint32_t kShortListOperations = 512;
// From this on, a tool that starts the SDK late gets the runtimes that registered before.
inline constexpr uint32_t kLateStartVersion = version_of(1, 1, 0);
// From this on, a tool can join an SDK that has started.
inline constexpr uint32_t kOpenVersion = version_of(1, 3, 2);

using Status = int;  // 0 is success
inline constexpr Status kError = 1;
inline constexpr Status kLocked = 16;

struct ClientId {
  size_t size;
  const char* name;
  uint32_t handle;
};

struct Tool {
  size_t size;
  int (*initialize)(void* finalize_early, void* data);
  void (*finalize)(void* data);
  void* data;
};

inline constexpr int kAgentVersion = 1;
inline constexpr uint32_t kGpuAgent = 2;

struct Agent {
  uint64_t size;
  uint64_t id;
  uint32_t type;
  std::array<uint32_t, 22> properties;
  uint32_t pci_location;
  uint32_t pci_domain;
  std::array<uint32_t, 33> more_properties;
  const char* name;
  const char* vendor;
  const char* product;
  const char* model;
  uint32_t node;
  int32_t logical_node;
  int32_t index_in_type;
  uint32_t visibility;
  uint64_t unique_id;  // the first word of its UUID, which grew later
};
// The SDK refuses a tool whose struct is larger than its own, so this is all that Strait asks for.
inline constexpr size_t kLeastAgentBytes = offsetof(Agent, unique_id);
static_assert(sizeof(Agent) == 304 && offsetof(Agent, pci_location) == 108 && offsetof(Agent, name) == 248);

struct Correlation {
  uint64_t internal;
  uint64_t external;
  uint64_t ancestor;
};

enum class Phase : uint32_t { kNone, kEnter, kExit };

struct Callback {
  uint64_t context;
  uint64_t thread;
  Correlation correlation;
  uint32_t kind;
  uint32_t operation;
  Phase phase;
  const std::byte* payload;  // its size as a word, and then the arguments

  template <class Value>
  [[nodiscard]] Value read(size_t offset) const {
    Value value{};
    const bool fits = payload != nullptr && offset < size() && sizeof value <= size() - offset;
    if (fits) std::memcpy(&value, payload + offset, sizeof value);
    return value;
  }
  template <class Value>
  [[nodiscard]] Value first_argument() const {
    return read<Value>(sizeof(uint64_t));
  }
  // The union of arguments grows with the version, but the union of results is always last.
  template <class Value>
  [[nodiscard]] Value result(size_t union_bytes) const {
    return payload != nullptr ? read<Value>(size() - union_bytes) : Value{};
  }

 private:
  [[nodiscard]] size_t size() const { return *reinterpret_cast<const uint64_t*>(payload); }
};
static_assert(sizeof(Callback) == 64);

inline constexpr size_t kHipResultBytes = 24;
inline constexpr size_t kMarkerResultBytes = 8;

enum MarkerOperation : uint32_t { kMark, kPushRange, kPopRange, kStartRange, kStopRange };
enum ControlOperation : uint32_t { kPause, kResume };
inline constexpr uint32_t kSetStream = 3;
inline constexpr uint32_t kRegisterKernel = 2;
inline constexpr size_t kKernelNameOffset = 24;

inline constexpr int kLossless = 2;
inline constexpr uint32_t kTracingCategory = 1;

struct Header {
  uint32_t category;
  uint32_t kind;
  const void* payload;
};

// Kernels and copies start with this.
struct Work {
  uint64_t size;
  uint32_t kind;
  uint32_t operation;
  uint64_t internal_correlation;
  uint64_t external_correlation;
  uint64_t thread;
  uint64_t start_ns;
  uint64_t end_ns;
};

struct Kernel {
  Work work;
  uint64_t info_size;
  uint64_t agent;
  uint64_t queue;
  uint64_t kernel;
  uint64_t dispatch;
  uint32_t private_bytes;
  uint32_t group_bytes;
  std::array<uint32_t, 3> workgroup;
  std::array<uint32_t, 3> work_items;
};
static_assert(offsetof(Kernel, agent) == 64 && offsetof(Kernel, work_items) == 116);

enum Direction : uint32_t { kHostToHost = 1, kHostToDevice, kDeviceToHost, kDeviceToDevice };

struct Copy {
  Work work;
  uint64_t to_agent;
  uint64_t from_agent;
  uint64_t bytes;
};
static_assert(offsetof(Copy, bytes) == 72);

struct Scratch {
  uint64_t size;
  uint32_t kind;
  uint32_t operation;
  Correlation correlation;
  uint64_t agent;
  uint64_t queue;
  uint64_t thread;
  uint64_t start_ns;
  uint64_t end_ns;
  uint32_t flags;
  uint64_t bytes;  // not in the first releases
};

struct Allocation {
  uint64_t size;
  uint32_t kind;
  uint32_t operation;
  Correlation correlation;
  uint64_t thread;
  uint64_t start_ns;
  uint64_t end_ns;
  uint64_t agent;
  uint64_t address;
  uint64_t bytes;
};

using OnCallback = void(Callback call, uint64_t* user, void* data);
// `dropped` counts from the start.
using OnRecords = void(uint64_t context, uint64_t buffer, Header** headers, size_t count, void* data,
                       uint64_t dropped);
using OnRequest = int(uint64_t thread, uint64_t context, uint32_t kind, uint32_t operation, uint64_t internal,
                      uint64_t* external, void* data);
using OnAgents = Status(int version, const Agent** agents, size_t count, void* data);
using KindName = Status(uint32_t kind, const char** name, uint64_t* length);

// 0.6 has no size in a client's id, and no ancestor in a correlation.
namespace v0 {

struct ClientId {
  const char* name;
  uint32_t handle;
};

struct Callback {
  uint64_t context;
  uint64_t thread;
  uint64_t internal_correlation;
  uint64_t external_correlation;
  uint32_t kind;
  uint32_t operation;
  Phase phase;
  const std::byte* payload;
};
using OnCallback = void(Callback call, uint64_t* user, void* data);

// It cannot name the kinds of request.
inline constexpr uint32_t kCopyRequest = 10;
inline constexpr uint32_t kKernelRequest = 11;

}  // namespace v0

// Each is exported as rocprofiler_<name>.
struct Functions {
  Status (*create_context)(uint64_t* context);
  Status (*start_context)(uint64_t context);
  Status (*create_buffer)(uint64_t context, size_t bytes, size_t watermark, int policy, OnRecords*,
                          void* data, uint64_t* buffer);
  Status (*flush_buffer)(uint64_t buffer);
  Status (*configure_buffer_tracing_service)(uint64_t context, uint32_t kind, const uint32_t* operations,
                                             size_t count, uint64_t buffer);
  Status (*configure_callback_tracing_service)(uint64_t context, uint32_t kind, const uint32_t* operations,
                                               size_t count, void* on_callback, void* data);
  KindName* query_buffer_tracing_kind_name;
  KindName* query_callback_tracing_kind_name;
  Status (*query_callback_tracing_kind_operation_name)(uint32_t kind, uint32_t operation, const char** name,
                                                       uint64_t* length);
  Status (*query_available_agents)(int version, OnAgents*, size_t agent_bytes, void* data);
  Status (*get_timestamp)(uint64_t* ns);

  // These may be null.
  const char* (*get_status_string)(Status);
  KindName* query_external_correlation_id_request_kind_name;
  Status (*configure_external_correlation_id_request_service)(uint64_t context, const uint32_t* kinds,
                                                              size_t count, OnRequest*, void* data);
};

}  // namespace strait::rocm::sdk
