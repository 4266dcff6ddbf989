// The files beside AMD's counters that describe the GPU and the profile.
#include <algorithm>

#include "base/bounded_file.h"
#include "base/error.h"
#include "base/text.h"
#include "kernels/metrics.h"
#include "kernels/read/csv.h"
#include "kernels/read/read.h"
#include "recording/format/masked_command.h"

namespace strait::counters {
namespace {

constexpr std::string_view kNumericColumns =
    "cu_per_gpu simd_per_cu num_xcd total_l2_chan max_sclk max_mclk wave_size max_waves_per_cu "
    "lds_banks_per_cu "
    "num_hbm_channels num_memory_channels hbm_bw gpu_l1 gpu_l2";

constexpr Csv::Spelling kOfOmniperf1[] = {
    {"gpu_soc", "gpu_arch"},    {"name", "gpu_model"},        {"numCU", "cu_per_gpu"},
    {"numSIMD", "simd_per_cu"}, {"waveSize", "wave_size"},    {"maxWavesPerCU", "max_waves_per_cu"},
    {"sclk", "max_sclk"},       {"L2Banks", "total_l2_chan"}, {"hbmBW", "hbm_bw"}};

void read_system(const fs::path& path, Workload& workload) {
  Csv csv(path);
  csv.respell(kOfOmniperf1);
  const size_t architecture = csv.require("gpu_arch");
  if (!csv.next()) csv.fail("there is a header and no row");
  check_version(csv);
  workload.architecture = to_lower(csv.field(architecture));
  if (!is_listed(kAmdArchitectures, workload.architecture)) {
    csv.fail_at(architecture,
                "an unknown GPU. Strait knows " + join(split(kAmdArchitectures, " "), ", ") + ".");
  }
  const std::optional<size_t> model = csv.find("gpu_model");
  workload.model = model && !csv.field(*model).empty() ? csv.text(*model) : workload.architecture;
  for (size_t column = 0; column < csv.header().size(); ++column) {
    const std::string name = to_lower(csv.header()[column]);
    if (name.empty()) continue;
    const std::array text{csv.text(column)};
    workload.system.emplace_back(name, name == "command" ? format::masked_words(text)[0] : text[0]);
    if (is_listed(kNumericColumns, name) && csv.number(column) > 0) workload.facts[name] = csv.number(column);
  }
}

// MI300A has the 128 memory channels of MI300X behind 96 channels of L2, and the file gives the latter for
// both.
void correct_memory_channels(Workload& workload) {
  if (!to_upper(workload.model).starts_with("MI300A")) return;
  for (const char* name : {"num_hbm_channels", "num_memory_channels"}) {
    const auto channels = workload.facts.find(name);
    if (channels != workload.facts.end() && channels->second == 96) channels->second = 128;
  }
}

// The benchmark may have run on any of the node's GPUs, which are alike.
void read_roofline(const fs::path& path, Workload& workload) {
  Csv csv(path);
  const std::optional<size_t> column = csv.find("HBMBw");
  std::vector<double> rates;
  while (column && csv.next()) {
    if (csv.number(*column) > 0) rates.push_back(csv.number(*column));
  }
  if (!rates.empty()) workload.facts["roofline_hbm_bw"] = median(rates);
}

// The file is a flat list of options, of which one matters.
std::optional<bool> read_bandwidth_option(const fs::path& path) {
  constexpr size_t kMostBytes = size_t{16} << 20U;
  const std::optional<std::string> text = read_bounded_file(path, kMostBytes);
  if (!text && errno == EFBIG) throw Error(display_path(path) + " has more than 16 MiB");
  if (!text) return std::nullopt;
  return std::ranges::any_of(split(to_lower(*text), "\n"), [](const std::string& line) {
    const std::vector<std::string> words = split(line, ": \t");
    return words.size() >= 2 && words[0].ends_with("membw_analysis") && words[1] == "true";
  });
}

}  // namespace

void describe_amd(const fs::path& folder, Workload& workload) {
  read_system(folder / "sysinfo.csv", workload);
  correct_memory_channels(workload);
  if (path_exists(folder / "roofline.csv")) read_roofline(folder / "roofline.csv", workload);
  workload.has_bandwidth_analysis = read_bandwidth_option(folder / "profiling_config.yaml");
  if (workload.architecture == "gfx908") {
    workload.warnings.emplace_back("The formulas for gfx908 are unverified against rocprof-compute's.");
  }
}

}  // namespace strait::counters
