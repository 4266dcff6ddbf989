#include "kernels/read/amd_columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace strait::counters {
namespace {

// A duration is given only if the rounding of its timestamps is a smaller share of it than this.
constexpr double kMostRoundingShare = 0.01;
constexpr int kSpreadsheetDigits = 15;

struct Timestamp {
  int64_t whole_ns = 0;
  double rest_ns = 0;
  double resolution_ns = 0;  // above 0 if a spreadsheet has rounded it
};

Timestamp read_timestamp(Csv& csv, size_t column) {
  const std::string_view cell = csv.field(column);
  if (const std::optional<int64_t> whole = parse_integer(cell); whole && *whole >= 0) return {*whole};
  const double value = csv.number(column);
  const size_t exponent = cell.find_first_of("eE");
  if (exponent == std::string_view::npos || !(value > 0)) return {0, value};
  const auto digits =
      std::ranges::count_if(cell.substr(0, exponent), [](char digit) { return digit >= '0'; });
  // Python writes a small "e", and all the digits that the number has.
  if (digits > kSpreadsheetDigits || (cell[exponent] == 'e' && digits > kSpreadsheetDigits - 3)) {
    return {0, value};
  }
  return {0, value, std::pow(10, std::floor(std::log10(value)) + 1 - static_cast<double>(digits))};
}

}  // namespace

Csv open_dispatches(const fs::path& path) {
  constexpr Csv::Spelling kOfRocprofv3[] = {{"Agent_Id", "GPU_ID"},
                                            {"LDS_Block_Size", "LDS_Per_Workgroup"},
                                            {"Scratch_Size", "Scratch_Per_Workitem"},
                                            {"VGPR_Count", "Arch_VGPR"},
                                            {"Accum_VGPR_Count", "Accum_VGPR"},
                                            {"SGPR_Count", "SGPR"}};
  constexpr Csv::Spelling kOfOmniperf1[] = {{"Index", "Dispatch_ID"},
                                            {"KernelName", "Kernel_Name"},
                                            {"gpu-id", "GPU_ID"},
                                            {"grd", "Grid_Size"},
                                            {"wgr", "Workgroup_Size"},
                                            {"lds", "LDS_Per_Workgroup"},
                                            {"scr", "Scratch_Per_Workitem"},
                                            {"vgpr", "Arch_VGPR"},
                                            {"BeginNs", "Start_Timestamp"},
                                            {"EndNs", "End_Timestamp"}};
  Csv csv(path);
  csv.respell(kOfRocprofv3);
  csv.respell(kOfOmniperf1);
  return csv;
}

InputNames::InputNames(std::span<const std::string> inputs) {
  for (size_t index = 0; index < inputs.size(); ++index) indexes_[to_upper(inputs[index])] = index;
}

std::optional<InputNames::Match> InputNames::find(std::string_view name) const {
  const size_t bracket = name.find('[');
  std::string key = to_upper(name.substr(0, bracket));
  if (key.ends_with("_SUM")) key.resize(key.size() - 4);
  if (key.starts_with("TCC_EA_")) key.insert(6, 1, '0');
  const auto place = indexes_.find(key);
  if (place == indexes_.end()) return std::nullopt;
  return Match{place->second, bracket != std::string_view::npos};
}

bool are_all_channels(size_t channels, const Facts& facts) {
  const auto all = facts.find("total_l2_chan");
  return all != facts.end() && all->second == static_cast<double>(channels);
}

Timestamps::Timestamps(Csv& csv, std::vector<std::string>& warnings)
    : csv_(csv), warnings_(warnings), start_(csv.find("Start_Timestamp")), end_(csv.find("End_Timestamp")) {}

double Timestamps::duration_ns() {
  if (!start_ || !end_) return kUnknown;
  const Timestamp start = read_timestamp(csv_, *start_);
  const Timestamp end = read_timestamp(csv_, *end_);
  const double duration_ns =
      static_cast<double>(end.whole_ns - start.whole_ns) + (end.rest_ns - start.rest_ns);
  // A round number is written with fewer digits, so the finer of the two tells how many were kept.
  const double resolution_ns = std::min(start.resolution_ns, end.resolution_ns);
  if (resolution_ns <= 1) return duration_ns;
  if (!std::exchange(warned_, true)) {
    warnings_.push_back(
        fmt::format("{}: the timestamps are rounded to {:.0f} ns, as a spreadsheet does, so durations are "
                    "ambiguous. Those "
                    "under {:.0f} ns count as unknown. Use the original file.",
                    csv_.place(), resolution_ns, resolution_ns / kMostRoundingShare));
  }
  return resolution_ns <= kMostRoundingShare * duration_ns ? duration_ns : kUnknown;
}

}  // namespace strait::counters
