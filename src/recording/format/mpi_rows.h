// The traced MPI functions, one row for each with all its forms. The wrappers, their Fortran twins, the
// recorded fields and the names that filters accept all follow from here.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "recording/format/meaning.h"

namespace strait::format::mpi {

// What the probe does around the call.
enum class Action : uint8_t {
  kInit,
  kFinalize,
  kSend,
  kReceive,
  kSendReceive,
  kProbe,
  kMatchedReceive,
  kStart,
  kComplete,
  kReleaseRequest,
  kCollective,
  kCreate,
  kFree,
  kPut,
  kGet,
  kFetch,
  kWrite,
  kRead,
  kTime,          // only time the call, or fold it when its flag says that nothing happened
  kChangeType,    // never recorded: a datatype handle changes its meaning
  kNoticeCaller,  // never recorded: the first call of a library that may have just been loaded
};

// What the probe must know of a call beyond its meaning.
enum class Rule : uint8_t {
  kNone,
  kOneBlock,     // every neighbour gets the same block
  kSameMembers,  // the new object has its parent's members
  kByGroup,      // only the new communicator's members make the call, so the parent cannot number it
};

// The parameters that the probe reads. Every MPI parameter is one machine word in the calling conventions of
// x86-64 and AArch64, which is what lets one wrapper serve int handles and pointer handles alike.
enum class Param : uint8_t {
  kEnd,  // past the last parameter
  kOther,
  kSendBuffer,
  kReceiveBuffer,
  kCount,
  kCounts,
  kType,
  kTypes,
  kReceiveCount,
  kReceiveCounts,
  kReceiveType,
  kReceiveTypes,
  kPartitions,
  kDestination,
  kSource,
  kRoot,
  kTarget,
  kTag,
  kReceiveTag,
  kStringTag,
  kOperation,
  kComm,
  kWindow,
  kFile,
  kSession,
  kCommOut,  // this and the next two are also the handle that a call frees
  kWindowOut,
  kFileOut,
  kTypeOut,
  kFileName,
  kOffset,
  kMessage,
  kNewRequest,
  kRequestCount,
  kRequests,
  kFlag,
  kIndex,
  kDoneCount,
  kIndices,
  kStatus,
  kStatuses,
  kErrorCode,
};
inline constexpr size_t kParamKinds = static_cast<size_t>(Param::kErrorCode) + 1;
inline constexpr size_t kMaxParams = 13;

inline constexpr uint8_t kLarge = 1;        // also NAME_c, for every form
inline constexpr uint8_t kNonblocking = 2;  // also the I form, with a request instead of a status
inline constexpr uint8_t kPersistent = 4;   // also NAME_init
// No form: all members of the window or the file make the call, in one order.
inline constexpr uint8_t kByAll = 8;
inline constexpr uint8_t kEveryForm = kLarge | kNonblocking | kPersistent;

struct Row {
  std::string_view name;
  std::string_view category;  // empty for a function that is never recorded
  Does does;                  // mpi_functions.h adds the traits that follow from the form and the parameters
  Action action;
  uint8_t forms;
  std::array<Param, kMaxParams> params;
  Rule rule = Rule::kNone;
};

namespace rows {
using A = Action;
using O = Operation;
using R = Rule;
using enum Param;
inline constexpr Param x = kOther;
inline constexpr uint8_t kLargeNonblocking = kLarge | kNonblocking;

// clang-format off
inline constexpr auto kAll = std::to_array<Row>({
  {"Init",             "init", O::kJoin,  A::kInit,     0, {x, x}},
  {"Init_thread",      "init", O::kJoin,  A::kInit,     0, {x, x, x, x}},
  {"Session_init",     "init", O::kJoin,  A::kInit,     0, {x, x, kSession}},
  {"Finalize",         "init", O::kLeave, A::kFinalize, 0, {}},
  {"Session_finalize", "init", O::kOther, A::kFinalize, 0, {kSession}},
  {"Abort",            "init", O::kOther, A::kTime,     0, {kComm, kErrorCode}},

  {"Send",             "p2p", O::kSend,                 A::kSend,           kEveryForm,        {x, kCount, kType, kDestination, kTag, kComm}},
  {"Bsend",            "p2p", O::kSend,                 A::kSend,           kEveryForm,        {x, kCount, kType, kDestination, kTag, kComm}},
  {"Ssend",            "p2p", {O::kSend, kSynchronous}, A::kSend,           kEveryForm,        {x, kCount, kType, kDestination, kTag, kComm}},
  {"Rsend",            "p2p", O::kSend,                 A::kSend,           kEveryForm,        {x, kCount, kType, kDestination, kTag, kComm}},
  {"Recv",             "p2p", O::kReceive,              A::kReceive,        kEveryForm,        {x, kCount, kType, kSource, kReceiveTag, kComm, kStatus}},
  {"Sendrecv",         "p2p", O::kSendReceive,          A::kSendReceive,    kLargeNonblocking, {x, kCount, kType, kDestination, kTag, x, kReceiveCount, kReceiveType, kSource, kReceiveTag, kComm, kStatus}},
  {"Sendrecv_replace", "p2p", O::kSendReceive,          A::kSendReceive,    kLargeNonblocking, {x, kCount, kType, kDestination, kTag, kSource, kReceiveTag, kComm, kStatus}},
  {"Probe",            "p2p", O::kProbe,                A::kProbe,          0,                 {kSource, kReceiveTag, kComm, kStatus}},
  {"Iprobe",           "p2p", O::kProbe,                A::kProbe,          0,                 {kSource, kReceiveTag, kComm, kFlag, kStatus}},
  {"Mprobe",           "p2p", O::kProbe,                A::kProbe,          0,                 {kSource, kReceiveTag, kComm, kMessage, kStatus}},
  {"Improbe",          "p2p", O::kProbe,                A::kProbe,          0,                 {kSource, kReceiveTag, kComm, kFlag, kMessage, kStatus}},
  {"Mrecv",            "p2p", O::kReceive,              A::kMatchedReceive, kLargeNonblocking, {x, kCount, kType, kMessage, kStatus}},
  {"Psend_init",       "p2p", O::kSend,                 A::kSend,           0,                 {x, kPartitions, kCount, kType, kDestination, kTag, kComm, x, kNewRequest}},
  {"Precv_init",       "p2p", O::kReceive,              A::kReceive,        0,                 {x, kPartitions, kCount, kType, kSource, kReceiveTag, kComm, x, kNewRequest}},
  {"Pready",           "p2p", O::kOtherMessage,         A::kTime,           0,                 {x, x}},
  {"Pready_range",     "p2p", O::kOtherMessage,         A::kTime,           0,                 {x, x, x}},
  {"Pready_list",      "p2p", O::kOtherMessage,         A::kTime,           0,                 {x, x, x}},
  {"Parrived",         "p2p", O::kOtherMessage,         A::kTime,           0,                 {x, x, kFlag}},
  {"Buffer_detach",    "p2p", O::kOtherMessage,         A::kTime,           kLarge,            {x, x}},

  {"Start",              "request", O::kStart,                A::kStart,          0, {kRequests}},
  {"Startall",           "request", O::kStart,                A::kStart,          0, {kRequestCount, kRequests}},
  {"Wait",               "request", O::kWait,                 A::kComplete,       0, {kRequests, kStatus}},
  {"Waitall",            "request", {O::kWait, kAllRequests}, A::kComplete,       0, {kRequestCount, kRequests, kStatuses}},
  {"Waitany",            "request", O::kWait,                 A::kComplete,       0, {kRequestCount, kRequests, kIndex, kStatus}},
  {"Waitsome",           "request", O::kWait,                 A::kComplete,       0, {kRequestCount, kRequests, kDoneCount, kIndices, kStatuses}},
  {"Test",               "request", O::kTest,                 A::kComplete,       0, {kRequests, kFlag, kStatus}},
  {"Testall",            "request", {O::kTest, kAllRequests}, A::kComplete,       0, {kRequestCount, kRequests, kFlag, kStatuses}},
  {"Testany",            "request", O::kTest,                 A::kComplete,       0, {kRequestCount, kRequests, kIndex, kFlag, kStatus}},
  {"Testsome",           "request", O::kTest,                 A::kComplete,       0, {kRequestCount, kRequests, kDoneCount, kIndices, kStatuses}},
  {"Request_get_status", "request", O::kOtherRequest,         A::kTime,           0, {x, kFlag, x}},
  {"Cancel",             "request", O::kCancel,               A::kReleaseRequest, 0, {kRequests}},
  {"Request_free",       "request", O::kOtherRequest,         A::kReleaseRequest, 0, {kRequests}},

  {"Barrier",              "collective", O::kBarrier,         A::kCollective, kNonblocking | kPersistent, {kComm}},
  {"Bcast",                "collective", O::kBroadcast,       A::kCollective, kEveryForm, {x, kCount, kType, kRoot, kComm}},
  {"Gather",               "collective", O::kGather,          A::kCollective, kEveryForm, {kSendBuffer, kCount, kType, x, kReceiveCount, kReceiveType, kRoot, kComm}},
  {"Gatherv",              "collective", O::kGather,          A::kCollective, kEveryForm, {kSendBuffer, kCount, kType, x, kReceiveCounts, x, kReceiveType, kRoot, kComm}},
  {"Scatter",              "collective", O::kScatter,         A::kCollective, kEveryForm, {x, kCount, kType, kReceiveBuffer, kReceiveCount, kReceiveType, kRoot, kComm}},
  {"Scatterv",             "collective", O::kScatter,         A::kCollective, kEveryForm, {x, kCounts, x, kType, kReceiveBuffer, kReceiveCount, kReceiveType, kRoot, kComm}},
  {"Allgather",            "collective", O::kAllGather,       A::kCollective, kEveryForm, {kSendBuffer, kCount, kType, x, kReceiveCount, kReceiveType, kComm}},
  {"Allgatherv",           "collective", O::kAllGather,       A::kCollective, kEveryForm, {kSendBuffer, kCount, kType, x, kReceiveCounts, x, kReceiveType, kComm}},
  {"Alltoall",             "collective", O::kAllToAll,        A::kCollective, kEveryForm, {kSendBuffer, kCount, kType, x, kReceiveCount, kReceiveType, kComm}},
  {"Alltoallv",            "collective", O::kAllToAll,        A::kCollective, kEveryForm, {kSendBuffer, kCounts, x, kType, x, kReceiveCounts, x, kReceiveType, kComm}},
  {"Alltoallw",            "collective", O::kAllToAll,        A::kCollective, kEveryForm, {kSendBuffer, kCounts, x, kTypes, x, kReceiveCounts, x, kReceiveTypes, kComm}},
  {"Reduce",               "collective", O::kReduce,          A::kCollective, kEveryForm, {x, x, kCount, kType, x, kRoot, kComm}},
  {"Allreduce",            "collective", O::kAllReduce,       A::kCollective, kEveryForm, {x, x, kCount, kType, x, kComm}},
  {"Scan",                 "collective", O::kScan,            A::kCollective, kEveryForm, {x, x, kCount, kType, x, kComm}},
  {"Exscan",               "collective", O::kExclusiveScan,   A::kCollective, kEveryForm, {x, x, kCount, kType, x, kComm}},
  {"Reduce_scatter",       "collective", O::kReduceScatter,   A::kCollective, kEveryForm, {x, x, kCounts, kType, x, kComm}},
  {"Reduce_scatter_block", "collective", O::kReduceScatter,   A::kCollective, kEveryForm, {x, x, kCount, kType, x, kComm}},
  {"Neighbor_allgather",   "collective", O::kOtherCollective, A::kCollective, kEveryForm, {x, kCount, kType, x, kReceiveCount, kReceiveType, kComm}, R::kOneBlock},
  {"Neighbor_allgatherv",  "collective", O::kOtherCollective, A::kCollective, kEveryForm, {x, kCount, kType, x, kReceiveCounts, x, kReceiveType, kComm}, R::kOneBlock},
  {"Neighbor_alltoall",    "collective", O::kOtherCollective, A::kCollective, kEveryForm, {x, kCount, kType, x, kReceiveCount, kReceiveType, kComm}},
  {"Neighbor_alltoallv",   "collective", O::kOtherCollective, A::kCollective, kEveryForm, {x, kCounts, x, kType, x, kReceiveCounts, x, kReceiveType, kComm}},
  {"Neighbor_alltoallw",   "collective", O::kOtherCollective, A::kCollective, kEveryForm, {x, kCounts, x, kTypes, x, kReceiveCounts, x, kReceiveTypes, kComm}},

  {"Comm_dup",                     "communicator", O::kCreateCommunicator,                A::kCreate, 0, {kComm, kCommOut}, R::kSameMembers},
  {"Comm_dup_with_info",           "communicator", O::kCreateCommunicator,                A::kCreate, 0, {kComm, x, kCommOut}, R::kSameMembers},
  {"Comm_idup",                    "communicator", O::kCreateCommunicator,                A::kCreate, 0, {kComm, kCommOut, kNewRequest}, R::kSameMembers},
  {"Comm_idup_with_info",          "communicator", O::kCreateCommunicator,                A::kCreate, 0, {kComm, x, kCommOut, kNewRequest}, R::kSameMembers},
  {"Comm_split",                   "communicator", O::kCreateCommunicator,                A::kCreate, 0, {kComm, x, x, kCommOut}},
  {"Comm_split_type",              "communicator", O::kCreateCommunicator,                A::kCreate, 0, {kComm, x, x, x, kCommOut}},
  {"Comm_create",                  "communicator", O::kCreateCommunicator,                A::kCreate, 0, {kComm, x, kCommOut}},
  {"Comm_create_group",            "communicator", {O::kCreateCommunicator, kFormsGroup}, A::kCreate, 0, {kComm, x, kTag, kCommOut}, R::kByGroup},
  {"Comm_create_from_group",       "communicator", {O::kCreateCommunicator, kFormsGroup}, A::kCreate, 0, {x, kStringTag, x, x, kCommOut}, R::kByGroup},
  {"Intercomm_create",             "communicator", {O::kCreateCommunicator, kFormsGroup}, A::kCreate, 0, {kComm, x, x, x, kTag, kCommOut}, R::kByGroup},
  {"Intercomm_create_from_groups", "communicator", {O::kCreateCommunicator, kFormsGroup}, A::kCreate, 0, {x, x, x, x, kStringTag, x, x, kCommOut}, R::kByGroup},
  {"Intercomm_merge",              "communicator", O::kCreateCommunicator,                A::kCreate, 0, {kComm, x, kCommOut}},
  {"Cart_create",                  "communicator", O::kCreateCommunicator,                A::kCreate, 0, {kComm, x, x, x, x, kCommOut}},
  {"Cart_sub",                     "communicator", O::kCreateCommunicator,                A::kCreate, 0, {kComm, x, kCommOut}},
  {"Graph_create",                 "communicator", O::kCreateCommunicator,                A::kCreate, 0, {kComm, x, x, x, x, kCommOut}},
  {"Dist_graph_create",            "communicator", O::kCreateCommunicator,                A::kCreate, 0, {kComm, x, x, x, x, x, x, x, kCommOut}},
  {"Dist_graph_create_adjacent",   "communicator", O::kCreateCommunicator,                A::kCreate, 0, {kComm, x, x, x, x, x, x, x, x, kCommOut}},
  {"Comm_accept",                  "communicator", O::kCreateCommunicator,                A::kCreate, 0, {x, x, x, kComm, kCommOut}, R::kByGroup},
  {"Comm_connect",                 "communicator", O::kCreateCommunicator,                A::kCreate, 0, {x, x, x, kComm, kCommOut}, R::kByGroup},
  {"Comm_join",                    "communicator", O::kCreateCommunicator,                A::kCreate, 0, {x, kCommOut}, R::kByGroup},
  {"Comm_spawn",                   "communicator", O::kCreateCommunicator,                A::kCreate, 0, {x, x, x, x, x, kComm, kCommOut, x}},
  {"Comm_spawn_multiple",          "communicator", O::kCreateCommunicator,                A::kCreate, 0, {x, x, x, x, x, x, kComm, kCommOut, x}},
  {"Comm_free",                    "communicator", O::kFreeCommunicator,                  A::kFree,   0, {kCommOut}},
  {"Comm_disconnect",              "communicator", O::kFreeCommunicator,                  A::kFree,   0, {kCommOut}},

  {"Win_create",          "rma", O::kCreateWindow,    A::kCreate, kLarge, {x, x, x, x, kComm, kWindowOut}, R::kSameMembers},
  {"Win_allocate",        "rma", O::kAllocateWindow,  A::kCreate, kLarge, {x, x, x, kComm, x, kWindowOut}, R::kSameMembers},
  {"Win_allocate_shared", "rma", O::kAllocateWindow,  A::kCreate, kLarge, {x, x, x, kComm, x, kWindowOut}, R::kSameMembers},
  {"Win_create_dynamic",  "rma", O::kCreateWindow,    A::kCreate, 0,      {x, kComm, kWindowOut}, R::kSameMembers},
  {"Win_free",            "rma", O::kFreeWindow,      A::kFree,   kByAll, {kWindowOut}},
  {"Put",                 "rma", O::kPut,             A::kPut,    kLarge, {x, kCount, kType, kTarget, x, x, x, kWindow}},
  {"Rput",                "rma", O::kPut,             A::kPut,    kLarge, {x, kCount, kType, kTarget, x, x, x, kWindow, kNewRequest}},
  {"Accumulate",          "rma", O::kAccumulate,      A::kPut,    kLarge, {x, kCount, kType, kTarget, x, x, x, x, kWindow}},
  {"Raccumulate",         "rma", O::kAccumulate,      A::kPut,    kLarge, {x, kCount, kType, kTarget, x, x, x, x, kWindow, kNewRequest}},
  {"Get",                 "rma", O::kGet,             A::kGet,    kLarge, {x, x, x, kTarget, x, kCount, kType, kWindow}},
  {"Rget",                "rma", O::kGet,             A::kGet,    kLarge, {x, x, x, kTarget, x, kCount, kType, kWindow, kNewRequest}},
  {"Get_accumulate",      "rma", O::kFetchAndOperate, A::kFetch,  kLarge, {x, kCount, kType, x, x, x, kTarget, x, kReceiveCount, kReceiveType, kOperation, kWindow}},
  {"Rget_accumulate",     "rma", O::kFetchAndOperate, A::kFetch,  kLarge, {x, kCount, kType, x, x, x, kTarget, x, kReceiveCount, kReceiveType, kOperation, kWindow, kNewRequest}},
  {"Fetch_and_op",        "rma", O::kFetchAndOperate, A::kFetch,  0,      {x, x, kType, kTarget, x, kOperation, kWindow}},
  {"Compare_and_swap",    "rma", O::kCompareAndSwap,  A::kFetch,  0,      {x, x, x, kType, kTarget, x, kWindow}},
  {"Win_attach",          "rma", O::kOtherOneSided,   A::kTime,   0,      {kWindow, x, x}},
  {"Win_detach",          "rma", O::kOtherOneSided,   A::kTime,   0,      {kWindow, x}},
  {"Win_fence",           "rma", O::kFence,           A::kTime,   kByAll, {x, kWindow}},
  {"Win_start",           "rma", O::kOtherOneSided,   A::kTime,   0,      {x, x, kWindow}},
  {"Win_complete",        "rma", O::kEndEpoch,        A::kTime,   0,      {kWindow}},
  {"Win_post",            "rma", O::kOtherOneSided,   A::kTime,   0,      {x, x, kWindow}},
  {"Win_wait",            "rma", O::kOtherOneSided,   A::kTime,   0,      {kWindow}},
  {"Win_test",            "rma", O::kOtherOneSided,   A::kTime,   0,      {kWindow, kFlag}},
  {"Win_lock",            "rma", O::kOtherOneSided,   A::kTime,   0,      {x, kTarget, x, kWindow}},
  {"Win_unlock",          "rma", O::kEndEpoch,        A::kTime,   0,      {kTarget, kWindow}},
  {"Win_lock_all",        "rma", O::kOtherOneSided,   A::kTime,   0,      {x, kWindow}},
  {"Win_unlock_all",      "rma", O::kEndEpoch,        A::kTime,   0,      {kWindow}},
  {"Win_flush",           "rma", O::kFlush,           A::kTime,   0,      {kTarget, kWindow}},
  {"Win_flush_local",     "rma", O::kFlush,           A::kTime,   0,      {kTarget, kWindow}},
  {"Win_flush_all",       "rma", O::kFlush,           A::kTime,   0,      {kWindow}},
  {"Win_flush_local_all", "rma", O::kFlush,           A::kTime,   0,      {kWindow}},
  {"Win_sync",            "rma", O::kOtherOneSided,   A::kTime,   0,      {kWindow}},

  {"File_open",                "io", O::kOtherFile,             A::kCreate, 0,                          {kComm, kFileName, x, x, kFileOut}, R::kSameMembers},
  {"File_close",               "io", O::kOtherFile,             A::kFree,   kByAll,                     {kFileOut}},
  {"File_delete",              "io", O::kOtherFile,             A::kTime,   0,                          {kFileName, x}},
  {"File_set_size",            "io", O::kOtherFile,             A::kTime,   kByAll,                     {kFile, x}},
  {"File_preallocate",         "io", O::kOtherFile,             A::kTime,   kByAll,                     {kFile, x}},
  {"File_set_view",            "io", O::kOtherFile,             A::kTime,   kByAll,                     {kFile, x, x, x, x, x}},
  {"File_set_atomicity",       "io", O::kOtherFile,             A::kTime,   kByAll,                     {kFile, x}},
  {"File_sync",                "io", O::kOtherFile,             A::kTime,   kByAll,                     {kFile}},
  {"File_seek",                "io", O::kOtherFile,             A::kTime,   0,                          {kFile, x, x}},
  {"File_seek_shared",         "io", O::kOtherFile,             A::kTime,   kByAll,                     {kFile, x, x}},
  {"File_write",               "io", O::kWrite,                 A::kWrite,  kLargeNonblocking,          {kFile, x, kCount, kType, kStatus}},
  {"File_write_all",           "io", O::kWrite,                 A::kWrite,  kLargeNonblocking | kByAll, {kFile, x, kCount, kType, kStatus}},
  {"File_write_shared",        "io", O::kWrite,                 A::kWrite,  kLargeNonblocking,          {kFile, x, kCount, kType, kStatus}},
  {"File_write_ordered",       "io", O::kWrite,                 A::kWrite,  kLarge | kByAll,            {kFile, x, kCount, kType, kStatus}},
  {"File_write_at",            "io", O::kWrite,                 A::kWrite,  kLargeNonblocking,          {kFile, kOffset, x, kCount, kType, kStatus}},
  {"File_write_at_all",        "io", O::kWrite,                 A::kWrite,  kLargeNonblocking | kByAll, {kFile, kOffset, x, kCount, kType, kStatus}},
  {"File_write_all_begin",     "io", O::kWrite,                 A::kWrite,  kLarge | kByAll,            {kFile, x, kCount, kType}},
  {"File_write_ordered_begin", "io", O::kWrite,                 A::kWrite,  kLarge | kByAll,            {kFile, x, kCount, kType}},
  {"File_write_at_all_begin",  "io", O::kWrite,                 A::kWrite,  kLarge | kByAll,            {kFile, kOffset, x, kCount, kType}},
  {"File_write_all_end",       "io", {O::kOtherFile, kMayWait}, A::kTime,   0,                          {kFile, x, x}},
  {"File_write_ordered_end",   "io", {O::kOtherFile, kMayWait}, A::kTime,   0,                          {kFile, x, x}},
  {"File_write_at_all_end",    "io", {O::kOtherFile, kMayWait}, A::kTime,   0,                          {kFile, x, x}},
  {"File_read",                "io", O::kRead,                  A::kRead,   kLargeNonblocking,          {kFile, x, kCount, kType, kStatus}},
  {"File_read_all",            "io", O::kRead,                  A::kRead,   kLargeNonblocking | kByAll, {kFile, x, kCount, kType, kStatus}},
  {"File_read_shared",         "io", O::kRead,                  A::kRead,   kLargeNonblocking,          {kFile, x, kCount, kType, kStatus}},
  {"File_read_ordered",        "io", O::kRead,                  A::kRead,   kLarge | kByAll,            {kFile, x, kCount, kType, kStatus}},
  {"File_read_at",             "io", O::kRead,                  A::kRead,   kLargeNonblocking,          {kFile, kOffset, x, kCount, kType, kStatus}},
  {"File_read_at_all",         "io", O::kRead,                  A::kRead,   kLargeNonblocking | kByAll, {kFile, kOffset, x, kCount, kType, kStatus}},
  {"File_read_all_begin",      "io", O::kRead,                  A::kRead,   kLarge | kByAll,            {kFile, x, kCount, kType}},
  {"File_read_ordered_begin",  "io", O::kRead,                  A::kRead,   kLarge | kByAll,            {kFile, x, kCount, kType}},
  {"File_read_at_all_begin",   "io", O::kRead,                  A::kRead,   kLarge | kByAll,            {kFile, kOffset, x, kCount, kType}},
  {"File_read_all_end",        "io", {O::kRead, kMayWait},      A::kRead,   0,                          {kFile, x, kStatus}},
  {"File_read_ordered_end",    "io", {O::kRead, kMayWait},      A::kRead,   0,                          {kFile, x, kStatus}},
  {"File_read_at_all_end",     "io", {O::kRead, kMayWait},      A::kRead,   0,                          {kFile, x, kStatus}},

  {"Initialized", "", O::kOther, A::kNoticeCaller, 0, {x}},
  {"Type_commit", "", O::kOther, A::kChangeType, 0, {kTypeOut}},
  {"Type_dup",    "", O::kOther, A::kChangeType, 0, {x, kTypeOut}},
  {"Type_free",   "", O::kOther, A::kChangeType, 0, {kTypeOut}},
});
// clang-format on
}  // namespace rows

}  // namespace strait::format::mpi
