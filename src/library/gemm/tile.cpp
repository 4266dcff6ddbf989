#include <algorithm>
#include <limits>

#include "library/gemm/kernel.h"

namespace strait::gemm {
namespace {

// Every supported GPU has at least these.
constexpr uint32_t kMaxThreads = 1024;
constexpr uint32_t kRegistersPerThread = 255;
constexpr uint32_t kRegistersPerGroup = 65536;

constexpr uint32_t kMaxExtent = 1024;
constexpr uint32_t kMaxDepth = 256;
// Addresses, counters and the like.
constexpr uint32_t kOtherRegisters = 24;
// device/operand.cuh pads each row of shared memory by as much.
constexpr uint32_t kRowPaddingBytes = 16;

struct Limits {
  uint32_t shared_bytes;
  uint32_t wavefront;
};

// NVIDIA's kernels get more shared memory only by asking at launch, which Tensile's convention has no place
// for.
Limits limits_of(std::string_view processor) {
  if (processor.starts_with("sm_")) return {48 << 10, 32};
  if (!processor.starts_with("gfx") || processor == "gfx000") return {48 << 10, 64};
  return {64 << 10, processor.starts_with("gfx1") ? 32U : 64U};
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

bool fits_registers(const Types& types, const Tile& tile, uint32_t depth) {
  return registers_per_thread(types, tile, depth) <=
         std::min(kRegistersPerThread, kRegistersPerGroup / tile.threads());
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
  const uint32_t wanted = std::min(tile.threads(), kMaxThreads);
  if (tile.threads() <= kMaxThreads && tile.macro_m % tile.group_m == 0 && tile.macro_n % tile.group_n == 0 &&
      fits_registers(types, tile, least_depth)) {
    return true;
  }
  const auto fits = [&](uint32_t threads) {
    return arrange(tile, threads) && fits_registers(types, tile, least_depth);
  };
  for (uint32_t threads = divide_up(wanted, limits.wavefront) * limits.wavefront; threads <= kMaxThreads;
       threads += limits.wavefront) {
    if (fits(threads)) return true;
  }
  for (uint32_t threads = wanted; threads > 0; --threads) {
    if (fits(threads)) return true;
  }
  return false;
}

}  // namespace

uint32_t resident_groups(const Types& types, const Tile& tile) {
  return 2 * registers_per_thread(types, tile, tile.depth) * tile.threads() <= kRegistersPerGroup ? 2 : 1;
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
        return shared_bytes(types, tile) <= limits.shared_bytes && fits_registers(types, tile, tile.depth);
      };
      while (!fits() && tile.depth > 4) tile.depth = std::max(tile.depth / 2, 4U);
      if (fits()) return tile;
    }
    uint32_t& longer = wanted.macro_m > wanted.macro_n ? wanted.macro_m : wanted.macro_n;
    longer = divide_up(longer, 2);
  }
}

}  // namespace strait::gemm
