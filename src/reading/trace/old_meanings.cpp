#include "reading/trace/old_meanings.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <string>

#include "base/text.h"

namespace strait::trace::old_meanings {
namespace {

using format::FieldRole;
using format::Operation;
using format::Paradigm;
using enum format::Operation;
using enum format::Trait;

struct Layers {
  std::string_view names;
  Paradigm paradigm;
};

constexpr auto kLayers = std::to_array<Layers>({
    {"function region nvtx roctx", Paradigm::kProgram},
    {"mpi", Paradigm::kMessagePassing},
    {"shmem", Paradigm::kPgas},
    {"nccl rccl", Paradigm::kGpuCollectives},
    {"nvshmem rocshmem", Paradigm::kGpuPgas},
    {"ucx", Paradigm::kTransport},
    {"cuda hip hsa kernel memory_copy scratch_memory memory_allocation device", Paradigm::kGpu},
    {"cufile hipfile", Paradigm::kStorage},
    {"rtc", Paradigm::kCompiler},
    {"sampling process scheduler", Paradigm::kHost},
});

// A function has the first operation, and all the traits, of the rows that it matches.
struct Row {
  std::string_view layers;
  std::string_view patterns;  // those of ksh, with | between them
  Operation operation;
  uint32_t traits = 0;
};

// MPI's names are in lower case here, without MPI_ and _c.
// clang-format off
constexpr auto kRows = std::to_array<Row>({
  {"mpi", "init|init_thread|session_init",                   kJoin, kSetUp},
  {"mpi", "finalize",                                        kLeave, kSetUp},
  {"mpi", "session_finalize",                                kOther, kSetUp},
  {"mpi", "!(session)_init",                                 kOther, kSetUp | kPersistent},
  {"mpi", "?(i)ssend?(_init)",                               kSend, kSynchronous},
  {"mpi", "?(i)?([brp])send?(_init)",                        kSend},
  {"mpi", "?(i)?([mp])recv?(_init)",                         kReceive},
  {"mpi", "?(i)sendrecv*",                                   kSendReceive},
  {"mpi", "*probe",                                          kProbe},
  {"mpi", "pready*|parrived|buffer_detach",                  kOtherMessage},
  {"mpi", "start*",                                          kStart},
  {"mpi", "wait*",                                           kWait},
  {"mpi", "test*",                                           kTest},
  {"mpi", "waitall|testall",                                 kOther, kAllRequests},
  {"mpi", "cancel",                                          kCancel},
  {"mpi", "request_*",                                       kOtherRequest},
  {"mpi", "?(i)neighbor_*",                                  kOtherCollective},
  {"mpi", "?(i)barrier*",                                    kBarrier},
  {"mpi", "?(i)bcast*",                                      kBroadcast},
  {"mpi", "?(i)gather*",                                     kGather},
  {"mpi", "?(i)scatter*",                                    kScatter},
  {"mpi", "?(i)allgather*",                                  kAllGather},
  {"mpi", "?(i)alltoall*",                                   kAllToAll},
  {"mpi", "?(i)reduce_scatter*",                             kReduceScatter},
  {"mpi", "?(i)reduce*",                                     kReduce},
  {"mpi", "?(i)allreduce*",                                  kAllReduce},
  {"mpi", "?(i)scan*",                                       kScan},
  {"mpi", "?(i)exscan*",                                     kExclusiveScan},
  {"mpi", "*@(gatherv|scatterv|toall[vw]|_scatter)?(_init)", kOther, kVaryingCounts},
  {"mpi", "*alltoallw*",                                     kOther, kVaryingTypes},
  {"mpi", "comm_free|comm_disconnect",                       kFreeCommunicator, kMayWait},
  {"mpi", "?(inter)comm_*|cart_*|?(dist_)graph_*",           kCreateCommunicator, kMayWait},
  {"mpi", "intercomm_create*|comm_create_*group",            kOther, kFormsGroup},
  {"mpi", "?(r)put",                                         kPut},
  {"mpi", "?(r)get",                                         kGet},
  {"mpi", "?(r)accumulate",                                  kAccumulate},
  {"mpi", "?(r)get_accumulate|fetch_and_op",                 kFetchAndOperate},
  {"mpi", "compare_and_swap",                                kCompareAndSwap},
  {"mpi", "win_flush*",                                      kFlush},
  {"mpi", "win_complete|win_unlock*",                        kEndEpoch},
  {"mpi", "win_fence",                                       kFence},
  {"mpi", "win_create*",                                     kCreateWindow},
  {"mpi", "win_allocate*",                                   kAllocateWindow},
  {"mpi", "win_free",                                        kFreeWindow},
  {"mpi", "win_*",                                           kOtherOneSided, kMayWait},
  {"mpi", "file_?(i)read*",                                  kRead},
  {"mpi", "file_?(i)write!(*_end)",                          kWrite},
  {"mpi", "file_*",                                          kOtherFile},
  {"mpi", "file_@(open|close|set_*|preallocate|sync|seek_shared|*_all*|*_ordered*)", kOther, kMayWait},

  {"shmem", "shmem_init*|start_pes",                         kJoin, kSetUp},
  {"shmem", "shmem_finalize",                                kLeave, kSetUp},
  {"shmem", "shmem_team_split_*",                            kCreateCommunicator, kMayWait},
  {"shmem", "shmem_team_destroy",                            kFreeCommunicator, kMayWait},
  {"shmem", "*_quiet",                                       kFlush},
  {"shmem", "*_set_lock|*_wait*",                            kOtherOneSided, kMayWait},
  {"shmem", "*_fence|*_lock|*_test*",                        kOtherOneSided},
  {"shmem", "*_barrier*|*_sync*",                            kBarrier, kMayWait},
  {"shmem", "*_broadcast*",                                  kBroadcast, kMayWait},
  {"shmem", "*_collect*",                                    kAllGather, kMayWait | kVaryingCounts},
  {"shmem", "*_fcollect*",                                   kAllGather, kMayWait},
  {"shmem", "*_alltoall*",                                   kAllToAll, kMayWait},
  {"shmem", "*_to_all|*_reduce",                             kAllReduce, kMayWait},
  {"shmem", "*_compare_swap*|*_cswap",                       kCompareAndSwap},
  {"shmem", "*_g|*_?(i)get*|*_fetch?(_nbi)",                 kGet},
  {"shmem", "*_swap*|*_fetch_*|*_fadd|*_finc",               kFetchAndOperate},
  {"shmem", "*_p|*_?(i)put*|*_@(set|add|inc|and|or|xor)",    kPut},
  {"shmem", "*alloc*|*align|*free",                          kOther, kMayWait},

  {"nvshmem rocshmem", "*_barrier_*|*_sync_*",               kBarrier},
  {"nvshmem rocshmem", "*_quiet_*",                          kFlush},
  {"nvshmem rocshmem", "*_alltoall*",                        kAllToAll},
  {"nvshmem rocshmem", "*_broadcast*",                       kBroadcast},
  {"nvshmem rocshmem", "*_getmem*",                          kGet},
  {"nvshmem rocshmem", "*_putmem*",                          kPut},
  {"nvshmem rocshmem", "*",                                  kOtherOneSided, kEnqueued},

  {"nccl rccl", "ncclAllReduce*",                            kAllReduce},
  {"nccl rccl", "ncclAllGather",                             kAllGather},
  {"nccl rccl", "ncclReduceScatter",                         kReduceScatter},
  {"nccl rccl", "ncclAll[tT]oAll*",                          kAllToAll},
  {"nccl rccl", "ncclAll[tT]oAllv",                          kOther, kVaryingCounts},
  {"nccl rccl", "ncclB*cast",                                kBroadcast},
  {"nccl rccl", "ncclReduce",                                kReduce},
  {"nccl rccl", "ncclGather",                                kGather},
  {"nccl rccl", "ncclScatter",                               kScatter},
  {"nccl rccl", "ncclSend",                                  kSend},
  {"nccl rccl", "ncclRecv",                                  kReceive},
  {"nccl rccl", "ncclGroup*",                                kOtherCollective},
  {"nccl rccl", "ncclComm@(Init*|Split|Shrink)",             kCreateCommunicator},
  {"nccl rccl", "ncclComm*",                                 kFreeCommunicator},
  {"nccl rccl", "nccl!(Group*|Comm*)",                       kOther, kEnqueued},

  {"ucx", "ucp_*_send_sync_*",                               kSend, kSynchronous},
  {"ucx", "ucp_*_send_*",                                    kSend},
  {"ucx", "ucp_*_recv_*",                                    kReceive},
  {"ucx", "ucp_*_probe_*",                                   kProbe},
  {"ucx", "ucp_put*",                                        kPut},
  {"ucx", "ucp_get*",                                        kGet},
  {"ucx", "ucp_atomic_@(add*|post)",                         kAccumulate},
  {"ucx", "ucp_atomic_cswap*",                               kCompareAndSwap},
  {"ucx", "ucp_atomic_*",                                    kFetchAndOperate},
  {"ucx", "ucp_*_flush*",                                    kFlush},

  {"cuda hip hsa", "*@(Synchronize|Query|_wait)*",           kSynchronise},
  {"cuda hip hsa", "*Launch*",                               kLaunch},
  {"cuda hip hsa", "*Mem@(cpy|set)*",                        kCopy},
  {"cuda hip hsa", "*@(lloc|Free|Mem|egister)*",             kAllocate},
  {"cuda hip hsa", "*",                                      kOtherGpu},
  {"kernel", "*",                                            kKernel},
  {"kernel", "[nr]ccl*",                                     kOther, kCommunicates},
  {"memory_copy", "*",                                       kCopy},
  {"scratch_memory memory_allocation", "*",                  kAllocate},

  {"cufile hipfile", "*FileRead*|* read",                    kRead},
  {"cufile hipfile", "*FileWrite*|* write",                  kWrite},
  {"cufile hipfile", "*Async|queued *",                      kOther, kEnqueued},
  {"cufile hipfile", "*File*",                               kOtherFile},

  {"cuda hip hsa rocdecode rocjpeg nccl rccl cufile hipfile",
   "*@(Init|_init|inalize|Destroy|Driver|Load|Instantiate)*", kOther, kSetUp},
  {"hip hsa rccl rocshmem hipfile", "*",                     kOther, kAmd},

  {"rtc", "*[cC]ompile*",                                    kCompile},
  {"function", "*",                                          kFunction},
  {"region nvtx roctx", "*",                                 kRange},
  {"sampling", "cputime",                                    kCpuTimeSample},
  {"sampling", "realtime",                                   kRealTimeSample},
});
// clang-format on

struct NamedField {
  std::string_view name;
  FieldRole role;
  Paradigm only_in = Paradigm::kOther;  // for any
};

constexpr auto kFields = std::to_array<NamedField>({
    {"sequence", FieldRole::kSequence},
    {"root", FieldRole::kLocalRoot},
    {"datatype", FieldRole::kDatatype},
    {"comm_rank", FieldRole::kLocalRank},
    {"comm_size", FieldRole::kLocalSize},
    {"peer", FieldRole::kLocalPeer, Paradigm::kGpuCollectives},
    {"caller", FieldRole::kCaller},
    {"file", FieldRole::kPath},
    {"wanted_bytes", FieldRole::kWantedBytes},
    {"error", FieldRole::kError},
    {"reason_bits", FieldRole::kFallbackReasons},
    {"certain_bits", FieldRole::kCertainReasons},
    {"why", FieldRole::kFallbackText},
    {"filesystem", FieldRole::kFilesystem},
    {"mount_options", FieldRole::kMountOptions},
    {"device", FieldRole::kDevice},
    {"alignment", FieldRole::kAlignment},
    {"result", FieldRole::kOutcome},
    {"kernel_id", FieldRole::kKernelId},
});

// Empty for a note.
std::string plain_mpi_name(std::string_view name) {
  if (!name.starts_with("MPI_")) return "";
  if (name.ends_with("_c")) name.remove_suffix(2);
  return to_lower(name.substr(4));
}

}  // namespace

format::Meaning of_function(std::string_view layer, std::string_view name) {
  // No pattern looks further, and a kernel's name may be a megabyte long.
  constexpr size_t kLongestName = 128;
  name = name.substr(0, kLongestName);
  const std::string plain = layer == "mpi" ? plain_mpi_name(name) : std::string(name);
  const auto known =
      std::ranges::find_if(kLayers, [&](const Layers& l) { return is_listed(l.names, layer); });
  format::Meaning meaning{known != kLayers.end() ? known->paradigm : Paradigm::kOther};
  for (const Row& row : kRows) {
    if (!is_listed(row.layers, layer)) continue;
    if (fnmatch(fmt::format("@({})", row.patterns).c_str(), plain.c_str(), FNM_EXTMATCH) != 0) continue;
    if (meaning.is(kOther)) meaning.operation = row.operation;
    meaning.traits |= row.traits;
  }
  return meaning;
}

FieldRole of_field(const format::Meaning& function, std::string_view name, format::FieldKind kind) {
  if (name == "root" && kind == format::FieldKind::kPeer) return FieldRole::kRoot;
  if (name == "size" && (function.is(kRead) || function.is(kWrite))) return FieldRole::kWantedBytes;
  if (function.is(format::Topic::kRequest)) {
    return function.is(kCancel) || function.is(kOtherRequest) ? FieldRole::kSubjectRequest
                                                              : FieldRole::kRequestCount;
  }
  const auto known = std::ranges::find_if(kFields, [&](const NamedField& field) {
    return field.name == name && (field.only_in == Paradigm::kOther || function.is(field.only_in));
  });
  return known != kFields.end() ? known->role : FieldRole::kNone;
}

// The others are named after the calls that made them.
format::Meaning of_communicator(std::string_view name) {
  const uint32_t traits = name == "MPI_COMM_WORLD"  ? kPredefined | kWorld
                          : name == "MPI_COMM_SELF" ? uint32_t{kPredefined}
                                                    : 0;
  return {name.starts_with("nccl") ? Paradigm::kGpuCollectives : Paradigm::kMessagePassing, kOther, traits};
}

std::string_view standard_of(std::string_view library) {
  return library.starts_with("OpenSHMEM") ? "OpenSHMEM" : "MPI";
}

}  // namespace strait::trace::old_meanings
