// Runs in which counting messages, or trusting the last record, would give the wrong answer.
// usage: awkward overtake|across_cap|open_wildcard|hang_after_cap|one_stray|cancel
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { kData = 1, kGo = 2, kOther = 3 };

static int small[1];
static int large[2];

static void fill_the_log(void) {
  for (int i = 0; i < 200000; ++i) MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, i % 1000, MPI_COMM_WORLD);
}

static void* send_small_and_block(void* unused) {
  MPI_Ssend(small, 1, MPI_INT, 1, kData, MPI_COMM_WORLD);
  return unused;
}

// The second send starts after the first has arrived, and ends before it does.
static void overtake(int rank) {
  if (rank == 0) {
    pthread_t other;
    pthread_create(&other, NULL, send_small_and_block, NULL);
    MPI_Recv(NULL, 0, MPI_INT, 1, kGo, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(large, 2, MPI_INT, 1, kData, MPI_COMM_WORLD);
    MPI_Send(NULL, 0, MPI_INT, 1, kGo, MPI_COMM_WORLD);
    pthread_join(other, NULL);
    return;
  }
  MPI_Probe(0, kData, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Send(NULL, 0, MPI_INT, 0, kGo, MPI_COMM_WORLD);
  MPI_Recv(NULL, 0, MPI_INT, 0, kGo, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < 2; ++i) MPI_Recv(large, 2, MPI_INT, 0, kData, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// The first message goes to a receive whose completion is not in the log.
static void lose_a_completion(int rank, int source, int dies) {
  if (rank == 0) {
    MPI_Send(small, 1, MPI_INT, 1, kData, MPI_COMM_WORLD);
    MPI_Send(large, 2, MPI_INT, 1, kData, MPI_COMM_WORLD);
    MPI_Send(small, 1, MPI_INT, 1, kOther, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    return;
  }
  MPI_Request request;
  MPI_Irecv(small, 1, MPI_INT, source, kData, MPI_COMM_WORLD, &request);
  MPI_Recv(large, 2, MPI_INT, 0, kData, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Recv(large, 2, MPI_INT, 0, kOther, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  if (dies) raise(SIGKILL);
  fill_the_log();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void hang_after_cap(int rank) {
  fill_the_log();
  MPI_Barrier(MPI_COMM_WORLD);
  for (int found = 0; rank == 0 && !found; usleep(1000)) {
    MPI_Iprobe(1, kData, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
  pause();
}

// Every rank but the last waits for messages that the last never sends.
static void one_stray(int rank, int size) {
  MPI_Request requests[4];
  MPI_Status statuses[4];
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == size - 1) pause();
  for (int i = 0; i < 4; ++i) MPI_Irecv(NULL, 0, MPI_INT, size - 1, i, MPI_COMM_WORLD, &requests[i]);
  MPI_Waitall(4, requests, statuses);
}

// Of the messages with one tag, the receiver may or may not get the first. Two others have tags of their own.
static void cancel(int rank) {
  int cancelled = 0;
  if (rank == 0) {
    MPI_Request request;
    MPI_Status status;
    MPI_Isend(small, 1, MPI_INT, 1, kData, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    MPI_Send(&cancelled, 1, MPI_INT, 1, kGo, MPI_COMM_WORLD);
    MPI_Send(large, 2, MPI_INT, 1, kData, MPI_COMM_WORLD);
    MPI_Send(small, 1, MPI_INT, 1, kOther, MPI_COMM_WORLD);
    return;
  }
  MPI_Recv(&cancelled, 1, MPI_INT, 0, kGo, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = cancelled; i < 2; ++i)
    MPI_Recv(large, 2, MPI_INT, 0, kData, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Recv(small, 1, MPI_INT, 0, kOther, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  int provided = 0;
  int rank = 0;
  int size = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (strcmp(argv[1], "overtake") == 0) overtake(rank);
  if (strcmp(argv[1], "across_cap") == 0) lose_a_completion(rank, 0, 0);
  if (strcmp(argv[1], "open_wildcard") == 0) lose_a_completion(rank, MPI_ANY_SOURCE, 1);
  if (strcmp(argv[1], "hang_after_cap") == 0) hang_after_cap(rank);
  if (strcmp(argv[1], "one_stray") == 0) one_stray(rank, size);
  if (strcmp(argv[1], "cancel") == 0) cancel(rank);
  MPI_Finalize();
  return 0;
}
