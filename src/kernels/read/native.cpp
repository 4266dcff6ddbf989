// The files of rocprof-compute's own collector: counters_*, dispatch_* and kernel_symbols_* for each pass.
#include <set>

#include "kernels/read/passes.h"

namespace strait::counters {
namespace {

struct Symbol {
  std::string name;
  std::vector<std::pair<std::string_view, double>> launch;
};

fs::path sibling(const fs::path& counters, const std::string& kind) {
  const std::string name = counters.filename();
  return counters.parent_path() / (kind + name.substr(name.find('_')));
}

std::vector<std::pair<std::string_view, double>> launch_values(Csv& csv) {
  std::vector<std::pair<std::string_view, double>> values;
  for (const std::string_view name : kLaunchColumns) {
    if (const std::optional<size_t> column = csv.find(name)) values.emplace_back(name, csv.number(*column));
  }
  return values;
}

std::map<int64_t, Symbol> read_symbols(const fs::path& path) {
  Csv csv(path);
  const size_t id = csv.require("kernel_id");
  const size_t name = csv.require("kernel_name");
  std::map<int64_t, Symbol> symbols;
  while (csv.next()) symbols[csv.integer(id)] = {csv.text(name), launch_values(csv)};
  return symbols;
}

// Returns where each dispatch id is in `passes`.
std::unordered_map<int64_t, size_t> read_dispatches(const fs::path& counters, const Reading& reading,
                                                    Passes& passes) {
  const std::map<int64_t, Symbol> symbols = read_symbols(sibling(counters, "kernel_symbols"));
  Csv csv(sibling(counters, "dispatch"));
  const size_t id = csv.require("dispatch_id");
  const size_t gpu = csv.require("gpu_id");
  const size_t kernel = csv.require("kernel_id");
  const size_t grid = csv.require("grid_size");
  const size_t workgroup = csv.require("workgroup_size");
  Timestamps timestamps(csv, reading.warnings);
  std::unordered_map<int64_t, size_t> dispatches;
  while (csv.next()) {
    const auto symbol = symbols.find(csv.integer(kernel));
    if (symbol == symbols.end()) csv.fail_at(kernel, "which the file of kernel symbols lacks");
    const size_t dispatch = passes.dispatch(
        {csv.integer(id), csv.integer(gpu), symbol->second.name, csv.number(grid), csv.number(workgroup)});
    dispatches[csv.integer(id)] = dispatch;
    passes.add_duration(dispatch, timestamps.duration_ns(), 1);
    for (const auto& [name, value] : symbol->second.launch) passes.set(dispatch, name, value);
    for (const auto& [name, value] : launch_values(csv)) passes.set(dispatch, name, value);
  }
  return dispatches;
}

}  // namespace

void read_native(const Source& source, const Reading& reading) {
  Passes passes(reading, Passes::Rows::kInstances);
  std::set<std::string> seen;
  for (const fs::path& path : source.files) {
    const std::string file = path.filename();
    if (!seen.insert(file.substr(0, file.rfind('_'))).second) fail_for_several_processes(path.parent_path());
    passes.begin_pass();
    const std::unordered_map<int64_t, size_t> dispatches = read_dispatches(path, reading, passes);
    Csv csv(path);
    const size_t id = csv.require("dispatch_id");
    const size_t name = csv.require("counter_name");
    const size_t value = csv.require("counter_value");
    while (csv.next()) {
      const std::optional<InputNames::Match> match = passes.find(csv.field(name));
      if (!match) continue;
      const auto dispatch = dispatches.find(csv.integer(id));
      if (dispatch == dispatches.end()) csv.fail_at(id, "which the file of dispatches lacks");
      passes.add_counter(dispatch->second, *match, csv.number(value));
    }
  }
  passes.finish();
}

}  // namespace strait::counters
