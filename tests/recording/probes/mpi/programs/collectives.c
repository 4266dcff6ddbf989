// Three ranks call every collective in each of its forms. test_collectives.py lists them in the same order.
// Wherever MPI ignores an argument, it gets one that cannot be read.
#include "common.h"

#if HAS_MPI_4
#define PERSISTENT(name, ...)                              \
  MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request); \
  MPI_Start(&request);                                     \
  MPI_Wait(&request, MPI_STATUS_IGNORE);                   \
  MPI_Request_free(&request)
#else
#define PERSISTENT(...)
#endif

#define EVERY_FORM(name, nonblocking_name, ...)    \
  do {                                             \
    MPI_Request request;                           \
    MPI_##name(__VA_ARGS__);                       \
    MPI_##nonblocking_name(__VA_ARGS__, &request); \
    MPI_Wait(&request, MPI_STATUS_IGNORE);         \
    PERSISTENT(name, __VA_ARGS__);                 \
  } while (0)

static int out[256], in[256];
static const int kRising[] = {1, 2, 3}, kPlaces[] = {0, 16, 32, 48}, kBytePlaces[] = {0, 64, 128};
static const MPI_Aint kAddresses[] = {0, 64, 128, 192};
static int* const kBadArray = (int*)8;
// MPICH's layer for the standard ABI reads every datatype in order to convert it.
#ifdef MPI_ABI_VERSION
#define BAD_TYPE MPI_DATATYPE_NULL
#else
#define BAD_TYPE ((MPI_Datatype)0x7008)
#endif
enum { kBadCount = 12345 };

// The root is rank 0 of the communicator.
static void with_two_buffers(MPI_Comm comm) {
  const int me = rank_in(comm), mine = me + 1, all_mine[] = {mine, mine, mine};
  const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT}, my_types[] = {types[me], types[me], types[me]};
  EVERY_FORM(Barrier, Ibarrier, comm);
  EVERY_FORM(Bcast, Ibcast, in, 5, MPI_INT, 0, comm);
  EVERY_FORM(Gather, Igather, out, 2, MPI_INT, in, 2, MPI_INT, 0, comm);
  EVERY_FORM(Gatherv, Igatherv, out, mine, MPI_INT, in, kRising, kPlaces, MPI_INT, 0, comm);
  EVERY_FORM(Scatter, Iscatter, out, 2, MPI_INT, in, 2, MPI_INT, 0, comm);
  EVERY_FORM(Scatterv, Iscatterv, out, kRising, kPlaces, MPI_INT, in, mine, MPI_INT, 0, comm);
  EVERY_FORM(Allgather, Iallgather, out, 2, MPI_INT, in, 2, MPI_INT, comm);
  EVERY_FORM(Allgatherv, Iallgatherv, out, mine, MPI_INT, in, kRising, kPlaces, MPI_INT, comm);
  EVERY_FORM(Alltoall, Ialltoall, out, 2, MPI_INT, in, 2, MPI_INT, comm);
  EVERY_FORM(Alltoallv, Ialltoallv, out, kRising, kPlaces, MPI_INT, in, all_mine, kPlaces, MPI_INT, comm);
  EVERY_FORM(Alltoallw, Ialltoallw, out, kRising, kBytePlaces, types, in, all_mine, kBytePlaces, my_types,
             comm);
  EVERY_FORM(Reduce, Ireduce, out, in, 3, MPI_INT, MPI_SUM, 0, comm);
  EVERY_FORM(Allreduce, Iallreduce, out, in, 3, MPI_INT, MPI_SUM, comm);
  EVERY_FORM(Scan, Iscan, out, in, 3, MPI_INT, MPI_SUM, comm);
  EVERY_FORM(Exscan, Iexscan, out, in, 3, MPI_INT, MPI_SUM, comm);
  EVERY_FORM(Reduce_scatter, Ireduce_scatter, out, in, kRising, MPI_INT, MPI_SUM, comm);
  EVERY_FORM(Reduce_scatter_block, Ireduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM, comm);
}

