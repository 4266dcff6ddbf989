// gemm LIBRARY selected|all CASE...: times SGEMM through Strait's runtime and through cuBLAS, in turns.
// A case is such as NT4096. Prints a line for each: the case, the largest difference between the results,
// then pairs of a name and its TFLOP/s, cuBLAS first.
#include <cublas_v2.h>
#include <strait/library.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

constexpr int kTurns = 7;
constexpr double kOperationsPerTurn = 5e11;

void must(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}
void must(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}
void must(strait_library_status status) {
  if (status != STRAIT_LIBRARY_OK) throw std::runtime_error(strait_library_last_error());
}

struct Contender {
  std::string name;
  std::function<void()> launch;
  std::vector<float> milliseconds;
};

float time_ms(const Contender& contender, int launches) {
  cudaEvent_t start, end;
  must(cudaEventCreate(&start));
  must(cudaEventCreate(&end));
  must(cudaEventRecord(start));
  for (int i = 0; i < launches; ++i) contender.launch();
  must(cudaEventRecord(end));
  must(cudaEventSynchronize(end));
  float elapsed = 0;
  must(cudaEventElapsedTime(&elapsed, start, end));
  must(cudaEventDestroy(start));
  must(cudaEventDestroy(end));
  return elapsed / launches;
}

// Zeros would draw less power, and so run at a higher clock. The generator matters too: a linear one makes A
// and B alike, and the large sums on the diagonal then round by more than run_gemm.py allows.
float* random_matrix(size_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(static_cast<int>(random())) * 0x1p-31F;
  float* matrix = nullptr;
  must(cudaMalloc(&matrix, count * sizeof(float)));
  must(cudaMemcpy(matrix, values.data(), count * sizeof(float), cudaMemcpyDefault));
  return matrix;
}

// From the first contender's result. A value that was not written gives infinity.
float largest_difference(const std::vector<Contender>& contenders, float* d, size_t count) {
  std::vector<float> expected, found(count);
  float largest = 0;
  for (const Contender& contender : contenders) {
    must(cudaMemset(d, 0xff, count * sizeof(float)));
    contender.launch();
    must(cudaMemcpy(found.data(), d, count * sizeof(float), cudaMemcpyDefault));
    if (expected.empty()) expected = found;
    for (size_t i = 0; i < count; ++i) {
      const float difference = std::abs(found[i] - expected[i]);
      largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
    }
  }
  return largest;
}

void measure(strait_library* library, cublasHandle_t cublas, const std::string& name, bool all) {
  const int size = std::stoi(name.substr(2));
  const size_t count = static_cast<size_t>(size) * size;
  float* const a = random_matrix(count, 1);
  float* const b = random_matrix(count, 2);
  float* d = nullptr;
  must(cudaMalloc(&d, count * sizeof(float)));

  strait_library_problem problem{sizeof problem};
  problem.operation_a = name[0] == 'T' ? STRAIT_LIBRARY_TRANSPOSE : STRAIT_LIBRARY_PLAIN;
  problem.operation_b = name[1] == 'T' ? STRAIT_LIBRARY_TRANSPOSE : STRAIT_LIBRARY_PLAIN;
  problem.m = problem.n = problem.k = problem.lda = problem.ldb = problem.ldc = problem.ldd = size;
  problem.batch = 1;
  problem.alpha[0] = 1;
  const strait_library_operands operands{sizeof operands, a, b, d, d};

  const auto operation = [](char letter) { return letter == 'T' ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const float one = 1, zero = 0;
  std::vector<Contender> contenders;
  contenders.push_back({"cuBLAS", [&] {
                          must(cublasSgemm(cublas, operation(name[0]), operation(name[1]), size, size, size,
                                           &one, a, size, b, size, &zero, d, size));
                        }});
  const auto through_strait = [&](const strait_library_solution* solution) {
    return [&, solution] { must(strait_library_launch(library, &problem, solution, &operands, nullptr)); };
  };
  contenders.push_back({"Strait", through_strait(nullptr)});
  std::vector<const strait_library_solution*> solutions(64);
  size_t listed = 0;
  if (all) must(strait_library_list(library, &problem, nullptr, solutions.data(), solutions.size(), &listed));
  for (size_t i = 0; i < listed; ++i)
    contenders.push_back({solutions.at(i)->name, through_strait(solutions[i])});

  const float difference = largest_difference(contenders, d, count);
  const double operations = 2.0 * count * size;
  const int launches = static_cast<int>(std::clamp(kOperationsPerTurn / operations, 1.0, 200.0));
  for (int turn = 0; turn < kTurns; ++turn) {
    for (Contender& contender : contenders) contender.milliseconds.push_back(time_ms(contender, launches));
  }
  std::printf("%s %g", name.c_str(), difference);
  for (Contender& contender : contenders) {
    std::sort(contender.milliseconds.begin(), contender.milliseconds.end());
    std::printf(" %s %.2f", contender.name.c_str(), operations / contender.milliseconds[kTurns / 2] / 1e9);
  }
  std::printf("\n");
  for (float* matrix : {a, b, d}) must(cudaFree(matrix));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) return 2;
  cublasHandle_t cublas = nullptr;
  must(cudaSetDevice(0));
  must(cublasCreate(&cublas));
  must(cublasSetMathMode(cublas, CUBLAS_DEFAULT_MATH));
  strait_library* library = nullptr;
  must(strait_library_open(argv[1], &library));
  for (int i = 3; i < argc; ++i) measure(library, cublas, argv[i], argv[2] == std::string("all"));
  strait_library_close(library);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
