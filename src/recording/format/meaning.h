// What a traced function does, in terms that all layers share. A probe's table states this for each of its
// functions, the recorder writes it into the log's definitions, and readers ask it in place of any name. A
// new layer thus gets matching, blame, hang reports and every export from the rows of its table.
//
// Add to this vocabulary only what a reader has to tell apart. All the numbers are stored in recordings, so
// new ones go at the end of their list or of their topic.
#pragma once

#include <cstddef>
#include <cstdint>

namespace strait::format {

// The kind of layer. All the event types of a layer have the same one, its notes and counters included.
enum class Paradigm : uint8_t {
  kOther,
  kProgram,         // the program's own functions and ranges
  kMessagePassing,  // MPI
  kPgas,            // OpenSHMEM
  kGpuCollectives,  // NCCL and RCCL
  kGpuPgas,         // NVSHMEM and rocSHMEM
  kTransport,       // UCX: it carries the messages of another layer, and knows no ranks
  kGpu,             // CUDA, HIP and HSA, the work that they start, and the devices' counters
  kStorage,         // cuFile and hipFile
  kCompiler,        // NVRTC, hipRTC and the kernel cache
  kHost,            // samples, and what the operating system counts
};

// The upper four bits of an operation.
enum class Topic : uint8_t {
  kOther,
  kMessage,
  kRequest,
  kCollective,
  kCommunicator,
  kOneSided,
  kFile,
  kGpu,
};

// A nonblocking form has the operation of the blocking one, and a field of the kind kRequest.
enum class Operation : uint8_t {
  kOther = 0x00,  // most notes too, whose fields say all
  kJoin,          // the process joins its job
  kLeave,         // all the ranks leave it together
  kCompile,
  kFunction,  // an instrumented one
  kRange,     // that the program has named
  kCpuTimeSample,
  kRealTimeSample,

  kOtherMessage = 0x10,
  kSend,
  kReceive,
  kSendReceive,
  kProbe,

  kOtherRequest = 0x20,
  kStart,  // of persistent requests
  kWait,
  kTest,
  kCancel,

  kOtherCollective = 0x30,  // among neighbours, or the bounds of a group of calls
  kBarrier,
  kBroadcast,
  kGather,
  kScatter,
  kAllGather,
  kAllToAll,
  kReduce,
  kAllReduce,
  kReduceScatter,
  kScan,
  kExclusiveScan,

  kCreateCommunicator = 0x40,
  kFreeCommunicator,

  kOtherOneSided = 0x50,  // locks, ordering, signals, and waiting for a value
  kPut,
  kGet,
  kAccumulate,
  kFetchAndOperate,
  kCompareAndSwap,
  kFlush,     // completes the caller's accesses
  kEndEpoch,  // does that, and gives up the right to make more
  kFence,     // does that on all members together
  kCreateWindow,
  kAllocateWindow,
  kFreeWindow,

  kOtherFile = 0x60,
  kRead,
  kWrite,

  kOtherGpu = 0x70,
  kLaunch,
  kSynchronise,  // waits for a GPU, or asks whether it has finished
  kCopy,         // or a fill; the call, or the work on the GPU
  kAllocate,     // or frees, maps or registers memory
  kKernel,
};

// The bits of Meaning::traits.
enum Trait : uint32_t {
  kSetUp = 1U << 0U,          // starts or ends a library or one of its objects, or loads code
  kPersistent = 1U << 1U,     // only prepares the operation, for Operation::kStart
  kSynchronous = 1U << 2U,    // a send that ends only once its receive has begun; a pageable copy
  kAllRequests = 1U << 3U,    // a wait or a test that needs every request that it was given
  kVaryingCounts = 1U << 4U,  // a collective whose blocks have sizes of their own
  kVaryingTypes = 1U << 5U,   // and types of their own
  // Only the members of the new communicator make the call, and only its result says which those are.
  kFormsGroup = 1U << 6U,
  // May wait for other ranks. Unless it has a FieldRole::kSequence, nothing says for which.
  kMayWait = 1U << 7U,
  kEnqueued = 1U << 8U,      // the work happens later, on a stream or in a batch
  kCommunicates = 1U << 9U,  // a kernel of a communication library
  kAmd = 1U << 10U,          // AMD's, of two libraries that have the same functions
  // These three are of communicators.
  kPredefined = 1U << 11U,  // its name identifies it
  kWorld = 1U << 12U,       // the predefined one of all the job's ranks
  // Nothing creates it, so a member defines it only at its first use. Its members are one run of ranks.
  kImplicit = 1U << 13U,
};

// A cell of a probe's table. An operation alone will do.
struct Does {
  constexpr Does(Operation what, uint32_t how = 0) : operation(what), traits(how) {}

  Operation operation;
  uint32_t traits;
};

struct Meaning {
  Paradigm paradigm = Paradigm::kOther;
  Operation operation = Operation::kOther;
  uint32_t traits = 0;

  constexpr bool operator==(const Meaning&) const = default;

  // For a layer's meaning, which has its paradigm and the traits of all its functions.
  [[nodiscard]] constexpr Meaning with(Does does) const {
    return {paradigm, does.operation, traits | does.traits};
  }

  [[nodiscard]] constexpr bool is(Paradigm other) const { return paradigm == other; }
  [[nodiscard]] constexpr bool is(Operation other) const { return operation == other; }
  [[nodiscard]] constexpr bool is(Topic other) const { return topic() == other; }
  [[nodiscard]] constexpr bool is(Trait trait) const { return (traits & trait) != 0; }
  [[nodiscard]] constexpr Topic topic() const { return Topic(static_cast<uint8_t>(operation) >> 4U); }

  // Whether the layer numbers the job's ranks, and its calls wait for other ranks on the host.
  [[nodiscard]] constexpr bool is_between_ranks() const {
    return is(Paradigm::kMessagePassing) || is(Paradigm::kPgas);
  }
  // Of a collective that moves any data: no member can finish before all have entered.
  [[nodiscard]] constexpr bool all_wait_for_all() const {
    using enum Operation;
    return !is(kVaryingCounts) &&
           (is(kBarrier) || is(kAllReduce) || is(kAllGather) || is(kAllToAll) || is(kReduceScatter));
  }
  [[nodiscard]] constexpr bool all_wait_for_root() const {
    return is(Operation::kBroadcast) || is(Operation::kScatter);
  }
  [[nodiscard]] constexpr bool completes_accesses() const {
    return is(Operation::kFlush) || is(Operation::kEndEpoch) || is(Operation::kFence);
  }
};

// What a field is for, where its FieldKind says only how to show it.
enum class FieldRole : uint8_t {
  kNone,
  kSequence,  // numbers, from 1, the calls that all members of the communicator make in one order
  kRoot,      // a world rank
  kDatatype,
  kRequestCount,
  kSubjectRequest,  // the request that the call cancels or frees
  // These count within the communicator. Only a reader, which sees all the members, knows their world ranks.
  kLocalRank,
  kLocalSize,
  kLocalPeer,
  kLocalRoot,
  kCaller,  // the event type of the call inside which a transport's receive was posted, or 0
  // Of a file, and of a transfer to or from one.
  kPath,
  kWantedBytes,
  kError,
  kFallbackReasons,  // a set of storage::Reason
  kCertainReasons,   // those of them that rule the direct path out
  kFallbackText,
  kFilesystem,
  kMountOptions,
  kDevice,
  kAlignment,
  // Of a compile's note.
  kOutcome,
  kKernelId,
};
inline constexpr size_t kFieldRoles = static_cast<size_t>(FieldRole::kKernelId) + 1;

}  // namespace strait::format
