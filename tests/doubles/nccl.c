// Stands in for libnccl and librccl, with any number of ranks and GPUs. It moves no data. With OLD_VERSION it
// lacks ncclGather.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "nccl_double.h"

#pragma weak run_kernels
#pragma weak run_copy

enum { kDevices = 8, kPollsUntilReady = 3, kCopiedAtSetUp = 16 };

struct ncclComm {
  int rank;
  int size;
  int device;
  int blocking;
  int is_set_up;
  int polls_left;  // it is ready at 0
  ncclComm_t child;
  ncclComm_t* childs_place;
};

struct Launch {
  int kernels;
  long duration_ns;
};

static __thread struct {
  int depth;
  int blocking;
  struct Launch launches[kDevices];
  int split_count;
  ncclComm_t splitting[kDevices];
} group = {.blocking = 1};
static __thread int current_device;
static __thread unsigned long digest;

#define W(value) ((uintptr_t)(value))
#define DIGEST(...) \
  add_to_digest((uintptr_t[]){__VA_ARGS__}, sizeof((uintptr_t[]){__VA_ARGS__}) / sizeof(uintptr_t))

static void add_to_digest(const uintptr_t* words, size_t count) {
  for (size_t i = 0; i < count; ++i) digest = digest * 1000003 + words[i];
}

unsigned long double_digest(void) { return digest; }
void double_set_device(int device) { current_device = device; }

static int make(ncclComm_t* made, int size, int rank, int device, int blocking) {
  if (made == NULL || rank < 0 || rank >= size) return ncclInvalidArgument;
  DIGEST(size, rank, device, blocking);
  *made = malloc(sizeof **made);
  **made = (struct ncclComm){.rank = rank, .size = size, .device = device, .blocking = blocking};
  return ncclSuccess;
}

static void deliver_child(ncclComm_t parent) {
  if (parent->childs_place != NULL) *parent->childs_place = parent->child;
  parent->childs_place = NULL;
}

static int finish_later(ncclComm_t comm) {
  if (comm->blocking) return ncclSuccess;
  comm->polls_left = kPollsUntilReady;
  return ncclInProgress;
}

int ncclGetUniqueId(ncclUniqueId* id) {
  // Ids differ only at their end, so that all 128 bytes matter.
  *id = (ncclUniqueId){"double"};
  return getrandom(id->internal + 120, 8, 0) == 8 ? ncclSuccess : ncclInvalidUsage;
}

int ncclCommInitRankConfig(ncclComm_t* made, int size, ncclUniqueId id, int rank, ncclConfig_t* config) {
  DIGEST(id.internal[0], id.internal[5]);
  const int result = make(made, size, rank, current_device, config == NULL || config->blocking);
  return result != ncclSuccess ? result : finish_later(*made);
}

int ncclCommInitRank(ncclComm_t* made, int size, ncclUniqueId id, int rank) {
  return ncclCommInitRankConfig(made, size, id, rank, NULL);
}

int ncclCommInitRankScalable(ncclComm_t* made, int size, int rank, int count, ncclUniqueId* ids,
                             ncclConfig_t* config) {
  return count > 0 ? ncclCommInitRankConfig(made, size, ids[0], rank, config) : ncclInvalidArgument;
}

int pncclCommInitAll(ncclComm_t* made, int size, const int* devices) {
  if (made == NULL || size > kDevices) return ncclInvalidArgument;
  for (int rank = 0; rank < size; ++rank)
    make(made + rank, size, rank, devices != NULL ? devices[rank] : rank, 1);
  return ncclSuccess;
}

int ncclCommInitAll(ncclComm_t* made, int size, const int* devices) {
  return pncclCommInitAll(made, size, devices);
}

// As in NCCL, the handle is null until the split is complete.
static int derive(ncclComm_t parent, ncclComm_t* made, int size, int rank) {
  *made = NULL;
  if (size != 0 && make(&parent->child, size, rank, parent->device, parent->blocking) == ncclSuccess) {
    parent->childs_place = made;
  }
  if (!parent->blocking) return finish_later(parent);
  if (group.depth == 0) deliver_child(parent);
  if (group.depth != 0) group.splitting[group.split_count++] = parent;
  return ncclSuccess;
}

int ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t* made, ncclConfig_t* config) {
  DIGEST(color, key, W(config));
  if (comm == NULL) return ncclInvalidArgument;
  const int size = color < 0 ? 0 : (comm->size + 1 - comm->rank % 2) / 2;
  return derive(comm, made, size, key < 0 ? size - 1 - comm->rank / 2 : comm->rank / 2);
}

