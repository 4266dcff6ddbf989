// Multiplies two matrices with a kernel library, on an NVIDIA GPU. For AMD's, the calls of cuda* become hip*.
//
//   strait library build examples/library/logic gemms --arch sm_90
//   nvcc sgemm.c -lstrait_library -o sgemm && ./sgemm gemms
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <strait/library.h>

enum { M = 300, N = 200, K = 100 };

static int fail(const char* cause) {
  fprintf(stderr, "sgemm: %s\n", cause);
  return 1;
}

int main(int argc, char** argv) {
  if (argc != 2) return fail("give the folder of a library");
  strait_library* library = NULL;
  if (strait_library_open(argv[1], &library) != STRAIT_LIBRARY_OK) return fail(strait_library_last_error());

  void* memory = NULL;
  if (cudaMallocManaged(&memory, (M * K + K * N + M * N) * sizeof(float), cudaMemAttachGlobal) !=
      cudaSuccess) {
    return fail("cannot allocate memory on a GPU");
  }
  float* a = memory;
  float* b = a + M * K;
  float* d = b + K * N;
  for (int i = 0; i < M * K; ++i) a[i] = 2;
  for (int i = 0; i < K * N; ++i) b[i] = 3;

  // What is left at zero means float, no transposes and a beta of 0.
  const strait_library_problem problem = {.struct_size = sizeof problem,
                                          .m = M,
                                          .n = N,
                                          .k = K,
                                          .batch = 1,
                                          .lda = M,
                                          .ldb = K,
                                          .ldd = M,
                                          .alpha = {1}};
  const strait_library_operands operands = {.struct_size = sizeof operands, .a = a, .b = b, .d = d};
  if (strait_library_launch(library, &problem, NULL, &operands, NULL) != STRAIT_LIBRARY_OK) {
    return fail(strait_library_last_error());
  }
  if (cudaDeviceSynchronize() != cudaSuccess) return fail("the kernel failed");
  printf("the last element is %g, and should be %d\n", d[M * N - 1], 2 * 3 * K);

  strait_library_close(library);
  cudaFree(memory);
  return 0;
}
