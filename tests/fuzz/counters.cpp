// The CSV reader alone, and folders of kernel counters in each CSV layout, on to the diagnosis and its views.
#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "kernels/read/csv.h"
#include "kernels/read/read.h"
#include "kernels/views/views.h"
#include "target.h"

namespace strait::fuzz {
namespace {

// The input is cells between bars. They are written two to a row, and must come back as they were.
bool run_csv(std::string_view input) {
  std::vector<std::string_view> cells = cut_at(input, "|");
  const char separator = ",;\t"[input.size() % 3];
  std::string text = std::string("row") + separator + "a" + separator + "b\n";
  cells.resize(cells.size() + cells.size() % 2);
  for (size_t index = 0; index < cells.size(); ++index) {
    const bool is_quoted = cells[index].find_first_of(",;\t\n\"") != std::string_view::npos;
    if (index % 2 == 0) text += std::to_string(index);
    text += separator;
    if (is_quoted) text += '"';
    for (const char letter : cells[index]) text.append(letter == '"' ? 2 : 1, letter);
    if (is_quoted) text += '"';
    if (index % 2 == 1) text += index % 4 == 1 ? "\n" : "\r\n";
  }
  const fs::path& folder = empty_folder();
  write_member(folder, "cells.csv", text);
  counters::Csv csv(folder / "cells.csv");
  bool are_numbers = true;
  for (size_t index = 0; index < cells.size(); ++index) {
    if (index % 2 == 0) require(csv.next() && csv.text(0) == std::to_string(index), "each row comes back");
    require(csv.text(1 + index % 2) == trim(cells[index]), "each cell comes back");
    try {
      require(!(csv.number(1 + index % 2) < 0), "no number is negative");
    } catch (const Error&) {
      are_numbers = false;
    }
  }
  require(!csv.next(), "no row is added");
  return are_numbers;
}

std::vector<std::string> csv_seeds() {
  return {"1|2.5|1,024.5|n/a", "1e3| 7 ||999999999999999999|0.5",
          "12.0|" + std::string(70, '0') + "|\n3\n|nan"};
}

void check_records(const counters::Workload& workload) {
  const std::array<std::string, 6> inputs{"TCC_HIT",  "TCC_MISS",           "Arch_VGPR",
                                          "Duration", "lts__t_sectors.sum", "SQ_IFETCH_LEVEL_ACCUM"};
  std::vector<std::string> warnings;
  counters::read_records(workload, inputs, warnings, [&](const counters::Record& record) {
    require(record.values.size() == inputs.size(), "a record has every input");
    require(!(record.duration_ns <= 0), "a duration is unknown or above 0");
    require(std::ranges::none_of(record.values, [](double value) { return value < 0; }),
            "no count is negative");
  });
}

void check_views(const fs::path& folder) {
  const std::array analyses{counters::analyse({.path = folder})};
  require_plain_text(views::render_kernel_text(analyses, {.most_kernels = 10}));
  require_json(views::render_kernel_json(analyses));
  require(!views::render_kernel_csv(analyses).empty(), "the CSV has a header");
  require(views::render_kernel_html(analyses).find("<script") == std::string::npos, "no name becomes code");
}

// The views cost a hundred times what the readers do, so only an input that starts with this gets them.
constexpr std::string_view kWithViews = "views";

bool run_counters(std::string_view input) {
  const fs::path& folder = empty_folder();
  for (const auto& [name, bytes] : unbundle(input)) write_member(folder, name, bytes);
  try {
    check_records(counters::open_workload(folder));
    if (input.starts_with(kWithViews)) check_views(folder);
  } catch (const Error& error) {
    const bool names_place =
        std::string_view(error.what()).find(folder.filename().string()) != std::string::npos;
    require(names_place, std::string("a refusal names the file: ") + error.what());
    return false;
  }
  return true;
}

std::vector<std::string> counter_seeds() {
  const auto stored = [](const std::string& folder, const char* name) {
    return bundle(name, contents_of(fixture("kernel-workload-1/" + folder) / name));
  };
  const std::string system = stored("amd/MI350", "sysinfo.csv");
  const std::string passes = system + stored("amd/MI350", "results_pmc_perf_0.csv") +
                             stored("amd/MI350", "results_pmc_perf_1.csv") +
                             stored("amd/MI350", "profiling_config.yaml");
  const std::string wide =
      bundle("0/sysinfo.csv",
             "gpu_arch;gpu_model;cu_per_gpu;total_l2_chan;max_sclk\ngfx942;MI300A;228;2;2100\n") +
      bundle("0/roofline.csv", "device,HBMBw\n0,3500.5\n") +
      bundle("0/SQ_IFETCH_LEVEL.csv", "Kernel_Name,SQ_ACCUM_PREV_HIRES\nf,70\n") +
      bundle("0/pmc_perf.csv",
             "\xef\xbb\xbfsep=;\r\nDispatch_ID;GPU_ID;Kernel_Name;Start_Timestamp;End_Timestamp;TCC_HIT[0];"
             "TCC_HIT[1];TCC_MISS_sum;SQ_WAVES;GRBM_GUI_ACTIVE;TCC_EA0_RDREQ_sum;Grid_Size;Workgroup_Size\r\n"
             "0;0;f;1,5E+9;2,5E+9;1.024,5;3;4;64;900000;70000;4096;64\r\n1;1;\"g;\";5;90005;n/"
             "a;1;2;3;4;5;6;7\r\n");
  const std::string native =
      system + bundle("kernel_symbols_0_7.csv", "kernel_id,kernel_name,arch_vgpr\n5,f,8\n") +
      bundle("dispatch_0_7.csv",
             "dispatch_id,gpu_id,kernel_id,grid_size,workgroup_size,start_timestamp,end_timestamp\n"
             "1,0,5,64,64,0,101\n") +
      bundle("counters_0_7.csv", "dispatch_id,counter_name,counter_value\n1,TCC_HIT,4\n1,TCC_MISS[0],2\n");
  const std::string nsight = bundle(
      "run.csv",
      "==PROF== Connected\n\"ID\",\"Kernel Name\",\"CC\",\"gpu__time_duration.sum\","
      "\"dram__bytes_read.sum\",\"lts__t_sectors.sum\"\n\"\",\"\",\"\",\"us\",\"Mbyte\",\"sector/ms\"\n"
      "\"0\",\"k\",\"9.0\",\"1,250.5\",\"2.5\",\"1,048,576\"\n");
  const std::string ours = stored("nvidia", "counters-0.csv");
  const std::string views(kWithViews);
  return {passes, wide, native, nsight, ours, views + wide, views + ours};
}

}  // namespace

const Target kCsv{"csv", run_csv, csv_seeds, "| \" \"\" , ; . 1,000 1.000,5 1e308 -0 inf n/a", 3000};
const Target kCounters{
    "counters", run_counters, counter_seeds,
    "gfx908 gfx90a gfx942 gfx950 Counter_Name Kernel_Name Agent_Id PID _sum [0] Kbyte Ghz /ns "
    "1e308 1e-308 9223372036854775807 -1 nan ==ERROR== .gz rank1/ <script> \x1b[2J",
    700};

}  // namespace strait::fuzz
