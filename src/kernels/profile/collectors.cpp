#include "kernels/profile/collectors.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "base/console.h"
#include "base/error.h"
#include "base/shell.h"
#include "base/text.h"
#include "kernels/collect/amd_gpu.h"
#include "kernels/collect/plan.h"
#include "kernels/metrics.h"
#include "kernels/read/rocpd.h"
#include "recording/format/kernel_counters.h"
#include "recording/format/masked_command.h"
#include "recording/launch/placement.h"
#include "recording/launch/probe_setup.h"

namespace strait::counters {
namespace {

namespace protocol = format::kernel_counters;

constexpr const char* kCudaTool = "CUDA_INJECTION64_PATH";
constexpr const char* kDefinitions = "counters.yaml";

std::vector<std::string> blocks_for(const ProfileOptions& options, bool is_amd) {
  std::vector<std::string> blocks = options.blocks;
  // Every pass is a run on AMD, so Strait's default there is the chart and the diagnosis.
  const char* usual = !is_amd ? "" : options.flavour == settings::Flavour::kRocm ? "2 3 16 17" : "3";
  if (blocks.empty()) blocks = split(usual, " ");
  if (std::ranges::count(blocks, "all") > 0) blocks = split(is_amd ? "2 3 16 17 30" : "2 3 30", " ");
  if (options.with_bandwidth_analysis && !blocks.empty()) blocks.emplace_back("30");
  return blocks;
}

void describe_workload(const Workload& gpu, const ProfileOptions& options, const fs::path& folder) {
  std::string header = protocol::kVersionColumn;
  std::string row = std::to_string(protocol::kVersion);
  for (const auto& [name, value] : gpu.system) {
    header += "," + name;
    row += "," + value;
  }
  make_folders(folder);
  write_file(folder / "sysinfo.csv", header + "\n" + row + "\n");
  const bool has_block_30 = std::ranges::any_of(
      blocks_for(options, true), [](const std::string& id) { return id == "30" || id.starts_with("30."); });
  write_file(folder / "profiling_config.yaml", fmt::format("membw_analysis: {}\n", has_block_30));
}

// rocprofv3 writes a file for each process, named by its id, in folders that differ between versions.
std::vector<fs::path> counter_files(const fs::path& scratch) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const fs::path& file : fs::recursive_directory_iterator(scratch, ignored)) {
    // A process that launches no kernel has no such CSV file, but may have a database.
    if (file.filename().string().ends_with("counter_collection.csv") ||
        (file.extension() == ".db" && has_counter_rows(file))) {
      files.push_back(file);
    }
  }
  std::ranges::sort(files, {}, [](const fs::path& file) { return std::pair(file.string().size(), file); });
  return files;
}

launch::Command under_rocprof(const Collector& collector, size_t run, const ProfileOptions& options,
                              const fs::path& scratch) {
  launch::Command command{collector.rocprof.program};
  if (path_exists(scratch / kDefinitions)) {
    command.insert(command.end(), {"--extra-counters", scratch / kDefinitions});
  }
  command.emplace_back("--pmc");
  std::ranges::copy(collector.runs[run], std::back_inserter(command));
  if (!options.launches.empty() &&
      (options.chose_launches || options.flavour == settings::Flavour::kStrait)) {
    command.insert(command.end(), {"--kernel-iteration-range", "[" + options.launches + "]"});
  }
  if (!options.included.empty()) command.push_back("--kernel-include-regex=" + options.included);
  command.insert(command.end(), {"--kernel-exclude-regex=" + options.excluded, "--output-format",
                                 collector.rocprof.has_csv ? "csv" : "rocpd", "-d", scratch, "--"});
  std::ranges::copy(options.command, std::back_inserter(command));
  return command;
}

