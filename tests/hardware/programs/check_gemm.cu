// check_gemm LIBRARY: runs the cases of tests/compiling/library/gemm on every solution, through the C
// runtime.
#include <stdexcept>

#include "../../compiling/library/gemm/cases.h"

namespace {

void must(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

void must(strait_library_status status) {
  if (status != STRAIT_LIBRARY_OK) throw std::runtime_error(strait_library_last_error());
}

struct Gpu : gemm_check::Device {
  strait_library* library = nullptr;
  const strait_library_solution* solution = nullptr;
  char* memory = nullptr;
  uint64_t used_bytes = 0;

  char* allocate(uint64_t bytes) override {
    used_bytes += (bytes + 15) / 16 * 16;
    if (used_bytes > gemm_check::kMostBytes) throw std::runtime_error("a case takes too much memory");
    return memory + used_bytes - bytes;
  }

  void free_all() override { used_bytes = 0; }

  void copy(void* to, const void* from, uint64_t bytes) override {
    must(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  }

  void launch(const strait_library_problem& problem, const strait_library_operands& operands) override {
    must(strait_library_launch(library, &problem, solution, &operands, nullptr));
    must(cudaDeviceSynchronize());
  }
};

bool check_solutions(Gpu& gpu, strait_library_problem type) {
  type.m = type.n = type.k = type.lda = type.ldb = type.ldc = type.ldd = 64;
  type.batch = 1;
  type.alpha[0] = type.beta[0] = 2;
  std::vector<const strait_library_solution*> solutions(64);
  size_t count = 0;
  must(strait_library_list(gpu.library, &type, nullptr, solutions.data(), solutions.size(), &count));
  bool passed = true;
  for (size_t i = 0; i < count; ++i) {
    const auto& solution = *(gpu.solution = solutions.at(i));
    auto cases = gemm_check::cases_for(type, solution.tile_m, solution.tile_n, solution.tile_k);
    // Many workgroups at once, where a missing barrier would show.
    if (type.input_type == STRAIT_LIBRARY_FLOAT && type.flags == 0 && type.operation_a == type.operation_b) {
      cases.push_back({"a busy GPU", 1601, 1403, 35, 1, gemm_check::Layout::kAligned});
    }
    passed = gemm_check::check_all(gpu, solution.name, type, cases) && passed;
  }
  return passed;
}

}  // namespace

// The input has a line for each type of problem: three type codes, two operations and the flags.
int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  Gpu gpu;
  must(cudaMalloc(&gpu.memory, gemm_check::kMostBytes));
  must(strait_library_open(argv[1], &gpu.library));
  bool passed = true;
  strait_library_problem type{sizeof type};
  while (std::scanf("%u %u %u %u %u %u", &type.input_type, &type.output_type, &type.compute_type,
                    &type.operation_a, &type.operation_b, &type.flags) == 6) {
    passed = check_solutions(gpu, type) && passed;
  }
  strait_library_close(gpu.library);
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
