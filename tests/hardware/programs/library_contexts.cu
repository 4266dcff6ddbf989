// Launches from a library in each state of the driver that the runtime cares about, and checks every element.
#include <strait/library.h>

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace {

strait_library* library;

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(1);
}

void check(strait_library_status status) {
  if (status == STRAIT_LIBRARY_OK) return;
  std::fprintf(stderr, "%s\n", strait_library_last_error());
  std::exit(1);
}

enum class Way { kPlain, kNewThread, kGraph };

// A has one element and B one row, so D is B times 6.
void multiply(const char* name, uint64_t n, uint64_t batch, Way way) {
  const size_t count = n * batch;
  std::vector<float> host(1 + 2 * count, 3);
  for (size_t i = 0; i < count; ++i) host[1 + i] = static_cast<float>(i % 9973);
  float* memory = nullptr;
  check(cudaMalloc(&memory, host.size() * sizeof(float)));
  check(cudaMemcpy(memory, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice));
  check(cudaDeviceSynchronize());
  strait_library_problem problem{};
  problem.struct_size = sizeof problem;
  problem.m = problem.k = problem.lda = problem.ldb = problem.ldd = 1;
  problem.n = problem.stride_b = problem.stride_d = n;
  problem.batch = batch;
  problem.alpha[0] = 2;
  const strait_library_operands operands{
      sizeof operands, memory, memory + 1, nullptr, memory + 1 + count, 0, 0, 0, 0};
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  const auto launch = [&] { check(strait_library_launch(library, &problem, nullptr, &operands, stream)); };
  if (way == Way::kPlain) launch();
  if (way == Way::kNewThread) std::thread(launch).join();
  if (way == Way::kGraph) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    check(cudaGraphLaunch(executable, stream));
  }
  check(cudaStreamSynchronize(stream));
  check(cudaMemcpy(host.data(), memory, host.size() * sizeof(float), cudaMemcpyDeviceToHost));
  size_t wrong = 0;
  for (size_t i = 0; i < count; ++i) wrong += host[1 + count + i] != 6 * host[1 + i];
  std::printf("%s: %zu wrong\n", name, wrong);
  std::fflush(stdout);
  check(cudaFree(memory));
}

}  // namespace

int main(int, char** arguments) {
  check(strait_library_open(arguments[1], &library));
  multiply("a thread without a context", 100, 2, Way::kNewThread);
  multiply("more batches than a grid has", 3, 140000, Way::kPlain);
  multiply("more columns than a grid has", 9000000, 1, Way::kPlain);
  multiply("a graph", 100, 2, Way::kGraph);
  check(cudaDeviceReset());
  multiply("after a reset", 100, 2, Way::kPlain);
  strait_library_close(library);
  check(cudaDeviceSynchronize());
}
