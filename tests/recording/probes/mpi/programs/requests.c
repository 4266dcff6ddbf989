// Two ranks. Both complete three requests with each form of Wait and Test, ignoring the statuses and then
// not. A message with tag N holds N ints. Rank 1 prints how often it called each form.
#include "common.h"

enum Form { kWait, kWaitall, kWaitany, kWaitsome, kTest, kTestall, kTestany, kTestsome, kForms };
static const char* const kNames[] = {"Wait", "Waitall", "Waitany", "Waitsome",
                                     "Test", "Testall", "Testany", "Testsome"};
enum { kRoom = 64, kMany = 3000 };
static int out[kRoom], in[kMany][kRoom], calls[kForms];

// requests[0] is null, so that an index is not also the position of its status. Returns how many completed.
static int complete_some(enum Form form, int done, MPI_Request* requests, MPI_Status* statuses) {
  MPI_Status* status = statuses != NULL ? statuses : MPI_STATUS_IGNORE;
  MPI_Status* array = statuses != NULL ? statuses : MPI_STATUSES_IGNORE;
  int count = 1, indices[4];
  ++calls[form];
  switch (form) {
    case kWait: MPI_Wait(&requests[3 - done], status); return 1;
    case kWaitall: MPI_Waitall(4, requests, array); return 3;
    case kWaitany: MPI_Waitany(4, requests, indices, status); return 1;
    case kWaitsome: MPI_Waitsome(4, requests, &count, indices, array); return count;
    case kTest: MPI_Test(&requests[3 - done], &count, status); return count;
    case kTestall: MPI_Testall(4, requests, &count, array); return 3 * count;
    case kTestany: MPI_Testany(4, requests, indices, &count, status); return count;
    default: MPI_Testsome(4, requests, &count, indices, array); return count;
  }
}

static void post(int rank, int slot, int tag, MPI_Request* request) {
  if (rank == 0) {
    MPI_Isend(out, tag, MPI_INT, 1, tag, WORLD, request);
  } else {
    MPI_Irecv(in[slot], kRoom, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, request);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = rank_in(WORLD);
  static MPI_Request requests[kMany] = {MPI_REQUEST_NULL};
  MPI_Status statuses[4];
  int tag = 0;
  for (int round = 0; round < 2 * kForms; ++round) {
    for (int i = 1; i <= 3; ++i) post(rank, i, ++tag, &requests[i]);
    for (int done = 0; done < 3;) {
      done += complete_some(round / 2, done, requests, round % 2 ? statuses : NULL);
    }
  }
  for (int i = 0; i < kMany; ++i) post(rank, i, i % 7, &requests[i]);
  MPI_Waitall(kMany, requests, MPI_STATUSES_IGNORE);
  ++calls[kWaitall];

  if (rank == 0) {
    MPI_Issend(out, 50, MPI_INT, 1, 50, WORLD, &requests[0]);
    MPI_Request_free(&requests[0]);
  } else {
    MPI_Recv(in[0], kRoom, MPI_INT, 0, 50, WORLD, MPI_STATUS_IGNORE);
    for (int form = 0; form < kForms; ++form) printf("%s=%d\n", kNames[form], calls[form]);
  }
  MPI_Barrier(WORLD);
  MPI_Finalize();
}
