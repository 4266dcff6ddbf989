#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"
#include "recording/format/shmem_functions.h"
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
bool matches(const std::string& word, const shmem::Function& function) {
  if (word == "all" || word == shmem::kCategoryNames[static_cast<size_t>(function.row.category)]) return true;
  const std::string pattern = without_prefix(word);
  return std::ranges::any_of(names_of(function), [&](const std::string& name) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  });
}

std::string hint_for(const std::string& word) {
  std::vector<std::string> names(shmem::kCategoryNames.begin(), shmem::kCategoryNames.end());
  for (size_t i = 0; i < shmem::kFunctionCount; ++i) names.emplace_back(shmem::function_at(i).name().data());
  const std::string hint = suggestion(word, names);
  return !hint.empty() ? hint : suggestion(std::string(kPrefix) + word, names);
}

// Sets the mark of each function that the list names.
void mark(const settings::Settings& settings, Key list, char value, std::string& marks,
          std::vector<std::string>& warnings) {
  for (const std::string& word : settings.list(list)) {
    const std::string lower = to_lower(word);
    bool known = false;
    for (size_t i = 0; i < marks.size(); ++i) {
      if (!matches(lower, shmem::function_at(i))) continue;
      marks[i] = value;
      known = true;
    }
    if (known) continue;
    warnings.push_back(fmt::format("{}: '{}' names no traced OpenSHMEM function or category.{}",
                                   settings.name(list), word, hint_for(word)));
  }
}

std::string skipped_functions(const settings::Settings& settings, std::vector<std::string>& warnings) {
  const bool permits_defaults = settings.list(Key::kShmemPermitList).empty();
  if (permits_defaults && settings.list(Key::kShmemRejectList).empty()) return "";
  std::string skipped;
  for (size_t i = 0; i < shmem::kFunctionCount; ++i) {
    skipped += permits_defaults && is_traced_by_default(shmem::function_at(i).row.category) ? '0' : '1';
  }
  mark(settings, Key::kShmemPermitList, '0', skipped, warnings);
  mark(settings, Key::kShmemRejectList, '1', skipped, warnings);
  return skipped;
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
