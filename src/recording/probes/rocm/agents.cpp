#include "recording/probes/rocm/agents.h"

#include <algorithm>
#include <atomic>
#include <cstdio>

#include "recording/probes/rocm/library.h"

namespace strait::rocm {
namespace {

std::array<GpuAgent, kMostGpus> gpus;
std::atomic<size_t> published = 0;

const char* model_of(const sdk::Agent& agent) {
  if (agent.product != nullptr && agent.product[0] != '\0') return agent.product;
  return agent.name != nullptr ? agent.name : "";
}

sdk::Status keep_gpus(int /*version*/, const sdk::Agent** agents, size_t count, void* /*data*/) {
  size_t kept = 0;
  for (const sdk::Agent* agent : std::span(agents, count)) {
    if (agent->type != sdk::kGpuAgent || kept == gpus.size()) continue;
    GpuAgent& gpu = gpus[kept++];
    const uint64_t unique_id = agent->size >= sizeof(sdk::Agent) ? agent->unique_id : 0;
    gpu = {agent->index_in_type, unique_id, agent->pci_domain, agent->pci_location, {}, agent->id};
    std::snprintf(gpu.model.data(), gpu.model.size(), "%s", model_of(*agent));
  }
  std::sort(gpus.begin(), gpus.begin() + kept,
            [](const GpuAgent& a, const GpuAgent& b) { return a.index < b.index; });
  published = kept;
  return 0;
}

}  // namespace

std::span<const GpuAgent> gpu_agents() { return {gpus.data(), published.load()}; }

bool load_agents() {
  return succeeded(api.query_available_agents(sdk::kAgentVersion, keep_gpus, sdk::kLeastAgentBytes, nullptr),
                   "query_available_agents", "kernels, copies and GPU metrics");
}

const GpuAgent* find_gpu_agent(uint64_t handle) {
  for (const GpuAgent& gpu : gpu_agents()) {
    if (gpu.handle == handle) return &gpu;
  }
  return nullptr;
}

}  // namespace strait::rocm