static void in_place(MPI_Comm comm) {
  const int me = rank_in(comm), mine = me + 1, twos[] = {2, 2, 2};
  const MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT};
  if (me == 0) {
    MPI_Gather(MPI_IN_PLACE, kBadCount, BAD_TYPE, in, 2, MPI_INT, 0, comm);
    MPI_Gatherv(MPI_IN_PLACE, kBadCount, BAD_TYPE, in, kRising, kPlaces, MPI_INT, 0, comm);
    MPI_Scatter(out, 2, MPI_INT, MPI_IN_PLACE, kBadCount, BAD_TYPE, 0, comm);
    MPI_Scatterv(out, kRising, kPlaces, MPI_INT, MPI_IN_PLACE, kBadCount, BAD_TYPE, 0, comm);
    MPI_Reduce(MPI_IN_PLACE, in, 3, MPI_INT, MPI_SUM, 0, comm);
  } else {
    MPI_Gather(out, 2, MPI_INT, NULL, kBadCount, BAD_TYPE, 0, comm);
    MPI_Gatherv(out, mine, MPI_INT, NULL, kBadArray, kBadArray, BAD_TYPE, 0, comm);
    MPI_Scatter(NULL, kBadCount, BAD_TYPE, in, 2, MPI_INT, 0, comm);
    MPI_Scatterv(NULL, kBadArray, kBadArray, BAD_TYPE, in, mine, MPI_INT, 0, comm);
    MPI_Reduce(out, NULL, 3, MPI_INT, MPI_SUM, 0, comm);
  }
  MPI_Allgather(MPI_IN_PLACE, kBadCount, BAD_TYPE, in, 2, MPI_INT, comm);
  MPI_Allgatherv(MPI_IN_PLACE, kBadCount, BAD_TYPE, in, kRising, kPlaces, MPI_INT, comm);
  MPI_Alltoall(MPI_IN_PLACE, kBadCount, BAD_TYPE, in, 2, MPI_INT, comm);
  MPI_Alltoallv(MPI_IN_PLACE, kBadArray, kBadArray, BAD_TYPE, in, twos, kPlaces, MPI_INT, comm);
  MPI_Alltoallw(MPI_IN_PLACE, kBadArray, kBadArray, NULL, in, twos, kBytePlaces, types, comm);
  MPI_Reduce_scatter(MPI_IN_PLACE, in, kRising, MPI_INT, MPI_SUM, comm);
  in[0] = mine;
  MPI_Allreduce(MPI_IN_PLACE, in, 3, MPI_INT, MPI_SUM, comm);
  CHECK(in[0] == 6);
}

// Ranks 0 and 1 are one group and rank 2 the other. The root is rank 0.
static void between_groups(int rank) {
  MPI_Comm group, comm;
  MPI_Comm_split(WORLD, rank / 2, 0, &group);
  MPI_Intercomm_create(group, 0, WORLD, rank < 2 ? 2 : 0, 1, &comm);
  const int root = rank == 0 ? MPI_ROOT : rank == 1 ? MPI_PROC_NULL : 0;
  MPI_Bcast(in, 5, MPI_INT, root, comm);
  MPI_Gather(out, 2, MPI_INT, in, 2, MPI_INT, root, comm);
  MPI_Scatterv(out, rank == 0 ? &kRising[2] : NULL, kPlaces, MPI_INT, in, 3, MPI_INT, root, comm);
  MPI_Reduce(out, in, 3, MPI_INT, MPI_SUM, root, comm);
  MPI_Allgather(out, 2, MPI_INT, in, 2, MPI_INT, comm);
  MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, comm);
  MPI_Allreduce(out, in, 3, MPI_INT, MPI_SUM, comm);
  MPI_Reduce_scatter_block(out, in, rank < 2 ? 2 : 4, MPI_INT, MPI_SUM, comm);
}

// The ranks lie on a line whose ends are open.
static void on_a_grid(int rank) {
  MPI_Comm comm;
  MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){0}, 0, &comm);
  const int neighbours_sizes[] = {rank, rank + 2}, down_and_up[] = {1, 2}, from_below_and_above[] = {2, 1};
  const MPI_Datatype types[] = {MPI_SHORT, MPI_SHORT};
  EVERY_FORM(Neighbor_allgather, Ineighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, comm);
  EVERY_FORM(Neighbor_allgatherv, Ineighbor_allgatherv, out, rank + 1, MPI_INT, in, neighbours_sizes, kPlaces,
             MPI_INT, comm);
  EVERY_FORM(Neighbor_alltoall, Ineighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, comm);
  EVERY_FORM(Neighbor_alltoallv, Ineighbor_alltoallv, out, down_and_up, kPlaces, MPI_INT, in,
             from_below_and_above, kPlaces, MPI_INT, comm);
  EVERY_FORM(Neighbor_alltoallw, Ineighbor_alltoallw, out, down_and_up, kAddresses, types, in,
             from_below_and_above, kAddresses, types, comm);
}

// Rank 0 is the centre of a star, whose edges in the distributed graph only point outwards.
static void on_graphs(int rank) {
  MPI_Comm comm;
  MPI_Graph_create(WORLD, 3, (int[]){2, 3, 4}, (int[]){1, 2, 0, 0}, 0, &comm);
  MPI_Neighbor_alltoall(out, 2, MPI_INT, in, 2, MPI_INT, comm);
  MPI_Dist_graph_create_adjacent(WORLD, rank != 0, (int[]){0}, MPI_UNWEIGHTED, rank == 0 ? 2 : 0,
                                 (int[]){1, 2}, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm);
  MPI_Neighbor_alltoall(out, 2, MPI_INT, in, 2, MPI_INT, comm);
  MPI_Neighbor_allgather(out, 2, MPI_INT, in, 2, MPI_INT, comm);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm reversed = reversed_world();
  with_two_buffers(reversed);
  in_place(reversed);
  between_groups(rank_in(WORLD));
  on_a_grid(rank_in(WORLD));
  on_graphs(rank_in(WORLD));
  MPI_Finalize();
}
