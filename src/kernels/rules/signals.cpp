#include "kernels/rules/signals.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace strait::counters {
namespace {

using enum Signal;

// What one address takes for an atomic, roughly, on either vendor's L2.
constexpr int kAtomicNs = 2;

// Formulas for a dispatch's time in ns. The rules use `run` wherever the tables use T.
struct Times {
  std::string cycles;  // what the counted cycles take at the highest clock
  std::string least;
  std::string run;
};

// Goes from 0 to 1 as `value` goes from `start` to half as much again. A step would be a cliff for noise.
std::string beyond(const std::string& value, const std::string& start) {
  return fmt::format("max(0, min(1, 2 * ({}) / ({}) - 2))", value, start);
}

// The timestamps, which give way to the cycles by the share `doubt`.
std::string checked_time(const std::string& cycles, const std::string& doubt) {
  return fmt::format("first(T - (T - {}) * {}, T)", cycles, doubt);
}

// Throttling can halve the clock, and the timestamps include up to 10 us of launch. The CUs' busy cycles are
// a mean, which a few long workgroups leave far below the duration. G covers those, but in some recordings
// also 150 us around the dispatch. So timestamps are doubted only if they agree with neither.
Times amd_times() {
  const std::string ghz = "(first(system(max_sclk), 2400) / 1000)";
  const std::string busy = fmt::format("(SQ_BUSY_CU_CYCLES / min(CU, workgroups) / {})", ghz);
  const std::string active = fmt::format("(G / {})", ghz);
  const std::string cycles = fmt::format("first(max({0}, {1} - 2e5), {1})", busy, active);
  const std::string doubt = fmt::format("{} * max({}, 1 - {})", beyond("T", "2 * " + cycles + " + 1e4"),
                                        beyond("T", "2 * " + active), beyond("T", active + " / 2"));
  return {cycles, busy + " / 1.5 - 1000", checked_time(cycles, doubt)};
}

// ncu holds a GPU at its base clock, which can be a third of the highest. Some boost far above the rated one.
Times nvidia_times() {
  const std::string cycles = "(1e6 * G / system(clock_rate))";
  return {cycles, cycles + " / 2", checked_time(cycles, beyond("T", "3 * " + cycles + " + 1e4"))};
}

std::string gbps(std::string_view link, const Times& times) {
  return fmt::format("({0}_read_bytes + first({0}_write_bytes, 0) + first({0}_atomic_bytes, 0)) / {1}", link,
                     times.run);
}

// For a metric that is a rate over T.
std::string over_run(std::string_view key, const Times& times) {
  return fmt::format("{} * (T / {})", key, times.run);
}

void add_use(std::vector<SignalFormula>& formulas, const std::string& moved, const std::string& wasted) {
  formulas.push_back({kUsedPct, fmt::format("100 - pct({}, max(1, {}))", wasted, moved)});
  formulas.push_back({kUsedBytes, fmt::format("{} - ({})", moved, wasted)});
}

std::vector<SignalFormula> amd_formulas(const std::string& architecture, const Times& times) {
  // G also counts the time around a dispatch, which for a short one is most of it.
  const std::string cycles = fmt::format("(CU * first({} * system(max_sclk) / 1000, G))", times.run);
  const std::string compute =
      fmt::format("pct(max(SQ_ACTIVE_INST_VALU, first(SQ_VALU_MFMA_BUSY_CYCLES / 4, 0)), {})", cycles);
  // No counter tells scratch from other memory, so each 16 bytes of it are taken to be written and read once.
  // If that comes to all of the accesses, the scratch is for code that did not run, and counts as none.
  const std::string spilled = "(WAVES * Scratch_Per_Workitem / 8 / TA_TOTAL_WAVEFRONTS)";
  std::vector<SignalFormula> formulas{
      {kHbmPct, over_run("hbm_peak_pct", times)},
      {kL2Pct, over_run("l2_peak_pct", times)},
      {kL1Pct, over_run("l1_peak_pct", times)},
      {kComputeUs, "SQ_ACTIVE_INST_VALU / CU / first(system(max_sclk), 2400)"},
      {kSharedPct, fmt::format("pct(SQ_LDS_IDX_ACTIVE, {})", cycles)},
      {kComputePct, compute},
      {kArithmeticPct, compute},
      // From AMD's streaming read on MI350X, and from mixbench on MI200.
      {kReachablePct, architecture == "gfx950" || architecture == "gfx942" ? "78" : "90"},
      {kHbmStallPct, "hbm_stall_pct"},
      {kRemoteGbps, "remote_bytes / " + times.run},
      // Half of a gather's lanes load its indices, and those share their lines.
      {kPiecesPerLine, "TCP_TOTAL_READ / TCP_TCC_READ_REQ / 2"},
      {kAtomicPct, "pct(64 * AT, l1_l2_read_bytes + l1_l2_write_bytes + 64 * AT)"},
      {kAtomicSerialPct, fmt::format("pct({} * AT, {})", kAtomicNs, times.run)},
      {kSpillPct, fmt::format("100 * {0} * max(0, 1 - floor({0}))", spilled)},
      {kGridPct, "pct(first(WAVES, Grid_Size / system(wave_size)), CU * SLOTS)"},
      {kOccupancyPct, fmt::format("pct(4 * SQ_WAVE_CYCLES, SLOTS * {})", cycles)},
      {kMemoryWaitPct, "pct(SQ_WAIT_ANY, SQ_WAVE_CYCLES)"},
      {kTranslationStallPct, "max(l1_utcl1_stall_pct, l1_utcl2_stall_pct)"},
  };

  // The width of an access is not counted, so each lane is taken to use the 16 bytes that it can.
  add_use(
      formulas, "l1_l2_read_bytes + l1_l2_write_bytes",
      "max(0, l1_l2_read_bytes - 16 * TCP_TOTAL_READ) + max(0, l1_l2_write_bytes - 16 * TCP_TOTAL_WRITE)");
  return formulas;
}

// A warp that needs only four sectors wastes none, whatever it uses of them: that is a broadcast. Without the
// counter of used bytes, which needs patched code, a warp is allowed its widest access: 16 sectors in 4
// lines.
std::string nvidia_wasted_bytes(std::string_view access, std::string_view instruction,
                                std::string_view request) {
  return fmt::format(
      "32 * {0}_SECTORS * max(0, 1 - first("
      "max(smsp__sass_average_data_bytes_per_sector_mem_global_op_{1}.ratio / 32, 4 * {0}_REQUESTS / "
      "{0}_SECTORS), "
      "16 * {0}_REQUESTS / max({0}_SECTORS, 4 * min({0}_SECTORS, "
      "first(lts__t_requests_srcunit_tex_op_{2}.sum, 0))), "
      "1))",
      access, instruction, request);
}

std::vector<SignalFormula> nvidia_formulas(const Times& times) {
  const std::string of_peak = ".pct_of_peak_sustained_elapsed";
  const std::string atomics = "(ATOM_REQUESTS + RED_REQUESTS)";
  const std::string warps = "first(system(max_warps_per_multiprocessor), 64)";
  std::vector<SignalFormula> formulas{
      // NVIDIA's own shares are of the cycles of their pass, so no timestamp affects them.
      {kHbmPct, fmt::format("first(gpu__dram_throughput.avg{0}, dram__throughput.avg{0}, {1})", of_peak,
                            over_run("hbm_peak_pct", times))},
      {kL2Pct, "l2_peak_pct"},
      {kL1Pct, "l1_peak_pct"},
      {kComputeUs, fmt::format("compute_peak_pct / 100 * first({}, T) / 1000", times.cycles)},
      {kSharedPct, "lds_utilization_pct"},
      {kComputePct, "compute_peak_pct"},
      {kArithmeticPct,
       fmt::format("first(max(sm__issue_active.avg{0}, max(sm__pipe_fp64_cycles_active.avg{0}, "
                   "sm__pipe_tensor_cycles_active.avg{0})), sm__issue_active.avg{0}, compute_peak_pct)",
                   of_peak)},
      {kReachablePct, "90"},
      {kPiecesPerLine,
       "(lts__t_sectors_srcunit_tex_op_read.sum + lts__t_sectors_srcunit_tex_op_write.sum) / "
       "(lts__t_requests_srcunit_tex_op_read.sum + lts__t_requests_srcunit_tex_op_write.sum)"},
      {kAtomicPct, fmt::format("max(pct(ATOM_SECTORS + RED_SECTORS, L1_SECTORS), "
                               "pct({0}, {0} + GLOBAL_READ_REQUESTS + GLOBAL_WRITE_REQUESTS))",
                               atomics)},
      {kAtomicSerialPct, fmt::format("pct({} * 32 * {}, {})", kAtomicNs, atomics, times.run)},
      {kSpillPct, "local_sector_pct"},
      {kGridPct, fmt::format("pct(WAVES, first(CU, launch__sm_count) * {})", warps)},
      {kOccupancyPct, fmt::format("first(occupancy_pct, pct(4 * issues_per_cycle * "
                                  "smsp__average_warp_latency_per_inst_issued.ratio, {}))",
                                  warps)},
      {kMemoryWaitPct, "long_scoreboard_stall_pct"},
  };
  // Bulk copies pass no sector through L1's tags, but they are traffic all the same.
  add_use(formulas, "max(32 * L1_SECTORS, first(l1_l2_read_bytes + l1_l2_write_bytes, 0))",
          nvidia_wasted_bytes("GLOBAL_READ", "ld", "read") + " + " +
              nvidia_wasted_bytes("GLOBAL_WRITE", "st", "write"));
  return formulas;
}

}  // namespace

