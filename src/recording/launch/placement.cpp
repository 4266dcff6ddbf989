#include "recording/launch/placement.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>
#include <random>

#include "base/files.h"
#include "base/text.h"
#include "recording/launch/process_status.h"
#include "settings/rank_filter.h"

namespace strait::launch {
namespace {

using settings::rank_in;

ProcessStatus status_of(int64_t pid) { return ProcessStatus(fmt::format("/proc/{}", pid)); }

// Unlike a process id alone, this is never reused.
std::string parent_identity() {
  return fmt::format("{}.{}.{}", host_name(), getppid(),
                     status_of(getppid()).field(ProcessStatus::kStartTime));
}

// Hydra exports no job id, but the proxy on every node is told the same address to report to.
std::optional<std::string> hydra_job() {
  if (environment("MPI_LOCALNRANKS").empty() || !rank_in("PMI_RANK")) return std::nullopt;
  for (int64_t pid = getppid(); pid > 1; pid = status_of(pid).number(ProcessStatus::kParent)) {
    const std::vector<std::string> words =
        split(read_file(fmt::format("/proc/{}/cmdline", pid)).value_or(""), std::string_view("\0", 1));
    const auto value_of = [&](const char* flag) {
      const auto found = std::find(words.begin(), words.end(), flag);
      return words.end() - found > 1 ? found[1] : "";
    };
    if (!value_of("--control-port").empty()) return value_of("--control-port") + "." + value_of("--pgid");
  }
  return std::nullopt;
}

// By default every torchrun has the same id and address. On one node its scratch folder tells runs apart.
std::string torchrun_job() {
  const bool one_node = environment("LOCAL_WORLD_SIZE") == environment("WORLD_SIZE");
  const fs::path scratch = fs::path(environment("TORCHELASTIC_ERROR_FILE")).parent_path().parent_path();
  return fmt::format(
      "torchrun:{}.{}.{}:{}.{}", environment("TORCHELASTIC_RUN_ID"),
      environment("TORCHELASTIC_RESTART_COUNT"), environment("MASTER_ADDR"), environment("MASTER_PORT"),
      one_node ? fmt::format("{}.{:x}", host_name(), fs::hash_value(scratch)) : environment("SLURM_JOB_ID"));
}

// Batch scripts and interactive shells have step numbers near 2^32, or none.
bool is_slurm_step() { return !environment("SLURM_JOB_ID").empty() && rank_in("SLURM_STEP_ID"); }

Placement place(std::string job_id, std::optional<int64_t> rank, std::optional<int64_t> size) {
  if (!rank) rank = settings::detect_rank();
  if (!size) size = settings::detect_world_size();
  Placement placement{.job_id = std::move(job_id), .slot = rank.value_or(0), .has_rank = rank.has_value()};
  placement.size = size && placement.slot < *size ? *size : 0;
  placement.job_id += fmt::format("/{}", size.value_or(0));
  placement.launcher_known = true;
  return placement;
}

// The innermost launcher decides: those around it leave their variables in the environment too.
Placement place_by_launcher() {
  if (settings::is_under_torchrun()) return place(torchrun_job(), {}, {});
  if (const auto hydra = hydra_job()) {
    return place("hydra:" + *hydra, rank_in("PMI_RANK"), rank_in("PMI_SIZE"));
  }
  if (const std::string name = environment("PMIX_NAMESPACE"); !name.empty()) {
    // Open MPI 4's namespace has 16 significant bits, but it also hands every rank a random key.
    const size_t key = std::hash<std::string>()(environment("OMPI_MCA_orte_precondition_transports"));
    const auto rank =
        rank_in("OMPI_COMM_WORLD_RANK") ? rank_in("OMPI_COMM_WORLD_RANK") : rank_in("PMIX_RANK");
    return place(fmt::format("pmix:{}.{:x}", name, key), rank, {});
  }
  if (!environment("PALS_APID").empty()) {
    return place("pals:" + environment("PALS_APID"), rank_in("PALS_RANKID"), {});
  }
  if (is_slurm_step()) {
    return place(fmt::format("slurm:{}.{}.{}", environment("SLURM_JOB_ID"), environment("SLURM_STEP_ID"),
                             environment("SLURM_RESTART_COUNT")),
                 {}, rank_in("SLURM_STEP_NUM_TASKS"));
  }
  // A batch script has the task variables of its allocation, but is one process.
  const bool batch_script = !environment("SLURM_JOB_ID").empty() && !rank_in("PMI_RANK") &&
                            !rank_in("OMPI_COMM_WORLD_RANK") && rank_in("SLURM_PROCID") == 0;
  if (!settings::detect_rank() || batch_script) return {.job_id = unique_job_id()};
  Placement placement = place("parent:" + parent_identity(), {}, {});
  placement.launcher_known = false;
  return placement;
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string unique_job_id() {
  std::random_device random;
  return fmt::format("strait:{:08x}{:08x}", random(), random());
}

Placement detect_placement() {
  Placement placement = place_by_launcher();
  placement.several_programs = rank_in("OMPI_NUM_APP_CTX").value_or(1) > 1;
  for (const char* variable : {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                               "PALS_LOCAL_RANKID", "SLURM_LOCALID"}) {
    if (!rank_in(variable) || !placement.launcher_known) continue;
    placement.first_on_node = rank_in(variable) == 0;
    break;
  }
  return placement;
}

}  // namespace strait::launch
