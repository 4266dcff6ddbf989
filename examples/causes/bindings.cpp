// Open MPI's C++ bindings are inline functions, so both calls are made from one line of its headers. Rank 0
// sleeps between them.
#include <mpi.h>
#include <unistd.h>

int main(int argc, char** argv) {
  MPI::Init(argc, argv);
  const MPI::Intracomm world = MPI::COMM_WORLD;
  const int one = 1;
  int result = 0;
  for (int step = 0; step < 10; ++step) {
    world.Allreduce(&one, &result, 1, MPI::INT, MPI::SUM);
    if (world.Get_rank() == 0) usleep(60000);               // the cause
    world.Allreduce(&one, &result, 1, MPI::INT, MPI::MAX);  // the late call
  }
  MPI::Finalize();
}