RunResult collect_amd(const Collector& collector, const Workload& gpu, size_t run,
                      const ProfileOptions& options, const fs::path& folder) {
  if (run == 0) {
    for (const std::string& warning : gpu.warnings) Console().warning(warning);
  }
  // It is removed afterwards, so its name must be none that the user's hidden files have.
  const fs::path scratch = folder / fmt::format(".strait-rocprofv3-{}", run);
  const std::string definitions =
      counter_definitions(collector.rocprof, collector.runs[run], gpu.architecture);
  if (!definitions.empty()) {
    make_folders(scratch);
    write_file(scratch / kDefinitions, definitions);
  }
  const launch::Command command = under_rocprof(collector, run, options, scratch);
  if (options.is_verbose) Console().info(0, "running " + shell_command(format::masked_words(command)));
  RunResult result = supervise(command, {});
  const std::vector<fs::path> files = counter_files(scratch);
  for (size_t process = 0; process < files.size(); ++process) {
    const fs::path own =
        folder / (process == 0 ? gpu.model : fmt::format("{}-process{}", gpu.model, process));
    if (!path_exists(own)) describe_workload(gpu, options, own);
    fs::rename(files[process],
               own / fmt::format("results_pmc_perf_{}{}", run, files[process].extension().string()));
  }
  if (files.size() > 1 && run == 0) {
    Console().warning(
        fmt::format("{} processes launched kernels. Each gets a folder, by the order in which they start.",
                    files.size()));
  }
  result.is_empty = files.empty();
  std::error_code ignored;
  fs::remove_all(scratch, ignored);
  return result;
}

RunResult collect_nvidia(const Collector& collector, const ProfileOptions& options, const fs::path& folder) {
  settings::Settings settings(options.flavour);
  settings.read_environment();
  settings.read_config_files();
  const launch::Placement placement = launch::detect_placement();
  return supervise(options.command,
                   {{kCudaTool, launch::installed_probe("libstrait-kernel-counters.so")},
                    {protocol::kFolder, folder},
                    {protocol::kMetrics, join(collector.runs.front(), ",")},
                    {protocol::kIncluded, options.included},
                    {protocol::kExcluded, options.excluded},
                    {protocol::kLaunches, options.launches},
                    {protocol::kByShape, options.counts_by_shape ? "1" : "0"},
                    {protocol::kVerbose, options.is_verbose ? "1" : "0"},
                    {protocol::kIsAlone, !placement.has_rank || placement.size == 1 ? "1" : "0"},
                    {protocol::kCuptiLibrary, settings.text(settings::Key::kCuptiLibrary)}});
}

}  // namespace

RunResult supervise(const launch::Command& command, const launch::Variables& variables) {
  sigset_t before;
  sigprocmask(SIG_SETMASK, nullptr, &before);
  launch::Supervisor supervisor(command, variables);
  const RunResult result{supervisor.wait(), supervisor.was_interrupted()};
  // The next run would inherit the signals that the supervisor holds back.
  if (result.succeeded()) sigprocmask(SIG_SETMASK, &before, nullptr);
  return result;
}

Collector choose_collector(const ProfileOptions& options) {
  Collector collector;
  if (options.vendor != Vendor::kNvidia) collector.amd_gpu = find_amd_gpu();
  if (collector.amd_gpu) {
    collector.rocprof = find_rocprofv3();
    collector.runs = plan_amd(*collector.amd_gpu,
                              {blocks_for(options, true), options.blocks.empty(), collector.rocprof.offered});
    if (collector.runs.empty()) {
      throw Error(collector.rocprof.program + " offers none of the counters that are needed.");
    }
    return collector;
  }
  if (options.vendor == Vendor::kAmd) {
    throw Error(fmt::format("this host has no AMD GPU of those that Strait knows: {}.",
                            join(split(kAmdArchitectures, " "), ", ")));
  }
  if (!environment(kCudaTool).empty()) {
    throw Error(fmt::format("{} names another profiler, {}, and CUDA loads only one. Unset it.", kCudaTool,
                            environment(kCudaTool)));
  }
  collector.runs = {plan_nvidia(blocks_for(options, false))};
  return collector;
}

RunResult collect_run(const Collector& collector, size_t run, const ProfileOptions& options,
                      const fs::path& folder) {
  return collector.amd_gpu ? collect_amd(collector, *collector.amd_gpu, run, options, folder)
                           : collect_nvidia(collector, options, folder);
}

}  // namespace strait::counters
