#include "kernels/collect/amd_gpu.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace strait::counters {
namespace {

struct Model {
  int64_t target_version;
  int64_t device_id;  // 0 for any
  std::string_view architecture;
  std::string_view name;  // rocprof-compute's, which names the workload's folder
  int64_t l2_channels_of_die;
  int64_t memory_channel_bits;
};

constexpr std::array<Model, 5> kModels{{{90008, 0, "gfx908", "MI100", 32, 128},
                                        {90010, 0, "gfx90a", "MI200", 32, 128},
                                        {90402, 0x74a0, "gfx942", "MI300A_A1", 16, 64},
                                        {90402, 0, "gfx942", "MI300X_A1", 16, 64},
                                        {90500, 0, "gfx950", "MI350", 16, 64}}};

// What is absent reads as 0, which a sysinfo.csv takes for unknown.
std::map<std::string, int64_t> read_properties(const fs::path& folder) {
  std::map<std::string, int64_t> properties;
  for (const std::string& line : split(read_file(folder / "properties").value_or(""), "\n")) {
    const std::vector<std::string> words = split(line, " ");
    if (words.size() == 2) properties[words[0]] = parse_integer(words[1]).value_or(0);
  }
  return properties;
}

// Nothing for a CPU, or for a GPU that has no metrics.
std::optional<Workload> describe_node(const fs::path& folder) {
  auto node = read_properties(folder);
  const auto* model = std::ranges::find_if(kModels, [&](const Model& each) {
    return each.target_version == node["gfx_target_version"] &&
           (each.device_id == 0 || each.device_id == node["device_id"]);
  });
  if (model == kModels.end()) return std::nullopt;
  auto memory = read_properties(folder / "mem_banks/0");
  const int64_t dies = std::max<int64_t>(node["num_xcc"], 1);
  Workload gpu{.architecture = std::string(model->architecture), .model = std::string(model->name)};
  gpu.system = {{"gpu_model", gpu.model}, {"gpu_arch", gpu.architecture}};
  for (const auto& [name, value] :
       {std::pair<std::string, int64_t>{"cu_per_gpu",
                                        node["simd_count"] / std::max<int64_t>(node["simd_per_cu"], 1)},
        {"simd_per_cu", node["simd_per_cu"]},
        {"wave_size", node["wave_front_size"]},
        {"max_waves_per_cu", node["max_waves_per_simd"] * node["simd_per_cu"]},
        {"max_sclk", node["max_engine_clk_fcompute"]},
        {"max_mclk", memory["mem_clk_max"]},
        {"num_xcd", dies},
        {"total_l2_chan", dies * model->l2_channels_of_die},
        {"lds_banks_per_cu", 32},
        {"num_memory_channels", memory["width"] / model->memory_channel_bits}}) {
    gpu.system.emplace_back(name, std::to_string(value));
    if (value > 0) gpu.facts[name] = static_cast<double>(value);
  }
  return gpu;
}

// What decides its counters and its peaks.
std::string kind_of(const Workload& gpu) {
  Facts facts = gpu.facts;
  return fmt::format("{} ({} CUs at {} MHz, memory at {} MHz)", gpu.model, facts["cu_per_gpu"],
                     facts["max_sclk"], facts["max_mclk"]);
}

}  // namespace

std::optional<Workload> find_amd_gpu() {
  std::vector<fs::path> nodes = list_folder("/sys/class/kfd/kfd/topology/nodes");
  std::ranges::stable_sort(nodes, {},
                           [](const fs::path& node) { return parse_integer(node.filename().string()); });
  std::optional<Workload> first;
  std::vector<std::string> kinds;
  for (const fs::path& node : nodes) {
    const std::optional<Workload> gpu = describe_node(node);
    if (!gpu) continue;
    if (!first) first = gpu;
    if (std::ranges::count(kinds, kind_of(*gpu)) == 0) kinds.push_back(kind_of(*gpu));
  }
  if (first && kinds.size() > 1) {
    first->warnings.push_back(
        fmt::format("this host's AMD GPUs differ: {}. Strait chooses the counters of the first, and records "
                    "its peaks. If the program uses another, correct the workload's sysinfo.csv.",
                    join(kinds, ", ")));
  }
  return first;
}

}  // namespace strait::counters
