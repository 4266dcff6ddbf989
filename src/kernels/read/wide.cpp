// pmc_perf.csv with a row for each dispatch. An accumulated level counter X_ACCUM is in a side file X.csv,
// whose rows match by position.
#include <algorithm>
#include <list>

#include "base/text.h"
#include "kernels/read/amd_columns.h"

namespace strait::counters {
namespace {

constexpr std::string_view kAccumulated = "_ACCUM";
constexpr std::string_view kAccumulatedColumn = "SQ_ACCUM_PREV_HIRES";

struct Column {
  size_t column;
  size_t input;
  bool adds = false;  // to an earlier channel
};

struct SideFile {
  Csv csv;
  size_t input;
  size_t column;
  std::optional<size_t> kernel;
};

std::vector<Column> find_columns(const Csv& csv, const Reading& reading) {
  const InputNames names(reading.inputs);
  std::vector<std::optional<size_t>> totals(reading.inputs.size());
  std::vector<std::vector<size_t>> channels(reading.inputs.size());
  for (size_t column = 0; column < csv.header().size(); ++column) {
    const std::optional<InputNames::Match> match = names.find(csv.header()[column]);
    if (!match) continue;
    if (match->is_channel) {
      channels[match->input].push_back(column);
    } else if (!totals[match->input]) {
      totals[match->input] = column;
    }
  }
  std::vector<Column> columns;
  for (size_t input = 0; input < totals.size(); ++input) {
    if (const std::optional<size_t> total = totals[input]) {
      columns.push_back({*total, input});
    } else if (are_all_channels(channels[input].size(), reading.facts)) {
      for (const size_t column : channels[input]) {
        columns.push_back({column, input, column != channels[input][0]});
      }
    }
  }
  std::ranges::sort(columns, {}, &Column::column);
  return columns;
}

std::list<SideFile> open_side_files(const fs::path& folder, const std::vector<Column>& found,
                                    std::span<const std::string> inputs) {
  std::list<SideFile> files;
  for (size_t input = 0; input < inputs.size(); ++input) {
    const std::string& name = inputs[input];
    if (!name.ends_with(kAccumulated) || std::ranges::find(found, input, &Column::input) != found.end()) {
      continue;
    }
    fs::path path = folder / (name.substr(0, name.size() - kAccumulated.size()) + ".csv");
    if (!path_exists(path)) path += ".gz";
    if (!path_exists(path)) continue;
    Csv csv = open_dispatches(path);
    const std::optional<size_t> column = csv.find(kAccumulatedColumn);
    const std::optional<size_t> kernel = csv.find("Kernel_Name");
    if (column) files.push_back({std::move(csv), input, *column, kernel});
  }
  return files;
}

void read_values(Csv& csv, const std::vector<Column>& columns, Record& record) {
  for (const Column& column : columns) {
    record.values[column.input] = csv.number(column.column) + (column.adds ? record.values[column.input] : 0);
  }
}

// A pass that launched other kernels no longer matches by position. The rest of the workload is still good.
void read_side_files(std::list<SideFile>& files, Record& record, std::vector<std::string>& warnings) {
  std::erase_if(files, [&](SideFile& file) {
    if (file.csv.next() && (!file.kernel || file.csv.text(*file.kernel) == record.kernel)) {
      record.values[file.input] = file.csv.number(file.column);
      return false;
    }
    warnings.push_back(file.csv.place() + ": this is not dispatch " + std::to_string(record.id) +
                       ", so the rest of the file is not used.");
    record.values[file.input] = kUnknown;
    return true;
  });
}

}  // namespace

void read_wide(const Source& source, const Reading& reading) {
  Csv csv = open_dispatches(source.files.front());
  const size_t id = csv.require("Dispatch_ID");
  const size_t kernel = csv.require("Kernel_Name");
  const std::optional<size_t> gpu = csv.find("GPU_ID");
  Timestamps timestamps(csv, reading.warnings);
  const std::vector<Column> columns = find_columns(csv, reading);
  std::list<SideFile> side_files = open_side_files(csv.path().parent_path(), columns, reading.inputs);

  Record record{.values = std::vector<double>(reading.inputs.size(), kUnknown)};
  while (csv.next()) {
    record.id = csv.integer(id);
    record.gpu = gpu ? csv.integer(*gpu) : 0;
    csv.text(kernel, record.kernel);
    read_values(csv, columns, record);
    record.duration_ns = timestamps.duration_ns();
    read_side_files(side_files, record, reading.warnings);
    reading.on_record(record);
  }
}

}  // namespace strait::counters
