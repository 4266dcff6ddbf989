#include <algorithm>
#include <limits>

#include "compiling/compiler/targets.h"
#include "compiling/library/gemm/kernel.h"

namespace strait::gemm {
namespace {

using compiler::Limits;

constexpr uint32_t kMaxExtent = 1024;
constexpr uint32_t kMaxDepth = 256;
// Addresses, counters and the like.
constexpr uint32_t kOtherRegisters = 24;
// device/operand.cuh pads each row of shared memory by as much.
constexpr uint32_t kRowPaddingBytes = 16;

Limits limits_of_all() {
  Limits all = compiler::architectures().front().limits;
  for (const compiler::Architecture& architecture : compiler::architectures()) {
    const Limits& one = architecture.limits;
    all = {std::max(all.wave_threads, one.wave_threads), std::min(all.block_threads, one.block_threads),
           std::min(all.shared_bytes, one.shared_bytes), std::min(all.thread_registers, one.thread_registers),
           std::min(all.block_registers, one.block_registers)};
  }
  return all;
}

// Registers beyond the first 256 of a thread serve the matrix cores, and plain arithmetic cannot use them.
Limits limits_of(std::string_view processor) {
  static const Limits all = limits_of_all();
  const compiler::Architecture* architecture = compiler::find_architecture(processor);
  Limits limits = architecture != nullptr ? architecture->limits : all;
  limits.thread_registers = std::min(limits.thread_registers, 256U);
  return limits;
}

uint32_t divide_up(uint32_t value, uint32_t divisor) { return (value + divisor - 1) / divisor; }

// Inputs are widened to the type of the sums before they are shared, and that is never narrower than a
// register.
uint32_t value_bytes(const Types& types) { return std::max(row_of(types.compute).bytes, 4U); }

uint32_t shared_bytes(const Types& types, const Tile& tile) {
  return 2 * tile.depth * ((tile.macro_m + tile.macro_n) * value_bytes(types) + 2 * kRowPaddingBytes);
}

// A thread holds its sums, two rows and columns of factors, and its share of the next slices.
uint32_t registers_per_thread(const Types& types, const Tile& tile, uint32_t depth) {
  const uint32_t values = tile.thread_m() * tile.thread_n() + 2 * (tile.thread_m() + tile.thread_n()) +
                          divide_up(tile.macro_m * depth, tile.threads()) +
                          divide_up(tile.macro_n * depth, tile.threads());
  return values * value_bytes(types) / 4 + kOtherRegisters;
}

bool fits_registers(const Types& types, const Tile& tile, uint32_t depth, const Limits& limits) {
  return registers_per_thread(types, tile, depth) <=
         std::min(limits.thread_registers, limits.block_registers / tile.threads());
}

// Gives the tile `threads` threads, with parts as near to square as can be. False if no such split is even.
bool arrange(Tile& tile, uint32_t threads) {
  uint32_t best = std::numeric_limits<uint32_t>::max();
  for (uint32_t group_m = threads; group_m > 0; --group_m) {
    const uint32_t group_n = threads / group_m;
    if (threads % group_m != 0 || tile.macro_m % group_m != 0 || tile.macro_n % group_n != 0) continue;
    const uint32_t reads = tile.macro_m / group_m + tile.macro_n / group_n;
    if (reads >= best) continue;
    best = reads;
    tile.group_m = group_m;
    tile.group_n = group_n;
  }
  return best != std::numeric_limits<uint32_t>::max();
}

// Keeps the macro tile, and changes the workgroup only if it must: first its shape, then its size.
bool fit_group(const Types& types, Tile& tile, const Limits& limits) {
  const uint32_t least_depth = std::min(tile.depth, 4U);
  const uint32_t wanted = std::min(tile.threads(), limits.block_threads);
  if (tile.threads() <= limits.block_threads && tile.macro_m % tile.group_m == 0 &&
      tile.macro_n % tile.group_n == 0 && fits_registers(types, tile, least_depth, limits)) {
    return true;
  }
  const auto fits = [&](uint32_t threads) {
    return arrange(tile, threads) && fits_registers(types, tile, least_depth, limits);
  };
  for (uint32_t threads = divide_up(wanted, limits.wave_threads) * limits.wave_threads;
       threads <= limits.block_threads; threads += limits.wave_threads) {
    if (fits(threads)) return true;
  }
  for (uint32_t threads = wanted; threads > 0; --threads) {
    if (fits(threads)) return true;
  }
  return false;
}

}  // namespace

uint32_t resident_groups(const Types& types, const Tile& tile) {
  return 2 * registers_per_thread(types, tile, tile.depth) * tile.threads() <=
                 limits_of("sm_90").block_registers
             ? 2
             : 1;
}

Tile fit_tile(const Types& types, Tile wanted, std::string_view processor) {
  const Limits limits = limits_of(processor);
  for (uint32_t* extent : {&wanted.macro_m, &wanted.macro_n, &wanted.group_m, &wanted.group_n}) {
    *extent = std::clamp(*extent, 1U, kMaxExtent);
  }
  wanted.depth = std::clamp(wanted.depth, 1U, kMaxDepth);
  // The depth gives way first, since it hardly changes which sizes a tile is good for.
  while (true) {
    Tile tile = wanted;
    if (fit_group(types, tile, limits)) {
      const auto fits = [&] {
        return shared_bytes(types, tile) <= limits.shared_bytes &&
               fits_registers(types, tile, tile.depth, limits);
      };
      while (!fits() && tile.depth > 4) tile.depth = std::max(tile.depth / 2, 4U);
      if (fits()) return tile;
    }
    uint32_t& longer = wanted.macro_m > wanted.macro_n ? wanted.macro_m : wanted.macro_n;
    longer = divide_up(longer, 2);
  }
}

}  // namespace strait::gemm
