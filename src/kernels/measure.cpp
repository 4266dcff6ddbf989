#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "kernels/metrics.h"
#include "kernels/pool.h"
#include "kernels/read/read.h"
#include "kernels/workload.h"

namespace strait::counters {
namespace {

// Every kernel of the workload, selected or not, in the order of appearance.
struct KernelList {
  std::unordered_map<std::string, size_t> indexes;
  std::vector<std::string> names;
  std::vector<double> total_ns;

  size_t count(const Record& record) {
    const auto [place, is_new] = indexes.try_emplace(record.kernel, names.size());
    if (is_new) {
      names.push_back(record.kernel);
      total_ns.push_back(0);
    }
    if (!std::isnan(record.duration_ns)) total_ns[place->second] += record.duration_ns;
    return place->second;
  }

  [[nodiscard]] std::vector<size_t> longest_first() const {
    std::vector<size_t> order(names.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order,
                             [&](size_t left, size_t right) { return total_ns[left] > total_ns[right]; });
    return order;
  }
};

// A kernel's number depends on every dispatch, so this takes a pass of its own.
std::set<size_t> selected_kernels(const Workload& workload, const std::vector<std::string>& words) {
  KernelList list;
  std::vector<std::string> repeated_warnings;
  read_records(workload, {}, repeated_warnings, [&](const Record& record) { list.count(record); });
  const std::vector<size_t> order = list.longest_first();
  std::set<size_t> selected;
  for (const std::string& word : words) {
    std::vector<size_t> found;
    if (const std::optional<int64_t> number = parse_integer(word)) {
      if (static_cast<size_t>(*number) < order.size()) found = {order[*number]};
    } else if (list.indexes.contains(word)) {
      found = {list.indexes[word]};
    } else {
      std::ranges::copy_if(order, std::back_inserter(found),
                           [&](size_t index) { return list.names[index].find(word) != std::string::npos; });
    }
    if (found.empty()) {
      throw Error(display_path(workload.path) + " has no kernel " + printable(word) +
                  ". Its numbers are 0 to " + std::to_string(order.size() - 1) +
                  "; --list-stats shows them.");
    }
    selected.insert(found.begin(), found.end());
  }
  return selected;
}

// The dispatches or the GPUs that were asked for, and which of them the workload has.
struct IdFilter {
  std::map<int64_t, bool> seen;

  explicit IdFilter(const std::vector<int64_t>& ids) {
    for (const int64_t id : ids) seen[id] = false;
  }

  bool passes(int64_t id) {
    const auto place = seen.find(id);
    if (place != seen.end()) place->second = true;
    return seen.empty() || place != seen.end();
  }

  void require_all(const Workload& workload, const std::string& noun) const {
    for (const auto& [id, was_seen] : seen) {
      if (was_seen) continue;
      throw Error(display_path(workload.path) + " has no " + noun + " " + std::to_string(id) +
                  "; --list-stats shows what it has.");
    }
  }
};

Program compile_request(const Workload& workload, const Request& request) {
  std::vector<std::string> formulas = request.formulas;
  if (request.on_dispatch) {
    formulas.insert(formulas.end(), request.dispatch_formulas.begin(), request.dispatch_formulas.end());
  }
  Definitions definitions = catalogue(workload.architecture).definitions;
  switch (request.normalisation) {
    case Normalisation::kPerKernel: definitions["D"] = "N"; break;
    case Normalisation::kPerWave: definitions["D"] = "WAVES"; break;
    case Normalisation::kPerCycle: definitions["D"] = "G"; break;
    case Normalisation::kPerSecond: definitions["D"] = "T / 1e9"; break;
  }
  return compile(formulas, definitions, workload.facts);
}

void add_times(Measurements& measured) {
  std::vector<std::vector<double>> durations_ns(measured.kernels.size());
  for (const Dispatch& dispatch : measured.dispatches) {
    ++measured.kernels[dispatch.kernel].dispatches;
    if (dispatch.duration_ns) durations_ns[dispatch.kernel].push_back(*dispatch.duration_ns);
  }
  for (size_t index = 0; index < durations_ns.size(); ++index) {
    std::vector<double>& known = durations_ns[index];
    if (known.empty()) continue;
    measured.kernels[index].total_ns = std::accumulate(known.begin(), known.end(), 0.0);
    measured.kernels[index].median_ns = median(known);
  }
}

}  // namespace

bool are_far_apart(double first_ns, double second_ns) {
  constexpr double kFactor = 1.5;
  constexpr double kLaunchNs = 10'000;
  return std::max(first_ns, second_ns) > kFactor * std::min(first_ns, second_ns) + kLaunchNs;
}

Measurements measure(const Workload& workload, const Request& request) {
  const Selection& selection = request.selection;
  const std::set<size_t> kernels =
      selection.kernels.empty() ? std::set<size_t>() : selected_kernels(workload, selection.kernels);
  IdFilter dispatches(selection.dispatches);
  IdFilter gpus(selection.gpus);
  const Program program = compile_request(workload, request);
  Pool pool(program, request.formulas.size());

  Measurements measured;
  KernelList list;
  std::unordered_map<size_t, size_t> places;  // of the list's kernels in `measured`
  read_records(workload, program.inputs, measured.warnings, [&](const Record& record) {
    const size_t listed = list.count(record);
    const bool on_gpu = gpus.passes(record.gpu);
    if (!dispatches.passes(record.id) || !on_gpu || (!kernels.empty() && !kernels.contains(listed))) return;
    const auto [place, is_new] = places.try_emplace(listed, places.size());
    if (is_new) measured.kernels.push_back({.name = record.kernel});
    Dispatch& dispatch = measured.dispatches.emplace_back(Dispatch{record.id, record.gpu, place->second});
    if (!std::isnan(record.duration_ns)) dispatch.duration_ns = record.duration_ns;
    dispatch.passes_differ = record.passes_differ;
    const std::span<const Value> values = pool.add(dispatch.kernel, record.values);
    if (request.on_dispatch) request.on_dispatch(dispatch, values);
  });
  dispatches.require_all(workload, "dispatch");
  gpus.require_all(workload, "GPU");
  if (measured.dispatches.empty()) {
    throw Error("no dispatch of " + display_path(workload.path) + " passes all of the filters together");
  }

  const std::vector<size_t> order = list.longest_first();
  for (size_t number = 0; number < order.size(); ++number) {
    const auto place = places.find(order[number]);
    if (place == places.end()) continue;
    measured.kernels[place->second].number = number;
    measured.kernels[place->second].values = pool.kernel_values(place->second);
  }
  add_times(measured);
  measured.values = pool.values(measured.warnings);
  return measured;
}

}  // namespace strait::counters
