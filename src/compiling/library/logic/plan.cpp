#include "compiling/library/logic/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <tuple>

#include "base/text.h"
#include "compiling/library/logic/names.h"

namespace strait::logic {
namespace {

using compiler::Target;
using compiler::Vendor;

bool is_fallback(const Logic& logic) { return logic.hardware.architecture == kFallback; }

// From the root of the tree down, and at each level the particular before the general.
auto place_in_tree(const Logic& logic) {
  const Hardware& hardware = logic.hardware;
  return std::tuple(is_fallback(logic), hardware.architecture, UINT32_MAX - hardware.compute_units,
                    hardware.package, operation_name(logic.problem), !logic.modes.cu_efficiency,
                    !logic.modes.fp16_alt, !logic.modes.fp16_alt_round, logic.problem.types);
}

std::string shard_name(const Logic& logic) {
  const gemm::Types& types = logic.problem.types;
  std::string name =
      fmt::format("TensileLibrary_Type_{}{}", row_of(types.input).letters, row_of(types.output).letters);
  if (has_high_precision_accumulate(types)) name += "_HPA";
  if (logic.modes.fp16_alt_round) name += "_Fp16AltRnz";
  if (logic.modes.fp16_alt) name += "_Fp16Alt";
  if (logic.modes.cu_efficiency) name += "_CUEfficiency";
  name += "_" + operation_name(logic.problem);
  if (logic.hardware.compute_units != 0) name += fmt::format("_CU{}", logic.hardware.compute_units);
  if (logic.hardware.package != Package::kAny) {
    name += logic.hardware.package == Package::kApu ? "_APU" : "_XPU";
  }
  return name + "_" + logic.hardware.architecture;
}

std::string_view code_extension(const Target& target) {
  return target.vendor() == Vendor::kAmd ? ".hsaco" : ".cubin";
}

void add_shards(Plan& plan, std::span<const Target> targets) {
  std::map<decltype(place_in_tree(Logic())), std::vector<size_t>> groups;
  for (size_t file = 0; file < plan.logic.size(); ++file) {
    Logic& logic = plan.logic[file];
    const std::string& architecture = logic.hardware.architecture;
    const auto is_its = [&](const Target& target) { return target.architecture->name == architecture; };
    if (!is_fallback(logic) && std::ranges::none_of(targets, is_its)) {
      // Only a file that is no logic has no architecture.
      const std::string reason = architecture.empty()
                                     ? logic.skipped
                                     : fmt::format("it is for {}, which is not a target", architecture);
      plan.warnings.push_back(printable(fmt::format("{}: left out, because {}", logic.path, reason)));
      continue;
    }
    if (!logic.skipped.empty()) {
      plan.unsupported.push_back({logic.path, logic.skipped});
      continue;
    }
    for (gemm::Tile& tile : logic.solutions) tile = gemm::fit_tile(logic.problem.types, tile, architecture);
    groups[place_in_tree(logic)].push_back(file);
  }
  for (auto& [place, files] : groups) {
    plan.shards.push_back({shard_name(plan.logic[files.front()]), std::move(files)});
  }
}

// The fallback's indices start at 0. Those of an architecture start at its number, read as hexadecimal and
// shifted, unless all share one catalog.
void number_solutions(Plan& plan, Layout layout) {
  constexpr unsigned kShiftBits = 18;
  plan.first_index.resize(plan.logic.size());
  uint32_t next = 0;
  const auto number = [&](size_t shard) {
    for (const size_t file : plan.shards[shard].files) {
      plan.first_index[file] = next;
      next += static_cast<uint32_t>(plan.logic[file].solutions.size());
    }
  };
  for (size_t shard = 0; shard < plan.shards.size(); ++shard) {
    if (is_fallback(plan.first_file(shard))) number(shard);
  }
  const uint32_t after_fallback = next;
  std::string_view previous;
  for (size_t shard = 0; shard < plan.shards.size() && !is_fallback(plan.first_file(shard)); ++shard) {
    const std::string_view architecture = plan.first_file(shard).hardware.architecture;
    if (layout != Layout::kMerged && architecture != previous) {
      uint32_t digits = 0;
      std::from_chars(architecture.data() + 3, architecture.data() + architecture.size(), digits, 16);
      next = std::max(digits << kShiftBits, after_fallback);
    }
    previous = architecture;
    number(shard);
  }
}

std::vector<size_t> shards_for(const Plan& plan, const std::set<std::string_view>& architectures) {
  std::vector<size_t> shards;
  for (size_t shard = 0; shard < plan.shards.size(); ++shard) {
    const Logic& logic = plan.first_file(shard);
    if (is_fallback(logic) || architectures.contains(logic.hardware.architecture)) shards.push_back(shard);
  }
  return shards;
}

void add_catalogs(Plan& plan, std::span<const Target> targets, Layout layout) {
  const bool has_amd =
      std::ranges::any_of(targets, [](const Target& target) { return target.vendor() == Vendor::kAmd; });
  std::map<std::string, std::set<std::string_view>> roots;
  for (const Target& target : targets) {
    const std::string_view architecture = target.architecture->name;
    // Tensile's loader would refuse a whole catalog for one row that names an NVIDIA processor.
    const bool is_merged = layout == Layout::kMerged && (target.vendor() == Vendor::kAmd || !has_amd);
    const std::string own =
        fmt::format("TensileLibrary_{}{}", layout == Layout::kLazy ? "lazy_" : "", architecture);
    roots[is_merged ? "TensileLibrary" : own].insert(architecture);
  }
  const char* const extension = plan.format == Format::kYaml ? ".yaml" : ".dat";
  const Catalog::Kind kind = layout == Layout::kLazy ? Catalog::Kind::kTree : Catalog::Kind::kWhole;
  for (const auto& [name, architectures] : roots) {
    plan.catalogs.push_back({name + extension, kind, shards_for(plan, architectures)});
  }
  for (size_t shard = 0; layout == Layout::kLazy && shard < plan.shards.size(); ++shard) {
    plan.catalogs.push_back({plan.shards[shard].name + extension, Catalog::Kind::kShard, {shard}});
  }
}

std::vector<gemm::Kernel> kernels_of(const Plan& plan, std::span<const size_t> shards) {
  std::set<gemm::Kernel> kernels;
  for (const size_t shard : shards) {
    for (const size_t file : plan.shards[shard].files) {
      for (const gemm::Tile& tile : plan.logic[file].solutions) {
        kernels.insert({plan.logic[file].problem, tile});
      }
    }
  }
  return {kernels.begin(), kernels.end()};
}

void add_code_objects(Plan& plan, const Target& target, Layout layout) {
  const std::vector<size_t> shards = shards_for(plan, {target.architecture->name});
  if (layout != Layout::kLazy) {
    plan.code_objects.push_back({main_code_object_name(target), target, kernels_of(plan, shards)});
    return;
  }
  plan.code_objects.push_back({main_code_object_name(target), target, {}});
  for (const size_t shard : shards) {
    // The loader adds the architecture to the fallback's name, and then tries the modes of xnack on any name.
    std::string name = plan.shards[shard].name;
    name += is_fallback(plan.first_file(shard)) ? "_" + target.file_name()
                                                : target.file_name().substr(target.architecture->name.size());
    name += code_extension(target);
    plan.code_objects.push_back({std::move(name), target, kernels_of(plan, {&shard, 1})});
  }
  if (target.features.find("sramecc") != std::string::npos) {
    plan.warnings.push_back(
        fmt::format("rocBLAS does not look for a lazy library's files for {}. Leave out sramecc, or choose "
                    "another layout",
                    target.name()));
  }
}

}  // namespace

std::string main_code_object_name(const Target& target) {
  return fmt::format("Kernels.so-000-{}{}", target.file_name(), code_extension(target));
}

Plan make_plan(std::vector<Logic> logic, std::span<const Target> targets, Layout layout, Format format) {
  Plan plan{.format = format, .logic = std::move(logic)};
  add_shards(plan, targets);
  number_solutions(plan, layout);
  add_catalogs(plan, targets, layout);
  for (const Target& target : targets) add_code_objects(plan, target, layout);
  const auto by_name = [](const auto& a, const auto& b) { return a.name < b.name; };
  std::ranges::sort(plan.catalogs, by_name);
  std::ranges::sort(plan.code_objects, by_name);
  return plan;
}

}  // namespace strait::logic
