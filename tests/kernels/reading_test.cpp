// One recording in every layout, as a spreadsheet saves it, and damaged.
#include <sqlite3.h>
#include <zlib.h>

#include "workloads.h"

namespace strait::counters {
namespace {

const std::string kHeader =
    "Dispatch_ID,Kernel_Name,Arch_VGPR,Start_Timestamp,End_Timestamp,TCC_HIT_sum,TCC_MISS_sum\n";
const std::string kWide = kHeader +
                          "0,\"f(int, \"\"a\"\")\",8,13386742234691895,13386742234691996,1000.0,2000\n"
                          "1,g,16,13386742234700001,13386742234700202,0,1000.0\n";
const std::string kLongHeader =
    "Dispatch_ID,Kernel_Name,Arch_VGPR,Start_Timestamp,End_Timestamp,Counter_Name,Counter_Value\n";
const std::string kHits = "0,\"f(int, \"\"a\"\")\",8,0,100,TCC_HIT_sum,1e3\n1,g,16,0,201,TCC_HIT_sum,0.0\n";
const std::string kMisses =
    "1,g,16,900,1101,TCC_MISS_sum,1000\n0,\"f(int, \"\"a\"\")\",8,500,602,TCC_MISS_sum,2000\n";
const std::string kNsightHeader =
    R"("ID","Kernel Name","CC","gpu__time_duration.sum","dram__bytes_read.sum","lts__t_sectors.sum.per_second",)"
    "\"idc__requests.sum\"\n";
const std::string kNsightUnits = "\"\",\"\",\"\",\"us\",\"Mbyte\",\"sector/ms\",\"\"\n";
const std::string kNsightRow = "\"0\",\"k\",\"9.0\",\"1,250.5\",\"2.5\",\"3\",\"1,048,576\"\n";

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

class Reading : public Workloads {
 protected:
  void expect_the_recording() {
    EXPECT_EQ(results({"l2_hit_pct", "T", "N", "vector_registers"}), "25 | 302 | 2 | 12");
    EXPECT_EQ(last.kernels.at(0).name, "f(int, \"a\")");
    EXPECT_TRUE(last.warnings.empty());
  }

  void compress(const std::string& name, const std::string& contents) const {
    gzFile file = gzopen((folder.path / name).c_str(), "wb");
    ASSERT_GT(gzputs(file, contents.c_str()), 0);
    gzclose(file);
  }

