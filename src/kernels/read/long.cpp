// CSV files with a row for each counter of each dispatch: a file for each pass, or all passes in one.
#include "base/text.h"
#include "kernels/read/passes.h"

namespace strait::counters {
namespace {

// rocprofv3 writes "Agent 2".
int64_t read_gpu(Csv& csv, size_t column) {
  const std::string_view cell = csv.field(column);
  const std::optional<int64_t> number = parse_integer(cell.substr(cell.rfind(' ') + 1));
  return number ? *number : csv.integer(column);
}

// Each pass is a process of its own, and one file may hold all passes. So only a counter that two processes
// give for one dispatch shows that they were not passes. Where no column names the process, its GPU does.
class Processes {
 public:
  explicit Processes(const Csv& csv) : column_(csv.find("GPU_ID")) {
    for (const char* name : {"PID", "Process_Id", "GUID"}) {
      if (csv.find(name)) column_ = csv.find(name);
    }
  }

  void check(Csv& csv, size_t dispatch, std::string_view first_counter) {
    if (!column_) return;
    const size_t process = std::hash<std::string_view>()(csv.field(*column_));
    const auto key = std::pair(dispatch, std::hash<std::string_view>()(first_counter));
    if (owners_.try_emplace(key, process).first->second != process) fail_for_several_processes(csv.path());
  }

 private:
  std::optional<size_t> column_;
  std::map<std::pair<size_t, size_t>, size_t> owners_;
};

void read_file_of_passes(const fs::path& path, const Reading& reading, Passes& passes) {
  Csv csv = open_dispatches(path);
  const size_t id = csv.require("Dispatch_ID");
  const size_t kernel = csv.require("Kernel_Name");
  const size_t name = csv.require("Counter_Name");
  const size_t value = csv.require("Counter_Value");
  const std::optional<size_t> gpu = csv.find("GPU_ID");
  const std::optional<size_t> start = csv.find("Start_Timestamp");
  const std::optional<size_t> grid = csv.find("Grid_Size");
  const std::optional<size_t> workgroup = csv.find("Workgroup_Size");
  Timestamps timestamps(csv, reading.warnings);
  Processes processes(csv);

  // Rows of one dispatch of one pass usually follow each other, and only the first is read in full.
  std::string last_id;
  std::string last_start;
  size_t dispatch = 0;
  double duration_ns = kUnknown;
  uint64_t rows = 0;
  while (csv.next()) {
    if (rows == 0 || csv.field(id) != last_id || (start && csv.field(*start) != last_start)) {
      if (rows != 0) passes.add_duration(dispatch, duration_ns, std::exchange(rows, 0));
      last_id = csv.field(id);
      if (start) last_start = csv.field(*start);
      dispatch = passes.dispatch({csv.integer(id), gpu ? read_gpu(csv, *gpu) : 0, csv.text(kernel),
                                  grid ? csv.number(*grid) : 0, workgroup ? csv.number(*workgroup) : 0});
      duration_ns = timestamps.duration_ns();
      processes.check(csv, dispatch, csv.field(name));
      for (const std::string_view launch : kLaunchColumns) {
        if (const std::optional<size_t> column = csv.find(launch)) {
          passes.set(dispatch, launch, csv.number(*column));
        }
      }
    }
    ++rows;
    if (csv.is_unfinished()) {
      reading.warnings.push_back(
          csv.place() + ": the last line has no end. If the file was cut short, its last value is wrong.");
    }
    if (const auto match = passes.find(csv.field(name))) {
      passes.add_counter(dispatch, *match, csv.number(value));
    }
  }
  if (rows != 0) passes.add_duration(dispatch, duration_ns, rows);
}

}  // namespace

void read_long(const Source& source, const Reading& reading) {
  Passes passes(reading, Passes::Rows::kTotals);
  for (const fs::path& path : source.files) {
    passes.begin_pass();
    read_file_of_passes(path, reading, passes);
  }
  passes.finish();
}

}  // namespace strait::counters
