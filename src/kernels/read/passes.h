// Joins the layouts that have a row for each counter of each dispatch. Any file may hold a dispatch's last
// counter, so the wanted values of all dispatches are kept until the end.
#pragma once

#include <deque>
#include <tuple>

#include "kernels/read/amd_columns.h"

namespace strait::counters {

class Passes {
 public:
  // Whether a row has a counter's total, or its value in one instance of the hardware.
  enum class Rows : uint8_t { kTotals, kInstances };

  Passes(const Reading& reading, Rows rows) : reading_(reading), rows_(rows), names_(reading.inputs) {}

  // A dispatch is the same in two passes if its id, kernel and launch shape are.
  struct Identity {
    int64_t id;
    int64_t gpu;
    std::string kernel;
    double grid_size;
    double workgroup_size;
  };

  void begin_pass() { ++pass_; }
  size_t dispatch(const Identity& identity);
  // Counts `rows` times in the median.
  void add_duration(size_t dispatch, double duration_ns, uint64_t rows);
  [[nodiscard]] std::optional<InputNames::Match> find(std::string_view name) const {
    return names_.find(name);
  }
  // Of two passes with a counter, the first holds.
  void add_counter(size_t dispatch, InputNames::Match match, double value);
  // For what every row repeats, such as the number of registers.
  void set(size_t dispatch, std::string_view name, double value);
  void finish();

 private:
  struct Cell {
    double value = kUnknown;
    uint32_t pass = 0;
    uint32_t channels = 0;
  };
  struct Joined {
    int64_t id;
    int64_t gpu;
    const std::string* kernel;
    std::vector<std::pair<double, uint64_t>> durations_ns;
    std::vector<Cell> cells;
  };

  const Reading& reading_;
  Rows rows_;
  InputNames names_;
  uint32_t pass_ = 0;
  std::map<std::string, std::map<std::tuple<int64_t, double, double>, size_t>> indexes_;
  std::deque<Joined> dispatches_;
};

[[noreturn]] void fail_for_several_processes(const fs::path& path);

// The columns that describe a launch, as the long layout names them.
inline constexpr std::string_view kLaunchColumns[] = {
    "Grid_Size", "Workgroup_Size", "LDS_Per_Workgroup", "Scratch_Per_Workitem", "Arch_VGPR", "Accum_VGPR",
    "SGPR"};

}  // namespace strait::counters
