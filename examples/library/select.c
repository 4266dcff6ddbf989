// Says which kernel a library has for a square SGEMM, on this machine's GPU or on a named target.
//
//   cc select.c -lstrait_library -o select && ./select LIBRARY 4096 gfx90a
#include <stdio.h>
#include <stdlib.h>
#include <strait/library.h>

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    fprintf(stderr, "usage: select LIBRARY SIZE [TARGET]\n");
    return 2;
  }
  strait_library_problem problem = {.struct_size = sizeof problem, .batch = 1, .alpha = {1}};
  problem.m = problem.n = problem.k = problem.lda = problem.ldb = problem.ldd = strtoull(argv[2], NULL, 10);
  strait_library_device device = {.struct_size = sizeof device};
  if (argc == 4) snprintf(device.target, sizeof device.target, "%s", argv[3]);

  strait_library* library = NULL;
  const strait_library_solution* solution = NULL;
  strait_library_status status = strait_library_open(argv[1], &library);
  if (status == STRAIT_LIBRARY_OK && argc == 3) status = strait_library_current_device(library, &device);
  if (status == STRAIT_LIBRARY_OK) status = strait_library_select(library, &problem, &device, &solution);
  if (status == STRAIT_LIBRARY_OK) {
    printf("%s: %s, with a tile of %u by %u\n", device.target, solution->name, solution->tile_m,
           solution->tile_n);
  } else {
    fprintf(stderr, "select: %s\n", strait_library_last_error());
  }
  strait_library_close(library);
  return status == STRAIT_LIBRARY_OK ? 0 : 1;
}
