#include "kernels/formula.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "kernels/metrics.h"
#include "workloads.h"

namespace strait::counters {
namespace {

using Formulas = Workloads;

constexpr const char* kThreeDispatches =
    "Dispatch_ID,Kernel_Name,GPU_ID,Start_Timestamp,End_Timestamp,TCC_HIT_sum,TCC_MISS_sum,SQ_WAVES,GRBM_GUI_"
    "ACTIVE\n"
    "0,short,0,0,100,1,9,2,80\n"
    "1,long,1,0,600,50,50,4,480\n"
    "2,short,0,0,300,9,1,6,240\n";

TEST_F(Formulas, EachFunction) {
  wide(kThreeDispatches);
  EXPECT_EQ(results({"l2_hit_pct", "T", "2 + 3 * (4 - 1) / 2 - 1", "mean(SQ_WAVES)", "timed(SQ_WAVES)"}),
            "50 | 1000 | 5.5 | 4 | 4.4");
  EXPECT_EQ(results({"sum(max(TCC_HIT, TCC_MISS))", "min(N, 2)", "floor(7 / 2)", "first(ABSENT, 1 / 0, CU)"}),
            "68 | 2 | 3 | 256");
}

TEST_F(Formulas, NoValueHasAReason) {
  wide(kThreeDispatches);
  EXPECT_EQ(results({"0 * RD_32B", "max(1, ABSENT)", "N / (TCC_HIT - TCC_MISS)", "sum(1 / (TCC_HIT * 0))"}),
            "TCC_EA0_RDREQ_32B was not recorded | ABSENT was not recorded | TCC_HIT - TCC_MISS is 0 | "
            "TCC_HIT * 0 is 0");
  EXPECT_EQ(results({"system(hbm_bw)", "missing('why')", "drain_stall_pct", "1e308 * 10"}),
            "the GPU's hbm_bw was not recorded | why | this GPU has no counter for drain_stall_pct | "
            "the result is too large");
}

TEST_F(Formulas, MalformedOnesAreRefused) {
  wide(kThreeDispatches);
  for (const char* formula : {"", "1 +", "(1", "1 2", "pct(1)", "root(4)", "clamp(N)", "missing('why)"}) {
    EXPECT_THROW(results({formula}), Error) << formula;
  }
  EXPECT_THROW(compile(std::vector<std::string>{"a"}, {{"a", "a + 1"}}, {}), Error);
}

TEST_F(Formulas, ClampActsOnEachDispatchAndWarns) {
  wide(kThreeDispatches);
  EXPECT_EQ(results({"clamp(TCC_HIT - TCC_MISS)"}), "8");
  EXPECT_TRUE(warned("TCC_HIT - TCC_MISS is negative"));
  EXPECT_EQ(results({"clamp(GRBM_GUI_ACTIVE - TCC_HIT)"}), "740");
  EXPECT_TRUE(last.warnings.empty());
}

TEST_F(Formulas, Normalisation) {
  wide(kThreeDispatches);
  for (const auto& [normalisation, expected] : {std::pair{Normalisation::kPerKernel, "20 | 50"},
                                                {Normalisation::kPerWave, "5 | 50"},
                                                {Normalisation::kPerCycle, "0.6 | 50"},
                                                {Normalisation::kPerSecond, "60000000 | 50"}}) {
    request.normalisation = normalisation;
    EXPECT_EQ(results({"l2_hits", "l2_hit_pct"}), expected);
  }
}

TEST_F(Formulas, Selection) {
  wide(kThreeDispatches);
  for (const auto& [selection, expected] : {std::pair{Selection{{"0"}}, "600"},
                                            {Selection{{"1"}}, "400"},
                                            {Selection{{"short"}}, "400"},
                                            {Selection{{"o"}}, "1000"},
                                            {Selection{{}, {0, 1}}, "700"},
                                            {Selection{{}, {}, {1}}, "600"},
                                            {Selection{{"1"}, {2}}, "300"}}) {
    request.selection = selection;
    EXPECT_EQ(results({"T"}), expected);
  }
  EXPECT_EQ(last.kernels.at(0).number, 1);
  for (const auto& [selection, expected] :
       {std::pair{Selection{{"2"}}, "no kernel 2. Its numbers are 0 to 1"},
        {Selection{{"-1"}}, "no kernel -1"},
        {Selection{{"tall"}}, "no kernel tall"},
        {Selection{{}, {0, 3}}, "no dispatch 3"},
        {Selection{{}, {}, {2}}, "no GPU 2"},
        {Selection{{"long"}, {0}}, "passes all of the filters"}}) {
    request.selection = selection;
    expect_error(expected);
  }
}

TEST_F(Formulas, KernelsAndDispatchesHaveTheirOwnValues) {
  wide(kThreeDispatches);
  std::string seen;
  request.dispatch_formulas = {"l2_hit_pct", "1 / (TCC_HIT - 1)"};
  request.on_dispatch = [&](const Dispatch& dispatch, std::span<const Value> values) {
    seen += std::to_string(dispatch.kernel) + ": " + show(values) + "; ";
  };
  results({"TCC_HIT"});
  EXPECT_EQ(seen, "0: 10 | TCC_HIT - 1 is 0; 1: 50 | 0.0204081633; 0: 90 | 0.125; ");
  const Kernel& kernel = last.kernels.at(0);
  EXPECT_EQ(show(kernel.values), "10");
  EXPECT_EQ(std::tuple(kernel.name, kernel.dispatches, kernel.total_ns, kernel.median_ns),
            std::tuple("short", 2, 400, 200));
}

TEST_F(Formulas, GapsNeverBiasARatio) {
  wide(
      "Dispatch_ID,Kernel_Name,Start_Timestamp,End_Timestamp,TCC_HIT_sum,TCC_MISS_sum,TCC_REQ_sum\n"
      "0,turns,0,100,30,,\n"
      "1,turns,0,100,,10,\n"
      "2,turns,5,5,30,,\n"
      "3,untimed,7,7,1000,,\n");
  EXPECT_EQ(results({"l2_hit_pct", "TCC_MISS / T", "TCC_HIT", "l2_requests"}),
            "75 | 0.1 | 1090 | TCC_REQ was not recorded");
  EXPECT_TRUE(warned("estimates"));
  EXPECT_EQ(show(last.kernels.at(1).values),
            "TCC_MISS was not recorded | TCC_MISS was not recorded | 1000 | TCC_REQ was not recorded");
}

// A key that is misspelt in another's formula would only ever show as a reason.
TEST(Catalogues, AreWhole) {
  std::map<std::string, bool> is_normalised;
  for (const std::string& architecture : split(std::string(kAmdArchitectures) + " sm_90", " ")) {
    const Catalogue metrics = catalogue(architecture);
    std::vector<std::string> keys;
    for (const Block& block : metrics.blocks) {
      for (const MetricTable& table : block.tables) {
        for (const Metric& metric : table.metrics) {
          keys.push_back(metric.key);
          EXPECT_FALSE(metric.name.empty()) << metric.key;
          EXPECT_EQ(is_normalised.try_emplace(metric.key, metric.is_normalised).first->second,
                    metric.is_normalised);
        }
      }
    }
    const Program program = compile(keys, metrics.definitions, {});
    for (const Program::Step& step : program.steps) {
      EXPECT_FALSE(step.reason.starts_with("this GPU has no")) << step.reason;
    }
    for (const char* key : {"duration_ns", "l1_hit_pct", "l2_hit_pct", "hbm_read_bytes", "hbm_peak_pct"}) {
      EXPECT_NE(find_metric(metrics, key), nullptr) << architecture << " " << key;
    }
  }
  EXPECT_THROW(catalogue("gfx1201"), Error);
}

TEST(Catalogues, Block30HasAmdsTables) {
  const Catalogue metrics = catalogue("gfx950");
  std::vector<size_t> rows;
  for (const MetricTable& table : metrics.blocks.back().tables) rows.push_back(table.metrics.size());
  EXPECT_EQ(rows, (std::vector<size_t>{20, 17, 9, 14, 5, 50, 14, 20, 39, 12, 7, 9, 10, 16, 15, 8, 5, 11}));
}

TEST_F(Formulas, RescaledTables) {
  wide(
      "Dispatch_ID,Kernel_Name,Start_Timestamp,End_Timestamp,GRBM_GUI_ACTIVE,TCC_BUSY_sum,"
      "TCC_EA0_RDREQ_DRAM_CREDIT_STALL_sum,TCC_READ_sum,TCP_PERF_SEL_UTCL1_STALL_LFIFO_NOT_RES_sum,TCP_GATE_"
      "EN2_sum\n"
      "0,k,0,1000,800,6400,3200,640,2560,5120\n");
  const Catalogue metrics = catalogue("gfx950");
  std::vector<std::string> keys;
  for (const char* id : {"30.7.8", "30.10.6", "30.16.0", "30.8.0", "30.11.0", "30.1.11", "30.4.7"}) {
    keys.push_back(find_metric(metrics, id)->key);
  }
  EXPECT_EQ(results(keys), "50 | 25 | 3200 | 0.1 | 640000000 | 50 | 10");
}

TEST_F(Formulas, EachArchitectureHasItsOwnSizes) {
  const std::string counters =
      "Dispatch_ID,Kernel_Name,TCP_TCC_READ_REQ_sum,TCC_EA0_RDREQ_sum,TCC_EA0_RDREQ_32B_sum,TCC_BUBBLE_sum,"
      "TCC_EA0_RDREQ_DRAM_sum\n0,k,1,10,2,4,5\n";
  for (const auto& [architecture, expected] :
       {std::pair{"gfx908", "64 | 576 | 288"},
        {"gfx90a", "64 | 576 | 288"},
        {"gfx942", "128 | 832 | 416"},
        {"gfx950", "128 | TCC_EA0_RDREQ_64B was not recorded | TCC_EA0_RDREQ_DRAM_32B was not recorded"}}) {
    wide(counters, architecture);
    EXPECT_EQ(results({"l1_l2_read_bytes", "fabric_read_bytes", "hbm_read_bytes"}), expected);
    EXPECT_EQ(warned("unverified"), std::string(architecture) == "gfx908");
  }
}

}  // namespace
}  // namespace strait::counters
