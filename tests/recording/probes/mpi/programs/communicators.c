// Three ranks make communicators in many ways. On each, rank 0 of the world sends to rank 2 of the world.
// A message's tag numbers its communicator.
#include "common.h"

static int rank, tag, data[64];

static int rank_of(int world_rank, MPI_Comm comm) {
  int inter, translated;
  MPI_Group world, group;
  MPI_Comm_test_inter(comm, &inter);
  MPI_Comm_group(WORLD, &world);
  (inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &group);
  MPI_Group_translate_ranks(world, 1, &world_rank, group, &translated);
  MPI_Group_free(&world);
  MPI_Group_free(&group);
  return translated;
}

static MPI_Comm use(MPI_Comm comm) {
  ++tag;
  if (rank == 0) MPI_Send(data, 1, MPI_INT, rank_of(2, comm), tag, comm);
  if (rank == 2) MPI_Recv(data, 64, MPI_INT, MPI_ANY_SOURCE, tag, comm, MPI_STATUS_IGNORE);
  return comm;
}

static MPI_Group group_of(int size, const int* ranks) {
  MPI_Group world, group;
  MPI_Comm_group(WORLD, &world);
  MPI_Group_incl(world, size, ranks, &group);
  MPI_Group_free(&world);
  return group;
}

static void copy_and_split(void) {
  MPI_Comm comm;
  MPI_Request request;
  use(WORLD);
  use(reversed_world());
  // Rank 1 is left out of these, and must still agree on the names of later ones.
  MPI_Comm_split(WORLD, rank == 1 ? MPI_UNDEFINED : 0, 0, &comm);
  use(comm);
  for (int twice = 0; twice < 2; ++twice) {
    if (rank != 1) MPI_Comm_create_group(WORLD, group_of(2, (int[]){2, 0}), 7, &comm);
    use(comm);
  }
  for (int twice = 0; twice < 2; ++twice) {
    MPI_Comm_dup(WORLD, &comm);
    use(comm);
    MPI_Comm_free(&comm);
  }
  MPI_Comm_create(WORLD, group_of(3, (int[]){2, 0, 1}), &comm);
  MPI_Comm copy;
  MPI_Comm_idup(use(comm), &copy, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  use(copy);
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &comm);
  use(comm);
}

// Ranks 1 and 0 are one group, and rank 2 the other.
static void join_groups(void) {
  MPI_Comm group, inter, comm;
  MPI_Comm_split(WORLD, rank / 2, -rank, &group);
  MPI_Intercomm_create(group, 0, WORLD, rank < 2 ? 2 : 1, 99, &inter);
  MPI_Comm_dup(use(inter), &comm);
  use(comm);
  MPI_Intercomm_merge(inter, rank < 2, &comm);
  use(comm);
}

static void receive_after_free(void) {
  MPI_Comm comm = reversed_world(), next;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 2) MPI_Irecv(data, 64, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
  if (rank == 0) MPI_Ssend(data, 3, MPI_INT, 0, 50, comm);
  MPI_Comm_free(&comm);
  MPI_Comm_dup(WORLD, &next);
  MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = rank_in(WORLD);
  copy_and_split();
  join_groups();
  receive_after_free();
  MPI_Finalize();
}
