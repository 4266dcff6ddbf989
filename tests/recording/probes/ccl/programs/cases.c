// cases NAME: one of the functions below, in one process.
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

static ncclComm_t pair[2];

static int reduce(size_t bytes, ncclComm_t comm) {
  return ncclAllReduce(IN, OUT, bytes, ncclInt8, ncclSum, comm, STREAM);
}

static void types(void) {
  for (int type = 0; type < 12; ++type) OK(ncclAllReduce(IN, OUT, 1, type, type % 6, pair[0], STREAM));
  OK(ncclAllGather(IN, OUT, (size_t)1 << 33U, ncclFloat64, pair[1], STREAM));
}

static void* reduce_alone(void* unused) {
  OK(reduce(4, pair[0]));
  return unused;
}

static void groups(void) {
  EXPECT(ncclInvalidUsage, ncclGroupEnd());
  OK(reduce(1, pair[0]));
  OK(ncclGroupStart());
  OK(reduce(2, pair[0]));
  OK(ncclGroupStart());
  OK(reduce(3, pair[1]));
  OK(ncclGroupEnd());
  pthread_t other;
  EXPECT(0, pthread_create(&other, NULL, reduce_alone, NULL));
  pthread_join(other, NULL);
  OK(reduce(5, pair[1]));
  OK(ncclGroupEnd());
  OK(ncclGroupStart());
  OK(reduce(6, pair[0]));
  OK(ncclGroupSimulateEnd(OUT));
  OK(reduce(7, pair[0]));
  OK(reduce(8, pair[0]));
}

static void errors(void) {
  errno = EDOM;
  EXPECT(ncclInvalidArgument, reduce(8, NULL));
  EXPECT(ncclInvalidArgument, ncclAllReduce(IN, OUT, 8, 99, ncclSum, pair[0], STREAM));
  EXPECT(ncclInvalidArgument, ncclAllReduce(IN, OUT, 8, -1, -1, pair[0], STREAM));
  EXPECT(ncclInvalidArgument, ncclSend(IN, 8, ncclInt8, 2, pair[0], STREAM));
  OK(reduce(100, pair[0]));
  EXPECT(ncclInvalidArgument, ncclCommInitAll(NULL, 2, NULL));
  ncclComm_t unmade = NULL;
  EXPECT(ncclInvalidArgument, ncclCommInitRankScalable(&unmade, 2, 0, 0, NULL, NULL));
  EXPECT(ncclInvalidArgument, ncclCommSplit(NULL, 0, 0, &unmade, NULL));
  OK(ncclCommDestroy(NULL));
  EXPECT(EDOM, errno);
}

static void nonblocking(void) {
  OK(ncclCommAbort(start_without_blocking(4)));
  double_set_device(3);
  ncclComm_t comm = start_without_blocking(4);
  EXPECT(ncclInvalidArgument, reduce(1, comm));
  wait_until_ready(comm);
  EXPECT(ncclInProgress, reduce(2, comm));

  // Two splits through one variable, and one through memory that is gone before the handle is used.
  ncclComm_t* place = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ncclComm_t children[3];
  for (int i = 0; i < 3; ++i) {
    EXPECT(ncclInProgress, ncclCommSplit(comm, 0, 0, place, NULL));
    wait_until_ready(comm);
    children[i] = *place;
    if (i == 1) EXPECT(ncclInProgress, reduce(4, children[1]));
  }
  munmap(place, 4096);
  EXPECT(ncclInProgress, reduce(3, children[0]));
  EXPECT(ncclInProgress, reduce(5, children[2]));
}

static void grouped_split(void) {
  ncclComm_t halves[2];
  OK(ncclGroupStart());
  for (int rank = 0; rank < 2; ++rank) OK(ncclCommSplit(pair[rank], rank, 0, &halves[rank], NULL));
  OK(ncclGroupEnd());
  for (int rank = 0; rank < 2; ++rank) OK(reduce(1 + rank, halves[rank]));
}

// The allocator gives the freed handle's address to one that is made behind Strait's back.
static void reused_handle(void) {
  OK(reduce(1, pair[1]));
  OK(ncclCommDestroy(pair[1]));
  const int device = 5;
  ncclComm_t unseen = NULL;
  OK(pncclCommInitAll(&unseen, 1, &device));
  EXPECT(pair[1], unseen);
  OK(reduce(2, unseen));
}

static void forked(void) {
  OK(reduce(1, pair[0]));
  if (fork() == 0) _exit(reduce(2, pair[1]));
  int status = 1;
  wait(&status);
  EXPECT(0, status);
}

int main(int argc, char** argv) {
  const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {{"types", types},
               {"groups", groups},
               {"errors", errors},
               {"nonblocking", nonblocking},
               {"grouped_split", grouped_split},
               {"reused_handle", reused_handle},
               {"forked", forked}};
  OK(ncclCommInitAll(pair, 2, NULL));
  for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
    if (argc != 2 || strcmp(argv[1], cases[i].name) != 0) continue;
    cases[i].run();
    return 0;
  }
  return 2;
}
