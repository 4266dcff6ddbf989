#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/text.h"
#include "doctor/doctor.h"
#include "reading/report/table.h"
#include "recording/launch/placement.h"

namespace strait::doctor {
namespace {

std::string name_of(State state) {
  constexpr std::array kNames{"found", "missing", "unusable", "unknown"};
  return kNames.at(static_cast<size_t>(state));
}

std::string found_section(const std::vector<Component>& components) {
  report::Table table("<");
  for (const auto& [check, answer] : components) {
    if (answer.state == State::kMissing && answer.detail.empty()) continue;
    std::vector<std::string> facts{answer.version, answer.path, answer.detail};
    std::erase(facts, "");
    table.add({name_of(answer.state), std::string(check->name), join(facts, "  ")});
  }
  return table.render();
}

void write_component(json::Writer& out, const Component& component) {
  const auto& [check, answer] = component;
  out.item({{"id", check->id},
            {"name", check->name},
            {"state", name_of(answer.state)},
            {"version", answer.version},
            {"path", answer.path},
            {"detail", answer.detail},
            {"cure", answer.state == State::kFound ? "" : check->cure}});
}

void write_feature(json::Writer& out, const Feature& feature) {
  std::vector<std::vector<std::string_view>> lacks;
  for (const auto& ways : feature.lacks) {
    std::vector<std::string_view>& ids = lacks.emplace_back();
    for (const Component* way : ways) ids.push_back(way->check->id);
  }
  out.item({{"id", feature.id}, {"name", feature.name}, {"works", lacks.empty()}, {"lacks", lacks}});
}

}  // namespace

std::string render_json(const std::vector<Component>& components) {
  return json::text({{"version", STRAIT_VERSION},
                     {"host", launch::host_name()},
                     {"components", json::lines(components, write_component)},
                     {"features", json::lines(judge_features(components), write_feature)}}) +
         "\n";
}

std::string render_text(const std::vector<Component>& components) {
  report::Table verdicts("<");
  std::vector<std::string> cures;
  for (const Feature& feature : judge_features(components)) {
    std::vector<std::string> needs;
    for (const auto& ways : feature.lacks) {
      std::vector<std::string> names;
      names.reserve(ways.size());
      for (const Component* way : ways) names.emplace_back(way->check->name);
      needs.push_back(join(names, " or "));
      const std::string cure = fmt::format("  {}\n    {}\n", needs.back(), ways[0]->check->cure);
      if (std::ranges::count(cures, cure) == 0) cures.push_back(cure);
      // Without the GPU, what else it would take is only noise.
      if (ways[0]->check->id.ends_with("_gpu")) break;
    }
    verdicts.add({needs.empty() ? "yes" : "no", std::string(feature.name),
                  needs.empty() ? "" : "needs " + join(needs, "; ")});
  }
  return fmt::format(
      "Strait {} on {}\n\nWhat is here\n{}\nWhat works\n{}{}{}\n"
      "A program that brings its own MPI, UCX, CUPTI or compiler, as PyTorch does, is traced with that "
      "copy.\n",
      STRAIT_VERSION, printable(launch::host_name()), found_section(components), verdicts.render(),
      cures.empty() ? "" : "\nHow to get the rest\n", join(cures, ""));
}

}  // namespace strait::doctor
