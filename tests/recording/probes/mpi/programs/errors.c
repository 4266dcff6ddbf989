// One rank makes calls that fail, and prints the class of each error.
#include <errno.h>

#include "common.h"

static int out[8], in[8], handled;

static void count_error(MPI_Comm* comm, int* code, ...) { ++handled; }

static void show(const char* name, int code) {
  int error_class;
  MPI_Error_class(code, &error_class);
  printf("%s=%d\n", name, error_class);
}

static void fail(void) {
  MPI_Request request;
  MPI_Comm null = MPI_COMM_NULL;
  show("rank", MPI_Send(out, 8, MPI_INT, 5, 0, WORLD));
  show("tag", MPI_Send(out, 8, MPI_INT, 0, -5, WORLD));
  show("count", MPI_Send(out, -1, MPI_INT, 0, 0, WORLD));
  show("type", MPI_Send(out, 8, MPI_DATATYPE_NULL, 0, 0, WORLD));
  show("communicator", MPI_Send(out, 8, MPI_INT, 0, 0, null));
  show("request", MPI_Issend(out, 8, MPI_INT, 5, 0, WORLD, &request));
  show("root", MPI_Bcast(out, 8, MPI_INT, 5, WORLD));
  show("collective", MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, null));
  show("free", MPI_Comm_free(&null));
  MPI_File file;
  show("file", MPI_File_open(WORLD, "absent/file", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
}

static void truncate_message(void) {
  MPI_Request request;
  MPI_Isend(out, 8, MPI_INT, 0, 0, WORLD, &request);
  printf("truncated=%d\n", MPI_Recv(in, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// The probe has work to do here: a new call site, communicator and type, and enough calls for new chunks.
static void watch_errno(void) {
  int changed = 0;
  for (int i = 0; i < 20000; ++i) {
    errno = EDOM;
    MPI_Rsend(out, 1, MPI_SHORT, MPI_PROC_NULL, i, MPI_COMM_SELF);
    changed += errno != EDOM;
  }
  printf("errno changed=%d\n", changed);
}

// The probe's own questions about a null handle would run the handler too.
static void count_handler_runs(void) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(count_error, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  MPI_Bsend(out, 1, MPI_DATATYPE_NULL, MPI_PROC_NULL, 0, WORLD);
  MPI_Barrier(MPI_COMM_NULL);
  printf("handled=%d\n", handled);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  fail();
  fprintf(stderr, "returned %d\n", MPI_Ssend(out, 8, MPI_INT, 5, 0, WORLD));
  truncate_message();
  watch_errno();
  count_handler_runs();
  MPI_Finalize();
}
