// Block 30 on AMD's GPUs. AMD defines it for gfx950; the others have the rows whose counters they have.
// It lists each latency twice, as a ratio of sums and as an equal ratio of means, and the ids here follow
// that.
#include <span>

#include "base/text.h"
#include "kernels/metrics/builder.h"

namespace strait::counters {
namespace {

// A count of something, and the busy cycles that it is measured against. Several tables rescale each of
// these.
struct Event {
  std::string_view stem;
  std::string_view name;
  std::string_view count;
  std::string_view busy;
};

constexpr Event kL1Stalls[] = {
    {"vmem_stall", "VMEM stalled by L1", "SQ_VMEM_TA_CMD_FIFO_FULL", "SQ_BUSY_CYCLES"},
    {"ta_address_l1_stall", "TA addresses stalled by TCP", "TA_ADDR_STALLED_BY_TC_CYCLES", "TA_TA_BUSY"},
    {"ta_address_td_stall", "TA addresses stalled by TD", "TA_ADDR_STALLED_BY_TD_CYCLES", "TA_TA_BUSY"},
    {"ta_data_l1_stall", "TA data stalled by TCP", "TA_DATA_STALLED_BY_TC_CYCLES", "TA_TA_BUSY"},
    {"ta_addresser_stall", "TA addresser stalled", "TA_ADDRESSER_STALLED_CYCLES", "TA_TA_BUSY"},
    {"l1_stall", "TA stalled by TCP, for any cause", "TCP_TCP_TA_ADDR_STALL_CYCLES", "TCP_GATE_EN2"},
    {"l1_utcl1_stall", "TCP stalled by UTCL1", "TCP_UTCL1_STALL_INFLIGHT_MAX", "TCP_GATE_EN2"},
    {"l1_utcl2_stall", "TCP stalled by UTCL2", "UTCL2_STALL", "TCP_GATE_EN2"},
    {"l1_td_stall", "TCP stalled by TD", "TCP_TD_TCP_STALL_CYCLES", "TCP_GATE_EN2"},
    {"l1_l2_stall", "TCP stalled by L2", "TCP_TCR_TCP_STALL_CYCLES", "TCP_GATE_EN2"},
    {"td_l1_stall", "TD stalled by TCP", "TD_TC_STALL", "TD_TD_BUSY"},
    {"td_input_fifo_full", "TD input FIFO full", "TD_TC_TD_FIFO_FULL", "TD_TD_BUSY"},
    {"td_output_fifo_full", "TD output FIFO full", "TD_OUTPUT_FIFO_FULL", "TD_TD_BUSY"},
    {"td_spi_stall", "TD stalled by SPI", "TD_SPI_STALL", "TD_TD_BUSY"},
};

constexpr Event kL1Traffic[] = {
    {"ta_wavefronts", "Wavefronts through TA", "TA_TOTAL_WAVEFRONTS", "TA_TA_BUSY"},
    {"l1_requests", "Requests to L1", "TCP_TOTAL_ACCESSES", "TCP_GATE_EN2"},
    {"l1_l2_read_write_requests", "L1-L2 reads and writes", "(TCP_TCC_READ_REQ + TCP_TCC_WRITE_REQ)",
     "TCP_GATE_EN2"},
    {"l1_l2_requests", "L1-L2 requests", "L1_L2_REQUESTS", "TCP_GATE_EN2"},
    {"td_load_wavefronts", "Loads that TD returns", "TD_LOAD_WAVEFRONT", "TD_TD_BUSY"},
};

constexpr Event kL2Stalls[] = {
    {"l2_tag_stall", "L2 tag stall", "TCC_TAG_STALL", "TCC_BUSY"},
    {"l2_input_stall", "L2 input buffer stall", "TCC_IB_STALL", "TCC_BUSY"},
    {"l2_latency_fifo_full", "L2 latency FIFO full", "TCC_LATENCY_FIFO_FULL", "TCC_BUSY"},
    {"l2_source_fifo_full", "L2 write data FIFO full", "TCC_SRC_FIFO_FULL", "TCC_BUSY"},
    {"fabric_write_stall", "L2-fabric write stall", "WR_STALL", "TCC_BUSY"},
    {"fabric_write_limit_stall", "Stall for too many writes", "TCC_TOO_MANY_EA_WRREQS_STALL", "TCC_BUSY"},
    {"hbm_read_stall", "HBM read credit stall", "rdDRAM", "TCC_BUSY"},
    {"hbm_write_stall", "HBM write credit stall", "wrDRAM", "TCC_BUSY"},
    {"peer_read_stall", "GMI read credit stall", "rdGMI", "TCC_BUSY"},
    {"peer_write_stall", "GMI write credit stall", "wrGMI", "TCC_BUSY"},
    {"pcie_read_stall", "IO read credit stall", "rdIO", "TCC_BUSY"},
    {"pcie_write_stall", "IO write credit stall", "wrIO", "TCC_BUSY"},
};

constexpr Event kL2Traffic[] = {
    {"l2_read_requests", "L2 reads", "TCC_READ", "TCC_BUSY"},
    {"l2_write_requests", "L2 writes", "TCC_WRITE", "TCC_BUSY"},
    {"l2_requests", "L2 requests", "TCC_REQ", "TCC_BUSY"},
    {"fabric_read_requests", "L2-fabric reads", "RD"},
    {"fabric_write_requests", "L2-fabric writes and atomics", "WR"},
    {"l2_hits", "L2 hits", "TCC_HIT"},
    {"l2_misses", "L2 misses", "TCC_MISS"},
};

constexpr Event kFabricTraffic[] = {
    {"hbm_read_requests", "HBM reads", "RD_DRAM"},
    {"hbm_plain_write_requests", "HBM writes", "WR_WRITE_DRAM"},
    {"hbm_atomic_requests", "HBM atomics", "WR_ATOMIC_DRAM"},
    {"peer_sectors", "GMI transfers of 32 bytes", "(RD_GMI_32B + WR_WRITE_GMI_32B + WR_ATOMIC_GMI_32B)"},
    {"pcie_sectors", "IO transfers of 32 bytes", "(RD_IO_32B + WR_WRITE_IO_32B + WR_ATOMIC_IO_32B)"},
};

// The formula is `factor * count / divisor`.
struct Scaling {
  std::string_view key_ending;
  std::string_view factor;
  std::string_view divisor;  // empty: the event's busy cycles
};

constexpr Scaling kOfBusy{"_pct", "100 * "};
constexpr Scaling kOfComputeUnitCycles{"_elapsed_pct", "100 * ", "(G * CU)"};
constexpr Scaling kOfChannelCycles{"_elapsed_pct", "100 * ", "(G * CH)"};
constexpr Scaling kOfGpuCycles{"_all_channels_pct", "100 * ", "G"};
constexpr Scaling kPerBusyCycle{"_per_cycle", ""};
constexpr Scaling kPerSecond{"_per_s", "1e9 * ", "T"};

// Without `stems`, all of the events.
void add(Builder& builder, std::span<const Event> events, const Scaling& scaling,
         std::string_view stems = {}) {
  for (const Event& event : events) {
    if (!stems.empty() && !is_listed(stems, event.stem)) continue;
    builder.row({std::string(event.stem).append(scaling.key_ending), event.name,
                 std::string(scaling.factor)
                     .append(event.count)
                     .append(" / ")
                     .append(scaling.divisor.empty() ? event.busy : scaling.divisor)});
  }
}

void repeat(Builder& builder, std::string_view keys) {
  for (const std::string& key : split(keys, " ")) builder.row({key});
}

void twice(Builder& builder, std::initializer_list<Row> rows) {
  for (const Row& row : rows) builder.rows({row, row});
}

void add_fabric_latencies(Builder& builder) {
  twice(builder,
        {{"fabric_read_latency_cycles"}, {"fabric_write_latency_cycles"}, {"fabric_atomic_latency_cycles"}});
}

// A row for each counter that the formulas use, by its usual name.
void add_raw(Builder& builder, const std::vector<std::string>& formulas, std::string_view prefix = {}) {
  for (const std::string& counter : builder.counters(formulas)) {
    if (!counter.starts_with(prefix) || counter.starts_with("TCP_PERF_SEL")) continue;
    builder.row({"raw_" + to_lower(counter), counter, counter + " / D"});
  }
}

void add_l1_measures(Builder& builder) {
  builder.table(1, "L1 cache");
  add(builder, kL1Stalls, kOfBusy, "vmem_stall");
  builder.rows(
      {{"ta_coalescing_pct", "TA coalescing", "pct(4 * TA_BUFFER_WAVEFRONTS, TA_BUFFER_TOTAL_CYCLES)"},
       {"l1_coalescing_pct"}});
  add(builder, kL1Stalls, kOfBusy,
      "ta_address_l1_stall ta_address_td_stall ta_data_l1_stall ta_addresser_stall l1_stall");
  builder.rows({{"l1_tag_hit_pct", "TCP hit rate", "100 - l1_tag_miss_pct"},
                {"l1_tag_miss_pct", "TCP miss rate", "pct(TCP_CACHE_MISS, TCP_TOTAL_CACHE_ACCESSES)"}});
  add(builder, kL1Stalls, kOfBusy, "l1_utcl1_stall l1_utcl2_stall");
  builder.rows({{"tlb_hit_pct"},
                {"tlb_miss_pct", "UTCL1 miss rate", "pct(TCP_UTCL1_TRANSLATION_MISS, TCP_UTCL1_REQUEST)"}});
  add(builder, kL1Stalls, kOfBusy, "l1_td_stall l1_l2_stall");
  repeat(builder, "l1_tag_ram0_requests l1_tag_ram1_requests l1_tag_ram2_requests l1_tag_ram3_requests");

  builder.table(
      2, "L1 traffic",
      {{"vmem_instructions_per_cycle", "VMEM instructions of a wave", "SQ_INSTS_VMEM / SQ_WAVE_CYCLES"},
       {"ta_wavefronts", "Wavefronts through TA", "TA_TOTAL_WAVEFRONTS / D"}});
  add(builder, kL1Traffic, kPerBusyCycle, "ta_wavefronts l1_requests");
  builder.row({"l1_utilization_pct"});
  twice(builder, {{"l1_latency_cycles", "L1 latency", "TCP_TCP_LATENCY / TCP_TOTAL_ACCESSES"}});
  add(builder, kL1Traffic, kPerBusyCycle, "l1_l2_read_write_requests l1_l2_requests");
  twice(
      builder,
      {{"l1_l2_read_latency_cycles", "L1-L2 read latency", "TCP_TCC_READ_REQ_LATENCY / TCP_TCC_READ_REQ"},
       {"l1_l2_write_latency_cycles", "L1-L2 write latency", "TCP_TCC_WRITE_REQ_LATENCY / TCP_TCC_WRITE_REQ"},
       {"tlb_latency_cycles", "UTCL1 latency", "TCP_CLIENT_UTCL1_INFLIGHT / TCP_UTCL1_REQUEST"},
       {"tlb_miss_latency_cycles", "UTCL1-UTCL2 latency",
        "TCP_UTCL1_UTCL2_INFLIGHT / TCP_UTCL1_TRANSLATION_MISS"}});

  builder.table(3, "TD return path");
  add(builder, kL1Stalls, kOfBusy, "td_l1_stall td_input_fifo_full td_output_fifo_full td_spi_stall");
  add(builder, kL1Traffic, kPerBusyCycle, "td_load_wavefronts");
  builder.rows(
      {{"td_load_wavefronts", "Load wavefronts", "TD_LOAD_WAVEFRONT / D"},
       {"td_atomic_wavefronts", "Atomic wavefronts", "TD_ATOMIC_WAVEFRONT / D"},
       {"td_store_wavefronts", "Store wavefronts", "TD_STORE_WAVEFRONT / D"},
       {"td_coalescable_pct", "Coalescable wavefronts", "pct(TD_COALESCABLE_WAVEFRONT, TD_LOAD_WAVEFRONT)"}});
}

void add_l1(Builder& builder) {
  add_l1_measures(builder);
  std::vector<std::string> measures = builder.last_keys(3);
  measures.emplace_back("GRBM_GUI_ACTIVE + GRBM_COUNT");
  builder.table(4, "L1 stalls, as a share of all cycles");
  add(builder, kL1Stalls, kOfComputeUnitCycles);
  builder.table(5, "L1 rates");
  add(builder, kL1Traffic, kPerSecond);
  builder.table(6, "L1 counters");
  add_raw(builder, measures);
  builder.row({"compute_units"});
}

void add_l2(Builder& builder) {
  builder.table(7, "L2 cache", {{"l2_hit_pct"}, {"l2_utilization_pct"}});
  add(builder, kL2Stalls, kOfBusy);

  builder.table(8, "L2 traffic");
  add(builder, kL2Traffic, kPerBusyCycle, "l2_read_requests l2_write_requests l2_requests");
  add_fabric_latencies(builder);
  builder.rows({
      {"l2_writeback_pct", "Write-backs for each request", "pct(TCC_WRITEBACK, TCC_REQ)"},
      {"l2_eviction_pct", "Evictions for each request", "pct(TCC_NORMAL_EVICT, TCC_REQ)"},
      {"fabric_read_bytes_per_s"},
      {"fabric_write_bytes_per_s"},
      {"hbm_read_request_pct"},
      {"hbm_write_request_pct"},
      {"l2_nc_request_pct", "Non-coherent requests", "pct(TCC_NC_REQ, TCC_REQ)"},
      {"l2_uc_request_pct", "Uncached requests", "pct(TCC_UC_REQ, TCC_REQ)"},
      {"l2_cc_request_pct", "Coherent requests", "pct(TCC_CC_REQ, TCC_REQ)"},
      {"l2_probe_requests_per_cycle", "Probes", "TCC_PROBE / TCC_BUSY"},
      {"l2_probe_eviction_pct", "Probes that evict", "pct(TCC_PROBE_EVICT, TCC_PROBE)"},
  });

  std::vector<std::string> measures = builder.last_keys(2);
  measures.emplace_back("TCC_ATOMIC");
  builder.table(9, "L2 counters");
  add_raw(builder, measures, "TCC_");
  builder.row({"l2_channels", "L2 channels", "CH"});
  builder.table(10, "L2 stalls, as a share of all cycles");
  add(builder, kL2Stalls, kOfChannelCycles);
  builder.table(11, "L2 rates");
  add(builder, kL2Traffic, kPerSecond);

  builder.table(12, "L2 bottleneck indicators",
                {
                    {"l2_input_stall_pct"},
                    {"hbm_read_stall_pct"},
                    {"hbm_write_stall_pct"},
                    {"hbm_stall_pct", "HBM credit stall", "pct(rdDRAM + wrDRAM, TCC_BUSY)"},
                    {"l2_latency_fifo_full_pct"},
                    {"l2_source_fifo_full_pct"},
                    {"l2_hit_pct"},
                    {"l2_fabric_request_pct", "Fabric requests for each L2 request", "pct(RD + WR, TCC_REQ)"},
                    {"peer_stall_pct", "GMI credit stall", "pct(rdGMI + wrGMI, TCC_BUSY)"},
                });
}

void add_fabric(Builder& builder) {
  builder.define("READ_SECTORS", "RD_DRAM_32B + RD_GMI_32B + RD_IO_32B");
  builder.table(13, "EA interface",
                {
                    {"fabric_utilization_pct", "EA utilisation", "pct(GRBM_EA_BUSY, GRBM_GUI_ACTIVE)"},
                    {"hbm_read_request_pct"},
                    {"hbm_read_share_pct", "Bytes read that are from HBM", "pct(RD_DRAM_32B, READ_SECTORS)"},
                    {"peer_read_share_pct", "Bytes read that are from GMI", "pct(RD_GMI_32B, READ_SECTORS)"},
                    {"pcie_read_share_pct", "Bytes read that are from IO", "pct(RD_IO_32B, READ_SECTORS)"},
                    {"hbm_write_request_pct"},
                    {"fabric_atomic_pct"},
                    {"hbm_plain_write_pct", "HBM writes that are not atomic", "pct(WR_WRITE_DRAM, WR_DRAM)"},
                    {"uncached_read_pct"},
                    {"uncached_write_pct"},
                });
  builder.table(14, "EA traffic");
  repeat(builder,
         "hbm_read_bytes_per_s hbm_write_bytes_per_s hbm_atomic_bytes_per_s hbm_bytes_per_s "
         "peer_read_bytes_per_s "
         "peer_write_bytes_per_s peer_atomic_bytes_per_s pcie_read_bytes_per_s pcie_write_bytes_per_s "
         "pcie_atomic_bytes_per_s");
  add_fabric_latencies(builder);

  builder.table(15, "EA counters");
  add_raw(builder,
          split("TCC_BUBBLE READ_SECTORS WR_WRITE_DRAM WR_WRITE_DRAM_32B WR_WRITE_GMI_32B WR_WRITE_IO_32B "
                "WR_ATOMIC_DRAM WR_ATOMIC_DRAM_32B WR_ATOMIC_GMI_32B WR_ATOMIC_IO_32B "
                "TCC_EA0_RD_UNCACHED_32B TCC_EA0_WR_UNCACHED_32B GRBM_EA_BUSY",
                " "));
  builder.table(16, "EA stalls of all channels added up, for each 100 cycles of the GPU");
  add(builder, kL2Stalls, kOfGpuCycles,
      "hbm_read_stall hbm_write_stall peer_read_stall peer_write_stall pcie_read_stall pcie_write_stall");
  add(builder, kL2Stalls, kOfGpuCycles, "fabric_write_stall fabric_write_limit_stall");
  builder.table(17, "EA rates");
  add(builder, kFabricTraffic, kPerSecond);

  builder.define("CREDIT_STALLS", "rdDRAM + wrDRAM + rdGMI + wrGMI + rdIO + wrIO");
  builder.table(18, "EA bottleneck indicators");
  repeat(builder, "hbm_read_stall_pct hbm_write_stall_pct hbm_stall_pct peer_stall_pct");
  builder.rows({
      {"pcie_stall_pct", "IO credit stall", "pct(rdIO + wrIO, TCC_BUSY)"},
      {"fabric_write_backpressure_pct", "EA write back pressure",
       "pct(WR_STALL + TCC_TOO_MANY_EA_WRREQS_STALL, TCC_BUSY)"},
      {"fabric_read_request_pct", "Reads among the requests", "pct(RD, RD + WR)"},
      {"hbm_atomic_pct", "HBM writes that are atomic", "pct(WR_ATOMIC_DRAM, WR_DRAM)"},
      {"hbm_stall_share_pct", "Credit stalls that are for HBM", "pct(rdDRAM + wrDRAM, CREDIT_STALLS)"},
      {"peer_stall_share_pct", "Credit stalls that are for GMI", "pct(rdGMI + wrGMI, CREDIT_STALLS)"},
      {"pcie_stall_share_pct", "Credit stalls that are for IO", "pct(rdIO + wrIO, CREDIT_STALLS)"},
  });
}

}  // namespace

void add_amd_bandwidth_analysis(Builder& builder) {
  builder.block("30", "Memory bandwidth analysis");
  add_l1(builder);
  add_l2(builder);
  add_fabric(builder);
}

}  // namespace strait::counters
