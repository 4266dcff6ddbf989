// Two ranks that never call MPI_Init. Their first session ends while the second is in use.
#include "common.h"

static void exchange(MPI_Session session, const char* name) {
  MPI_Group all, reversed;
  MPI_Comm comm;
  int data[2] = {0};
  MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
  MPI_Group_incl(all, 2, (int[]){1, 0}, &reversed);
  MPI_Comm_create_from_group(reversed, name, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  if (rank_in(comm) == 1) {
    MPI_Send(data, 2, MPI_INT, 0, 0, comm);
  } else {
    MPI_Recv(data, 2, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
  }
  MPI_Comm_free(&comm);
  MPI_Group_free(&reversed);
  MPI_Group_free(&all);
}

int main(void) {
  MPI_Session first, second;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &first);
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &second);
  exchange(first, "first");
  CHECK(MPI_Session_finalize(&first) == MPI_SUCCESS);
  exchange(second, "second");
  CHECK(MPI_Session_finalize(&second) == MPI_SUCCESS);
}
