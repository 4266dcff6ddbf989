// Linked many times, this makes a program of many compilation units with eight call sites each. One copy is
// compiled with -DMAIN.
#include <mpi.h>
#include <stddef.h>

extern void (*steps[])(void);
extern int step_count;

#ifdef MAIN
void (*steps[100000])(void);
int step_count;

int main(void) {
  MPI_Init(NULL, NULL);
  for (int i = 0; i < step_count; ++i) steps[i]();
  return MPI_Finalize();
}
#else
#define TWICE(statement) statement, statement

static void step(void) { TWICE(TWICE(TWICE(MPI_Barrier(MPI_COMM_WORLD)))); }

__attribute__((constructor)) static void enrol(void) { steps[step_count++] = step; }
#endif
