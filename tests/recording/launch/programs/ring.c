/* usage: ring ROUNDS [ENDING]
 *
 * In each round every rank passes 8 bytes to the next. Then, by ENDING:
 *   kill, segv, term, abort   the last rank dies that way while the others wait for it
 *   hang                      every rank waits for a message with tag 77 that nobody sends
 *   pause                     every rank waits for a file named "go", and does the rounds again
 *   fail                      every rank finishes, and rank 0 exits with 3
 * Before it hangs or pauses, a rank writes its launcher's process id and its own to "ready-RANK". */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, size;

static void exchange(long rounds) {
  double out = 1, in = 0;
  for (long round = 0; round < rounds; ++round) {
    MPI_Sendrecv(&out, 1, MPI_DOUBLE, (rank + 1) % size, 0, &in, 1, MPI_DOUBLE, (rank + size - 1) % size, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

static void announce(void) {
  char name[32];
  snprintf(name, sizeof name, "ready-%d", rank);
  FILE* file = fopen(name, "w");
  fprintf(file, "%d %d\n", getppid(), getpid());
  fclose(file);
}

static void wait_for_ever(void) {
  int never = 0;
  MPI_Recv(&never, 1, MPI_INT, (rank + 1) % size, 77, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void die(const char* how) {
  if (rank != size - 1) wait_for_ever();
  if (strcmp(how, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 5);
  /* MPI's own handler would spend seconds on a backtrace. */
  signal(SIGSEGV, SIG_DFL);
  if (strcmp(how, "segv") == 0) raise(SIGSEGV);
  raise(strcmp(how, "term") == 0 ? SIGTERM : SIGKILL);
}

int main(int argc, char** argv) {
  const long rounds = atol(argv[1]);
  const char* ending = argc > 2 ? argv[2] : "";
  const int fails = strcmp(ending, "fail") == 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  exchange(rounds);
  if (strcmp(ending, "hang") == 0) {
    announce();
    wait_for_ever();
  } else if (strcmp(ending, "pause") == 0) {
    announce();
    while (access("go", F_OK) != 0) usleep(10000);
    exchange(rounds);
  } else if (*ending != '\0' && !fails) {
    die(ending);
  }
  MPI_Finalize();
  if (rank == 0) puts("finished");
  return fails && rank == 0 ? 3 : 0;
}
