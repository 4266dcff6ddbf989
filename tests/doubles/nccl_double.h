// The functions of nccl.c: those of NCCL 2.29, and those that only RCCL has.
#pragma once

#include <stddef.h>

typedef struct ncclComm* ncclComm_t;
typedef struct {
  char internal[128];
} ncclUniqueId;
typedef struct {
  size_t size;
  unsigned magic;
  unsigned version;
  int blocking;
} ncclConfig_t;
typedef struct {
  int opCnt, peer, sigIdx, ctx;
} ncclWaitSignalDesc_t;

enum { ncclSuccess = 0, ncclInvalidArgument = 4, ncclInvalidUsage = 5, ncclInProgress = 7 };
enum { ncclInt8 = 0, ncclFloat16 = 6, ncclFloat32 = 7, ncclFloat64 = 8 };
enum { ncclSum = 0, ncclMax = 2 };

int ncclGetUniqueId(ncclUniqueId* id);
int ncclCommInitRank(ncclComm_t* made, int size, ncclUniqueId id, int rank);
int ncclCommInitRankConfig(ncclComm_t* made, int size, ncclUniqueId id, int rank, ncclConfig_t* config);
int ncclCommInitRankScalable(ncclComm_t* made, int size, int rank, int count, ncclUniqueId* ids,
                             ncclConfig_t* config);
int ncclCommInitAll(ncclComm_t* made, int size, const int* devices);
int pncclCommInitAll(ncclComm_t* made, int size, const int* devices);
// The ranks cannot talk, so each assumes that all split by parity, and that a negative key reverses the
// order.
int ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t* made, ncclConfig_t* config);
int ncclCommShrink(ncclComm_t comm, int* excluded, int count, ncclComm_t* made, ncclConfig_t* config,
                   int flags);
int ncclCommGrow(ncclComm_t comm, int size, const ncclUniqueId* id, int rank, ncclComm_t* made,
                 ncclConfig_t* config);
int ncclCommFinalize(ncclComm_t comm);
int ncclCommDestroy(ncclComm_t comm);
int ncclCommAbort(ncclComm_t comm);
int ncclCommGetAsyncError(ncclComm_t comm, int* state);
int ncclCommCount(ncclComm_t comm, int* size);
int ncclCommUserRank(ncclComm_t comm, int* rank);
int ncclCommCuDevice(ncclComm_t comm, int* device);

int ncclGroupStart(void);
int ncclGroupEnd(void);
int ncclGroupSimulateEnd(void* estimate);

int ncclAllReduce(const void* in, void* out, size_t count, int type, int op, ncclComm_t comm, void* stream);
int ncclAllReduceWithBias(const void* in, void* out, size_t count, int type, int op, ncclComm_t comm,
                          void* stream, const void* bias);
int ncclReduceScatter(const void* in, void* out, size_t count, int type, int op, ncclComm_t comm,
                      void* stream);
int ncclReduce(const void* in, void* out, size_t count, int type, int op, int root, ncclComm_t comm,
               void* stream);
int ncclAllGather(const void* in, void* out, size_t count, int type, ncclComm_t comm, void* stream);
int ncclAlltoAll(const void* in, void* out, size_t count, int type, ncclComm_t comm, void* stream);
int ncclAllToAll(const void* in, void* out, size_t count, int type, ncclComm_t comm, void* stream);
int ncclAlltoAllv(const void* in, const size_t* in_counts, const size_t* in_offsets, void* out,
                  const size_t* out_counts, const size_t* out_offsets, int type, ncclComm_t comm,
                  void* stream);
int ncclAllToAllv(const void* in, const size_t* in_counts, const size_t* in_offsets, void* out,
                  const size_t* out_counts, const size_t* out_offsets, int type, ncclComm_t comm,
                  void* stream);
int ncclBroadcast(const void* in, void* out, size_t count, int type, int root, ncclComm_t comm, void* stream);
int ncclBcast(void* data, size_t count, int type, int root, ncclComm_t comm, void* stream);
int ncclGather(const void* in, void* out, size_t count, int type, int root, ncclComm_t comm, void* stream);
int ncclScatter(const void* in, void* out, size_t count, int type, int root, ncclComm_t comm, void* stream);
int ncclSend(const void* in, size_t count, int type, int peer, ncclComm_t comm, void* stream);
int ncclRecv(void* out, size_t count, int type, int peer, ncclComm_t comm, void* stream);
int ncclPutSignal(const void* in, size_t count, int type, int peer, void* window, size_t offset, int signal,
                  int context, unsigned flags, ncclComm_t comm, void* stream);
int ncclSignal(int peer, int signal, int context, unsigned flags, ncclComm_t comm, void* stream);
int ncclWaitSignal(int count, ncclWaitSignalDesc_t* awaited, ncclComm_t comm, void* stream);

// The double's own. The device of the next communicator, as cudaSetDevice would choose it.
void double_set_device(int device);
// Of the arguments of all calls so far, without the handles.
unsigned long double_digest(void);

// If a library defines these, the double gives it GPU work. A call, or a group on each of its GPUs, launches
// a kernel of one nanosecond for each byte of its counts, and ncclAllGather two that overlap. Among one rank
// a collective is a copy, or in place nothing.
void run_kernels(int device, int count, long duration_ns);
void run_copy(int device, size_t bytes);
void wait_for_gpus(void);
