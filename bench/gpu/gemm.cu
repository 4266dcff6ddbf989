// gemm LIBRARY selected|all CASE...: times SGEMM through Strait's runtime and through cuBLAS, in turns.
// A case is such as NT4096. Prints a line for each: the case, then pairs of a name and its TFLOP/s, cuBLAS
// first.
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

// Zeros would draw less power, and so run at a higher clock.
float* random_matrix(size_t count, unsigned seed) {
  std::minstd_rand random(seed);
  std::uniform_real_distribution<float> next(-1, 1);
  std::vector<float> values(count);
  for (float& value : values) value = next(random);
  float* matrix = nullptr;
  must(cudaMalloc(&matrix, count * sizeof(float)));
  must(cudaMemcpy(matrix, values.data(), count * sizeof(float), cudaMemcpyDefault));
  return matrix;
}

// The bound is a few times the rounding of FP32, and well below that of TF32, so it holds cuBLAS to FP32 too.
void compare_results(const std::vector<Contender>& contenders, float* d, size_t size) {
  std::vector<float> expected, found(size * size);
  for (const Contender& contender : contenders) {
    must(cudaMemset(d, 0xff, found.size() * sizeof(float)));
    contender.launch();
    must(cudaMemcpy(found.data(), d, found.size() * sizeof(float), cudaMemcpyDefault));
    if (expected.empty()) expected = found;
    const auto is_close = [&](float a, float b) { return std::abs(a - b) <= 5e-7F * size; };
    if (!std::equal(found.begin(), found.end(), expected.begin(), is_close)) {
      throw std::runtime_error(contender.name + " and cuBLAS give different results");
    }
  }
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

  compare_results(contenders, d, size);
  const double operations = 2.0 * count * size;
  const int launches = static_cast<int>(std::clamp(kOperationsPerTurn / operations, 1.0, 200.0));
  for (int turn = 0; turn < kTurns; ++turn) {
    for (Contender& contender : contenders) contender.milliseconds.push_back(time_ms(contender, launches));
  }
  std::printf("%s", name.c_str());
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