  void database(const std::string& name, const std::string& rows) const {
    sqlite3* opened = nullptr;
    sqlite3_open((folder.path / name).c_str(), &opened);
    const std::string statements =
        "CREATE TABLE counters_collection(dispatch_id, kernel_name, vgpr_count, start, \"end\", "
        "counter_name, value,"
        "pid DEFAULT 1, agent_id, grid_size, workgroup_size, lds_block_size, scratch_size, accum_vgpr_count,"
        "sgpr_count); INSERT INTO counters_collection(dispatch_id, kernel_name, vgpr_count, start, \"end\","
        "counter_name, value) VALUES " +
        rows;
    EXPECT_EQ(sqlite3_exec(opened, statements.c_str(), nullptr, nullptr, nullptr), SQLITE_OK);
    sqlite3_close(opened);
  }
};

TEST_F(Reading, Wide) {
  wide(kWide);
  expect_the_recording();
  path /= "pmc_perf.csv";
  expect_the_recording();
}

TEST_F(Reading, LongInOneFileOrInMany) {
  system();
  write("results_pmc_perf_0.csv", kLongHeader + kHits);
  compress("results_pmc_perf_1.csv.gz", kLongHeader + kMisses);
  expect_the_recording();
  // A counter that two passes have is not counted twice.
  write("pmc_perf.csv", kLongHeader + kHits + kMisses + kHits + kMisses);
  expect_the_recording();
}

TEST_F(Reading, TheColumnsOfOmniperf1) {
  write("sysinfo.csv", "gpu_soc,numCU,sclk,cur_sclk,L2Banks,name,hbmBW\ngfx90a,104,1700,800,32,mi200,1638.4");
  write("pmc_perf.csv",
        "Index,KernelName,vgpr,BeginNs,EndNs,TCC_HIT_sum,TCC_MISS_sum\n" + kWide.substr(kHeader.size()));
  expect_the_recording();
  EXPECT_EQ(results({"CU", "hbm_peak_bytes_per_s", "l2_peak_bytes_per_s"}), "104 | 1.6384e+12 | 6.9632e+12");
}

TEST_F(Reading, TheFileOfRocprofv3NeedsOnlyADescriptionOfTheGpu) {
  const std::string counters =
      "Dispatch_Id,Kernel_Name,VGPR_Count,Start_Timestamp,End_Timestamp,Counter_Name,Counter_Value\n" +
      kHits + kMisses;
  write("host/7_counter_collection.csv", counters);
  for (const char* name : {"", "host", "host/7_counter_collection.csv"}) {
    path = folder.path / name;
    expect_error("7_counter_collection.csv has counters but no sysinfo.csv");
  }
  system("gfx950", "host/");
  expect_the_recording();
  write("host/8_counter_collection.csv", counters);
  expect_error("several processes");
}

TEST_F(Reading, Gzip) {
  system();
  compress("pmc_perf.csv.gz", kWide);
  expect_the_recording();
  fs::resize_file(path / "pmc_perf.csv.gz", fs::file_size(path / "pmc_perf.csv.gz") - 12);
  expect_error("pmc_perf.csv.gz:3: the compressed data is damaged or cut short");
}

TEST_F(Reading, Rocpd) {
  system();
  const std::string first = "(0, 'f(int, \"a\")', 8, 13386742234691895, 13386742234691996, ";
  database("0.db",
           first + "'TCC_HIT', 400), " + first + "'TCC_HIT', 600), (1, 'g', 16, 0, 201, 'TCC_HIT', 0)");
  database("1.db", first + "'TCC_MISS_sum', 2000.0), (1, 'g', 16, 0, 201, 'TCC_MISS_sum', 1000)");
  expect_the_recording();
  write("1.db", "text, and long enough for a header");
  expect_error("1.db: file is not a database");
}

TEST_F(Reading, Native) {
  system();
  compress("kernel_symbols_0_77.csv.gz",
           "kernel_id,kernel_name,arch_vgpr\n5,\"f(int, \"\"a\"\")\",8\n6,g,16\n");
  compress("dispatch_0_77.csv.gz",
           "dispatch_id,gpu_id,kernel_id,grid_size,workgroup_size,start_timestamp,end_timestamp\n"
           "1,0,5,64,64,0,101\n2,0,6,64,64,0,201\n");
  const std::string counters =
      "dispatch_id,counter_name,counter_value\n1,TCC_HIT,400\n1,TCC_HIT,600\n1,TCC_MISS,2000\n2,TCC_HIT,0\n"
      "2,TCC_MISS,1000\n";
  compress("counters_0_77.csv.gz", counters);
  expect_the_recording();
  compress("counters_0_77.csv.gz", counters + "3,TCC_HIT,1\n");
  expect_error("counters_0_77.csv.gz:7: dispatch_id is \"3\", which the file of dispatches lacks");
  compress("counters_0_77.csv.gz", counters);
  compress("counters_0_78.csv.gz", counters);
  expect_error("several processes");
}

TEST_F(Reading, SideFilesAreOpenedOnlyWhenNeeded) {
  wide(kWide);
  const std::string header = "Kernel_Name,SQ_ACCUM_PREV_HIRES\n\"f(int, \"\"a\"\")\",30\n";
  write("SQ_IFETCH_LEVEL.csv", header + "g,70\n");
  write("SQ_LEVEL_WAVES.csv", "SQ_ACCUM_PREV_HIRES\ndamaged\n");
  EXPECT_EQ(results({"SQ_IFETCH_LEVEL_ACCUM"}), "100");
  EXPECT_THROW(results({"waves_per_cu"}), Error);
  write("SQ_IFETCH_LEVEL.csv", header + "another,70\n");
  EXPECT_EQ(results({"SQ_IFETCH_LEVEL_ACCUM"}), "30");
  EXPECT_TRUE(warned("SQ_IFETCH_LEVEL.csv:3: this is not dispatch 1"));
}

TEST_F(Reading, ChannelsAddUpOnlyWhenAllAreThere) {
  std::string header = "Dispatch_ID,Kernel_Name,TCC_MISS[0]";
  std::string row = "0,k,5";
  std::string rows = kLongHeader + "0,k,8,0,1,TCC_MISS[0],5\n";
  for (int channel = 0; channel < 128; ++channel) {
    header += fmt::format(",TCC_HIT[{}]", channel);
    row += fmt::format(",{}", channel);
    rows += fmt::format("0,k,8,0,1,TCC_HIT[{0}],{0}\n", channel);
  }
  for (const std::string& counters : {fmt::format("{}\n{}", header, row), rows}) {
    wide(counters);
    EXPECT_EQ(results({"TCC_HIT", "TCC_MISS"}), "8128 | TCC_MISS was not recorded");
  }
}

TEST_F(Reading, RowsOfEveryLengthCrossTheBlocks) {
  std::string counters = kHeader;
  for (size_t row = 0; row < 3000; ++row) {
    const size_t length = row == 1500 ? 300000 : row % 200;
    counters += fmt::format("{0},\"k{1}\n,x\",8,0,1,{0},1\n", row, std::string(length, ','));
  }
  wide(counters);
  EXPECT_EQ(results({"TCC_HIT", "TCC_MISS"}), "4498500 | 3000");
  EXPECT_EQ(last.kernels.size(), 201);
  wide(counters + "3000,k");
  expect_error("pmc_perf.csv:6002: the row has 2 fields");
}

TEST_F(Reading, AFolderOfOneModelOrOfRanks) {
  system("gfx950", "0/MI350/");
  write("0/MI350/pmc_perf.csv", kWide);
  expect_the_recording();
  system("gfx950", "1/");
  write("1/pmc_perf.csv", kWide);
  EXPECT_EQ(results({"N", "l2_hit_pct"}), "4 | 25");
  EXPECT_TRUE(warned("2 ranks are pooled"));
  system("gfx942", "1/");
  expect_error("Choose one:");
  system("gfx950", "1/");
  fs::rename(path / "1", path / "tuned");
  expect_error("Choose one:");
}

TEST_F(Reading, TheProfilesConfiguration) {
  wide(kWide);
  EXPECT_EQ(open_workload(path).has_bandwidth_analysis, std::nullopt);
  write("profiling_config.yaml", "kernel: null\r\nmembw_analysis: true\r\n");
  EXPECT_EQ(open_workload(path).has_bandwidth_analysis, true);
  write("profiling_config.yaml", "membw_analysis: false\nno_roof: true\n");
  EXPECT_EQ(open_workload(path).has_bandwidth_analysis, false);
}

TEST_F(Reading, NsightCompute) {
  write("run.csv", "==PROF== Connected\nkernel name: 5\" nail\n" + kNsightHeader + kNsightUnits + kNsightRow);
  EXPECT_EQ(results({"T", "hbm_read_bytes", "lts__t_sectors.sum.per_second", "scalar_read_requests"}),
            "1250500 | 2500000 | 3000 | 1048576");
  EXPECT_EQ(open_workload(path / "run.csv").architecture, "sm_90");
  const std::string top = kNsightHeader + kNsightUnits;
  const std::vector<std::pair<std::string, std::string>> faults{
      {kNsightHeader + kNsightRow, "run.csv:2: the row of units is missing"},
      {top, "has no dispatches"},
      {kNsightHeader + replaced(kNsightUnits, "us", "day") + kNsightRow, "which is not a unit of time"},
      {top + replaced(kNsightRow, "9.0", "6.1"), "run.csv:3: CC is \"6.1\""},
      {top + kNsightRow + "==WARNING== late\n" + replaced(kNsightRow, "9.0", "8.0"),
       "run.csv:5: CC is \"8.0\", unlike"},
      {"ID,Kernel Name,Metric Name\n0,k,Duration\n", "--page raw"},
  };
  for (const auto& [contents, expected] : faults) {
    write("run.csv", contents);
    expect_error(expected);
  }
}

TEST_F(Reading, WhatASpreadsheetChangesIsHarmless) {
  const std::string semicolons = replaced(replaced(replaced(kWide, ",", ";"), "int;", "int,"), ".0", ",0");
  for (const std::string& contents : {
           replaced(kWide, "\n", "\r\n"),
           "\xEF\xBB\xBF" + kWide,
           replaced(kWide, "\n", "\n\n,,,,,,\n"),
           kWide.substr(0, kWide.size() - 1),
           replaced(replaced(kWide, "Kernel_Name", " kernel_name "), "_sum", "_SUM"),
           replaced(kWide, "2000", "\"2,000\""),
           replaced(kWide, "2000", "2.00E+03"),
           "sep=;\n" + semicolons,
           replaced(semicolons, ";", "\t"),
           replaced(semicolons, "1000,0", "1.000,00"),
           replaced(semicolons, "2000", "2.000"),
           replaced(replaced(semicolons, ",0", ".0"), "2000", "2,000"),
       }) {
    SCOPED_TRACE(contents);
    wide(contents);
    expect_the_recording();
  }
  for (const std::string number : {"2,000", "2.000"}) {
    wide(replaced(replaced(semicolons, ",0", ""), "2000", number));
    expect_error("pmc_perf.csv:2: TCC_MISS_sum is \"" + number + "\", which is ambiguous");
  }
}

TEST_F(Reading, RoundedTimestampsGiveNoDuration) {
  wide(kHeader + "0,k,8,1.24823E+15,1.24824E+15,1,3\n");
  EXPECT_EQ(results({"l2_hit_pct", "T"}), "25 | the duration is 0 or unknown");
  EXPECT_TRUE(warned("pmc_perf.csv:2: the timestamps are rounded"));
  wide(kHeader + "0,k,8,1.3386742234691896e+16,1.33867422346919e+16,1,3\n1,k,8,10.5,12.75,1,3\n");
  EXPECT_EQ(results({"T"}), "6.25");
  EXPECT_TRUE(last.warnings.empty());
}

TEST_F(Reading, DamageIsNamed) {
  for (const auto& [contents, expected] : std::vector<std::pair<std::string, std::string>>{
           {"", "pmc_perf.csv:1: the file is empty"},
           {kHeader, "pmc_perf.csv has no dispatches"},
           {replaced(kWide, "Kernel_Name", "Kernel"), "pmc_perf.csv:1: the header has no column Kernel_Name"},
           {kWide.substr(0, kWide.size() - 10), "pmc_perf.csv:3: the row has 5 fields and the header 7"},
           {kWide + "2,\"h", "pmc_perf.csv:4: a quote is not closed"},
           {replaced(kWide, "2000", "2o00"),
            "pmc_perf.csv:2: TCC_MISS_sum is \"2o00\", which is not a number"},
           {replaced(kWide, "2000", "inf"), "which is not a number"},
           {replaced(kWide, "2000", "-2000"), "which is negative"},
           {replaced(kWide, "1,g", ",g"), "pmc_perf.csv:3: Dispatch_ID is \"\", which is not a whole number"},
           {replaced(kWide, "\n", "\r"), "bare CR"},
           {"\xFF\xFE" + kWide, "UTF-16"},
       }) {
    wide(contents);
    expect_error(expected);
  }
}

TEST_F(Reading, AWrongFolderIsNamed) {
  expect_error("holds no kernel counters");
  write("pmc_perf.csv", kWide);
  expect_error("has counters but no sysinfo.csv");
  system("gfx1201");
  expect_error("sysinfo.csv:2: gpu_arch is \"gfx1201\", an unknown GPU");
  system();
  fs::remove(path / "pmc_perf.csv");
  expect_error("has sysinfo.csv but no counters");
  path /= "absent";
  expect_error("absent: No such file or directory");
}

}  // namespace
}  // namespace strait::counters
