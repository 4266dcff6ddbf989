#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "kernels/views/chart.h"
#include "kernels/views/guidance.h"

namespace strait::views {
namespace {

using counters::Analysis;
using counters::Finding;
using counters::Place;

// Powers of 1000, as bandwidths are quoted. A count has at most 7 characters, to fit beside an arrow.
std::string scaled(double value, std::span<const std::string_view> units) {
  size_t unit = 0;
  for (; value >= 999.95 && unit + 1 < units.size(); ++unit) value /= 1000;
  return value < 999.95 ? fmt::format("{:.1f}{}", value, units[unit]) : ">999" + std::string(units.back());
}

std::string format_bandwidth(double bytes_per_s) {
  constexpr std::array<std::string_view, 6> kUnits{" B/s", " kB/s", " MB/s", " GB/s", " TB/s", " PB/s"};
  return scaled(bytes_per_s, kUnits);
}

std::string format_amount(double count) {
  constexpr std::array<std::string_view, 6> kUnits{"", "k", "M", "G", "T", "P"};
  if (count >= 1e6) return scaled(count, kUnits);
  if (count > 0 && count < 0.001) return "<0.001";
  return count < 100 ? fmt::format("{:.3g}", count) : fmt::format("{:.0f}", count);
}

// Turns metrics into the chart's texts, and remembers why some have none.
class Reader {
 public:
  explicit Reader(const Analysis& analysis) : analysis_(analysis) {}

  Flow count(std::string label, const std::string& key, Ink ink) {
    return {std::move(label), text(key, format_amount), ink};
  }

  Flow bandwidth(std::string label, const std::string& stem, Ink ink) {
    return {std::move(label), text(stem + "_bytes_per_s", format_bandwidth), ink};
  }

  std::vector<Flow> requests(const std::string& stem, const std::string& heading = "") {
    std::vector<Flow> flows{count("Read", stem + "_read_requests", Ink::kRead),
                            count("Write", stem + "_write_requests", Ink::kWrite)};
    if (stem != "local") flows.push_back(count("Atomic", stem + "_atomic_requests", Ink::kAtomic));
    if (!heading.empty()) flows.insert(flows.begin(), {heading, "", Ink::kPlain});
    return flows;
  }

  std::vector<Flow> bandwidths(const std::string& stem) {
    return {bandwidth("Read BW", stem + "_read", Ink::kRead),
            bandwidth("Write BW", stem + "_write", Ink::kWrite),
            bandwidth("Atomic BW", stem + "_atomic", Ink::kAtomic)};
  }

  Reading gauge(std::string_view label, const std::string& key, Ink ink) {
    const std::string value = text(key, [](double pct) { return fmt::format("{:.1f}%", pct); });
    return {fmt::format("{} {}", label, value), ink, analysis_.value(key).number};
  }

  Reading amount(std::string_view label, const std::string& key) {
    return {fmt::format("{} {}", label, text(key, format_amount)), Ink::kPlain, {}};
  }

  // Absent counters can be dozens, so they share one note.
  [[nodiscard]] std::vector<std::string> notes() const {
    constexpr std::string_view kAbsent = " was not recorded";
    std::vector<std::string> lines;
    std::vector<std::string> unrecorded;
    for (const auto& [reason, names] : absent_) {
      if (reason.ends_with(kAbsent)) {
        unrecorded.push_back(
            fmt::format("{} ({})", reason.substr(0, reason.size() - kAbsent.size()), join(names, ", ")));
      } else {
        lines.push_back(fmt::format("{} ({})", reason, join(names, ", ")));
      }
    }
    if (!unrecorded.empty()) lines.push_back("not recorded: " + join(unrecorded, ", "));
    return lines;
  }

 private:
  std::string text(const std::string& key, std::string (*format)(double)) {
    const counters::Value value = analysis_.value(key);
    if (value.number) return format(*value.number);
    std::vector<std::string>& names = absent_[printable(value.reason)];
    if (std::ranges::count(names, name_of(key)) == 0) names.push_back(name_of(key));
    return "n/a";
  }

  [[nodiscard]] std::string name_of(const std::string& key) const {
    for (const counters::Metric* metric : metrics_of(analysis_.blocks)) {
      if (metric->key == key) return metric->name;
    }
    return key;
  }

