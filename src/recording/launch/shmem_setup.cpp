#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"
#include "recording/format/shmem_functions.h"
#include "recording/launch/function_filter.h"
#include "recording/launch/layers.h"

namespace strait::launch {
namespace {

namespace shmem = format::shmem;
using settings::Key;

constexpr std::string_view kPrefix = "shmem_";

std::string without_prefix(std::string_view name) {
  return std::string(name.substr(name.starts_with(kPrefix) ? kPrefix.size() : 0));
}

// Its own, and for a typed function the one that C11 selects it by, which has neither type nor context.
std::vector<std::string> names_of(const shmem::Function& function) {
  constexpr std::string_view kTyped = "shmem_*_";
  std::vector<std::string> names{without_prefix(function.name().data())};
  if (function.row.pattern.starts_with(kTyped)) {
    names.emplace_back(function.row.pattern.substr(kTyped.size()));
  }
  if (names[0] == "n_pes") names.emplace_back("num_pes");
  if (names[0] == "sync_deprecated" || names[0] == "team_sync") names.emplace_back("sync");
  return names;
}

// A word is a category, or a pattern for names, which may leave out shmem_.
bool matches(const std::string& word, size_t index) {
  const shmem::Function function = shmem::function_at(index);
  if (word == "all" || word == shmem::kCategoryNames[static_cast<size_t>(function.row.category)]) return true;
  const std::string pattern = without_prefix(word);
  return std::ranges::any_of(names_of(function), [&](const std::string& name) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  });
}

std::vector<std::string> all_names() {
  std::vector<std::string> names(shmem::kCategoryNames.begin(), shmem::kCategoryNames.end());
  for (size_t i = 0; i < shmem::kFunctionCount; ++i) names.emplace_back(shmem::function_at(i).name().data());
  return names;
}

constexpr FunctionFilter kFilter{Key::kShmemPermitList,
                                 Key::kShmemRejectList,
                                 matches,
                                 "OpenSHMEM function or category",
                                 "shmem_",
                                 all_names};

std::string skipped_functions(const settings::Settings& settings, std::vector<std::string>& warnings) {
  if (settings.list(kFilter.permitted).empty() && settings.list(kFilter.rejected).empty()) return "";
  std::string skipped;
  for (size_t i = 0; i < shmem::kFunctionCount; ++i) {
    skipped += is_traced_by_default(shmem::function_at(i).row.category) ? '0' : '1';
  }
  return kFilter.apply(skipped, settings, warnings);
}

bool set_up(const settings::Settings& settings, LayerSetup& setup) {
  setup.variables.emplace_back(shmem::kSkippedVariable, skipped_functions(settings, setup.warnings));
  return true;
}

}  // namespace

Layer shmem_layer() {
  return {.probe = "libstrait-shmem.so",
          .tracing_switches = {Key::kUseShmem},
          .set_up = set_up,
          .libraries = {{"openshmem", "OpenSHMEM", "liboshmem.so.40 libsma.so.1 libsma.so.0", "shmem_init",
                         nullptr, "Use an Open MPI that was built with UCX, or Sandia OpenSHMEM."}},
          .features = {{"openshmem", "tracing OpenSHMEM", "probes openshmem"}}};
}

}  // namespace strait::launch
