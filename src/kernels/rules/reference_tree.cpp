#include "kernels/rules/reference_tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace strait::counters {
namespace {

using enum NodeState;

struct Node {
  std::string_view id;
  std::string_view parent;
  std::string_view label;
  std::string_view metric;  // empty for a catch-all, which comes after its siblings
  std::string_view key;
  std::string_view title;
  std::string_view impact;
  double threshold = 10;
  bool at_least = true;
};

// In the order of evaluation and of output. The two parents give no advice of their own.
// clang-format off
constexpr std::array<Node, 19> kNodes{{
  {"gl1_tcp_stall", "", "TCP stall", "TA stalled by TCP", "l1_stall_pct", "", ""},
  {"gl1_tcp_utcl1_stall", "gl1_tcp_stall", "TCP<-UTCL1", "TCP stalled by UTCL1", "l1_utcl1_stall_pct",
   "L1 waits for its TLB",
   "The first-level TLB has as many translations in flight as it can hold."},
  {"gl1_tcp_utcl2_stall", "gl1_tcp_stall", "TCP<-UTCL2", "TCP stalled by UTCL2", "l1_utcl2_stall_pct",
   "L1 waits for the second-level TLB",
   "Translations miss the first-level TLB faster than the second answers them."},
  {"gl1_tcp_td_stall", "gl1_tcp_stall", "TCP<-TD", "TCP stalled by TD", "l1_td_stall_pct",
   "L1 waits for the data return path",
   "Loaded data cannot be handed to the registers as fast as L1 has it."},
  {"gl1_tcp_l2_stall", "gl1_tcp_stall", "TCP<-L2", "TCP stalled by L2", "l1_l2_stall_pct",
   "L1 waits for L2",
   "L2 does not accept requests as fast as L1 sends them."},
  {"gl1_tcp_other_stall", "gl1_tcp_stall", "TCP other", "", "", "L1 stalls for other reasons",
   "The stalls are spread over several sources, or come from inside L1."},
  {"gl1_vmem_stall", "", "VMEM stall", "VMEM stalled by L1", "vmem_stall_pct",
   "Memory instructions queue up before L1", "Waves cannot issue loads and stores, as L1's queue is full."},
  {"gl2_back_pressure", "", "L2 back pressure", "L2 input stall", "l2_input_stall_pct",
   "L2 holds back its input", "Requests from the L1 caches wait at the entrance of L2."},
  {"gl2_hbm_bw_bound", "", "HBM BW stall", "HBM credit stall", "hbm_stall_pct", "", ""},
  {"gl2_hbm_bw_read", "gl2_hbm_bw_bound", "HBM rd stall", "HBM read credit stall", "hbm_read_stall_pct",
   "Reads press on HBM's bandwidth",
   "L2 has more reads for HBM than HBM accepts."},
  {"gl2_hbm_bw_write", "gl2_hbm_bw_bound", "HBM wr stall", "HBM write credit stall", "hbm_write_stall_pct",
   "Writes press on HBM's bandwidth",
   "L2 has more writes for HBM than HBM accepts."},
  {"gl2_hbm_bw_other", "gl2_hbm_bw_bound", "HBM balanced", "", "",
   "Reads and writes together press on HBM's bandwidth",
   "Neither direction dominates, but their sum holds L2 up."},
  {"gl2_internal_resource", "", "L2 LFIFO full", "L2 latency FIFO full", "l2_latency_fifo_full_pct",
   "L2 runs out of room for misses", "L2 has as many misses outstanding as it can track."},
  {"gl2_src_fifo", "", "L2 SFIFO full", "L2 source FIFO full", "l2_source_fifo_full_pct",
   "L2 runs out of room for write data", "Data to be written arrives faster than L2 stores it."},
  {"gl2_cache_efficiency", "", "L2 low hit rate", "L2 hit rate", "l2_hit_pct",
   "Low L2 hit rate", "At least half of the requests miss L2 and go on to memory.", 50, false},
  {"gl2_gmi_pressure", "", "GMI stall", "GMI credit stall", "peer_stall_pct",
   "Remote accesses press on GMI", "L2 waits for the link to another GPU's memory."},
  {"ea_io_bw_bound", "", "EA IO stall", "IO credit stall", "pcie_stall_pct",
   "Accesses press on PCIe", "L2 waits for the link to the host."},
  {"ea_write_backpressure", "", "EA write stall", "EA write stall", "fabric_write_backpressure_pct",
   "The fabric holds back writes", "Writes leave L2 more slowly than they are produced."},
  {"ea_atomic_pressure", "", "EA atomic pressure", "atomic share of HBM writes", "hbm_atomic_pct",
   "Atomics reach HBM", "Atomics are carried out at memory, where those on one address take turns."},
}};
// clang-format on

size_t index_of(std::string_view id) {
  return static_cast<size_t>(std::ranges::find(kNodes, id, &Node::id) - kNodes.begin());
}

bool has_child(const std::vector<NodeResult>& results, std::string_view parent, NodeState state) {
  return std::ranges::any_of(results, [&](const NodeResult& result) {
    return result.state == state && kNodes[index_of(result.id)].parent == parent;
  });
}

NodeResult evaluate(const Node& node, std::optional<double> value, const std::vector<NodeResult>& earlier) {
  if (!node.parent.empty()) {
    const NodeResult& parent = earlier[index_of(node.parent)];
    if (node.metric.empty()) value = parent.measured;
    if (parent.state != kActive) return {node.id, parent.state, value};
  }
  if (node.metric.empty()) {
    if (has_child(earlier, node.parent, kActive)) return {node.id, kInactive, value};
    return {node.id, has_child(earlier, node.parent, kIndeterminate) ? kIndeterminate : kActive, value};
  }
  if (!value) return {node.id, kIndeterminate, value};
  const bool fires = node.at_least ? *value >= node.threshold : *value <= node.threshold;
  return {node.id, fires ? kActive : kInactive, value};
}

Finding describe(const Node& node, double measured) {
  Finding finding;
  finding.id = node.id;
  finding.level = "EA";
  finding.place = Place::kFabric;
  if (node.id.starts_with("gl")) {
    finding.level = node.id.starts_with("gl1") ? "GL1" : "GL2";
    finding.place = node.id.starts_with("gl1") ? Place::kL1 : Place::kL2;
  }
  finding.label = node.label;
  finding.title = node.title;
  const bool catch_all = node.metric.empty();
  finding.condition = fmt::format(
      "{} {} {}%{}", catch_all ? kNodes[index_of(node.parent)].metric : node.metric,
      node.at_least ? ">=" : "<=", node.threshold, catch_all ? ", and no single source reaches that" : "");
  finding.measured = measured;
  finding.threshold = node.threshold;
  finding.impact = node.impact;
  return finding;
}

Status status_of(const Diagnosis& diagnosis, bool any_counter) {
  if (has_child(diagnosis.nodes, "", kActive)) return Status::kBottlenecks;
  if (!any_counter) return Status::kUnavailable;
  if (!has_child(diagnosis.nodes, "", kInactive)) return Status::kInconclusive;
  return diagnosis.missing.empty() ? Status::kNoBottlenecks : Status::kPartialData;
}

}  // namespace

