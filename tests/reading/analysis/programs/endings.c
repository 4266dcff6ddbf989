// usage: endings fail | loop | poll | recurse DEPTH | orphan | late_orphan | exec
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <strait/regions.h>
#include <string.h>
#include <unistd.h>

static void mark(const char* name) { fclose(fopen(name, "w")); }

static void await(const char* name) {
  while (access(name, F_OK) != 0) usleep(1000);
}

static void recurse(int depth) {
  strait_region_begin("recurse");
  if (depth > 0) recurse(depth - 1);
  if (depth == 0) usleep(100000);
  strait_region_end();
}

// Each range starts a new run of polls in the log.
static void poll_for_ever(int peer) {
  MPI_Request request;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Irecv(NULL, 0, MPI_INT, peer, 0, MPI_COMM_WORLD, &request);
  for (int done = 0; !done; usleep(1000)) {
    strait_region_begin("poll");
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    strait_region_end();
  }
}

// The parent exits once the child has begun to record, or at once. The child goes on when it is told to.
static int leave_an_orphan(int is_late) {
  if (fork() != 0) {
    if (!is_late) await("begun");
    return 0;
  }
  fclose(stdout);
  fclose(stderr);
  if (is_late) await("go");
  for (int step = 0; step < 1000; ++step) {
    strait_region_begin("step");
    if (step == 10) mark("begun");
    if (step == 10) await("go");
    strait_region_end();
  }
  mark("ended");
  return 0;
}

int main(int argc, char** argv) {
  if (strcmp(argv[1], "exec") == 0) {
    strait_region_begin("left open");
    return execlp("sleep", "sleep", "1", NULL);
  }
  if (strstr(argv[1], "orphan") != NULL) return leave_an_orphan(strcmp(argv[1], "late_orphan") == 0);
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "recurse") == 0) recurse(atoi(argv[2]));
  for (int step = 0; strcmp(argv[1], "loop") == 0; ++step) {
    usleep(rank == 1 ? 20000 : 2000);
    MPI_Barrier(MPI_COMM_WORLD);
    if (step == 10) mark("begun");
  }
  if (strcmp(argv[1], "poll") == 0) poll_for_ever(1 - rank);
  MPI_Finalize();
  return strcmp(argv[1], "fail") == 0;
}
