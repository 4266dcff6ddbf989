#include <fmt/core.h>

#include "base/units.h"
#include "reading/analysis/device_readings.h"
#include "reading/report/sections.h"
#include "reading/report/table.h"

namespace strait::report {
namespace {

using analysis::FunctionKind;
using analysis::GpuUse;
using analysis::RankProfile;
using analysis::Totals;

constexpr size_t kMostGpus = 8;
constexpr size_t kMostKernels = 8;

struct RanksGpu {
  const RankProfile* rank;
  int64_t index;
  const GpuUse* use;
};

}  // namespace

std::string render_gpus(const Subject& subject) {
  std::vector<RanksGpu> gpus;
  GpuUse unplaced;
  for (const RankProfile& rank : subject.profile.ranks) {
    for (const auto& [index, use] : rank.gpu.gpus) {
      if (index != analysis::kUnknownGpu) {
        gpus.push_back({&rank, index, &use});
        continue;
      }
      unplaced.kernels += use.kernels;
      unplaced.copies += use.copies;
      unplaced.busy_ns += use.busy_ns;
    }
  }
  if (gpus.empty()) return "";
  const bool all = !keep_extremes(gpus, kMostGpus, [](const RanksGpu& gpu) { return gpu.use->busy_ns; });
  Table table("<>>>>>><");
  table.add({"", "busy", "share", "kernels", "copies", "peak memory", "mean power"});
  for (const RanksGpu& gpu : gpus) {
    const analysis::Readings* memory =
        find_readings(subject.recording, gpu.rank->gpu, gpu.index, "device_memory_usage");
    const analysis::Readings* power =
        find_readings(subject.recording, gpu.rank->gpu, gpu.index, "device_power");
    // Without a record of any work, the GPU was not traced, which is not the same as idle.
    const bool traced = gpu.use->kernels + gpu.use->copies != 0;
    table.add({fmt::format("rank {} GPU {}", gpu.rank->rank, gpu.index),
               traced ? format_duration(gpu.use->busy_ns) : "-",
               traced ? percent(gpu.use->busy_ns, gpu.rank->wall_ns()) : "-", format_count(gpu.use->kernels),
               format_count(gpu.use->copies),
               memory != nullptr ? format_bytes(static_cast<uint64_t>(std::max(memory->max, 0.0))) : "-",
               power != nullptr ? fmt::format("{:.0f} W", power->mean()) : "-",
               shortened(gpu.use->description.model, 32)});
  }
  const bool too_low = unplaced.kernels + unplaced.copies != 0;
  if (too_low) {
    table.add({"unknown GPU", format_duration(unplaced.busy_ns), "-", format_count(unplaced.kernels),
               format_count(unplaced.copies)});
  }
  return section_title(all ? "GPUs" : "GPUs: the least and the most busy") + table.render() +
         (too_low ? "  Once room ran out, work was not counted by GPU, so the GPUs' own rows are too low.\n"
                  : "");
}

std::string render_kernels(const Subject& subject) {
  const auto sorted = costliest_first(functions_of(subject.profile, FunctionKind::kGpuWork));
  if (sorted.empty()) return "";
  Totals all;
  for (const auto& [key, totals] : sorted) all += totals;
  Table table(">>>><");
  table.add({"time", "share", "runs", "bytes"});
  const auto add_row = [&](const std::string& label, const Totals& t) {
    table.add({format_duration(t.time_ns), percent(t.time_ns, all.time_ns), format_count(t.count),
               bytes_or_blank(t.bytes_sent + t.bytes_received), label});
  };
  add_rows_and_rest(
      sorted, kMostKernels,
      [&](const analysis::FunctionKey& key, const Totals& t) {
        add_row(kernel_label(subject.recording.strings[key.name]), t);
      },
      [&](size_t count, const Totals& t) { add_row(fmt::format("{} others", count), t); });
  return section_title(fmt::format("Kernels and copies ({} over all GPUs)", format_duration(all.time_ns))) +
         table.render();
}

void list_gpus(json::Writer& out, const Subject& /*subject*/, const RankProfile& rank) {
  for (const auto& [index, use] : rank.gpu.gpus) {
    out.item({{"rank", rank.rank},
              {"gpu", index},
              {"vendor", use.description.vendor},
              {"model", use.description.model},
              {"uuid", use.description.uuid},
              {"kernels", use.kernels},
              {"kernel_ns", use.kernel_ns},
              {"copies", use.copies},
              {"copy_ns", use.copy_ns},
              {"busy_ns", use.busy_ns}});
  }
}

void list_counters(json::Writer& out, const Subject& subject, const RankProfile& rank) {
  const std::vector<std::string>& names = subject.recording.strings;
  for (const auto& [track, readings] : rank.gpu.counters) {
    const trace::Counter counter = readings.counter->counter.value_or(trace::Counter{});
    out.item({{"rank", rank.rank},
              {"layer", names[readings.counter->layer]},
              {"name", names[track]},
              {"gpu", counter.gpu},
              {"unit", names[counter.unit]},
              {"samples", readings.samples},
              {"min", readings.min},
              {"mean", readings.mean()},
              {"max", readings.max},
              {"last", readings.last}});
  }
}

}  // namespace strait::report
