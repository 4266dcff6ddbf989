// What `ncu --page raw --csv` prints: a header, a row of units, and a row for each launch.
#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "kernels/read/csv.h"
#include "kernels/read/read.h"

namespace strait::counters {
namespace {

constexpr std::string_view kKernelColumn = "Kernel Name";
constexpr std::string_view kUsage = "; write it with ncu --page raw --csv";

struct Column {
  size_t column;
  size_t input;
  double scale;
};

using Scale = std::pair<std::string_view, double>;
constexpr std::array<Scale, 8> kNanoseconds{{{"ns", 1},
                                             {"nsecond", 1},
                                             {"us", 1e3},
                                             {"usecond", 1e3},
                                             {"ms", 1e6},
                                             {"msecond", 1e6},
                                             {"s", 1e9},
                                             {"second", 1e9}}};
constexpr std::array<Scale, 5> kPrefixes{{{"", 1}, {"k", 1e3}, {"m", 1e6}, {"g", 1e9}, {"t", 1e12}}};

std::optional<double> find_scale(std::span<const Scale> scales, std::string_view name) {
  const auto place = std::ranges::find(scales, name, &Scale::first);
  return place == scales.end() ? std::nullopt : std::optional(place->second);
}

// Times become nanoseconds, and rates are for a second. Nsight Compute scales no unit but bytes, hertz and
// times.
double part_scale(Csv& units, size_t column, std::string_view part, double nanosecond) {
  if (const std::optional<double> nanoseconds = find_scale(kNanoseconds, part)) {
    return *nanoseconds * nanosecond;
  }
  for (const std::string_view base : {"byte", "hz"}) {
    if (!part.ends_with(base)) continue;
    if (const auto prefix = find_scale(kPrefixes, part.substr(0, part.size() - base.size()))) return *prefix;
    units.fail_at(column, "which is not a known unit");
  }
  return 1;
}

double unit_scale(Csv& units, size_t column) {
  const std::string unit = to_lower(units.field(column));
  const size_t slash = unit.find('/');
  const double scale = part_scale(units, column, unit.substr(0, slash), 1);
  return slash == std::string::npos ? scale : scale / part_scale(units, column, unit.substr(slash + 1), 1e-9);
}

// Leaves the file at its row of units.
Csv open_at_units(const fs::path& file) {
  Csv csv(file, kKernelColumn);
  if (csv.find("Metric Name")) csv.fail("this is Nsight Compute's page of details" + std::string(kUsage));
  const size_t id = csv.require("ID");
  if (!csv.next()) csv.fail("the file has no dispatches");
  if (!csv.field(id).empty()) csv.fail("the row of units is missing" + std::string(kUsage));
  return csv;
}

}  // namespace

bool is_nsight_file(const fs::path& file) { return Csv(file, kKernelColumn).find(kKernelColumn).has_value(); }

void fail_if_nsight_failed(const fs::path& file) {
  std::ifstream stream(file);
  std::string line;
  for (int number = 1; std::getline(stream, line); ++number) {
    if (!line.starts_with("==ERROR==") && !line.starts_with("==WARNING== No kernels")) continue;
    throw Error(display_path(file) + ":" + std::to_string(number) +
                ": ncu recorded nothing: " + printable(trim(line)));
  }
}

void describe_nsight(const fs::path& file, Workload& workload) {
  Csv csv = open_at_units(file);
  if (!csv.next()) csv.fail("the file has no dispatches");
  workload.is_part_of_run = check_version(csv);
  const size_t capability = csv.require("CC");
  const double version = csv.number(capability);
  if (!(version >= 7 && version < 100)) {
    csv.fail_at(capability, "and Strait knows compute capability 7.0 and later");
  }
  workload.architecture = "sm_" + std::to_string(std::lround(10 * version));
  workload.model = workload.architecture;
  if (const auto name = csv.find("device__attribute_display_name")) workload.model = csv.text(*name);
  workload.system = {{"gpu_model", workload.model}, {"gpu_arch", workload.architecture}};
  for (const std::string& name :
       split("multiprocessor_count max_warps_per_multiprocessor clock_rate memory_clock_rate l2_cache_size "
             "global_memory_bus_width total_memory max_shared_memory_per_multiprocessor",
             " ")) {
    const std::optional<size_t> column = csv.find("device__attribute_" + name);
    if (!column || !(csv.number(*column) > 0)) continue;
    workload.facts[name] = csv.number(*column);
    workload.system.emplace_back(name, std::to_string(csv.integer(*column)));
  }
}

void read_nsight(const Source& source, const Reading& reading) {
  Csv csv = open_at_units(source.files.front());
  const size_t id = csv.require("ID");
  const size_t kernel = csv.require(kKernelColumn);
  const std::optional<size_t> gpu = csv.find("Device");
  const std::optional<size_t> duration = csv.find("gpu__time_duration.sum");
  if (duration && !find_scale(kNanoseconds, to_lower(csv.field(*duration)))) {
    csv.fail_at(*duration, "which is not a unit of time");
  }
  const double duration_scale = duration ? unit_scale(csv, *duration) : 0;
  std::vector<Column> columns;
  for (size_t input = 0; input < reading.inputs.size(); ++input) {
    if (const auto column = csv.find(reading.inputs[input])) {
      columns.push_back({*column, input, unit_scale(csv, *column)});
    }
  }
  std::ranges::sort(columns, {}, &Column::column);

  Record record{.values = std::vector<double>(reading.inputs.size(), kUnknown)};
  const size_t capability = csv.require("CC");
  std::optional<double> first_capability;
  while (csv.next()) {
    if (!first_capability) first_capability = csv.number(capability);
    if (csv.number(capability) != first_capability) {
      csv.fail_at(capability,
                  "unlike the first launch's. Record one kind of GPU at a time, with ncu --devices.");
    }
    record.id = csv.integer(id);
    csv.text(kernel, record.kernel);
    record.gpu = gpu ? csv.integer(*gpu) : 0;
    record.duration_ns = duration ? csv.number(*duration) * duration_scale : kUnknown;
    for (const Column& column : columns) {
      record.values[column.input] = csv.number(column.column) * column.scale;
    }
    reading.on_record(record);
  }
}

}  // namespace strait::counters
