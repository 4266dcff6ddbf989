// The GPUs, the processes' counters, and the files that the ranks read and wrote.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/units.h"
#include "reading/analysis/gpu_lines.h"
#include "reading/report/gpu_causes.h"
#include "reading/report/html/parts.h"
#include "reading/report/html/plot.h"
#include "reading/report/sections.h"

namespace strait::report::html {
namespace {

using analysis::FileUse;
using analysis::Occupation;
using analysis::Totals;

constexpr size_t kMostGpus = 16;
constexpr size_t kMostKernels = 12;
constexpr size_t kMostFiles = 12;
constexpr size_t kMostPlots = 12;

constexpr std::array<Colour, 2> kDirections{{{"blue", "read"}, {"amber", "written"}}};

std::span<const Colour> gpu_colours() {
  return std::span(kOccupationColours).subspan(static_cast<size_t>(Occupation::kKernels), 2);
}

std::string draw_devices(const Run& run) {
  std::vector<Bar> rows;
  for (const analysis::RankProfile& rank : run.profile.ranks) {
    for (const auto& [index, use] : rank.gpu.gpus) {
      if (use.kernels + use.copies == 0) continue;
      // Kernels and copies overlap, so they share the busy time in proportion.
      const double share = static_cast<double>(use.busy_ns) /
                           static_cast<double>(std::max<int64_t>(rank.wall_ns(), 1)) /
                           static_cast<double>(std::max<int64_t>(use.kernel_ns + use.copy_ns, 1));
      rows.push_back(
          {fmt::format("rank {} {}", rank.rank,
                       index == analysis::kUnknownGpu ? "unknown GPU" : trace::gpu_name(index)),
           {share * static_cast<double>(use.kernel_ns), share * static_cast<double>(use.copy_ns)},
           {format_duration(use.busy_ns), percent(use.busy_ns, rank.wall_ns()), format_count(use.kernels),
            format_count(use.copies), shortened(use.description.model, 32)}});
    }
  }
  const bool all =
      !keep_extremes(rows, kMostGpus, [](const Bar& bar) { return bar.parts[0] + bar.parts[1]; });
  return bars({"", "busy", "of the run", "kernels", "copies", ""}, rows, gpu_colours(), 1) +
         remark(all ? "" : "These are the least and the most busy.");
}

std::string draw_work(const Run& run) {
  std::vector<Bar> rows;
  const auto add_row = [&](const std::string& name, const Totals& t, bool is_kernel) {
    const auto time = static_cast<double>(t.time_ns);
    rows.push_back({name,
                    {is_kernel ? time : 0, is_kernel ? 0 : time},
                    {format_duration(t.time_ns), format_count(t.count),
                     bytes_or_blank(t.bytes_sent + t.bytes_received)}});
  };
  add_rows_and_rest(
      costliest_first(functions_of(run.profile, analysis::FunctionKind::kGpuWork)), kMostKernels,
      [&](const analysis::FunctionKey& key, const Totals& t) {
        add_row(kernel_label(run.recording.strings[key.name]), t,
                key.layer == run.recording.layer_of(format::Operation::kKernel));
      },
      [&](size_t count, const Totals& t) { add_row(format_count(count) + " others", t, true); });
  if (rows.empty()) return "";
  return subheading("Kernels and copies") + bars({"", "time", "runs", "bytes"}, rows, gpu_colours());
}

std::string draw_idleness(const Run& run) {
  constexpr std::array<Colour, 2> kPhases{{{"amber", "in the steady steps"}, {"grey", "outside them"}}};
  const IdleTable table = tabulate_idleness(run);
  std::vector<Bar> rows;
  rows.reserve(table.rows.size());
  for (const IdleTable::Row& row : table.rows) {
    rows.push_back(
        {row.cause, {static_cast<double>(row.steady_ns), static_cast<double>(row.outside_ns)}, row.figures});
  }
  if (rows.empty()) return "";
  return subheading("Why the GPUs are idle") + bars(table.headings, rows, kPhases);
}

std::string draw_times(std::string_view title, const analysis::GpuTimes::Rows& times, int64_t whole_ns) {
  constexpr std::array<Colour, 2> kPasses{{{"teal", "forward and other work"}, {"blue", "backward"}}};
  std::vector<Bar> rows;
  const auto add_row = [&](const std::string& name, const analysis::GpuTime& t) {
    rows.push_back({name,
                    {static_cast<double>(t.time_ns - t.backward_ns), static_cast<double>(t.backward_ns)},
                    {format_duration(t.time_ns), percent(t.time_ns, whole_ns), format_count(t.count)}});
  };
  add_rows_and_rest(times, kMostKernels, add_row, [&](size_t count, const analysis::GpuTime& t) {
    add_row(format_count(count) + " others", t);
  });
  return rows.empty() ? "" : subheading(title) + bars({"", "time", "share", "runs"}, rows, kPasses);
}

std::string draw_origins(const Run& run) {
  const analysis::GpuTimes times = analysis::sum_gpu_times(run.recording, run.locations, run.profile);
  return draw_times("GPU time by line", times.by_line, times.whole.time_ns) +
         draw_times("GPU time by operator", times.by_operator, times.whole.time_ns);
}

std::string draw_counters(const Run& run, format::Paradigm paradigm, std::string_view colour) {
  std::set<std::string_view> layers;
  for (const auto& [layer, its_paradigm] : run.recording.paradigms) {
    if (its_paradigm == paradigm) layers.insert(run.recording.strings[layer]);
  }
  std::string markup;
  size_t count = 0;
  for (const auto& [key, series] : run.overview.counters) {
    if (!layers.contains(key.layer) || count == kMostPlots) continue;
    std::array curve{Curve{{colour, ""}, {}}};
    for (size_t i = 0; i < series.sums.size(); ++i) {
      const double scale = static_cast<double>(series.tracks[i]) * static_cast<double>(key.divisor);
      curve[0].values.push_back(series.samples[i] != 0 && scale > 0
                                    ? std::optional(static_cast<double>(series.sums[i]) / scale)
                                    : std::nullopt);
    }
    const std::string drawn = plot(key.name, key.unit, curve, run.grid);
    markup += drawn;
    count += drawn.empty() ? 0 : 1;
  }
  return markup;
}

std::string draw_throughput(const Run& run) {
  std::array curves{Curve{kDirections[0], {}}, Curve{kDirections[1], {}}};
  const double slices_per_s = 1e9 / static_cast<double>(run.grid.slice_ns);
  for (size_t i = 0; i < analysis::Grid::kSlices; ++i) {
    curves[0].values.emplace_back(static_cast<double>(run.overview.bytes_read[i]) * slices_per_s);
    curves[1].values.emplace_back(static_cast<double>(run.overview.bytes_written[i]) * slices_per_s);
  }
  return plot("Traced reads and writes of all ranks", "bytes/s", curves, run.grid, true);
}

std::string draw_files(const Run& run) {
  std::map<std::string_view, FileUse> by_path;
  for (const analysis::RankProfile& rank : run.profile.ranks) {
    for (const auto& [key, use] : rank.storage.files) by_path[run.recording.strings[key.path]] += use;
  }
  std::vector<std::pair<std::string_view, FileUse>> files(by_path.begin(), by_path.end());
  std::ranges::stable_sort(files, std::greater(), [](const auto& file) {
    return file.second.reads.bytes + file.second.writes.bytes;
  });
  std::vector<Bar> rows;
  const auto add_row = [&](const std::string& name, const FileUse& use) {
    const analysis::Transfers all = analysis::Transfers(use.reads) += use.writes;
    rows.push_back({name,
                    {static_cast<double>(use.reads.bytes), static_cast<double>(use.writes.bytes)},
                    {bytes_or_blank(use.reads.bytes), bytes_or_blank(use.writes.bytes),
                     rate_or_dash(all.bytes_per_second()), format_count(all.count),
                     format_count(use.fallbacks), format_count(use.errors)}});
  };
  add_rows_and_rest(
      files, kMostFiles, [&](std::string_view path, const FileUse& use) { add_row(path_label(path), use); },
      [&](size_t count, const FileUse& use) { add_row(format_count(count) + " other files", use); });
  return bars({"", "read", "written", "bandwidth", "transfers", "fell back", "errors"}, rows, kDirections);
}

}  // namespace

std::string draw_gpus(const Run& run) {
  const std::string counters = draw_counters(run, format::Paradigm::kGpu, "teal");
  return section("GPUs", "",
                 draw_devices(run) + draw_idleness(run) + draw_origins(run) + draw_work(run) +
                     (counters.empty() ? "" : subheading("The mean of the sampled GPUs") + plots(counters)));
}

std::string draw_processes(const Run& run) {
  return section("Processes", "The mean of the sampled processes.",
                 plots(draw_counters(run, format::Paradigm::kHost, "blue")));
}

std::string draw_storage(const Run& run) {
  const std::string counters = draw_counters(run, format::Paradigm::kStorage, "pink");
  return section(
      "Storage", "",
      draw_files(run) + plots(draw_throughput(run)) +
          (counters.empty() ? "" : folded("The mean counters of the sampled GPUs", plots(counters))));
}

}  // namespace strait::report::html
