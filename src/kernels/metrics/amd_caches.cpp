// Blocks 16 and 17 on AMD's GPUs.
#include "base/text.h"
#include "kernels/metrics/builder.h"

namespace strait::counters {
namespace {

constexpr std::string_view kGfx950 = "gfx950";
constexpr std::string_view kBeforeGfx942 = "gfx908 gfx90a";

void add_l1_stalls(Builder& builder) {
  const auto stall = [&](std::string_view cause, std::string_view name, const std::string& counter,
                         std::string_view only = {}) {
    builder.row(
        {"l1_" + std::string(cause) + "_stall_pct", name, "pct(" + counter + ", TCP_GATE_EN1)", only});
  };
  builder.table(2, "Stalls, as a share of the time that L1 is clocked");
  stall("pending", "Waiting for data from L2", "TCP_PENDING_STALL_CYCLES");
  stall("request", "Waiting to send to L2", "TCP_TCR_TCP_STALL_CYCLES");
  stall("address", "On an address", "TCP_TCP_TA_ADDR_STALL_CYCLES", kGfx950);
  stall("data", "On data", "TCP_TCP_TA_DATA_STALL_CYCLES", kGfx950);
  stall("latency_fifo", "On the latency FIFO", "TCP_LFIFO_STALL_CYCLES", kGfx950);
  stall("request_fifo", "On the request FIFO", "TCP_RFIFO_STALL_CYCLES", kGfx950);
  stall("read_return", "On a read's return", "TCP_TCR_RDRET_STALL", kGfx950);
  stall("read_tag", "Tag conflict of a read", "TCP_READ_TAGCONFLICT_STALL_CYCLES");
  stall("write_tag", "Tag conflict of a write", "TCP_WRITE_TAGCONFLICT_STALL_CYCLES");
  stall("atomic_tag", "Tag conflict of an atomic", "TCP_ATOMIC_TAGCONFLICT_STALL_CYCLES");
}

void add_l1_accesses(Builder& builder) {
  builder.table(
      3, "Accesses",
      {
          {"l1_requests", "Requests", "TCP_TOTAL_ACCESSES / D"},
          {"l1_read_requests", "Reads", "TCP_TOTAL_READ / D"},
          {"l1_write_requests", "Writes", "TCP_TOTAL_WRITE / D"},
          {"l1_atomic_requests", "Atomics", "(TCP_TOTAL_ATOMIC_WITH_RET + TCP_TOTAL_ATOMIC_WITHOUT_RET) / D"},
          {"l1_bytes_per_s"},
          {"l1_hit_pct"},
          {"l1_accesses", "Accesses to cache lines", "TCP_TOTAL_CACHE_ACCESSES / D"},
          {"l1_hits", "Hits", "clamp(TCP_TOTAL_CACHE_ACCESSES - L1_L2_REQUESTS) / D"},
          {"l1_invalidations", "Invalidations", "TCP_TOTAL_WRITEBACK_INVALIDATES / D"},
          {"l1_l2_bytes_per_s", "L1-L2 bandwidth",
           "1e9 * (l1_l2_read_bytes + l1_l2_write_bytes + 64 * AT) / T"},
          {"l1_tag_ram0_requests", "Requests to tag RAM 0", "TCP_TAGRAM0_REQ / D", kGfx950},
          {"l1_tag_ram1_requests", "Requests to tag RAM 1", "TCP_TAGRAM1_REQ / D", kGfx950},
          {"l1_tag_ram2_requests", "Requests to tag RAM 2", "TCP_TAGRAM2_REQ / D", kGfx950},
          {"l1_tag_ram3_requests", "Requests to tag RAM 3", "TCP_TAGRAM3_REQ / D", kGfx950},
          {"l1_l2_read_requests", "L1-L2 reads", "TCP_TCC_READ_REQ / D"},
          {"l1_l2_write_requests", "L1-L2 writes", "TCP_TCC_WRITE_REQ / D"},
          {"l1_l2_atomic_requests", "L1-L2 atomics", "AT / D"},
          {"l1_instruction_latency_cycles", "L1 latency of an instruction",
           "TCP_TCP_LATENCY / TCP_TA_TCP_STATE_READ", kBeforeGfx942},
          {"l1_l2_returning_latency_cycles", "L1-L2 latency of reads and returning atomics",
           "TCP_TCC_READ_REQ_LATENCY / (TCP_TCC_READ_REQ + TCP_TCC_ATOMIC_WITH_RET_REQ)", kBeforeGfx942},
          {"l1_l2_posted_latency_cycles", "L1-L2 latency of writes and other atomics",
           "TCP_TCC_WRITE_REQ_LATENCY / (TCP_TCC_WRITE_REQ + TCP_TCC_ATOMIC_WITHOUT_RET_REQ)", kBeforeGfx942},
          {"l1_wait_cycles", "L1 latency, added up", "TCP_TCP_LATENCY / D", kGfx950},
          {"l1_l2_read_wait_cycles", "L1-L2 read latency, added up", "TCP_TCC_READ_REQ_LATENCY / D", kGfx950},
          {"l1_l2_write_wait_cycles", "L1-L2 write latency, added up", "TCP_TCC_WRITE_REQ_LATENCY / D",
           kGfx950},
      });
  builder.table(4, "L1-L2 requests by coherence: non-coherent, uncached, coherent, read-write");
  for (const std::string& kind : split("NC_READ UC_READ CC_READ RW_READ RW_WRITE NC_WRITE UC_WRITE CC_WRITE "
                                       "NC_ATOMIC UC_ATOMIC CC_ATOMIC RW_ATOMIC",
                                       " ")) {
    builder.row({"l1_l2_" + to_lower(kind) + "_requests",
                 kind.substr(0, 2) + " " + to_lower(kind.substr(3)) + "s", "TCP_TCC_" + kind + "_REQ / D"});
  }
}

void add_translation(Builder& builder) {
  builder.table(
      5, "Address translation (UTCL1)",
      {
          {"tlb_requests", "Requests", "TCP_UTCL1_REQUEST / D"},
          {"tlb_in_flight_cycles", "Cycles of requests in flight", "TCP_CLIENT_UTCL1_INFLIGHT / D", kGfx950},
          {"tlb_hit_pct", "UTCL1 hit rate", "pct(TCP_UTCL1_TRANSLATION_HIT, TCP_UTCL1_REQUEST)"},
          {"tlb_hits", "Hits", "TCP_UTCL1_TRANSLATION_HIT / D"},
          {"tlb_misses", "Translation misses", "TCP_UTCL1_TRANSLATION_MISS / D"},
          {"tlb_repeated_misses", "Misses under a miss", "TCP_UTCL1_TRANSLATION_MISS_UNDER_MISS / D",
           kGfx950},
          {"tlb_permission_misses", "Permission misses", "TCP_UTCL1_PERMISSION_MISS / D"},
      });
  if (!builder.is(kGfx950)) return;
  builder.table(
      6, "Stalls of address translation",
      {
          {"tlb_full_stall_cycles", "Cache full", "TCP_UTCL1_STALL_INFLIGHT_MAX / D"},
          {"tlb_miss_stall_cycles", "Several misses", "TCP_UTCL1_STALL_MULTI_MISS / D"},
          {"tlb_serialization_stall_cycles", "Serialisation", "TCP_UTCL1_SERIALIZATION_STALL / D"},
          {"tlb_thrashing_stall_cycles", "Thrashing", "TCP_UTCL1_THRASHING_STALL / D"},
          {"tlb_fifo_stall_cycles", "Latency FIFO full", "TCP_UTCL1_LFIFO_FULL / D"},
          {"tlb_residency_stall_cycles", "Page not resident", "UTCL2_STALL / D"},
          {"tlb_credit_stall_cycles", "No credit for UTCL2", "TCP_UTCL1_STALL_UTCL2_REQ_OUT_OF_CREDITS / D"},
      });
}

void add_fabric_shares(Builder& builder) {
  builder.table(
      2, "L2-fabric traffic",
      {
          {"fabric_read_bytes_per_s"},
          {"hbm_read_request_pct", "Reads that go to HBM", "pct(RD_DRAM, RD)"},
          {"remote_read_request_pct", "Reads that go to the host or a peer", "pct(clamp(RD - RD_DRAM), RD)"},
          {"uncached_read_pct", "Uncached 32 bytes for each read", "pct(TCC_EA0_RD_UNCACHED_32B, RD)"},
          {"fabric_write_bytes_per_s"},
          {"hbm_write_request_pct", "Writes and atomics that go to HBM", "pct(WR_DRAM, WR)"},
          {"remote_write_request_pct", "Writes and atomics that go to the host or a peer",
           "pct(clamp(WR - WR_DRAM), WR)"},
          {"fabric_atomic_pct", "Atomics among the writes", "pct(TCC_EA0_ATOMIC, WR)"},
          {"uncached_write_pct", "Uncached 32 bytes for each write or atomic",
           "pct(TCC_EA0_WR_UNCACHED_32B, WR)"},
          {"fabric_read_latency_cycles"},
          {"fabric_write_latency_cycles"},
          {"fabric_atomic_latency_cycles", "L2-fabric atomic latency",
           "TCC_EA0_ATOMIC_LEVEL / TCC_EA0_ATOMIC"},
          {"fabric_read_stall_pct", "Reads stalled for credit", "pct(rdDRAM + rdGMI + rdIO, TCC_BUSY)",
           kGfx950},
          {"fabric_write_stall_pct", "", "", kGfx950},
      });
}

void add_l2_accesses(Builder& builder) {
  builder.table(
      3, "Accesses",
      {
          {"l2_bytes_per_s"},
          {"l2_read_bytes_per_s", "Read bandwidth", "32e9 * TCC_READ_SECTORS / T", kGfx950},
          {"l2_write_bytes_per_s", "Write bandwidth", "32e9 * TCC_WRITE_SECTORS / T", kGfx950},
          {"l2_atomic_bytes_per_s", "Atomic bandwidth", "32e9 * TCC_ATOMIC_SECTORS / T", kGfx950},
          {"l2_requests", "Requests", "TCC_REQ / D"},
          {"l2_read_requests", "Reads", "TCC_READ / D"},
          {"l2_write_requests", "Writes", "TCC_WRITE / D"},
          {"l2_atomic_requests", "Atomics", "TCC_ATOMIC / D"},
          {"l2_streaming_requests", "Streaming requests", "TCC_STREAMING_REQ / D"},
          {"l2_bypass_requests", "Bypassing requests", "TCC_BYPASS_REQ / D", kGfx950},
          {"l2_probe_requests", "Probes", "TCC_PROBE / D"},
          {"l2_input_requests", "Requests through the input buffer", "TCC_IB_REQ / D", kGfx950},
          {"l2_hit_pct"},
          {"l2_hits", "Hits", "TCC_HIT / D"},
          {"l2_misses", "Misses", "TCC_MISS / D"},
          {"l2_writebacks", "Lines written back", "TCC_WRITEBACK / D"},
          {"l2_own_writebacks", "Lines written back by L2 itself", "TCC_NORMAL_WRITEBACK / D"},
          {"l2_requested_writebacks", "Lines written back on request", "TCC_ALL_TC_OP_WB_WRITEBACK / D"},
          {"l2_own_evictions", "Lines evicted by L2 itself", "TCC_NORMAL_EVICT / D"},
          {"l2_requested_evictions", "Lines evicted on request", "TCC_ALL_TC_OP_INV_EVICT / D"},
          {"l2_nc_requests", "Non-coherent requests", "TCC_NC_REQ / D"},
          {"l2_uc_requests", "Uncached requests", "TCC_UC_REQ / D"},
          {"l2_cc_requests", "Coherent requests", "TCC_CC_REQ / D"},
          {"l2_rw_requests", "Read-write coherent requests", "TCC_RW_REQ / D"},
      });
}

void add_l2_stalls(Builder& builder) {
  if (builder.is(kGfx950)) {
    builder.table(4, "Stalls",
                  {
                      {"l2_latency_fifo_full_cycles", "Latency FIFO full", "TCC_LATENCY_FIFO_FULL / D"},
                      {"l2_source_fifo_full_cycles", "Write data FIFO full", "TCC_SRC_FIFO_FULL / D"},
                      {"l2_input_stall_cycles", "Input buffer stalled", "TCC_IB_STALL / D"},
                  });
  }
  builder.table(5, "L2-fabric stalls");
  for (const std::string& path : split("pcie_read peer_read hbm_read pcie_write peer_write hbm_write", " ")) {
    builder.row({path + "_stall_pct", "", "", kGfx950});
  }
  builder.row({"fabric_write_limit_stall_pct"});
}

void add_fabric_requests(Builder& builder) {
  builder.table(
      6, "L2-fabric requests",
      {
          {"fabric_32b_read_requests", "Reads of 32 bytes", "RD_32B / D"},
          {"fabric_64b_read_requests", "Reads of 64 bytes", "READS_64B / D"},
          {"fabric_128b_read_requests", "Reads of 128 bytes", "READS_128B / D", "gfx942 gfx950"},
          {"uncached_read_requests", "Uncached reads, in 32 bytes", "TCC_EA0_RD_UNCACHED_32B / D"},
          {"hbm_read_requests", "Reads from HBM", "RD_DRAM / D"},
          {"remote_read_requests", "Reads from the host or a peer", "clamp(RD - RD_DRAM) / D"},
          {"pcie_read_bytes_per_s", "", "", kGfx950},
          {"peer_read_bytes_per_s", "", "", kGfx950},
          {"hbm_read_bytes_per_s", "", "", kGfx950},
          {"fabric_32b_write_requests", "Writes and atomics of 32 bytes", "clamp(WR - WR_64B) / D"},
          {"uncached_write_requests", "Uncached writes, in 32 bytes", "TCC_EA0_WR_UNCACHED_32B / D"},
          {"fabric_64b_write_requests", "Writes and atomics of 64 bytes", "WR_64B / D"},
          {"hbm_write_requests", "Writes and atomics to HBM", "WR_DRAM / D"},
          {"remote_write_requests", "Writes and atomics to the host or a peer", "clamp(WR - WR_DRAM) / D"},
          {"pcie_write_bytes_per_s", "", "", kGfx950},
          {"peer_write_bytes_per_s", "", "", kGfx950},
          {"hbm_write_bytes_per_s", "", "", kGfx950},
          {"fabric_atomic_requests", "Atomics", "TCC_EA0_ATOMIC / D"},
          {"hbm_atomic_requests", "Atomics to HBM", "WR_ATOMIC_DRAM / D", kGfx950},
          {"pcie_atomic_bytes_per_s", "", "", kGfx950},
          {"peer_atomic_bytes_per_s", "", "", kGfx950},
          {"hbm_atomic_bytes_per_s", "", "", kGfx950},
      });
}

}  // namespace

void add_amd_l1(Builder& builder) {
  builder.block("16", "Vector L1 cache");
  builder.table(1, "Speed of light",
                {
                    {"l1_hit_pct"},
                    {"l1_peak_pct"},
                    {"l1_utilization_pct", "L1 utilisation", "pct(TCP_GATE_EN2, TCP_GATE_EN1)"},
                    {"l1_coalescing_pct"},
                });
  add_l1_stalls(builder);
  add_l1_accesses(builder);
  add_translation(builder);
}

void add_amd_l2(Builder& builder) {
  builder.block("17", "L2 cache");
  builder.table(1, "Speed of light",
                {
                    {"l2_utilization_pct", "L2 utilisation", "pct(TCC_BUSY, G * CH)"},
                    {"l2_peak_pct"},
                    {"l2_hit_pct"},
                    {"fabric_read_bytes_per_s"},
                    {"fabric_write_bytes_per_s"},
                    {"hbm_peak_bytes_per_s", "HBM peak"},
                });
  add_fabric_shares(builder);
  add_l2_accesses(builder);
  add_l2_stalls(builder);
  add_fabric_requests(builder);
}

}  // namespace strait::counters
