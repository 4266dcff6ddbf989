// Gathers the checks, and says what each feature needs beside what the layers' descriptors say. Scripts rely
// on the ids of both.
#include <algorithm>
#include <array>

#include "base/text.h"
#include "doctor/checks.h"

namespace strait::doctor {
namespace {

constexpr auto kKernelFeatures = std::to_array<launch::Feature>({
    {"nvidia_kernel_profile", "kernel counters on NVIDIA",
     "probes nvidia_gpu range_profiler nvidia_permission"},
    {"amd_kernel_profile", "kernel counters on AMD", "amd_gpu amd_counters amd_permission rocprofv3"},
    {"cache", "the kernel cache", "probes local_folder nvrtc|hiprtc"},
    {"nvidia_library", "kernel libraries for NVIDIA", "nvrtc"},
    {"amd_library", "kernel libraries for AMD", "clang"},
});

std::vector<launch::Feature> all_features() {
  std::vector<launch::Feature> features{{"reports", "analysing existing recordings", ""}};
  for (const launch::Layer& layer : launch::layers()) {
    std::ranges::copy(layer.features, std::back_inserter(features));
  }
  std::ranges::copy(kKernelFeatures, std::back_inserter(features));
  return features;
}

}  // namespace

std::vector<Check> all_checks() {
  std::vector<Check> checks = host_checks();
  for (const launch::Layer& layer : launch::layers()) {
    for (const launch::TracedLibrary& library : layer.libraries) {
      checks.push_back(
          {library.id, library.name, [library] { return check_library(library); }, library.cure});
    }
  }
  std::ranges::copy(gpu_checks(), std::back_inserter(checks));
  return checks;
}

std::vector<Feature> judge_features(const std::vector<Component>& components) {
  const auto serves = [](const Component* component) {
    return component->answer.state == State::kFound || component->answer.state == State::kUnknown;
  };
  std::vector<Feature> features;
  for (const launch::Feature& wanted : all_features()) {
    Feature& feature = features.emplace_back(Feature{wanted.id, wanted.name, {}});
    for (std::string need : split(wanted.needs, " ")) {
      std::ranges::replace(need, '|', ' ');
      std::vector<const Component*> ways;
      for (const Component& component : components) {
        if (is_listed(need, component.check->id)) ways.push_back(&component);
      }
      if (std::ranges::none_of(ways, serves)) feature.lacks.push_back(std::move(ways));
    }
  }
  return features;
}

bool is_installed(const std::vector<Component>& components) {
  const auto probes =
      std::ranges::find(components, "probes", [](const auto& each) { return each.check->id; });
  return probes->answer.state == State::kFound;
}

}  // namespace strait::doctor
