#include "compiling/compiler/targets.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"
#include "base/text.h"

namespace strait::compiler {
namespace {

constexpr Limits kGcn{64, 1024, 65536, 256, 65536};
constexpr Limits kCdna2{64, 1024, 65536, 512, 131072};
constexpr Limits kCdna4{64, 1024, 163840, 512, 131072};
constexpr Limits kRdna{32, 1024, 65536, 256, 65536};
constexpr Limits kCuda{32, 1024, 49152, 255, 65536};

constexpr std::string_view kXnack = "xnack";
constexpr std::string_view kBoth = "sramecc xnack";

// Those that rocBLAS is built for, and the others.
constexpr Architecture usual(std::string_view name, std::string_view code_name, Limits limits,
                             std::string_view features = "") {
  return {name, code_name, Vendor::kAmd, limits, features, true};
}
constexpr Architecture other(std::string_view name, std::string_view code_name, Limits limits,
                             std::string_view features = "") {
  return {name, code_name, Vendor::kAmd, limits, features, false};
}
constexpr Architecture nvidia(std::string_view name) { return {name, "", Vendor::kNvidia, kCuda, "", false}; }

// clang-format off
constexpr std::array kArchitectures{
    other("gfx801", "", kGcn, kXnack),
    other("gfx802", "", kGcn),
    usual("gfx803", "r9nano", kGcn),
    other("gfx805", "", kGcn),
    other("gfx810", "", kGcn, kXnack),
    usual("gfx900", "vega10", kGcn, kXnack),
    other("gfx902", "", kGcn, kXnack),
    other("gfx904", "", kGcn, kXnack),
    usual("gfx906", "vega20", kGcn, kBoth),
    usual("gfx908", "arcturus", kGcn, kBoth),
    other("gfx909", "", kGcn, kXnack),
    usual("gfx90a", "aldebaran", kCdna2, kBoth),
    other("gfx90c", "", kGcn, kXnack),
    other("gfx940", "aquavanjaram", kCdna2, kBoth),
    other("gfx941", "aquavanjaram941", kCdna2, kBoth),
    usual("gfx942", "aquavanjaram942", kCdna2, kBoth),
    usual("gfx950", "", kCdna4, kBoth),
    usual("gfx1010", "navi10", kRdna, kXnack),
    usual("gfx1011", "navi12", kRdna, kXnack),
    usual("gfx1012", "navi14", kRdna, kXnack),
    other("gfx1013", "", kRdna, kXnack),
    usual("gfx1030", "navi21", kRdna),
    usual("gfx1031", "navi22", kRdna),
    usual("gfx1032", "navi23", kRdna),
    other("gfx1033", "", kRdna),
    usual("gfx1034", "navi24", kRdna),
    usual("gfx1035", "rembrandt", kRdna),
    other("gfx1036", "", kRdna),
    usual("gfx1100", "navi31", kRdna),
    usual("gfx1101", "navi32", kRdna),
    usual("gfx1102", "navi33", kRdna),
    usual("gfx1103", "", kRdna),
    other("gfx1150", "", kRdna),
    usual("gfx1151", "", kRdna),
    other("gfx1152", "", kRdna),
    other("gfx1153", "", kRdna),
    usual("gfx1200", "", kRdna),
    usual("gfx1201", "", kRdna),
    other("gfx1250", "", kRdna),
    other("gfx1251", "", kRdna),
    nvidia("sm_60"), nvidia("sm_61"), nvidia("sm_62"), nvidia("sm_70"), nvidia("sm_72"), nvidia("sm_75"),
    nvidia("sm_80"), nvidia("sm_86"), nvidia("sm_87"), nvidia("sm_88"), nvidia("sm_89"),
    nvidia("sm_90"), nvidia("sm_90a"),
    nvidia("sm_100"), nvidia("sm_100a"), nvidia("sm_100f"), nvidia("sm_101"), nvidia("sm_101a"),
    nvidia("sm_103"), nvidia("sm_103a"), nvidia("sm_103f"),
    nvidia("sm_110"), nvidia("sm_110a"), nvidia("sm_110f"),
    nvidia("sm_120"), nvidia("sm_120a"), nvidia("sm_120f"),
    nvidia("sm_121"), nvidia("sm_121a"), nvidia("sm_121f"),
};
// clang-format on

// Among names that are equally close, one that starts alike is likelier, and then a usual one.
std::vector<std::string> nearest_names(const std::string& word) {
  constexpr size_t kMost = 3;
  std::vector<std::string> names{"all"};
  for (const bool is_in_all : {true, false}) {
    for (const Architecture& architecture : kArchitectures) {
      if (architecture.is_in_all != is_in_all) continue;
      names.emplace_back(architecture.name);
      if (!architecture.code_name.empty()) names.emplace_back(architecture.code_name);
    }
  }
  std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) {
    return std::ranges::mismatch(name, word).in1 - name.begin();
  });
  std::vector<std::string> nearest;
  const std::string number = word.starts_with("compute_") ? word.substr(word.find('_') + 1) : word;
  for (const char* prefix : {"gfx", "sm_"}) {
    if (find_architecture(prefix + number) != nullptr) return {prefix + number};
  }
  while (nearest.size() < kMost) {
    const std::optional<std::string> name = closest(word, names);
    if (!name) break;
    nearest.push_back(*name);
    std::erase(names, *name);
  }
  return nearest;
}

