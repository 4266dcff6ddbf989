// This folder turns a GPU's counters into a kernel's metrics and its bottleneck. A metric is a row in
// metrics/, a rule is a row in rules/causes.cpp, and another tool's files need a reader in read/.
//
// A folder or file of kernel counters, whichever tool wrote it. Opening reads only its description; the
// dispatches are streamed.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "kernels/formula.h"

namespace strait::counters {

enum class Normalisation : uint8_t { kPerKernel, kPerWave, kPerCycle, kPerSecond };

struct Reading;

// The files of one process.
struct Source {
  void (*read)(const Source&, const Reading&);  // one of read/read.h
  std::vector<fs::path> files;
};

struct Workload {
  fs::path path;
  std::string architecture;  // "gfx942", "sm_90"
  std::string model;
  std::vector<std::pair<std::string, std::string>> system;  // what the files say of the machine, as text
  std::optional<bool> has_bandwidth_analysis;               // if the profile's configuration says
  std::vector<std::string> warnings;
  Facts facts;                  // those of `system` that are numbers above 0
  std::vector<Source> sources;  // one for each process
  bool is_part_of_run = false;  // a file of Strait's collector, which writes one for each process and GPU

  [[nodiscard]] bool is_amd() const { return architecture.starts_with("gfx"); }
  // Whether `file` is one of the sources, or the sysinfo.csv beside them.
  [[nodiscard]] bool has_file(const fs::path& file) const;
};

// Throws Error, with the file, the line and the cause.
Workload open_workload(const fs::path& path);

// An empty list selects everything.
struct Selection {
  std::vector<std::string> kernels;  // numbers of the kernel list, names, or else parts of names
  std::vector<int64_t> dispatches;
  std::vector<int64_t> gpus;
};

struct Dispatch {
  int64_t id;
  int64_t gpu;
  size_t kernel;  // index into Measurements::kernels
  std::optional<double> duration_ns;
  bool passes_differ = false;  // in their durations, by more than one outlier among them explains
};

// Whether two durations differ by more than those of the same work do.
bool are_far_apart(double first_ns, double second_ns);

struct Kernel {
  size_t number;  // by total time, longest first, whatever is selected
  std::string name;
  uint64_t dispatches;  // these and the times are of the selected ones
  double total_ns;
  double median_ns;
  std::vector<Value> values;  // one for each formula
};

struct Measurements {
  std::vector<Value> values;         // over all the selected dispatches, one for each formula
  std::vector<Kernel> kernels;       // the selected ones, in the order of their first dispatch, not by number
  std::vector<Dispatch> dispatches;  // the selected ones
  std::vector<std::string> warnings;
};

struct Request {
  std::vector<std::string> formulas;
  Selection selection;
  Normalisation normalisation = Normalisation::kPerKernel;
  // Called for each selected dispatch with the values of `dispatch_formulas`, which are valid during the
  // call.
  std::vector<std::string> dispatch_formulas;
  std::function<void(const Dispatch&, std::span<const Value>)> on_dispatch;
};

// Parses only the counters that the formulas need. Throws Error for damage, and for a selection that matches
// nothing.
Measurements measure(const Workload& workload, const Request& request);

}  // namespace strait::counters
