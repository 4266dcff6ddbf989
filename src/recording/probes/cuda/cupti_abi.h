// The part of CUPTI that Strait uses. Each record has grown only at its end since CUDA 11, so these are their
// common beginnings. tests/recording/probes/cuda checks them against the real headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace strait::cuda::cupti {

inline constexpr uint32_t kOldestVersion = 18;  // CUDA 11.8

enum class Result : int32_t { kSuccess = 0, kNoMoreRecords = 12, kHasSubscriber = 39 };

enum class Kind : uint32_t { kCopy = 1, kFill = 2, kKernel = 10, kPeerCopy = 22 };

inline constexpr uint32_t kForcedFlush = 1;
// Attributes.
inline constexpr uint32_t kBuffersAreZeroed = 5;
inline constexpr uint32_t kTimesOnHost = 8;

struct Kernel {
  Kind kind;
  uint32_t unused_4[3];
  uint64_t start;
  uint64_t end;
  uint64_t unused_32;
  uint32_t device;
  uint32_t context;
  uint32_t stream;
  uint32_t grid[3];
  uint32_t block[3];
  int32_t static_shared_bytes;
  int32_t dynamic_shared_bytes;
  uint32_t unused_84[2];
  uint32_t correlation;
  uint64_t unused_96;
  const char* name;
  uint32_t unused_112[8];
  uint64_t graph_node;
  uint32_t unused_152;
  uint32_t graph;
};

enum class Direction : uint8_t {
  kHostToDevice = 1,
  kDeviceToHost,
  kHostToArray,
  kArrayToHost,
  kHostToHost = 9
};

inline constexpr uint8_t kPageableMemory = 1;

// A fill's is the same, without a direction or kinds of memory.
struct Copy {
  Kind kind;
  Direction direction;
  uint8_t from_memory;
  uint8_t to_memory;
  uint8_t unused_7;
  uint64_t bytes;
  uint64_t start;
  uint64_t end;
  uint32_t device;
  uint32_t context;
  uint32_t stream;
  uint32_t correlation;
  uint32_t unused_48[6];
  uint32_t graph;
};

struct PeerCopy {
  Kind kind;
  uint32_t unused_4;
  uint64_t bytes;
  uint64_t start;
  uint64_t end;
  uint32_t device;
  uint32_t context;
  uint32_t stream;
  uint32_t from_device;
  uint32_t from_context;
  uint32_t to_device;
  uint32_t to_context;
  uint32_t correlation;
  uint32_t unused_64[4];
  uint32_t graph;
};

enum class Domain : uint32_t { kDriver = 1, kRuntime = 2, kResource = 3 };

// Of Domain::kResource.
inline constexpr uint32_t kContextCreated = 1;
inline constexpr uint32_t kContextEnding = 2;
inline constexpr uint32_t kNodeCreated = 13;
inline constexpr uint32_t kNodeCloned = 20;

struct ResourceData {
  void* context;
  void* stream;
  const void* details;
};

struct GraphData {
  void* graph;
  void* original_graph;
  void* node;
  void* original_node;
};

struct CallbackData {
  uint32_t is_exit;
  const char* function;
  const void* parameters;
  const int* result;
  const char* symbol;
  void* context;
  uint32_t context_id;
  uint64_t* kept;
  uint32_t correlation;
};

using Callback = void(void* user, Domain domain, uint32_t id, const void* data);
using BufferWanted = void(uint8_t** buffer, size_t* bytes, size_t* most_records);
using BufferFilled = void(void* context, uint32_t stream, uint8_t* buffer, size_t bytes, size_t used);

struct Functions {
  Result (*cuptiGetVersion)(uint32_t*);
  Result (*cuptiGetResultString)(Result, const char**);
  Result (*cuptiGetTimestamp)(uint64_t*);
  Result (*cuptiGetDeviceId)(void* context, uint32_t*);
  Result (*cuptiGetGraphNodeId)(void* node, uint64_t*);
  Result (*cuptiSubscribe)(void** subscriber, Callback*, void* user);
  Result (*cuptiUnsubscribe)(void* subscriber);
  Result (*cuptiGetCallbackName)(Domain, uint32_t id, const char**);
  Result (*cuptiEnableCallback)(uint32_t enable, void* subscriber, Domain, uint32_t id);
  Result (*cuptiActivitySetAttribute)(uint32_t attribute, size_t* bytes, void* value);
  Result (*cuptiActivityRegisterCallbacks)(BufferWanted*, BufferFilled*);
  Result (*cuptiActivityEnable)(Kind);
  Result (*cuptiActivityDisable)(Kind);
  Result (*cuptiActivityFlushAll)(uint32_t flags);
  Result (*cuptiActivityGetNextRecord)(uint8_t* buffer, size_t used, uint8_t** record);
  Result (*cuptiActivityGetNumDroppedRecords)(void* context, uint32_t stream, size_t*);
};

}  // namespace strait::cuda::cupti