[[noreturn]] void throw_unknown(const std::string& name) {
  if (name == "gfx000" || name == "hip" || name == "fallback") {
    throw UsageError("'" + name + "' names no GPU. Name the GPUs: each of them gets the `hip` logic.");
  }
  const std::vector<std::string> nearest = nearest_names(name);
  throw UsageError("'" + printable(name) + "' is not a target. " +
                   (nearest.empty() ? "Targets look like gfx90a:xnack-, navi21, sm_90 or all."
                                    : "Did you mean " + join(nearest, " or ") + "?"));
}

// `text` is what follows the architecture, such as ":xnack-" or "-sramecc+-xnack-".
std::string parse_features(const Architecture& architecture, std::string_view text) {
  const std::string name(architecture.name);
  std::map<std::string, char> modes;
  while (!text.empty()) {
    const size_t sign = std::min(text.find_first_of("+-:", 1), text.size());
    const std::string feature(text.substr(1, sign - 1));
    if (feature.empty() || !is_listed(architecture.features, feature)) {
      const std::vector<std::string> known = split(architecture.features, " ");
      throw UsageError(fmt::format("{} has no feature '{}'. It has {}.", name, feature,
                                   known.empty() ? "none" : join(known, " and ")));
    }
    const std::string_view rest = text.substr(std::min(sign + 1, text.size()));
    if (sign == text.size() || text[sign] == ':' || (!rest.empty() && rest[0] != ':' && rest[0] != '-')) {
      throw UsageError(fmt::format("a feature ends in + or -, as in {}:{}-.", name, feature));
    }
    if (modes.emplace(feature, text[sign]).first->second != text[sign]) {
      throw UsageError(
          fmt::format("{} has {} both on and off. For both modes, name two targets.", name, feature));
    }
    text = rest;
  }
  std::string features;
  for (const auto& [feature, mode] : modes) features += ":" + feature + mode;
  return features;
}

// An underscore separates, except in sm_90.
std::vector<std::string> split_targets(std::string list) {
  for (size_t at = list.find('_'); at != std::string::npos; at = list.find('_', at + 1)) {
    const std::string_view before(list.data(), at);
    if (!before.ends_with("sm") && !before.ends_with("compute")) list[at] = ',';
  }
  return split(list, ",; \t\r\n");
}

}  // namespace

std::span<const Architecture> architectures() { return kArchitectures; }

const Architecture* find_architecture(std::string_view name) {
  // navi11 is gfx1011's code name in ROCm 4.
  const std::string lower = to_lower(name) == "navi11" ? "gfx1011" : to_lower(name);
  const auto* found = std::ranges::find_if(kArchitectures, [&](const Architecture& architecture) {
    return architecture.name == lower || architecture.code_name == lower;
  });
  return found == kArchitectures.end() || name.empty() ? nullptr : found;
}

std::string Target::file_name() const {
  std::string text = name();
  std::ranges::replace(text, ':', '-');
  return text;
}

Target parse_target(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  const size_t end = std::min(lower.find_first_of(":-"), lower.size());
  const Architecture* architecture = find_architecture(lower.substr(0, end));
  if (architecture == nullptr) throw_unknown(lower.substr(0, lower.find(':')));
  return {architecture, parse_features(*architecture, std::string_view(lower).substr(end))};
}

std::vector<Target> parse_targets(std::string_view list) {
  std::vector<Target> targets;
  for (const std::string& word : split_targets(to_lower(list))) {
    if (word != "all") {
      targets.push_back(parse_target(word));
      continue;
    }
    for (const Architecture& architecture : kArchitectures) {
      if (architecture.is_in_all) targets.push_back({&architecture, ""});
    }
  }
  std::ranges::sort(targets, {}, [](const Target& one) { return std::pair(one.architecture, one.features); });
  targets.erase(std::unique(targets.begin(), targets.end()), targets.end());
  return targets;
}

}  // namespace strait::compiler
