#include "kernels/read/passes.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace strait::counters {

void fail_for_several_processes(const fs::path& path) {
  throw Error(display_path(path) +
              " has the dispatches of several processes, which cannot be matched between " +
              "passes. Record each process in a folder of its own.");
}

size_t Passes::dispatch(const Identity& identity) {
  const auto known = [](double size) { return std::isnan(size) ? 0 : size; };
  auto& [kernel, indexes] = *indexes_.try_emplace(identity.kernel).first;
  const auto [place, is_new] = indexes.try_emplace(
      {identity.id, known(identity.grid_size), known(identity.workgroup_size)}, dispatches_.size());
  if (is_new) {
    dispatches_.push_back(
        {identity.id, identity.gpu, &kernel, {}, std::vector<Cell>(reading_.inputs.size())});
  }
  return place->second;
}

void Passes::add_duration(size_t dispatch, double duration_ns, uint64_t rows) {
  if (!(duration_ns > 0)) return;
  auto& durations_ns = dispatches_[dispatch].durations_ns;
  if (durations_ns.empty() || durations_ns.back().first != duration_ns) {
    durations_ns.emplace_back(duration_ns, 0);
  }
  durations_ns.back().second += rows;
}

void Passes::add_counter(size_t dispatch, InputNames::Match match, double value) {
  if (std::isnan(value)) return;
  Cell& cell = dispatches_[dispatch].cells[match.input];
  const bool has_channels = cell.channels != 0;
  const bool adds =
      has_channels ? !are_all_channels(cell.channels, reading_.facts) : rows_ == Rows::kInstances;
  if (std::isnan(cell.value) || (has_channels && !match.is_channel)) {
    cell = {value, pass_, match.is_channel ? 1U : 0U};
  } else if (cell.pass == pass_ && has_channels == match.is_channel && adds) {
    cell.value += value;
    if (has_channels) ++cell.channels;
  }
}

void Passes::set(size_t dispatch, std::string_view name, double value) {
  if (const auto match = find(name)) dispatches_[dispatch].cells[match->input].value = value;
}

void Passes::finish() {
  std::ranges::stable_sort(dispatches_, {}, &Joined::id);
  Record record;
  std::vector<double> durations_ns;
  for (const Joined& joined : dispatches_) {
    record.id = joined.id;
    record.gpu = joined.gpu;
    record.kernel = *joined.kernel;
    durations_ns.clear();
    for (const auto& [duration_ns, rows] : joined.durations_ns) {
      durations_ns.insert(durations_ns.end(), rows, duration_ns);
    }
    record.duration_ns = durations_ns.empty() ? kUnknown : median(durations_ns);
    const auto outliers = std::ranges::count_if(
        joined.durations_ns, [&](const auto& pass) { return are_far_apart(pass.first, record.duration_ns); });
    record.passes_differ = 3 * outliers > std::ssize(joined.durations_ns);
    record.values.clear();
    for (const Cell& cell : joined.cells) {
      const bool is_whole = cell.channels == 0 || are_all_channels(cell.channels, reading_.facts);
      record.values.push_back(is_whole ? cell.value : kUnknown);
    }
    reading_.on_record(record);
  }
}

}  // namespace strait::counters
