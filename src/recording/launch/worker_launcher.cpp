#include "recording/launch/worker_launcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/files.h"
#include "base/text.h"
#include "settings/rank_filter.h"

namespace strait::launch {
namespace {

using Options = std::map<std::string, std::string>;

bool is_script(const std::string& word) { return word.ends_with(".py") || word.ends_with(".sh"); }

// It may come behind `python -m`, `env`, `uv run` and the like, but not as an argument of a script or an
// option.
std::optional<size_t> find_worker_launcher(const Command& command) {
  for (size_t at = 0; at < command.size() && !is_script(command[at]); ++at) {
    if (at > 0 && command[at - 1].starts_with("--") && command[at - 1] != "--" &&
        command[at - 1].find('=') == std::string::npos) {
      continue;
    }
    if (is_listed("torchrun torch.distributed.run torch.distributed.launch accelerate accelerate-launch "
                  "accelerate.commands.launch deepspeed deepspeed.launcher.launch",
                  fs::path(command[at]).filename().string())) {
      return at;
    }
  }
  return std::nullopt;
}

// By their names with underscores, since all these launchers take both spellings.
Options read_options(std::span<const std::string> words) {
  Options options;
  for (size_t at = 0; at < words.size() && !is_script(words[at]); ++at) {
    if (!words[at].starts_with("--")) continue;
    const size_t equals = words[at].find('=');
    std::string name = words[at].substr(0, equals).substr(2);
    std::ranges::replace(name, '-', '_');
    const bool has_next = at + 1 < words.size() && !words[at + 1].starts_with("--");
    options.try_emplace(name, equals != std::string::npos ? words[at].substr(equals + 1)
                              : has_next                  ? words[at + 1]
                                                          : "");
  }
  return options;
}

// torchrun also takes each of its options from a variable.
std::string value_of(const Options& options, std::string_view names) {
  for (const std::string& name : split(names, " ")) {
    const auto found = options.find(name);
    std::string value = found != options.end() ? found->second : environment("PET_" + to_upper(name));
    if (!value.empty()) return value;
  }
  return "";
}

}  // namespace

std::optional<Placement> place_node(const Command& command, const Placement& outer) {
  const std::optional<size_t> launcher = find_worker_launcher(command);
  if (!launcher) return std::nullopt;
  // The variables of a torchrun around this one are left over from another job.
  const bool has_outer = outer.launcher_known && outer.size != 1 && !settings::is_under_torchrun();
  Placement node = has_outer ? outer : Placement{.job_id = unique_job_id()};
  node.has_rank = false;
  node.starts_workers = true;
  if (has_outer) return node;

  const Options options = read_options(std::span(command).subspan(*launcher + 1));
  const std::string nodes = value_of(options, "nnodes num_machines num_nodes");
  const std::optional<int64_t> number = parse_integer(value_of(options, "node_rank machine_rank"));
  // Told only the number of nodes, deepspeed and accelerate reach the others themselves, and without Strait.
  if (nodes == "1" || nodes == "1:1" || (!number && value_of(options, "nnodes").empty())) return node;
  node.launcher_known = true;
  node.job_id =
      fmt::format("nodes:{}.{}.{}:{}/{}", value_of(options, "rdzv_id"), value_of(options, "rdzv_endpoint"),
                  value_of(options, "master_addr main_process_ip"),
                  value_of(options, "master_port main_process_port"), nodes);
  // In an elastic job a node may take the place of one that has failed, so more may come than were asked for.
  const std::string backend = value_of(options, "rdzv_backend");
  node.takes_free_slot = !backend.empty() && backend != "static";
  node.slot = node.takes_free_slot ? 0 : std::clamp<int64_t>(number.value_or(0), 0, INT32_MAX);
  const int64_t size = std::min<int64_t>(parse_integer(nodes).value_or(0), INT32_MAX);
  node.size = !node.takes_free_slot && size > node.slot ? size : 0;
  return node;
}

}  // namespace strait::launch
