// Blocks 2 and 3 on AMD's GPUs.
#include "kernels/metrics/builder.h"

namespace strait::counters {

void add_amd_speed_of_light(Builder& builder) {
  const size_t compute_rows = builder.is("gfx950") ? 18 : builder.is("gfx942") ? 17 : 16;
  builder.block("2", "Speed of light");
  builder.table(
      1, "Memory",
      {
          {"lds_bytes_per_s", "LDS bandwidth, at most",
           "4e9 * system(lds_banks_per_cu) * clamp(SQ_LDS_IDX_ACTIVE - SQ_LDS_BANK_CONFLICT) / T"},
          {"lds_conflicts_per_access", "LDS bank conflicts for each access",
           "SQ_LDS_BANK_CONFLICT / clamp(SQ_LDS_IDX_ACTIVE - SQ_LDS_BANK_CONFLICT)"},
          {"l1_hit_pct"},
          {"l1_bytes_per_s", "L1 bandwidth", "1e9 * L1_LINE * TCP_TOTAL_CACHE_ACCESSES / T"},
          {"l2_hit_pct"},
          {"l2_bytes_per_s", "L2 bandwidth", "1e9 * L2_LINE * TCC_REQ / T"},
          {"fabric_read_bytes_per_s"},
          {"fabric_write_bytes_per_s"},
          {"fabric_read_latency_cycles", "L2-fabric read latency", "RD_LEVEL / RD"},
          {"fabric_write_latency_cycles", "L2-fabric write and atomic latency", "WR_LEVEL / WR"},
          {"scalar_first_hit_pct", "Scalar L1 hit rate, less repeated misses",
           "pct(SQC_DCACHE_HITS, SQC_DCACHE_HITS + SQC_DCACHE_MISSES)"},
          {"scalar_bytes_per_s", "Scalar L1 bandwidth", "64e9 * SQC_DCACHE_REQ / T"},
          {"instruction_first_hit_pct", "Instruction L1 hit rate, less repeated misses",
           "pct(SQC_ICACHE_HITS, SQC_ICACHE_HITS + SQC_ICACHE_MISSES)"},
          {"instruction_bytes_per_s", "Instruction L1 bandwidth", "64e9 * SQC_ICACHE_REQ / T"},
          {"instruction_latency_cycles", "Instruction fetch latency", "SQ_IFETCH_LEVEL_ACCUM / SQ_IFETCH"},
      },
      compute_rows);
  builder.table(
      2, "Share of peak",
      {
          {"l1_peak_bytes_per_s", "L1 peak", "1e6 * system(max_sclk) * L1_LINE * CU"},
          {"l1_peak_pct", "L1 share of peak", "pct(l1_bytes_per_s, l1_peak_bytes_per_s)"},
          {"l2_peak_bytes_per_s", "L2 peak", "1e6 * system(max_sclk) * L2_LINE * CH"},
          {"l2_peak_pct", "L2 share of peak", "pct(l2_bytes_per_s, l2_peak_bytes_per_s)"},
          {"hbm_peak_bytes_per_s", "HBM peak"},
          {"hbm_peak_pct"},
          {"hbm_roofline_bytes_per_s", "HBM ceiling in roofline.csv", "1e9 * system(roofline_hbm_bw)"},
      });
}

void add_amd_chart(Builder& builder) {
  builder.block("3", "Memory chart");
  builder.table(
      1, "Memory chart",
      {
          {"waves_per_cu", "Waves on an active CU", "SQ_LEVEL_WAVES_ACCUM / G / active_compute_units"},
          {"vector_registers", "Vector registers", "mean(Arch_VGPR)"},
          {"scalar_registers", "Scalar registers", "mean(SGPR)"},
          {"lds_allocation_bytes", "LDS of a workgroup", "mean(LDS_Per_Workgroup)"},
          {"wave_scratch_bytes", "Scratch of a wave", "mean(Scratch_Per_Workitem) * system(wave_size)"},
          {"workgroups_per_cu", "Workgroups for each CU", "WORKGROUPS / N / CU"},
          {"global_read_requests", "Non-buffer reads", "TA_FLAT_READ_WAVEFRONTS / D"},
          {"global_write_requests", "Non-buffer writes", "TA_FLAT_WRITE_WAVEFRONTS / D"},
          {"global_atomic_requests", "Non-buffer atomics", "TA_FLAT_ATOMIC_WAVEFRONTS / D"},
          {"buffer_read_requests", "Buffer reads", "TA_BUFFER_READ_WAVEFRONTS / D"},
          {"buffer_write_requests", "Buffer writes", "TA_BUFFER_WRITE_WAVEFRONTS / D"},
          {"buffer_atomic_requests", "Buffer atomics", "TA_BUFFER_ATOMIC_WAVEFRONTS / D"},
          {"lds_instructions", "LDS instructions", "SQ_INSTS_LDS / D"},
          {"lds_utilization_pct", "LDS utilisation", "pct(SQ_LDS_IDX_ACTIVE, G * CU)"},
          {"lds_read_requests", "LDS reads", "SQ_INSTS_LDS_LOAD / D"},
          {"lds_write_requests", "LDS writes", "SQ_INSTS_LDS_STORE / D"},
          {"lds_atomic_requests", "LDS atomics", "SQ_INSTS_LDS_ATOMIC / D"},
          {"l1_hit_pct", "L1 hit rate", "max(0, 100 - pct(L1_L2_REQUESTS, TCP_TOTAL_CACHE_ACCESSES))"},
          {"l1_coalescing_pct", "L1 coalescing", "pct(16 * TA_TOTAL_WAVEFRONTS, TCP_TOTAL_ACCESSES)"},
          {"l1_l2_read_bytes_per_s", "L1-L2 read bandwidth", "1e9 * l1_l2_read_bytes / T"},
          {"l1_l2_write_bytes_per_s", "L1-L2 write bandwidth", "1e9 * l1_l2_write_bytes / T"},
          {"l1_l2_atomic_bytes_per_s", "L1-L2 atomic bandwidth", "64e9 * AT / T"},
          {"scalar_read_requests", "Scalar reads", "SQC_DCACHE_REQ / D"},
          {"scalar_hit_pct", "Scalar L1 hit rate", "pct(SQC_DCACHE_HITS, SQC_DCACHE_REQ)"},
          {"scalar_l2_read_bytes_per_s", "Scalar L1-L2 read bandwidth", "64e9 * SQC_TC_DATA_READ_REQ / T"},
          {"instruction_read_requests", "Instruction fetches", "SQC_ICACHE_REQ / D"},
          {"instruction_hit_pct", "Instruction L1 hit rate", "pct(SQC_ICACHE_HITS, SQC_ICACHE_REQ)"},
          {"instruction_l2_read_bytes_per_s", "Instruction L1-L2 read bandwidth",
           "64e9 * SQC_TC_INST_REQ / T"},
          {"l2_hit_pct", "L2 hit rate", "pct(TCC_HIT, TCC_HIT + TCC_MISS)"},
          {"fabric_read_bytes_per_s", "L2-fabric read bandwidth", "1e9 * fabric_read_bytes / T"},
          {"fabric_write_bytes_per_s", "L2-fabric write and atomic bandwidth",
           "1e9 * fabric_write_bytes / T"},
          {"hbm_read_bytes_per_s", "HBM read bandwidth", "1e9 * hbm_read_bytes / T"},
          {"hbm_write_bytes_per_s", "HBM write bandwidth", "1e9 * hbm_write_bytes / T"},
          {"hbm_atomic_bytes_per_s", "HBM atomic bandwidth", "1e9 * hbm_atomic_bytes / T"},
          {"hbm_write_atomic_bytes_per_s", "HBM write and atomic bandwidth",
           "1e9 * hbm_write_atomic_bytes / T"},
          {"peer_read_bytes_per_s", "xGMI read bandwidth", "1e9 * peer_read_bytes / T"},
          {"peer_write_bytes_per_s", "xGMI write bandwidth", "1e9 * peer_write_bytes / T"},
          {"peer_atomic_bytes_per_s", "xGMI atomic bandwidth", "1e9 * peer_atomic_bytes / T"},
          {"pcie_read_bytes_per_s", "PCIe read bandwidth", "1e9 * pcie_read_bytes / T"},
          {"pcie_write_bytes_per_s", "PCIe write bandwidth", "1e9 * pcie_write_bytes / T"},
          {"pcie_atomic_bytes_per_s", "PCIe atomic bandwidth", "1e9 * pcie_atomic_bytes / T"},
      });
  builder.table(2, "Totals");
  add_shared_totals(builder);
  builder.rows({
      {"fabric_read_bytes", "Read by L2 from the fabric, in all"},
      {"fabric_write_bytes", "Written by L2 to the fabric, in all"},
      {"active_compute_units", "Active compute units"},
      {"workgroups", "Workgroups of a dispatch", "mean(Grid_Size / Workgroup_Size)"},
      {"workgroup_threads", "Threads of a workgroup", "mean(Workgroup_Size)"},
      {"lds_conflict_pct", "LDS cycles lost to bank conflicts",
       "pct(SQ_LDS_BANK_CONFLICT, SQ_LDS_IDX_ACTIVE)"},
  });
}

}  // namespace strait::counters
