// Puts the generator at the tests' disposal. Each line of the input is a kernel:
//   input output compute  transpose_a transpose_b conjugate_a conjugate_b use_beta strided  macro_m macro_n depth
//   group_m group_n
//   depth group_m group_n
// `generate PROCESSOR SOURCE` fits each tile, prints the name and tile, and writes the source of them all.
#include <fstream>
#include <iostream>
#include <vector>

#include "base/error.h"
#include "library/gemm/kernel.h"

int main(int argc, char** argv) {
  using namespace strait::gemm;
  if (argc != 3) return 2;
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
    tile = fit_tile(problem.types, tile, argv[1]);
    kernels.push_back(kernel);
    std::cout << kernel_name(kernel) << ' ' << tile.macro_m << ' ' << tile.macro_n << ' ' << tile.depth << ' '
              << tile.group_m << ' ' << tile.group_n << '\n';
  }
  try {
    std::ofstream(argv[2]) << kernel_source(kernels);
  } catch (const strait::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
