// NVIDIA's metrics. The keys are AMD's wherever the quantity is: shared memory is "lds", the constant cache
// is "scalar", an SM is a compute unit, a warp is a wave and NVLink leads to a "peer". A sector is 32 bytes.
//
// Nsight Compute's sections record some quantities in another form than the plain counter, which first()
// covers.
#include <fmt/core.h>

#include "kernels/metrics/builder.h"

namespace strait::counters {
namespace {

std::string share_of_peak(const std::string& unit) {
  return "timed(" + unit + ".avg.pct_of_peak_sustained_elapsed)";
}

// NVIDIA's throughput of a unit is the highest of many parts, which take passes of their own. Where it was
// not recorded, the parts that limit most kernels stand for it.
std::string share_of_unit(const std::string& unit, std::initializer_list<std::string_view> parts) {
  std::string highest;
  for (const std::string_view part : parts) {
    const std::string share = fmt::format("{}__{}.avg.pct_of_peak_sustained_elapsed", unit, part);
    // Not every chip has the later ones.
    highest = highest.empty() ? share : fmt::format("max({}, first({}, 0))", highest, share);
  }
  return fmt::format("first({}, timed({}))", share_of_peak(unit + "__throughput"), highest);
}

// A rate of each dispatch, weighted by what it is a rate of.
std::string weighted(const std::string& rate, const std::string& weight) {
  return "sum(" + rate + " * " + weight + ") / " + weight;
}

void define_accesses(Builder& builder) {
  builder.define("CU", "system(multiprocessor_count)");
  builder.define("G", "first(gpc__cycles_elapsed.max, sm__cycles_elapsed.max)");
  builder.define("WAVES", "sum(launch__grid_size * floor((launch__block_size + 31) / 32))");
  for (const auto& [name, access] : {std::pair<std::string, std::string>{"GLOBAL_READ", "global_op_ld"},
                                     {"GLOBAL_WRITE", "global_op_st"},
                                     {"ATOM", "global_op_atom"},
                                     {"RED", "global_op_red"},
                                     {"LOCAL_READ", "local_op_ld"},
                                     {"LOCAL_WRITE", "local_op_st"}}) {
    builder.define(name + "_REQUESTS", "l1tex__t_requests_pipe_lsu_mem_" + access + ".sum");
    builder.define(name + "_SECTORS", "l1tex__t_sectors_pipe_lsu_mem_" + access + ".sum");
  }
  builder.define(
      "L1_SECTORS",
      "GLOBAL_READ_SECTORS + GLOBAL_WRITE_SECTORS + ATOM_SECTORS + RED_SECTORS + LOCAL_READ_SECTORS + "
      "LOCAL_WRITE_SECTORS");
  builder.define("SHARED_CONFLICTS",
                 "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum + "
                 "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum");
  builder.define("SHARED_WAVEFRONTS",
                 "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum + "
                 "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum");
}

void define_bytes(Builder& builder) {
  builder.define("l1_l2_read_bytes", "l1tex__m_xbar2l1tex_read_bytes.sum");
  builder.define("l1_l2_write_bytes", "l1tex__m_l1tex2xbar_write_bytes.sum");
  // Sectors come first, since a file gives bytes rounded to a large unit.
  builder.define("hbm_read_bytes", "first(32 * dram__sectors_read.sum, dram__bytes_read.sum)");
  builder.define("hbm_write_bytes", "first(32 * dram__sectors_write.sum, dram__bytes_write.sum)");
  builder.define("hbm_bytes", "hbm_read_bytes + hbm_write_bytes");
  // The clock is in kHz, the width in bits, and data moves on both edges.
  builder.define("hbm_peak_bytes_per_s",
                 "2e3 * system(memory_clock_rate) * system(global_memory_bus_width) / 8");
  builder.define("l2_capacity_bytes", "system(l2_cache_size)");
  for (const auto& [path, aperture] :
       {std::pair<std::string, std::string>{"peer", "peer"}, {"pcie", "sysmem"}}) {
    const std::string all = "lts__t_sectors_aperture_" + aperture;
    const std::string of_sms = "lts__t_sectors_srcunit_tex_aperture_" + aperture;
    builder.define(path + "_read_bytes",
                   fmt::format("32 * first({}_op_read_lookup_miss.sum, {}_op_read.sum)", of_sms, all));
    builder.define(path + "_write_bytes",
                   fmt::format("32 * first({}_op_write.sum, {}_op_write.sum)", of_sms, all));
    builder.define(path + "_atomic_bytes", fmt::format("32 * ({0}_op_atom.sum + {0}_op_red.sum)", of_sms));
  }
  builder.define("remote_bytes",
                 "peer_read_bytes + peer_write_bytes + pcie_read_bytes + pcie_write_bytes + "
                 "first(peer_atomic_bytes + pcie_atomic_bytes, 0)");
}

void add_speed_of_light(Builder& builder) {
  builder.block("2", "Speed of light");
  builder.table(
      1, "Share of peak",
      {
          {"compute_peak_pct", "SM share of peak",
           share_of_unit(
               "sm", {"issue_active", "pipe_alu_cycles_active", "pipe_fma_cycles_active",
                      "pipe_fmaheavy_cycles_active", "pipe_fp64_cycles_active", "pipe_tensor_cycles_active",
                      "inst_executed_pipe_xu", "inst_executed_pipe_lsu"})},
          {"memory_peak_pct", "Busiest part of the memory system",
           share_of_peak("gpu__compute_memory_throughput")},
          {"l1_peak_pct", "L1 share of peak",
           share_of_unit("l1tex", {"data_pipe_lsu_wavefronts", "data_pipe_tex_wavefronts", "lsuin_requests",
                                   "m_l1tex2xbar_req_cycles_active", "m_xbar2l1tex_read_sectors"})},
          {"l2_peak_pct", "L2 share of peak", share_of_peak("lts__throughput")},
          {"hbm_peak_pct"},
          {"hbm_bytes_per_s"},
          {"hbm_peak_bytes_per_s", "HBM peak"},
          {"l1_hit_pct"},
          {"l2_hit_pct"},
          {"l2_bytes_per_s", "L2 bandwidth", "32e9 * lts__t_sectors.sum / T"},
          {"issues_per_cycle", "Instructions that a busy scheduler issues",
           "timed(smsp__issue_active.avg.per_cycle_active)"},
          {"occupancy_pct", "Achieved occupancy", "timed(sm__warps_active.avg.pct_of_peak_sustained_active)"},
          {"grid_waves", "Times that the grid fills the GPU", "mean(launch__waves_per_multiprocessor)"},
      });
}

void add_chart(Builder& builder) {
  const auto shared = [](const std::string& access) {
    return "first(smsp__inst_executed_op_shared_" + access + ".sum, smsp__sass_inst_executed_op_shared_" +
           access + ".sum)";
  };
  builder.block("3", "Memory chart");
  builder.table(
      1, "Memory chart",
      {
          {"waves_per_cu", "Warps on an active SM", "timed(sm__warps_active.avg.per_cycle_active)"},
          {"vector_registers", "Registers of a thread", "mean(launch__registers_per_thread)"},
          {"lds_allocation_bytes", "Shared memory of a block", "mean(launch__shared_mem_per_block)"},
          {"workgroups_per_cu", "Blocks for each SM", "workgroups / CU"},
          {"global_read_requests", "Global reads", "GLOBAL_READ_REQUESTS / D"},
          {"global_write_requests", "Global writes", "GLOBAL_WRITE_REQUESTS / D"},
          {"global_atomic_requests", "Global atomics", "(ATOM_REQUESTS + RED_REQUESTS) / D"},
          {"local_read_requests", "Local reads", "LOCAL_READ_REQUESTS / D"},
          {"local_write_requests", "Local writes", "LOCAL_WRITE_REQUESTS / D"},
          {"async_copy_requests", "Asynchronous copies",
           "(smsp__inst_executed_op_ldgsts.sum + first(smsp__inst_executed_op_tma_ld.sum, 0)) / D"},
          {"lds_instructions", "Shared memory instructions",
           "(" + shared("ld") + " + " + shared("st") + " + " + shared("atom") + ") / D"},
          {"lds_utilization_pct", "Shared memory utilisation",
           "pct(l1tex__data_pipe_lsu_wavefronts_mem_shared.sum, G * CU)"},
          {"lds_read_requests", "Shared memory reads", shared("ld") + " / D"},
          {"lds_write_requests", "Shared memory writes", shared("st") + " / D"},
          {"lds_atomic_requests", "Shared memory atomics", shared("atom") + " / D"},
          {"l1_hit_pct", "L1 hit rate",
           "first(pct(l1tex__t_sectors_lookup_hit.sum, l1tex__t_sectors.sum), " +
               weighted("l1tex__t_sector_hit_rate.pct", "L1_SECTORS") +
               ", timed(l1tex__t_sector_hit_rate.pct))"},
          {"l1_l2_read_bytes_per_s", "L1-L2 read bandwidth", "1e9 * l1_l2_read_bytes / T"},
          {"l1_l2_write_bytes_per_s", "L1-L2 write bandwidth", "1e9 * l1_l2_write_bytes / T"},
          {"l1_l2_atomic_bytes_per_s", "L1-L2 atomic bandwidth",
           "32e9 * first(lts__t_sectors_srcunit_tex_op_atom.sum + lts__t_sectors_srcunit_tex_op_red.sum, "
           "lts__t_sectors_op_atom.sum + lts__t_sectors_op_red.sum) / T"},
          {"scalar_read_requests", "Constant reads", "idc__requests.sum / D"},
          {"scalar_hit_pct", "Constant cache hit rate",
           weighted("idc__request_hit_rate.pct", "idc__requests.sum")},
          {"instruction_read_requests", "Instruction fetches", "sm__icc_requests.sum / D"},
          {"instruction_hit_pct", "Instruction cache hit rate",
           weighted("sm__icc_request_hit_rate.pct", "sm__icc_requests.sum")},
          {"l2_hit_pct", "L2 hit rate",
           "first(pct(lts__t_sectors_lookup_hit.sum, lts__t_sectors.sum), "
           "timed(lts__t_sector_hit_rate.pct))"},
          {"l2_partition_bytes_per_s", "Bandwidth between L2 partitions",
           "32e9 * lts__t_sectors_srcunit_ltcfabric.sum / T"},
          {"hbm_read_bytes_per_s", "HBM read bandwidth", "1e9 * hbm_read_bytes / T"},
          {"hbm_write_bytes_per_s", "HBM write bandwidth", "1e9 * hbm_write_bytes / T"},
          {"peer_read_bytes_per_s", "Peer read bandwidth", "1e9 * peer_read_bytes / T"},
          {"peer_write_bytes_per_s", "Peer write bandwidth", "1e9 * peer_write_bytes / T"},
          {"peer_atomic_bytes_per_s", "Peer atomic bandwidth", "1e9 * peer_atomic_bytes / T"},
          {"pcie_read_bytes_per_s", "Host read bandwidth", "1e9 * pcie_read_bytes / T"},
          {"pcie_write_bytes_per_s", "Host write bandwidth", "1e9 * pcie_write_bytes / T"},
          {"pcie_atomic_bytes_per_s", "Host atomic bandwidth", "1e9 * pcie_atomic_bytes / T"},
      });
  builder.table(2, "Totals");
  add_shared_totals(builder);
  builder.rows({{"workgroups", "Blocks of a dispatch", "mean(launch__grid_size)"},
                {"workgroup_threads", "Threads of a block", "mean(launch__block_size)"},
                {"lds_conflict_pct", "Shared memory cycles lost to bank conflicts",
                 "pct(SHARED_CONFLICTS, SHARED_WAVEFRONTS)"}});
}

void add_stalls(Builder& builder) {
  builder.table(1, "Stalls, as a share of the warps' time");
  for (const auto& [stall, name] :
       {std::pair<std::string, std::string_view>{"long_scoreboard", "Waiting for global or local data"},
        {"lg_throttle", "L1 queue for global and local accesses full"},
        {"tex_throttle", "L1 queue for textures full"},
        {"short_scoreboard", "Waiting for shared memory or a special function"},
        {"mio_throttle", "Queue for shared memory full"},
        {"drain", "Waiting for writes at the end"},
        {"membar", "Waiting at a fence"},
        {"barrier", "Waiting at a barrier"},
        {"math_pipe_throttle", "Waiting for an arithmetic unit"}}) {
    builder.row({stall + "_stall_pct", name,
                 fmt::format("first(timed(smsp__warp_issue_stalled_{0}_per_warp_active.pct), "
                             "timed(pct(smsp__average_warps_issue_stalled_{0}_per_issue_active.ratio, "
                             "smsp__average_warp_latency_per_inst_issued.ratio)))",
                             stall)});
  }
}

void add_bandwidth_analysis(Builder& builder) {
  const auto used = [](const std::string& access, const std::string& sectors) {
    return "100 / 32 * " +
           weighted("smsp__sass_average_data_bytes_per_sector_mem_global_op_" + access + ".ratio", sectors);
  };
  builder.block("30", "Memory bandwidth analysis");
  add_stalls(builder);
  builder.table(2, "Access patterns",
                {
                    {"global_read_sectors_per_request", "Sectors for each global read",
                     "GLOBAL_READ_SECTORS / GLOBAL_READ_REQUESTS"},
                    {"global_write_sectors_per_request", "Sectors for each global write",
                     "GLOBAL_WRITE_SECTORS / GLOBAL_WRITE_REQUESTS"},
                    {"global_read_used_pct", "Bytes of a sector that a global read uses",
                     used("ld", "GLOBAL_READ_SECTORS")},
                    {"global_write_used_pct", "Bytes of a sector that a global write uses",
                     used("st", "GLOBAL_WRITE_SECTORS")},
                    {"local_sector_pct", "L1 sectors that are local memory",
                     "pct(LOCAL_READ_SECTORS + LOCAL_WRITE_SECTORS, L1_SECTORS)"},
                    {"lds_conflict_pct"},
                    {"l2_atomic_utilization_pct", "L2 atomic units busy",
                     share_of_peak("lts__d_atomic_input_cycles_active")},
                });
}

}  // namespace

void add_nvidia_blocks(Builder& builder) {
  define_accesses(builder);
  define_bytes(builder);
  add_speed_of_light(builder);
  add_chart(builder);
  add_bandwidth_analysis(builder);
}

}  // namespace strait::counters
