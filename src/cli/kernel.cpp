#include "cli/kernel.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "recording/launch/job_launcher.h"

namespace strait::cli {
namespace {

using settings::Flavour;

template <Flavour kFlavour>
constexpr auto kSubcommands = std::to_array<Subcommand>({
    {"profile", [](Words words) { return kernel_profile(words, kFlavour); },
     "collect the memory counters of a program's kernels"},
    {"analyze", [](Words words) { return kernel_analyze(words, kFlavour); },
     "chart the memory traffic of recorded kernels, and name their bottlenecks"},
    {launch::kInsertedCommand, kernel_profile_inserted, ""},
});

}  // namespace

void refuse_flag(const std::string& word, std::span<const Refusal> refusals) {
  const std::string flag = word.substr(0, word.find('='));
  for (const auto& [flags, cure] : refusals) {
    if (is_listed(flags, flag)) throw UsageError(fmt::format("{} is not supported: {}.", flag, cure));
  }
}

std::vector<std::string> read_blocks(const Arguments& arguments) {
  std::vector<std::string> blocks = split(arguments.value("block"), ",");
  std::ranges::replace(blocks, std::string("sol"), std::string("2"));
  return blocks;
}

int kernel(Words words, Flavour flavour) {
  const bool is_rocm = flavour == Flavour::kRocm;
  const std::string name = is_rocm ? "rocprof-compute" : "strait kernel";
  return run_subcommand(name, is_rocm ? kSubcommands<Flavour::kRocm> : kSubcommands<Flavour::kStrait>,
                        name + " profile -n copy -- ./app", words);
}

}  // namespace strait::cli