int ncclCommShrink(ncclComm_t comm, int* excluded, int count, ncclComm_t* made, ncclConfig_t* config,
                   int flags) {
  DIGEST(W(config), flags);
  int rank = comm->rank;
  for (int i = 0; i < count; ++i) rank -= excluded[i] < comm->rank;
  return derive(comm, made, comm->size - count, rank);
}

int ncclCommGrow(ncclComm_t comm, int size, const ncclUniqueId* id, int rank, ncclComm_t* made,
                 ncclConfig_t* config) {
  DIGEST(id != NULL, W(config));
  return comm != NULL ? make(made, size, comm->rank, comm->device, 1)
                      : make(made, size, rank, current_device, 1);
}

int ncclCommFinalize(ncclComm_t comm) { return finish_later(comm); }

int ncclCommAbort(ncclComm_t comm) {
  free(comm);
  return ncclSuccess;
}

int ncclCommDestroy(ncclComm_t comm) { return ncclCommAbort(comm); }

int ncclCommGetAsyncError(ncclComm_t comm, int* state) {
  if (comm->polls_left != 0 && --comm->polls_left == 0) deliver_child(comm);
  *state = comm->polls_left != 0 ? ncclInProgress : ncclSuccess;
  return ncclSuccess;
}

static ncclComm_t ready(ncclComm_t comm) {
  if (comm->polls_left == 0) return comm;
  fputs("the double was asked about a communicator that is not ready\n", stderr);
  abort();
}

int ncclCommCount(ncclComm_t comm, int* size) {
  *size = ready(comm)->size;
  return ncclSuccess;
}

int ncclCommUserRank(ncclComm_t comm, int* rank) {
  *rank = ready(comm)->rank;
  return ncclSuccess;
}

int ncclCommCuDevice(ncclComm_t comm, int* device) {
  *device = ready(comm)->device;
  return ncclSuccess;
}

int ncclGroupStart(void) {
  ++group.depth;
  return ncclSuccess;
}

static void* launch(void* argument) {
  const struct Launch* launches = argument;
  for (int device = 0; device < kDevices && run_kernels != NULL; ++device) {
    if (launches[device].kernels != 0)
      run_kernels(device, launches[device].kernels, launches[device].duration_ns);
  }
  return NULL;
}

int ncclGroupSimulateEnd(void* estimate) {
  DIGEST(W(estimate));
  if (group.depth == 0) return ncclInvalidUsage;
  if (--group.depth == 0) group = (__typeof__(group)){.blocking = 1};
  return ncclSuccess;
}

int ncclGroupEnd(void) {
  if (group.depth != 1) return ncclGroupSimulateEnd(NULL);
  const int blocking = group.blocking;
  pthread_t helper;
  if (blocking) launch(group.launches);
  if (!blocking && pthread_create(&helper, NULL, launch, group.launches) == 0) pthread_join(helper, NULL);
  for (int i = 0; i < group.split_count; ++i) deliver_child(group.splitting[i]);
  ncclGroupSimulateEnd(NULL);
  return blocking ? ncclSuccess : ncclInProgress;
}

enum Kind { kCollective, kOverlapping, kPointToPoint };

static int enqueue(enum Kind kind, const void* in, const void* out, size_t count, int type, int op, int other,
                   ncclComm_t comm, void* stream) {
  static const size_t kSizes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
  DIGEST(kind, W(in), W(out), count, type, op, other, W(stream));
  if (comm == NULL || comm->polls_left != 0) return ncclInvalidArgument;
  if (type < 0 || type > 11 || other < 0 || other >= comm->size) return ncclInvalidArgument;
  const size_t bytes = count * kSizes[type];
  if (comm->size == 1 && kind != kPointToPoint) {
    if (in != out && run_copy != NULL) run_copy(comm->device, bytes);
    return ncclSuccess;
  }
  if (!comm->blocking && !comm->is_set_up++ && run_copy != NULL) run_copy(comm->device, kCopiedAtSetUp);
  ncclGroupStart();
  group.blocking = comm->blocking;
  group.launches[comm->device].kernels = kind == kOverlapping ? 2 : 1;
  group.launches[comm->device].duration_ns += (long)bytes;
  return ncclGroupEnd();
}