// The 17 metrics, and then their denominators, which tell a recording without them from one of an idle GPU.
std::vector<std::string> tree_formulas() {
  std::vector<std::string> formulas;
  for (const Node& node : kNodes) {
    if (!node.key.empty()) formulas.emplace_back(node.key);
  }
  formulas.emplace_back("first(TCP_GATE_EN2, SQ_BUSY_CYCLES, TCC_BUSY, TCC_HIT, TCC_MISS, WR_DRAM)");
  return formulas;
}

Diagnosis evaluate_tree(std::span<const Value> values) {
  Diagnosis diagnosis;
  size_t next = 0;
  for (const Node& node : kNodes) {
    const std::optional<double> value = node.metric.empty() ? std::nullopt : values[next++].number;
    if (!node.metric.empty() && !value) diagnosis.missing.emplace_back(node.metric);
    diagnosis.nodes.push_back(evaluate(node, value, diagnosis.nodes));
  }
  for (size_t i = 0; i < kNodes.size(); ++i) {
    const NodeResult& result = diagnosis.nodes[i];
    if (result.state != kActive || has_child(diagnosis.nodes, result.id, kActive)) continue;
    std::vector<Finding>& list = kNodes[i].title.empty() ? diagnosis.unexplained : diagnosis.findings;
    list.push_back(describe(kNodes[i], result.measured.value_or(0)));
  }
  std::ranges::sort(diagnosis.missing);
  diagnosis.status = status_of(diagnosis, values.back().number.has_value());
  if (diagnosis.status == Status::kUnavailable) {
    diagnosis.reason = "the recording has none of block 30's counters";
  }
  if (diagnosis.status == Status::kInconclusive) diagnosis.reason = "no rule could be evaluated";
  return diagnosis;
}

}  // namespace strait::counters
