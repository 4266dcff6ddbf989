// worker SIZE RANK [END]: a rank of one NCCL communicator, which reduces RANK + 1 times, and has a child as a
// data loader is. END is an exit status, "kill", or "skip" to exit with 3 before NCCL. worker spawn SIZE...:
// forks the ranks of a communicator of the first size, the last rank first and without any variable. With a
// second size, they form only the rows and columns of a grid.
#include <signal.h>
#include <strait/regions.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../probes/ccl/programs/common.h"

static ncclComm_t join(int name, int size, int rank) {
  const ncclUniqueId id = {{(char)name}};
  ncclComm_t comm = NULL;
  OK(ncclCommInitRank(&comm, size, id, rank));
  return comm;
}

static void mark(const char* name) {
  strait_region_begin(name);
  strait_region_end();
}

static void work(ncclComm_t comm, int rank) {
  if (fork() == 0) {
    mark("loader");
    _exit(0);
  }
  wait(NULL);
  for (int i = 0; i <= rank; ++i) OK(ncclAllReduce(IN, OUT, 1, ncclInt8, ncclSum, comm, STREAM));
}

static void spawn(int columns, int rows) {
  mark("parent");
  for (int rank = columns * rows - 1; rank >= 0; --rank) {
    if (fork() != 0) continue;
    if (rows > 1) join(100 + rank % columns, rows, rank / columns);
    work(join(rank / columns, columns, rank % columns), rank);
    _exit(0);
  }
  while (waitpid(-1, NULL, 0) > 0) {
  }
}

int main(int argc, char** argv) {
  if (strcmp(argv[1], "spawn") == 0) {
    spawn(atoi(argv[2]), argc > 3 ? atoi(argv[3]) : 1);
    return 0;
  }
  const char* end = argc > 3 ? argv[3] : "0";
  if (strcmp(end, "skip") == 0) return 3;
  work(join(0, atoi(argv[1]), atoi(argv[2])), atoi(argv[2]));
  if (strcmp(end, "kill") == 0) raise(SIGKILL);
  return atoi(end);
}