int ncclAllReduce(const void* in, void* out, size_t count, int type, int op, ncclComm_t comm, void* stream) {
  return enqueue(kCollective, in, out, count, type, op, 0, comm, stream);
}

int ncclAllReduceWithBias(const void* in, void* out, size_t count, int type, int op, ncclComm_t comm,
                          void* stream, const void* bias) {
  DIGEST(W(bias));
  return ncclAllReduce(in, out, count, type, op, comm, stream);
}

int ncclReduceScatter(const void* in, void* out, size_t count, int type, int op, ncclComm_t comm,
                      void* stream) {
  return enqueue(kCollective, in, out, count, type, op, 0, comm, stream);
}

int ncclReduce(const void* in, void* out, size_t count, int type, int op, int root, ncclComm_t comm,
               void* stream) {
  return enqueue(kCollective, in, out, count, type, op, root, comm, stream);
}

int ncclAllGather(const void* in, void* out, size_t count, int type, ncclComm_t comm, void* stream) {
  return enqueue(kOverlapping, in, out, count, type, 0, 0, comm, stream);
}

int ncclAlltoAll(const void* in, void* out, size_t count, int type, ncclComm_t comm, void* stream) {
  return enqueue(kCollective, in, out, count, type, 0, 0, comm, stream);
}

int ncclAllToAll(const void* in, void* out, size_t count, int type, ncclComm_t comm, void* stream) {
  return ncclAlltoAll(in, out, count, type, comm, stream);
}

// Through the exported functions, as RCCL does it.
int ncclAlltoAllv(const void* in, const size_t* in_counts, const size_t* in_offsets, void* out,
                  const size_t* out_counts, const size_t* out_offsets, int type, ncclComm_t comm,
                  void* stream) {
  ncclGroupStart();
  for (int peer = 0; peer < comm->size; ++peer) {
    ncclSend((const char*)in + in_offsets[peer], in_counts[peer], type, peer, comm, stream);
    ncclRecv((char*)out + out_offsets[peer], out_counts[peer], type, peer, comm, stream);
  }
  return ncclGroupEnd();
}

int ncclAllToAllv(const void* in, const size_t* in_counts, const size_t* in_offsets, void* out,
                  const size_t* out_counts, const size_t* out_offsets, int type, ncclComm_t comm,
                  void* stream) {
  return ncclAlltoAllv(in, in_counts, in_offsets, out, out_counts, out_offsets, type, comm, stream);
}

int ncclBroadcast(const void* in, void* out, size_t count, int type, int root, ncclComm_t comm,
                  void* stream) {
  return enqueue(kCollective, in, out, count, type, 0, root, comm, stream);
}

int ncclBcast(void* data, size_t count, int type, int root, ncclComm_t comm, void* stream) {
  return ncclBroadcast(data, data, count, type, root, comm, stream);
}

#ifndef OLD_VERSION
int ncclGather(const void* in, void* out, size_t count, int type, int root, ncclComm_t comm, void* stream) {
  return enqueue(kCollective, in, out, count, type, 0, root, comm, stream);
}
#endif

int ncclScatter(const void* in, void* out, size_t count, int type, int root, ncclComm_t comm, void* stream) {
  return enqueue(kCollective, in, out, count, type, 0, root, comm, stream);
}

int ncclSend(const void* in, size_t count, int type, int peer, ncclComm_t comm, void* stream) {
  return enqueue(kPointToPoint, in, NULL, count, type, 0, peer, comm, stream);
}

int ncclRecv(void* out, size_t count, int type, int peer, ncclComm_t comm, void* stream) {
  return enqueue(kPointToPoint, NULL, out, count, type, 0, peer, comm, stream);
}

int ncclPutSignal(const void* in, size_t count, int type, int peer, void* window, size_t offset, int signal,
                  int context, unsigned flags, ncclComm_t comm, void* stream) {
  DIGEST(W(in), count, type, W(window), offset);
  return ncclSignal(peer, signal, context, flags, comm, stream);
}

int ncclSignal(int peer, int signal, int context, unsigned flags, ncclComm_t comm, void* stream) {
  DIGEST(peer, signal, context, flags, ready(comm)->rank, W(stream));
  return ncclSuccess;
}

int ncclWaitSignal(int count, ncclWaitSignalDesc_t* awaited, ncclComm_t comm, void* stream) {
  DIGEST(count, awaited[0].peer, ready(comm)->rank, W(stream));
  return ncclSuccess;
}
