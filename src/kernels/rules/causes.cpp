// The estimates share one model: a dispatch takes as long as its busiest unit needs, so it shrinks until
// another unit is the busiest.
#include "kernels/rules/causes.h"

#include <algorithm>
#include <cmath>

namespace strait::counters {
namespace {

using enum Signal;
using S = const Signals&;

// Below this share of its peak a unit does not hold a kernel back by itself.
constexpr double kBusyPct = 50;
// From this share of its peak on, HBM gives what it can.
constexpr double kLimitPct = 75;
// About half of what PCIe 4 or 5, or one link to a peer, carries.
constexpr double kBusyLinkGbps = 20;

// Skips those that have no value.
double highest(std::initializer_list<double> values) {
  double result = 0;
  for (const double value : values) result = std::fmax(result, value);
  return result;
}

double cache_pct(S s) { return highest({s[kL1Pct], s[kL2Pct]}); }
double memory_pct(S s) { return highest({s[kHbmPct], cache_pct(s)}); }
double busiest_pct(S s) { return highest({memory_pct(s), s[kSharedPct], s[kComputePct]}); }

// The most that taking this load off a unit can save. If none was busy, relieving them gains less.
double worth(S s, double load_pct) { return load_pct / std::max(busiest_pct(s), kBusyPct); }

// When the busiest unit is left with `after_pct`.
double relief(S s, double after_pct) { return worth(s, busiest_pct(s) - after_pct); }

// When the kernel stops waiting, until a unit now at `now_pct` is saturated.
double headroom(S s, double now_pct) { return std::max(0.0, 1 - now_pct / s[kReachablePct]); }

bool always(S /*signals*/) { return true; }
double nothing(S /*signals*/) { return 0; }
bool idle(S s) { return !std::isnan(s[kHbmPct]) && busiest_pct(s) < kBusyPct; }
double fill_hbm(S s) { return headroom(s, highest({s[kHbmPct], s[kComputePct]})); }
double fill_busiest(S s) { return headroom(s, busiest_pct(s)); }

// L1 may serve the rest of a sector to a later load, and then HBM moves nothing in vain.
double stop_wasting(S s) {
  const double hbm_pct = s[kHbmPct] * std::fmin(1, s[kUsedBytes] / s[kHbmBytes]);
  const double after_pct = highest({hbm_pct, cache_pct(s) * s[kUsedPct] / 100});
  return std::min(worth(s, memory_pct(s) - after_pct),
                  relief(s, highest({after_pct, s[kArithmeticPct], s[kSharedPct]})));
}

double stop_conflicts(S s) {
  const double shared_pct = s[kSharedPct] * (1 - s[kConflictPct] / 100);
  return std::min(worth(s, s[kSharedPct] - shared_pct),
                  relief(s, highest({shared_pct, s[kHbmPct], s[kL2Pct], s[kArithmeticPct]})));
}

double stop_spilling(S s) {
  const double spilled = s[kSpillPct] / 100;
  const double memory_time = highest({worth(s, memory_pct(s)), s[kMemoryWaitPct] / 100});
  return std::min(spilled * memory_time,
                  1 - worth(s, highest({memory_pct(s) * (1 - spilled), s[kArithmeticPct]})));
}

double combine_atomics(S s) {
  const double rest_pct = highest({s[kHbmPct], s[kArithmeticPct]});
  return std::min(1.0, s[kAtomicSerialPct] / 100) * headroom(s, rest_pct);
}

// This traffic is the difference of counters from two runs, so a small part of HBM's may be noise.
bool is_surely_remote(S s) {
  return std::isnan(s[kHostGbps]) && s[kRemoteGbps] * s[kDurationUs] * 1000 >= s[kHbmBytes] / 10;
}

template <Signal kLink>
double move_to_hbm(S s) {
  return std::min(1.0, s[kLink] / kBusyLinkGbps) * headroom(s, highest({s[kHbmPct], s[kArithmeticPct]}));
}

template <Signal kFilled>
double fill_gpu(S s) {
  return std::min(1 - s[kFilled] / kBusyPct, fill_busiest(s));
}

constexpr Test kWaste{"share of the moved bytes that threads use", kUsedPct, false, 75};
constexpr std::string_view kHbmShare = "HBM traffic as a share of peak";
constexpr std::string_view kSymptoms = "bandwidth_limit cache_limit compute_limit memory_latency";
constexpr std::string_view kSymptomsOfWaste =
    "bandwidth_limit cache_limit memory_latency address_translation";
constexpr std::string_view kSymptomsOfLink = "cache_limit memory_latency address_translation";
constexpr std::string_view kMoveFewerBytes =
    "Only moving fewer bytes helps: fuse this kernel with its neighbours, use a narrower data type, or tile "
    "it "
    "if it reads the same data twice.";

// clang-format off
constexpr std::array kCauses{
  Cause{"too_small", Kind::kTiny, Place::kCore, "too small", "Too small to matter",
    {"duration of a dispatch", kDurationUs, false, 30, " us"},
    [](S s) { return std::isnan(s[kHbmPct]) ? s[kHbmBytes] < 1e6 : busiest_pct(s) < kLimitPct; }, nothing, "",
    "The dispatch ends before any unit reaches its limit, so its hit rates and stalls mean little.",
    "Leave it, unless it runs very often: then batch the launches, fuse them, or put them in a graph."},

  Cause{"host_memory", Kind::kFault, Place::kFabric, "host memory", "Host memory is accessed over PCIe",
    {"traffic to host memory", kHostGbps, true, 2, " GB/s"}, always, move_to_hbm<kHostGbps>, kSymptomsOfLink,
    "The kernel waits for a link that is dozens of times slower than HBM.",
    "Keep the data in device memory. Copy it or prefetch managed memory before the launch, and overlap that "
    "with other work."},
  Cause{"peer_memory", Kind::kFault, Place::kFabric, "peer memory", "Another GPU's memory is accessed",
    {"traffic to peer GPUs", kPeerGbps, true, 2, " GB/s"}, always, move_to_hbm<kPeerGbps>, kSymptomsOfLink,
    "The kernel waits for the link between GPUs, which is far slower than HBM.",
    "Place the data on the GPU that uses it, or copy it there in one piece while other work runs."},
  Cause{"remote_memory", Kind::kFault, Place::kFabric, "remote memory", "Memory outside this GPU is accessed",
    {"traffic to the host or to peers", kRemoteGbps, true, 2, " GB/s"}, is_surely_remote,
    move_to_hbm<kRemoteGbps>,
    kSymptomsOfLink,
    "The kernel waits for PCIe or xGMI, which are far slower than HBM.",
    "Keep the data in this GPU's memory. Copy or prefetch it before the launch."},

  Cause{"atomic_contention", Kind::kFault, Place::kL2, "atomics", "Atomic contention",
    {"share of atomics in the accesses to global memory", kAtomicPct, true, 15},
    [](S s) { return s[kAtomicSerialPct] >= kBusyPct && !(s[kHbmPct] >= kBusyPct); }, combine_atomics,
    "cache_limit memory_latency wasted_bytes",
    "Atomics on one address take turns at L2, and there are enough of them to fill the kernel's time.",
    "Reduce within the wave or in shared memory first, and issue one global atomic for each block."},
  Cause{"register_spills", Kind::kFault, Place::kL1, "spills", "Registers spill to memory",
    {"share of spills and private arrays in the accesses to L1", kSpillPct, true, 20}, always, stop_spilling,
    kSymptoms,
    "Values that belong in registers travel through the caches.",
    "Allow more registers with __launch_bounds__, keep fewer values live, and index private arrays only with "
    "constants."},
  Cause{"bank_conflicts", Kind::kFault, Place::kShared, "conflicts", "Bank conflicts in shared memory",
    {"share of shared memory's cycles lost to conflicts", kConflictPct, true, 10}, always, stop_conflicts,
    kSymptoms,
    "Threads of one wave address the same bank, so their accesses are served one by one.",
    "Pad each row of the tile by one element, or swizzle the index."},

  Cause{"wasted_bytes", Kind::kFault, Place::kL1, "bytes used", "Wasted bytes: strided access", kWaste,
    [](S s) { return s[kPiecesPerLine] >= 1.5; }, stop_wasting, kSymptomsOfWaste,
    "Neighbouring threads skip over data, and what lies between is moved too.",
    "Let neighbouring threads touch neighbouring addresses: swap the loop order, turn an array of structures "
    "into a structure of arrays, or transpose through shared memory."},
  Cause{"wasted_bytes", Kind::kFault, Place::kL1, "bytes used",
    "Wasted bytes: a gather, a scatter or a long stride", kWaste,
    always, stop_wasting, kSymptomsOfWaste,
    "Each thread moves a piece of a cache line of its own, and uses little of it.",
    "Sort or bin the indices so that a wave touches few lines. If they follow a stride, change the layout or "
    "transpose through shared memory."},

  Cause{"low_parallelism", Kind::kFault, Place::kCore, "grid fill",
    "Too little parallelism: the grid is small",
    {"launched waves as a share of those that the GPU holds", kGridPct, false, 25}, idle, fill_gpu<kGridPct>,
    "memory_latency",
    "Too few waves run to keep the GPU busy or to hide the latency of memory.",
    "Launch more blocks with less work each, or run several such kernels at once."},
  Cause{"low_parallelism", Kind::kFault, Place::kCore, "occupancy",
    "Too little parallelism: occupancy is low",
    {"resident waves as a share of those that the GPU holds", kOccupancyPct, false, 25}, idle,
    fill_gpu<kOccupancyPct>, "memory_latency",
    "The grid is large enough, but few of its waves run at a time.",
    "Use fewer registers or less shared memory for each block, larger blocks, or more even blocks."},
  Cause{"address_translation", Kind::kFault, Place::kL1, "TLB stall", "Address translation stalls L1",
    {"share of L1's time that it waits for the TLB", kTranslationStallPct, true, 10}, always,
    [](S s) { return std::min(s[kTranslationStallPct] / 100, fill_busiest(s)); }, "memory_latency",
    "The kernel touches more pages at a time than the TLB holds.",
    "Work through the data in compact pieces, and allocate it in a few large blocks."},
  Cause{"memory_latency", Kind::kFault, Place::kCore, "waiting", "Waves wait for memory that is not busy",
    {"share of the waves' time spent waiting for memory", kMemoryWaitPct, true, 60}, idle,
    [](S s) { return s[kMemoryWaitPct] / 100 * fill_busiest(s); }, "",
    "Too few bytes are in flight to hide the latency.",
    "Load 16 bytes for each thread, and issue several independent loads before using the first."},

  Cause{"bandwidth_limit", Kind::kLimit, Place::kHbm, "above peak", "More traffic than HBM can carry",
    {"HBM traffic as a multiple of peak", kHbmOverPeak, true, 1.1, "x"}, always, nothing,
    "cache_limit compute_limit",
    "Either AMD's Infinity Cache, which is counted as HBM, serves part of it, or the recorded memory clock or "
    "duration is wrong.",
    "Check the memory clock in block 1. If it is right, move fewer bytes: fuse kernels, narrow the data type, "
    "or tile."},
  Cause{"bandwidth_limit", Kind::kLimit, Place::kHbm, "at the limit", "At the bandwidth limit of HBM",
    {kHbmShare, kHbmPct, true, kLimitPct}, always, nothing, "cache_limit compute_limit",
    "The kernel is bandwidth-bound: HBM delivers about as much as it can.", kMoveFewerBytes},
  Cause{"bandwidth_limit", Kind::kLimit, Place::kHbm, "stalls L2", "At the bandwidth limit of HBM, which stalls L2",
    {kHbmShare, kHbmPct, true, kBusyPct},
    [](S s) { return s[kHbmStallPct] >= 10 && !(s[kComputePct] > s[kHbmPct]); },
    nothing, "cache_limit",
    "The kernel is bandwidth-bound: L2 has to wait for HBM to take its requests.", kMoveFewerBytes},
  Cause{"bandwidth_limit", Kind::kLimit, Place::kHbm, "near limit", "Near the bandwidth limit of HBM",
    {kHbmShare, kHbmPct, true, 60}, [](S s) { return !(s[kComputePct] > s[kHbmPct]); }, fill_hbm, "",
    "The kernel is bandwidth-bound, with a little room left.",
    "Load and store 16 bytes for each thread. Beyond that, fuse kernels or use a narrower data type."},
  Cause{"cache_limit", Kind::kLimit, Place::kL2, "at the limit", "At the bandwidth limit of L2",
    {"L2's load as a share of peak", kL2Pct, true, 80}, always, nothing, "",
    "L2 serves requests about as fast as it can.",
    "Keep data that is used again in shared memory or registers."},
  Cause{"cache_limit", Kind::kLimit, Place::kL1, "at the limit", "At the bandwidth limit of L1",
    {"L1's load as a share of peak", kL1Pct, true, 80}, always, nothing, "",
    "L1 serves requests about as fast as it can.",
    "Use wider loads, and keep data that is used again in registers."},
  Cause{"compute_limit", Kind::kLimit, Place::kCore, "compute", "Limited by computation, not by memory",
    {"the compute units' load as a share of peak", kComputePct, true, 70}, always, nothing, "",
    "Faster memory access would gain little.",
    "Execute fewer instructions: use a narrower type, packed math or the matrix units."},
};
// clang-format on

}  // namespace

std::span<const Cause> causes() { return kCauses; }

}  // namespace strait::counters
