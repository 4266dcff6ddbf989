// Real recordings, against rocprof-compute 3.3.0 (expected.csv) and a separate calculation (derived.csv).
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "kernels/metrics.h"
#include "kernels/read/csv.h"
#include "kernels/read/read.h"
#include "kernels/shares.h"

namespace strait::counters {
namespace {

// The chart of 3.3.0 has other ids, and shows more than today's. Its values are rounded.
const Definitions kOldChart = {
    {"Wavefront Occupancy", "mean(waves_per_cu * active_compute_units) / active_compute_units"},
    {"Active CUs", "active_compute_units"},
    {"Num CUs", "compute_units"},
    {"VGPR", "vector_registers"},
    {"SGPR", "scalar_registers"},
    {"LDS Allocation", "lds_allocation_bytes"},
    {"Scratch Allocation", "wave_scratch_bytes / 64"},
    {"Workgroups", "workgroups_per_cu * compute_units"},
    {"LDS Req", "lds_instructions"},
    {"LDS Util", "lds_utilization_pct"},
    {"VL1 Rd", "l1_read_requests"},
    {"VL1 Wr", "l1_write_requests"},
    {"VL1 Atomic", "l1_atomic_requests"},
    {"VL1 Hit", "l1_hit_pct"},
    {"VL1 Lat", "l1_instruction_latency_cycles"},
    {"VL1 Coalesce", "l1_coalescing_pct"},
    {"VL1 Stall", "l1_request_stall_pct"},
    {"VL1_L2 Rd", "l1_l2_read_requests"},
    {"VL1_L2 Wr", "l1_l2_write_requests"},
    {"VL1_L2 Atomic", "l1_l2_atomic_requests"},
    {"sL1D Rd", "scalar_read_requests"},
    {"sL1D Hit", "scalar_hit_pct"},
    {"IL1 Fetch", "instruction_read_requests"},
    {"IL1 Hit", "instruction_hit_pct"},
    {"L2 Rd", "l2_read_requests"},
    {"L2 Wr", "l2_write_requests"},
    {"L2 Atomic", "l2_atomic_requests"},
    {"L2 Hit", "l2_hit_pct"},
    {"L2 Rd Lat", "l1_l2_returning_latency_cycles"},
    {"L2 Wr Lat", "l1_l2_posted_latency_cycles"},
    {"Fabric_L2 Atomic", "fabric_atomic_requests"},
    {"Fabric Rd Lat", "fabric_read_latency_cycles"},
    {"Fabric Wr Lat", "fabric_write_latency_cycles"},
    {"HBM Rd", "hbm_read_requests"},
    {"HBM Wr", "hbm_write_requests"},
};

const Definitions kDerivedChart = {
    {"Flat Read", "3.1.6"},
    {"Flat Write", "3.1.7"},
    {"VL1 Hit", "3.1.17"},
    {"VL1_L2 Read BW", "3.1.19"},
    {"VL1_L2 Write BW", "3.1.20"},
    {"VL1_L2 Atomic BW", "3.1.21"},
    {"sL1D Hit", "3.1.23"},
    {"sL1D_L2 Read BW", "3.1.24"},
    {"IL1 Hit", "3.1.26"},
    {"IL1_L2 Read BW", "3.1.27"},
    {"L2 Hit", "3.1.28"},
    {"L2-Fabric Read BW", "3.1.29"},
    {"L2-Fabric Write and Atomic BW", "3.1.30"},
    {"HBM Read BW", "3.1.31"},
    {"HBM Write BW", "3.1.32"},
};

struct Difference {
  std::string_view recordings;
  std::string_view ids;
  std::string_view reason;
};

// Each of these must differ, so that the list cannot outlive its reasons.
constexpr Difference kFromUpstream[] = {
    {"vcopy/MI350", "2.1.24",
     "upstream's formula for gfx942 gives half the bytes, and the sized counters are absent"},
    {"no_roof/MI300A_A1 vcopy/MI300A_A1", "17.1.5",
     "upstream takes the 96 channels of L2 for the 128 of HBM"},
    {"no_roof/MI300A_A1", "17.2.1", "upstream's share is 100.009%, from the counters of two passes"},
    {"mixbench/MI200", "3.1.51", "upstream's mean has a latency of 0 for each kernel that writes nothing"},
};

struct Comparison {
  std::string id;
  std::string formula;
  std::string expected;    // a number, "inf", or empty
  double scale;            // of the file's unit
  bool is_pooled = false;  // upstream's way of averaging makes no difference
};

double scale_of(const Metric& metric) { return metric.unit == Unit::kBytesPerSecond ? 1e9 : 1; }

std::vector<Comparison> upstream_rows(const fs::path& file, const Catalogue& metrics) {
  std::vector<Comparison> rows;
  for (Csv csv(file); csv.next();) {
    const std::string id = csv.text(0);
    if (id.starts_with("3.")) {
      const auto formula = kOldChart.find(csv.text(1));
      if (formula != kOldChart.end()) {
        rows.push_back(
            {id, formula->second, csv.text(2), 1, formula->second.ends_with("active_compute_units")});
      }
    } else if (const Metric* metric = find_metric(metrics, id)) {
      rows.push_back({id, metric->key, csv.text(2), scale_of(*metric), metric->is_normalised});
    } else {
      EXPECT_TRUE(id.starts_with("2.")) << id << " is missing";
    }
  }
  return rows;
}

// As 3.3.0 has it: the mean of the dispatches' values, and for table 16.2 the median.
std::optional<double> average(const std::string& id, std::vector<double>& values) {
  if (values.empty()) return std::nullopt;
  if (id.starts_with("16.2.")) return median(values);
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

class Recorded : public testing::Test {
 protected:
  void SetUp() override {
    if (!path_exists(data)) GTEST_SKIP() << "needs the recordings in " << data;
  }

  [[nodiscard]] Value value(const std::string& recording, const std::string& formula,
                            std::vector<int64_t> dispatches = {}) const {
    return measure(open_workload(data / recording), {{formula}, {.dispatches = std::move(dispatches)}})
        .values[0];
  }

  [[nodiscard]] double number(const std::string& recording, const std::string& formula,
                              std::vector<int64_t> dispatches = {}) const {
    return value(recording, formula, std::move(dispatches)).number.value_or(kUnknown);
  }

  const fs::path data =
      environment("STRAIT_TEST_DATA").empty() ? RECORDINGS : environment("STRAIT_TEST_DATA");
};

class RecordedOnAmd : public Recorded, public testing::WithParamInterface<std::string> {
 protected:
  [[nodiscard]] fs::path folder() const { return data / "amd-counters" / GetParam(); }
};

using ReadByUpstream = RecordedOnAmd;

TEST_P(ReadByUpstream, Agrees) {
  const Workload workload = open_workload(folder());
  const std::vector<Comparison> rows =
      upstream_rows(folder() / "expected.csv", catalogue(workload.architecture));
  ASSERT_GT(rows.size(), 130);
  Request request;
  for (const Comparison& row : rows) request.dispatch_formulas.push_back(row.formula);
  std::vector<std::vector<double>> values(rows.size());
  request.on_dispatch = [&](const Dispatch&, std::span<const Value> found) {
    for (size_t index = 0; index < found.size(); ++index) {
      if (const std::optional<double> number = found[index].number) values[index].push_back(*number);
    }
  };
  request.formulas = request.dispatch_formulas;
  const std::vector<Value> pooled = measure(workload, request).values;

  for (size_t index = 0; index < rows.size(); ++index) {
    const Comparison& row = rows[index];
    if (row.expected.empty()) continue;
    const std::optional<double> expected = parse_number(row.expected);
    Value shown{row.is_pooled ? pooled[index].number : average(row.id, values[index])};
    keep_in_range(row.formula, shown);
    const double ours = shown.number.value_or(kUnknown) / row.scale;
    const double tolerance = row.id.starts_with("3.") ? 0.5 : 1e-6;
    const bool agrees =
        expected ? std::abs(ours - *expected) <= tolerance + 1e-9 * *expected : std::isnan(ours);
    const auto* difference = std::ranges::find_if(kFromUpstream, [&](const Difference& known) {
      return is_listed(known.recordings, GetParam()) && is_listed(known.ids, row.id);
    });
    const bool should_agree = difference == std::end(kFromUpstream);
    EXPECT_EQ(agrees, should_agree) << GetParam() << " " << row.id << " " << row.formula << " is " << ours
                                    << ", upstream's " << row.expected
                                    << (should_agree ? "" : difference->reason);
  }
}

TEST_P(RecordedOnAmd, AgreesWithTheSeparateCalculation) {
  const Workload workload = open_workload(folder());
  const Catalogue metrics = catalogue(workload.architecture);
  std::vector<Comparison> rows;
  Request request;
  for (Csv csv(folder() / "derived.csv"); csv.next();) {
    const Metric* metric =
        find_metric(metrics, csv.text(0) == "chart" ? kDerivedChart.at(csv.text(1)) : csv.text(0));
    ASSERT_NE(metric, nullptr) << csv.place();
    rows.push_back({csv.text(0), metric->key, csv.text(2), scale_of(*metric)});
    request.formulas.push_back(metric->key);
  }
  ASSERT_EQ(rows.size(), 32);
  const std::vector<Value> values = measure(workload, request).values;
  for (size_t index = 0; index < rows.size(); ++index) {
    const Comparison& row = rows[index];
    const double ours = values[index].number.value_or(kUnknown) / row.scale;
    // That calculation neither estimates HBM's share of the fabric nor adds up the channels of a counter.
    const bool only_ours =
        is_listed("hbm_read_bytes_per_s hbm_write_bytes_per_s", row.formula) ||
        (GetParam() == "vcopy/MI200" && is_listed("30.12.1 30.12.2 30.12.3 30.12.8 30.18.4", row.id));
    if (const std::optional<double> expected = parse_number(row.expected)) {
      EXPECT_NEAR(ours, *expected, 1e-6 + 1e-9 * *expected) << row.formula << ": " << values[index].reason;
    } else if (!only_ours) {
      EXPECT_TRUE(std::isnan(ours) && !values[index].reason.empty()) << row.formula << " is " << ours;
    }
  }
}

const std::vector<std::string> kOfUpstream = split(
    "vcopy/MI350 vcopy/MI200 mixbench/MI200 no_roof/MI300X_A1 no_roof/MI300A_A1 vcopy/MI300X_A1_rocpd "
    "vcopy/MI300X_A1 vcopy/MI300A_A1 ipblocks_TCC/MI300X_A1",
    " ");
INSTANTIATE_TEST_SUITE_P(Each, ReadByUpstream, testing::ValuesIn(kOfUpstream));
INSTANTIATE_TEST_SUITE_P(Each, RecordedOnAmd, testing::ValuesIn(kOfUpstream));
INSTANTIATE_TEST_SUITE_P(Of2026, RecordedOnAmd, testing::Values("vcopy_2026_excerpt/MI350"));

TEST_F(Recorded, TheCopyReadsEightMebibytesOnEveryArchitecture) {
  for (const std::string recording : {"vcopy_2026_excerpt", "vcopy/MI200", "no_roof/MI300X_A1",
                                      "no_roof/MI300A_A1", "vcopy/MI300X_A1_rocpd"}) {
    for (const std::string key : {"l1_l2_read_bytes", "l1_l2_write_bytes", "hbm_read_bytes"}) {
      EXPECT_NEAR(number("amd-counters/" + recording, key + " / N / 1048576"), 8, 0.04)
          << recording << " " << key;
    }
  }
}

TEST_F(Recorded, PeaksAreThoseOfTheDataSheets) {
  EXPECT_DOUBLE_EQ(number("amd-counters/vcopy_2026_excerpt", "hbm_peak_bytes_per_s"), 7782.4e9);
  EXPECT_DOUBLE_EQ(number("amd-counters/no_roof/MI300A_A1", "hbm_peak_bytes_per_s"), 5324.8e9);
  EXPECT_NEAR(number("amd-counters/vcopy/MI200", "hbm_roofline_bytes_per_s"), 1389e9, 1e9);
  EXPECT_EQ(value("amd-counters/vcopy/MI350", "l2_peak_pct").reason, "the GPU's max_sclk was not recorded");
}

TEST_F(Recorded, NsightComputeAgreesWithItsOwnRatios) {
  for (const int64_t launch : {0, 1}) {
    for (const auto& [ours, theirs] : Definitions{
             {"hbm_peak_pct", "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"},
             {"hbm_read_bytes", "dram__bytes_read.sum"},
             {"l2_hit_pct", "lts__t_sector_hit_rate.pct"},
             {"l2_bytes_per_s", "32 * lts__t_sectors.sum.per_second"},
             {"l1_l2_read_bytes", "32 * l1tex__m_xbar2l1tex_read_sectors_mem_lg_op_ld.sum"},
             {"G", "T * gpc__cycles_elapsed.avg.per_second / 1e9"},
         }) {
      EXPECT_NEAR(number("h100", ours, {launch}) / number("h100", theirs, {launch}), 1, 1e-4) << ours;
    }
  }
  EXPECT_DOUBLE_EQ(number("h100", "duration_ns", {0}), 973536);
  EXPECT_DOUBLE_EQ(number("h100", "global_read_requests"), 1 << 23);
  EXPECT_DOUBLE_EQ(number("h100", "global_read_used_pct", {1}), 12.5);
}

}  // namespace
}  // namespace strait::counters
