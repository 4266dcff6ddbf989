// What this machine has, and which of Strait's features work as a result. A layer's descriptor
// (launch/layers.h) names its libraries and its features. Any other check is a function and a row in
// host.cpp or gpus.cpp.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace strait::doctor {

// kUnusable is there but broken, too old or forbidden. kUnknown holds no feature back.
enum class State : uint8_t { kFound, kMissing, kUnusable, kUnknown };

struct Answer {
  State state = State::kMissing;
  std::string version = {};
  std::string path = {};
  std::string detail = {};
};

struct Check {
  std::string_view id;
  std::string_view name;
  std::function<Answer()> ask;  // may crash, hang or throw
  std::string_view cure;
};

struct Component {
  const Check* check;
  Answer answer;
};

struct Feature {
  std::string_view id;
  std::string_view name;
  // Each need that is not met, as the components of which any one would meet it.
  std::vector<std::vector<const Component*>> lacks;
};

// Makes every check at once, each in a process of its own, which is ended when the time is up. The result
// points into `checks`.
std::vector<Component> examine(std::span<const Check> checks, double timeout_s);

std::vector<Check> all_checks();
// The result points into `components`.
std::vector<Feature> judge_features(const std::vector<Component>& components);
// Whether Strait itself is whole.
bool is_installed(const std::vector<Component>& components);

std::string render_text(const std::vector<Component>& components);
std::string render_json(const std::vector<Component>& components);

}  // namespace strait::doctor
