// Launches two kernels in each of three contexts, with another between them in the second.
#include <cstdio>

__global__ void count(int* total) {
  if (blockIdx.x == 0) ++*total;
}

__global__ void other() {}

int main() {
  for (int round = 1; round <= 3; ++round) {
    int* total;
    int result = 0;
    cudaMalloc(&total, sizeof *total);
    cudaMemset(total, 0, sizeof *total);
    count<<<round, 1>>>(total);
    if (round == 2) other<<<1, 1>>>();
    count<<<round, 1>>>(total);
    cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
    std::printf("%d ", result);
    if (round < 3) cudaDeviceReset();
  }
}
