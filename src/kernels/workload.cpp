// Finds the recordings under a path, and tells their layouts apart.
#include "kernels/workload.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "kernels/read/csv.h"
#include "kernels/read/passes.h"
#include "kernels/read/read.h"
#include "recording/format/kernel_counters.h"

namespace strait::counters {
namespace {

// workloads/NAME/ may hold RANK/MODEL/.
constexpr int kDeepestFolder = 2;

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

// A compressed file beside its plain copy is left out.
std::vector<fs::path> csv_files(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> files = list_folder(folder);
  std::erase_if(files, [&](const fs::path& file) {
    const std::string name = to_lower(file.filename().string());
    const bool is_csv =
        name.ends_with(".csv") || (name.ends_with(".csv.gz") && !path_exists(folder / file.stem()));
    return !is_csv || !name.starts_with(prefix) || name.starts_with('.') || is_folder(file);
  });
  return files;
}

// rocprofv3 puts the id of the process, or the name that it was given, before this.
std::vector<fs::path> rocprofv3_files(const fs::path& folder) {
  std::vector<fs::path> files = csv_files(folder, "");
  std::erase_if(files, [](const fs::path& file) {
    return file.filename().string().find("counter_collection.csv") == std::string::npos;
  });
  return files;
}

[[noreturn]] void fail_for_unknown_gpu(const fs::path& counters) {
  throw Error(display_path(counters) +
              " has counters but no sysinfo.csv, which says what GPU they are from. Copy that file beside " +
              "them from a workload of the same GPU, or record with `strait kernel profile`.");
}

std::optional<Source> find_amd_source(const fs::path& folder) {
  if (const std::vector<fs::path> merged = csv_files(folder, "pmc_perf.csv"); !merged.empty()) {
    return Source{Csv(merged.front()).find("Counter_Name") ? read_long : read_wide, {merged.front()}};
  }
  if (const auto files = csv_files(folder, "results_"); !files.empty()) return Source{read_long, files};
  if (const auto files = csv_files(folder, "counters_"); !files.empty()) {
    return Source{read_native, files};
  }
  if (const std::vector<fs::path> files = rocprofv3_files(folder); !files.empty()) {
    if (files.size() > 1) fail_for_several_processes(folder);
    return Source{read_long, files};
  }
  std::vector<fs::path> databases = list_folder(folder);
  std::erase_if(databases, [](const fs::path& file) { return file.extension() != ".db"; });
  if (!databases.empty()) return Source{read_rocpd, databases};
  return std::nullopt;
}

Workload open_amd(const fs::path& folder) {
  Workload workload{.path = folder};
  describe_amd(folder, workload);
  const std::optional<Source> source = find_amd_source(folder);
  if (!source) {
    throw Error(display_path(folder) + " has sysinfo.csv but no counters: no pmc_perf.csv, results_*.csv, " +
                "counters_*.csv, *counter_collection.csv or *.db. The profile may have failed.");
  }
  workload.sources = {*source};
  return workload;
}

Workload open_nsight(const fs::path& file) {
  Workload workload{.path = file, .sources = {{read_nsight, {file}}}};
  describe_nsight(file, workload);
  return workload;
}

Workload open_file(const fs::path& file) {
  if (file.extension() == ".ncu-rep") {
    throw Error(display_path(file) + " is in Nsight Compute's own format. Convert it: ncu --import " +
                shell_word(display_path(file)) + " --page raw --csv > counters.csv");
  }
  if (!path_exists(file)) throw_errno("read", display_path(file), ENOENT);
  if (!fs::is_regular_file(file)) {
    throw Error(display_path(file) +
                " is a pipe or a device. A recording is read more than once, so save it as a file.");
  }
  // Looking for a header reads all of a file that has none, and AMD's can be large.
  const std::string name = file.filename();
  const bool is_amds = name.ends_with(".db") || name.find("pmc_perf") != std::string::npos;
  if (!is_amds && is_nsight_file(file)) return open_nsight(file);
  const fs::path folder = file.has_parent_path() ? file.parent_path() : ".";
  if (path_exists(folder / "sysinfo.csv")) {
    Workload workload = open_amd(folder);
    if (workload.has_file(file)) return workload;
    throw Error(display_path(file) + " is not read: the counters of its folder are in " +
                workload.sources.front().files.front().filename().string() +
                ". Name the folder, or put this file in a copy of it under that name.");
  }
  if (name.starts_with("pmc_perf") || (!is_amds && Csv(file, "Counter_Name").find("Counter_Name"))) {
    fail_for_unknown_gpu(file);
  }
  fail_if_nsight_failed(file);
  throw Error(display_path(file) + ":1: this is not the output of ncu --page raw --csv, which has a column " +
              "\"Kernel Name\", and there is no sysinfo.csv of rocprof-compute beside it");
}

// A file that the user has renamed is one to choose from.
bool are_of_one_run(const Workload& first, const Workload& second) {
  const auto is_as_written = [](const Workload& workload) {
    return workload.is_part_of_run && workload.sources.front().files.front().filename().string().starts_with(
                                          format::kernel_counters::kFilePrefix);
  };
  return is_as_written(first) && is_as_written(second) && first.model == second.model;
}

// Says why a folder that has no workload is not read, if one of its files shows that.
void fail_for_stray_counters(const fs::path& folder, int depth) {
  for (const fs::path& file : rocprofv3_files(folder)) fail_for_unknown_gpu(file);
  for (const fs::path& child : list_folder(folder)) {
    if (depth < kDeepestFolder && is_folder(child)) fail_for_stray_counters(child, depth + 1);
  }
}

void find_workloads(const fs::path& folder, int depth, std::vector<Workload>& found) {
  if (path_exists(folder / "sysinfo.csv")) {
    found.push_back(open_amd(folder));
    return;
  }
  if (!csv_files(folder, "pmc_perf.csv").empty() || !csv_files(folder, "results_pmc_perf").empty()) {
    fail_for_unknown_gpu(folder);
  }
  const size_t before = found.size();
  for (const fs::path& file : csv_files(folder, "")) {
    if (!is_nsight_file(file)) continue;
    Workload next = open_nsight(file);
    if (found.size() == before || !are_of_one_run(found.back(), next)) {
      found.push_back(std::move(next));
      continue;
    }
    Workload& pooled = found.back();
    if (pooled.sources.size() == 1) {
      pooled.warnings.emplace_back(
          "The dispatches of several processes or GPUs are pooled. Name a file to see it alone.");
    }
    pooled.path = folder;
    pooled.sources.push_back(next.sources.front());
  }
  if (found.size() != before || depth == kDeepestFolder) return;
  for (const fs::path& child : list_folder(folder)) {
    if (is_folder(child)) find_workloads(child, depth + 1, found);
  }
}

// Ranks are folders of `root` that are named by a number: "3" or "rank3".
std::optional<int64_t> rank_of(const Workload& workload, const fs::path& root) {
  const std::string name = *workload.path.lexically_relative(root).begin();
  if (!is_folder(root / name)) return std::nullopt;
  return parse_integer(
      name.starts_with("rank") ? name.substr(std::min(name.find_first_of("0123456789"), name.size())) : name);
}

Workload pool_ranks(std::vector<Workload> found, const fs::path& root) {
  std::map<int64_t, Workload> ranks;
  for (const Workload& workload : found) {
    const std::optional<int64_t> rank = rank_of(workload, root);
    if (rank && workload.model == found.front().model && ranks.try_emplace(*rank, workload).second) continue;
    std::string message = display_path(root) +
                          " holds several recordings that are not ranks of one job on one " +
                          "model of GPU. Choose one:";
    for (const Workload& choice : found) message += " " + shell_word(display_path(choice.path));
    throw Error(message);
  }
  Workload pooled = ranks.begin()->second;
  pooled.path = root;
  pooled.sources.clear();
  for (const auto& [rank, workload] : ranks) {
    std::ranges::copy(workload.sources, std::back_inserter(pooled.sources));
  }
  pooled.warnings.push_back("The dispatches of " + std::to_string(ranks.size()) +
                            " ranks are pooled. Name a rank's folder to see it alone.");
  return pooled;
}

}  // namespace

bool Workload::has_file(const fs::path& file) const {
  const auto is_it = [&](const fs::path& other) {
    std::error_code ignored;
    return fs::equivalent(file, other, ignored);
  };
  return std::ranges::any_of(sources, [&](const Source& source) {
    return std::ranges::any_of(source.files, is_it) ||
           is_it(source.files.front().parent_path() / "sysinfo.csv");
  });
}

Workload open_workload(const fs::path& path) {
  if (!is_folder(path)) return open_file(path);
  std::vector<Workload> found;
  find_workloads(path, 0, found);
  if (found.empty()) {
    fail_for_stray_counters(path, 0);
    throw Error(display_path(path) + " holds no kernel counters: no sysinfo.csv of rocprof-compute, and no " +
                "*.csv from ncu --page raw --csv. If ncu's output has another ending, name the file itself.");
  }
  return found.size() == 1 ? found.front() : pool_ranks(std::move(found), path);
}

}  // namespace strait::counters