  const Analysis& analysis_;
  std::map<std::string, std::vector<std::string>> absent_;
};

std::vector<Flow> concatenated(std::vector<Flow> first, const std::vector<Flow>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Lane shared_lane(Reader& read, std::string title) {
  return {concatenated(read.requests("lds"), {read.count("Instr", "lds_instructions", Ink::kAtomic)}),
          {std::move(title), {read.gauge("Util", "lds_utilization_pct", Ink::kUtilisation)}},
          {}};
}

Lane read_only_lane(Reader& read, const std::string& stem, std::string heading, std::string title) {
  return {{{std::move(heading), "", Ink::kPlain}, read.count("Read", stem + "_read_requests", Ink::kRead)},
          {std::move(title), {read.gauge("Hit", stem + "_hit_pct", Ink::kHit)}},
          {}};
}

Box hbm_box(Reader& read, const std::vector<Flow>& flows) {
  Box box{"HBM", {read.gauge("Util", "hbm_peak_pct", Ink::kUtilisation)}};
  for (const Flow& flow : flows) {
    box.readings.insert(box.readings.end(), {{flow.label, flow.ink}, {flow.value, flow.ink}});
  }
  return box;
}

void fill_amd(Chart& chart, Reader& read) {
  chart.chip_title = "GPU (XCD)";
  chart.core = {"Kernel",
                {{"Shader Core"},
                 {"Wave Execution"},
                 {},
                 read.amount("Waves/CU", "waves_per_cu"),
                 read.amount("VGPRs", "vector_registers"),
                 read.amount("SGPRs", "scalar_registers"),
                 read.amount("LDS B", "lds_allocation_bytes"),
                 read.amount("Scratch B", "wave_scratch_bytes")}};
  chart.lanes = {
      {concatenated(read.requests("global", "Non-buffer Request"), read.requests("buffer", "Buffer Request")),
       {"VL1D", {read.gauge("Hit", "l1_hit_pct", Ink::kHit)}},
       read.bandwidths("l1_l2")},
      shared_lane(read, "LDS"),
      read_only_lane(read, "scalar", "SMEM", "sL1D"),
      read_only_lane(read, "instruction", "ICACHE", "L1I")};
  chart.lanes[2].to_l2 = {read.bandwidth("Read BW", "scalar_l2_read", Ink::kRead)};
  chart.lanes[3].to_l2 = {read.bandwidth("Read BW", "instruction_l2_read", Ink::kRead)};
  chart.to_fabric = {read.bandwidth("Read BW", "fabric_read", Ink::kRead),
                     read.bandwidth("Write/Atomic BW", "fabric_write", Ink::kWrite)};
  chart.fabric.title = "Data Fabric";
  chart.memory = {{"MALL", {}}, {"UMC", {}}, hbm_box(read, read.bandwidths("hbm"))};
  chart.peer.title = "xGMI (to Peer GPU)";
  chart.host.title = "PCIe (to CPU or Non-xGMI connected GPU)";
}

void fill_nvidia(Chart& chart, Reader& read) {
  chart.chip_title = "GPU";
  chart.core = {"Kernel",
                {{"SM"},
                 {"Warp Execution"},
                 {},
                 read.amount("Registers", "vector_registers"),
                 read.amount("Shared B", "lds_allocation_bytes")}};
  std::vector<Flow> requests =
      concatenated(read.requests("global", "Global Request"), read.requests("local", "Local Request"));
  requests.insert(requests.end(),
                  {{"Async Copy", "", Ink::kPlain}, read.count("Read", "async_copy_requests", Ink::kRead)});
  chart.lanes = {
      {requests, {"L1/TEX", {read.gauge("Hit", "l1_hit_pct", Ink::kHit)}}, read.bandwidths("l1_l2")},
      shared_lane(read, "Shared"),
      read_only_lane(read, "scalar", "Constant", "IDC"),
      read_only_lane(read, "instruction", "Instruction", "ICC")};
  const Flow between = read.bandwidth("", "l2_partition", Ink::kPlain);
  chart.l2.readings.insert(chart.l2.readings.end(), {{}, {"Inter-L2 BW"}, {between.value}});
  chart.to_fabric = {read.bandwidth("Read BW", "hbm_read", Ink::kRead),
                     read.bandwidth("Write BW", "hbm_write", Ink::kWrite)};
  chart.fabric.title = "Memory Interface";
  chart.memory = {hbm_box(read, chart.to_fabric)};
  chart.peer.title = "NVLink (to Peer GPU)";
  chart.host.title = "PCIe (to CPU)";
}

Box& box_at(Chart& chart, Place place) {
  switch (place) {
    case Place::kCore: return chart.core;
    case Place::kL1: return chart.lanes[0].box;
    case Place::kShared: return chart.lanes[1].box;
    case Place::kL2: return chart.l2;
    case Place::kFabric: return chart.fabric;
    case Place::kHbm: break;
  }
  return chart.memory.back();
}

void add_alert(Chart& chart, const Finding& finding) {
  const std::string text = fmt::format("[!] {} {}", finding.label, format_measured(finding));
  box_at(chart, finding.place).readings.push_back({text, Ink::kStall, {}});
  chart.has_alerts = true;
}

}  // namespace

Chart fill_chart(const Analysis& analysis) {
  Chart chart;
  Reader read(analysis);
  chart.l2 = {"L2", {read.gauge("Hit", "l2_hit_pct", Ink::kHit)}};
  (analysis.workload.is_amd() ? fill_amd : fill_nvidia)(chart, read);
  chart.peer.flows = read.bandwidths("peer");
  chart.host.flows = read.bandwidths("pcie");
  chart.notes = read.notes();
  for (const Finding* finding : distinct_findings(analysis.diagnosis.findings)) add_alert(chart, *finding);
  for (const Finding& finding : analysis.diagnosis.unexplained) add_alert(chart, finding);
  return chart;
}

}  // namespace strait::views