std::vector<SignalFormula> signal_formulas(const Workload& workload) {
  const Times times = workload.is_amd() ? amd_times() : nvidia_times();
  std::vector<SignalFormula> formulas =
      workload.is_amd() ? amd_formulas(workload.architecture, times) : nvidia_formulas(times);
  const std::string hbm_pct = std::ranges::find(formulas, kHbmPct, &SignalFormula::signal)->formula;
  formulas.insert(formulas.end(), {{kDurationUs, times.run + " / 1000"},
                                   {kSureDurationUs, fmt::format("min(T, {}) / 1000", times.cycles)},
                                   {kLeastDurationUs, fmt::format("({}) / 1000", times.least)},
                                   {kHbmOverPeak, hbm_pct + " / 100"},
                                   {kHbmBytes, "hbm_bytes"},
                                   {kConflictPct, "lds_conflict_pct"},
                                   {kHostGbps, gbps("pcie", times)},
                                   {kPeerGbps, gbps("peer", times)}});
  return formulas;
}

Signals make_signals(std::span<const SignalFormula> formulas, std::span<const Value> values) {
  Signals signals{};
  signals.values.fill(std::numeric_limits<float>::quiet_NaN());
  for (size_t i = 0; i < formulas.size(); ++i) {
    const double value = values[i].number.value_or(kUnknown);
    if (std::abs(value) > std::numeric_limits<float>::max()) continue;
    signals.set(formulas[i].signal, value);
  }
  return signals;
}

}  // namespace strait::counters
