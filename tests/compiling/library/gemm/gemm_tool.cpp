// Puts the generator at the tests' disposal. Each line of the input is a kernel, whose tile is fitted to
// PROCESSOR: three type codes, the six flags of ProblemType, and the five numbers of Tile.
//   gemm_tool source PROCESSOR FILE     prints each name and tile, and writes the source of them all
//   gemm_tool check PROCESSOR LIBRARY   checks the kernels, which were compiled with host_platform.h
#include <dlfcn.h>

#include <fstream>
#include <iostream>

#include "cases.h"
#include "emulator.h"

namespace strait_gemm {

unsigned thread_index() { return gemm_check::workgroup.thread; }
unsigned group_x() { return gemm_check::workgroup.position[0]; }
unsigned group_y() { return gemm_check::workgroup.position[1]; }
unsigned group_z() { return gemm_check::workgroup.position[2]; }
void barrier() { gemm_check::wait_at_barrier(); }

}  // namespace strait_gemm

namespace {

using namespace strait::gemm;

std::vector<Kernel> read_kernels(const char* processor) {
  std::vector<Kernel> kernels;
  int input = 0;
  int output = 0;
  int compute = 0;
  Kernel kernel;
  auto& [problem, tile] = kernel;
  while (std::cin >> input >> output >> compute >> problem.transpose_a >> problem.transpose_b >>
         problem.conjugate_a >> problem.conjugate_b >> problem.use_beta >> problem.strided_batched >>
         tile.macro_m >> tile.macro_n >> tile.depth >> tile.group_m >> tile.group_n) {
    problem.types = {static_cast<DataType>(input), static_cast<DataType>(output),
                     static_cast<DataType>(compute)};
    tile = fit_tile(problem.types, tile, processor);
    kernels.push_back(kernel);
  }
  return kernels;
}

void write_source(const std::vector<Kernel>& kernels, const char* path) {
  for (const Kernel& kernel : kernels) {
    const Tile& tile = kernel.tile;
    std::cout << kernel_name(kernel) << ' ' << tile.macro_m << ' ' << tile.macro_n << ' ' << tile.depth << ' '
              << tile.group_m << ' ' << tile.group_n << '\n';
  }
  std::ofstream(path) << kernel_source(kernels);
}

uint32_t operation(bool transpose, bool conjugate) {
  if (!transpose) return STRAIT_LIBRARY_PLAIN;
  return conjugate ? STRAIT_LIBRARY_CONJUGATE_TRANSPOSE : STRAIT_LIBRARY_TRANSPOSE;
}

bool check(const Kernel& kernel, void* library) {
  const auto& [problem, tile] = kernel;
  const std::string name = kernel_name(kernel);
  const auto entry = reinterpret_cast<gemm_check::Entry>(dlsym(library, ("run_" + name).c_str()));
  if (entry == nullptr) throw std::runtime_error(dlerror());
  const strait_library_problem type{
      .input_type = static_cast<uint32_t>(problem.types.input),
      .output_type = static_cast<uint32_t>(problem.types.output),
      .compute_type = static_cast<uint32_t>(problem.types.compute),
      .operation_a = operation(problem.transpose_a, problem.conjugate_a),
      .operation_b = operation(problem.transpose_b, problem.conjugate_b),
      .flags = problem.strided_batched ? 0U : uint32_t{STRAIT_LIBRARY_POINTER_ARRAYS}};
  auto cases = gemm_check::cases_for(type, tile.macro_m, tile.macro_n, tile.depth);
  if (!problem.use_beta) {
    for (auto& test : cases) test.beta = 0;
  }
  gemm_check::Emulator device(kernel, entry);
  return gemm_check::check_all(device, name, type, cases);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  const std::vector<Kernel> kernels = read_kernels(argv[2]);
  if (std::string_view(argv[1]) == "source") {
    write_source(kernels, argv[3]);
    return 0;
  }
  void* library = dlopen(argv[3], RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  bool passed = true;
  for (const Kernel& kernel : kernels) passed = check(kernel, library) && passed;
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
