// One rank whose callbacks call MPI, or leave it by an exception or a longjmp.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <array>
#include <csetjmp>

namespace {

std::array<int, 8> data;
std::jmp_buf escape;

struct Refused {};

void throw_error(MPI_Comm* /*comm*/, int* /*code*/, ...) { throw Refused(); }
void jump_out(MPI_Comm* /*comm*/, int* /*code*/, ...) { std::longjmp(escape, 1); }

void exchange(MPI_Comm comm) {
  MPI_Sendrecv_replace(data.data(), 2, MPI_INT, 0, 0, 0, 0, comm, MPI_STATUS_IGNORE);
}

// The way in which libraries tie a private communicator to the life of the program's.
int free_inner(MPI_Comm /*outer*/, int /*key*/, void* value, void* /*state*/) {
  auto* inner = static_cast<MPI_Comm*>(value);
  exchange(*inner);
  return MPI_Comm_free(inner);
}

void attach(MPI_Comm outer, MPI_Comm* inner) {
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_inner, &key, nullptr);
  MPI_Comm_dup(MPI_COMM_WORLD, inner);
  MPI_Comm_set_attr(outer, key, inner);
}

void handle_errors_with(MPI_Comm_errhandler_function* function) {
  MPI_Errhandler handler{};
  MPI_Comm_create_errhandler(function, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
}

[[gnu::noinline]] void carry_on_deeper_in_the_stack() {
  std::array<int, 4096> large{};
  MPI_Bcast(large.data(), 1, MPI_INT, 0, MPI_COMM_WORLD);
}

void escape_from_calls() {
  constexpr int kAbsentRank = 5;
  handle_errors_with(throw_error);
  for (int i = 0; i < 40; ++i) {
    try {
      MPI_Send(data.data(), 8, MPI_INT, kAbsentRank, 0, MPI_COMM_WORLD);
    } catch (const Refused&) {
      MPI_Barrier(MPI_COMM_WORLD);  // after the exception
    }
  }
  handle_errors_with(jump_out);
  if (setjmp(escape) == 0) MPI_Ssend(data.data(), 8, MPI_INT, kAbsentRank, 0, MPI_COMM_WORLD);
  carry_on_deeper_in_the_stack();
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  std::array<MPI_Comm, 4> comms{};
  MPI_Comm_dup(MPI_COMM_WORLD, comms.data());
  attach(comms[0], &comms[1]);
  attach(comms[1], &comms[2]);
  MPI_Comm_free(comms.data());
  escape_from_calls();
  attach(MPI_COMM_SELF, &comms[3]);
  MPI_Finalize();
}
