// The terms that AMD's tables are made of. The architectures differ here, and hardly anywhere else.
#include <fmt/core.h>

#include "kernels/metrics/builder.h"

namespace strait::counters {
namespace {

void define_fabric_bytes(Builder& builder) {
  if (builder.is("gfx950")) {
    // TCC_BUBBLE no longer counts the reads of 128 bytes, so nothing can stand in for the sized counters.
    builder.define("fabric_read_bytes", "32 * RD_32B + 64 * RD_64B + 128 * RD_128B");
    builder.define("READS_64B", "RD_64B");
    builder.define("READS_128B", "RD_128B");
  } else {
    builder.define("fabric_read_bytes", "32 * RD_32B + 64 * READS_64B + 128 * READS_128B");
    builder.define("READS_64B",
                   builder.is("gfx942") ? "clamp(RD - (TCC_BUBBLE + RD_32B))" : "clamp(RD - RD_32B)");
    builder.define("READS_128B", builder.is("gfx942") ? "TCC_BUBBLE" : "0");
  }
  builder.define("fabric_write_bytes", "64 * WR_64B + 32 * clamp(WR - WR_64B)");
}

// gfx950 counts the bytes for each destination. The others count only the requests that go to HBM, atomics
// among the writes, so the fabric's bytes are shared out as the requests are.
void define_destination_bytes(Builder& builder) {
  const bool is_exact = builder.is("gfx950");
  builder.define("HBM_READ_ESTIMATE", "fabric_read_bytes * min(1, RD_DRAM / max(RD, 1))");
  builder.define("HBM_WRITE_ESTIMATE", "fabric_write_bytes * min(1, WR_DRAM / max(WR, 1))");
  builder.define("hbm_read_bytes",
                 is_exact ? "first(32 * RD_DRAM_32B, HBM_READ_ESTIMATE)" : "HBM_READ_ESTIMATE");
  builder.define("hbm_write_bytes",
                 is_exact ? "first(32 * WR_WRITE_DRAM_32B, HBM_WRITE_ESTIMATE)" : "HBM_WRITE_ESTIMATE");
  builder.define("hbm_atomic_bytes",
                 is_exact ? "32 * WR_ATOMIC_DRAM_32B" : "missing('this GPU counts these atomics as writes')");
  builder.define("hbm_write_atomic_bytes",
                 is_exact ? "first(32 * (WR_WRITE_DRAM_32B + WR_ATOMIC_DRAM_32B), HBM_WRITE_ESTIMATE)"
                          : "HBM_WRITE_ESTIMATE");
  builder.define("hbm_bytes", "hbm_read_bytes + hbm_write_atomic_bytes");
  for (const auto& [path, counter] : {std::pair<std::string, std::string>{"peer", "GMI"}, {"pcie", "IO"}}) {
    for (const auto& [access, prefix] : {std::pair<std::string, std::string>{"_read", "RD_"},
                                         {"_write", "WR_WRITE_"},
                                         {"_atomic", "WR_ATOMIC_"}}) {
      builder.define(path + access + "_bytes", is_exact ? fmt::format("32 * {}{}_32B", prefix, counter)
                                                        : "missing('this GPU does not tell xGMI from PCIe')");
    }
  }
  builder.define(
      "remote_bytes",
      "first(peer_read_bytes + peer_write_bytes + peer_atomic_bytes + pcie_read_bytes + "
      "pcie_write_bytes + pcie_atomic_bytes, max(0, fabric_read_bytes + fabric_write_bytes - hbm_bytes))");
}

}  // namespace

void define_amd_terms(Builder& builder) {
  const bool is_one_die = builder.is("gfx908 gfx90a");
  builder.define("CU", "system(cu_per_gpu)");
  builder.define("CH", "system(total_l2_chan)");
  builder.define("XCD", is_one_die ? "1" : "system(num_xcd)");
  builder.define("G", "GRBM_GUI_ACTIVE / XCD");
  builder.define("WAVES", "SQ_WAVES");
  builder.define("AT", "TCP_TCC_ATOMIC_WITH_RET_REQ + TCP_TCC_ATOMIC_WITHOUT_RET_REQ");
  builder.define("L1_L2_REQUESTS", "TCP_TCC_READ_REQ + TCP_TCC_WRITE_REQ + AT");
  builder.define("L1_LINE", is_one_die ? "64" : "128");
  builder.define("L2_LINE", builder.is("gfx908") ? "64" : "128");
  builder.define("UTCL2_STALL",
                 "first(TCP_UTCL1_STALL_LFIFO_NO_RES, TCP_PERF_SEL_UTCL1_STALL_LFIFO_NOT_RES)");
  builder.define("WORKGROUPS", builder.is("gfx950") ? "SPI_CS0_NUM_THREADGROUPS + SPI_CS1_NUM_THREADGROUPS + "
                                                      "SPI_CS2_NUM_THREADGROUPS + SPI_CS3_NUM_THREADGROUPS"
                                                    : "SPI_CSN_NUM_THREADGROUPS");
  for (const std::string destination : {"DRAM", "GMI", "IO"}) {
    builder.define("rd" + destination, "RD_" + destination + "_CREDIT_STALL");
    builder.define("wr" + destination, "WR_" + destination + "_CREDIT_STALL");
  }

  // AMD's estimate of how many CUs had work.
  builder.define("BUSY_CU", "floor(mean(4 * SQ_BUSY_CU_CYCLES / G) + 0.5)");
  builder.define("SLOTS", "system(max_waves_per_cu)");
  builder.define("active_compute_units",
                 "floor(min(8 * BUSY_CU / SLOTS + min(BUSY_CU - SLOTS * floor(BUSY_CU / SLOTS), 8), CU))");

  builder.define("l1_l2_read_bytes", "L1_LINE * TCP_TCC_READ_REQ");
  builder.define("l1_l2_write_bytes", "64 * TCP_TCC_WRITE_REQ");
  define_fabric_bytes(builder);
  define_destination_bytes(builder);
  builder.define(
      "hbm_peak_bytes_per_s",
      "first(32e6 * system(max_mclk) * first(system(num_memory_channels), system(num_hbm_channels)), "
      "1e9 * system(hbm_bw))");
  // gpu_l2 is the size for one die, but on MI300A for all of them. A channel holds 256 KiB on each of these
  // GPUs.
  builder.define("l2_capacity_bytes", "262144 * CH");
}

}  // namespace strait::counters
