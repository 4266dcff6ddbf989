#include "kernels/read/read.h"

#include <algorithm>

#include "base/error.h"
#include "kernels/read/csv.h"
#include "recording/format/kernel_counters.h"

namespace strait::counters {

void read_records(const Workload& workload, std::span<const std::string> inputs,
                  std::vector<std::string>& warnings, const std::function<void(const Record&)>& on_record) {
  const size_t duration = std::ranges::find(inputs, kDuration) - inputs.begin();
  bool any = false;
  const Reading reading{inputs, workload.facts, warnings, [&](Record& record) {
                          if (record.duration_ns <= 0) record.duration_ns = kUnknown;
                          if (duration < inputs.size()) record.values[duration] = record.duration_ns;
                          any = true;
                          on_record(record);
                        }};
  for (const Source& source : workload.sources) source.read(source, reading);
  if (!any) throw Error(display_path(workload.sources.front().files.front()) + " has no dispatches");
}

bool check_version(Csv& csv) {
  const std::optional<size_t> column = csv.find(format::kernel_counters::kVersionColumn);
  if (column && csv.integer(*column) > format::kernel_counters::kVersion) {
    csv.fail_at(*column, "so a later version of Strait wrote this workload. Read it with that one.");
  }
  return column.has_value();
}

double median(std::span<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

}  // namespace strait::counters
