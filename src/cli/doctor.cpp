#include "doctor/doctor.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "reading/report/table.h"
#include "recording/launch/placement.h"

namespace strait::cli {
namespace {

using doctor::Component;
using doctor::Feature;
using doctor::State;

std::string name_of(State state) {
  constexpr std::array kNames{"found", "missing", "unusable", "unknown"};
  return kNames.at(static_cast<size_t>(state));
}

std::string as_json(const std::vector<Component>& components, const std::vector<Feature>& features) {
  std::vector<std::string> found;
  found.reserve(components.size());
  for (const auto& [check, answer] : components) {
    found.push_back(fmt::format(
        R"({{"id": "{}", "name": {}, "state": "{}", "version": {}, "path": {}, "detail": {}, "cure": {}}})",
        check->id, json_string(check->name), name_of(answer.state), json_string(answer.version),
        json_string(answer.path), json_string(answer.detail),
        json_string(answer.state == State::kFound ? "" : check->cure)));
  }
  std::vector<std::string> judged;
  for (const Feature& feature : features) {
    std::vector<std::string> needs;
    for (const auto& ways : feature.lacks) {
      std::vector<std::string> ids;
      ids.reserve(ways.size());
      for (const Component* way : ways) ids.push_back(json_string(way->check->id));
      needs.push_back("[" + join(ids, ", ") + "]");
    }
    judged.push_back(fmt::format(R"({{"id": "{}", "name": {}, "works": {}, "lacks": [{}]}})", feature.id,
                                 json_string(feature.name), needs.empty(), join(needs, ", ")));
  }
  return fmt::format(
      "{{\"version\": \"{}\", \"host\": {},\n \"components\": [\n  {}],\n \"features\": [\n  {}]}}\n",
      STRAIT_VERSION, json_string(launch::host_name()), join(found, ",\n  "), join(judged, ",\n  "));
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

std::string as_text(const std::vector<Component>& components, const std::vector<Feature>& features) {
  report::Table verdicts("<");
  std::vector<std::string> cures;
  for (const Feature& feature : features) {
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

}  // namespace

int run_doctor(Words words) {
  const Arguments arguments(
      words,
      "strait doctor [--json]\n\n"
      "Says which MPI, UCX, GPU, compiler and permission this machine has, what works as a result, and how\n"
      "to get the rest. Run it where the job runs. The status is 1 only if Strait itself is broken.",
      {{"json", '\0', "", "for scripts"},
       {"timeout", '\0', "SECONDS", "give up on the libraries that have not answered by then (30)"}});
  std::ignore = arguments.operands(0, 0);
  constexpr double kLongestSeconds = 86400;
  const double timeout_s =
      arguments.has("timeout") ? parse_number(arguments.value("timeout")).value_or(0) : 30;
  if (!(timeout_s > 0 && timeout_s <= kLongestSeconds)) {
    throw UsageError(fmt::format("--timeout: '{}' is not a number of seconds above 0 and up to {}.",
                                 arguments.value("timeout"), kLongestSeconds));
  }
  const std::vector<Component> components = doctor::examine(doctor::all_checks(), timeout_s);
  const std::vector<Feature> features = doctor::judge_features(components);
  print(arguments.has("json") ? as_json(components, features) : as_text(components, features));
  const auto probes =
      std::ranges::find(components, "probes", [](const auto& each) { return each.check->id; });
  return probes->answer.state == State::kFound ? 0 : 1;
}

}  // namespace strait::cli
