// The teams and signals of OpenSHMEM 1.5, which Open MPI declares but does not implement. The process is PE 5
// of 8. With -DPROGRAM this is a program that uses them.
#include <stddef.h>
#include <stdint.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

typedef struct {
  int first, stride, size;
} Team;

#ifndef PROGRAM
static Team world = {0, 1, 8};
static Team split;
Team* SHMEM_TEAM_WORLD = &world;
#define BODY(...) \
  { __VA_ARGS__; }
#else
extern Team* SHMEM_TEAM_WORLD;
#define BODY(...) ;
#endif

// clang-format off
void shmem_init(void) BODY()
void shmem_finalize(void) BODY()
int shmem_my_pe(void) BODY(return 5)
int shmem_n_pes(void) BODY(return 8)
int shmem_team_n_pes(Team* team) BODY(return team != NULL ? team->size : -1)
int shmem_team_my_pe(Team* team) BODY(return (5 - team->first) / team->stride)
int shmem_team_translate_pe(Team* team, int pe, Team* to) BODY(return to == &world ? team->first + pe * team->stride : -1)
int shmem_team_split_strided(Team* parent, int first, int stride, int size, void* settings, long mask, Team** made) BODY(split = (Team){first, stride, size}; *made = first + stride * (size - 1) >= 5 ? &split : NULL; return 0)
void shmem_team_destroy(Team* team) BODY()
int shmem_team_sync(Team* team) BODY(return 0)
void shmem_barrier_all(void) BODY()
int shmem_team_create_ctx(Team* team, long options, void** context) BODY(*context = team + 1; return 0)
int shmem_ctx_create(long options, void** context) BODY(return 0)
void shmem_ctx_destroy(void* context) BODY()
void shmem_ctx_int_put_signal(void* context, int* to, const int* from, size_t count, uint64_t* at, uint64_t signal, int operation, int pe) BODY()
void shmem_ctx_putmem(void* context, void* to, const void* from, size_t bytes, int pe) BODY()
int shmem_int_broadcast(Team* team, int* to, const int* from, size_t count, int root) BODY(return root >= team->size)
int shmem_alltoallsmem(Team* team, void* to, const void* from, ptrdiff_t a, ptrdiff_t b, size_t bytes) BODY(return 0)
int shmem_complexd_sum_reduce(Team* team, void* to, const void* from, size_t count) BODY(return 0)

#ifdef PROGRAM
int main(void) {
  Team odd = {1, 2, 4};
  void* context;
  shmem_init();
  shmem_team_create_ctx(&odd, 0, &context);
  shmem_ctx_int_put_signal(context, NULL, NULL, 10, NULL, 1, 0, 3);
  shmem_ctx_putmem(context, NULL, NULL, 2, 1);
  shmem_ctx_destroy(context);
  shmem_ctx_create(0, &context);  // the same handle again
  shmem_ctx_putmem(context, NULL, NULL, 1, 1);
  shmem_int_broadcast(&odd, NULL, NULL, 3, 2);
  shmem_int_broadcast(&odd, NULL, NULL, 100, 0);
  shmem_int_broadcast(&odd, NULL, NULL, 1000, 4);  // fails
  shmem_alltoallsmem(&odd, NULL, NULL, 2, 2, 5);
  shmem_complexd_sum_reduce(&odd, NULL, NULL, 2);
  Team* upper;
  shmem_team_split_strided(SHMEM_TEAM_WORLD, 4, 1, 4, NULL, 0, &upper);
  shmem_team_sync(upper);
  shmem_team_destroy(upper);
  shmem_barrier_all();
  shmem_team_split_strided(SHMEM_TEAM_WORLD, 4, 1, 4, NULL, 0, &upper);  // the same handle and members again
  shmem_int_broadcast(upper, NULL, NULL, 0, 2);
  shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 4, NULL, 0, &upper);  // without this PE
  shmem_finalize();
  return 0;
}
#endif
