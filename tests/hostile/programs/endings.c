// MPI programs that begin and end in ways that have cost other tools their data.
// usage: endings early|unfinalised|abort
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <strait/regions.h>
#include <string.h>

static void send_to_nobody(int count) {
  for (int i = 0; i < count; ++i) MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, i, MPI_COMM_WORLD);
}

static void last_words(int signal_number) {
  send_to_nobody(1);
  signal(signal_number, SIG_DFL);
  abort();
}

static int abort_inside_mpi(MPI_Comm comm, int key, void* value, void* state) { abort(); }

int main(int argc, char** argv) {
  const int early = strcmp(argv[1], "early") == 0;
  strait_region_begin("whole");
  for (int i = 0; early && i < 100000; ++i) {
    strait_region_begin("before MPI");
    strait_region_end();
  }
  MPI_Init(&argc, &argv);
  send_to_nobody(early ? 100000 : 10);
  if (strcmp(argv[1], "unfinalised") == 0) exit(0);
  if (strcmp(argv[1], "abort") == 0) {
    int key = 0;
    signal(SIGABRT, last_words);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, abort_inside_mpi, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  }
  MPI_Finalize();
  strait_region_end();
  return 0;
}
