// How the files of this folder describe their tables.
#pragma once

#include <initializer_list>

#include "kernels/metrics.h"

namespace strait::counters {

struct Row {
  std::string_view key;
  std::string_view name;     // empty: that of the row with the formula
  std::string_view formula;  // empty: another row has it. A count that ends in "/ D" is normalised.
  std::string_view only;     // the architectures that have the row; empty for all
};

class Builder {
 public:
  explicit Builder(std::string_view architecture) : architecture_(architecture) {}

  [[nodiscard]] bool is(std::string_view architectures) const;
  void define(std::string_view name, std::string_view formula);
  void block(std::string_view id, std::string_view name);
  // Ids are positions, as in rocprof-compute. `first_row` skips those of rows that are not about memory.
  void table(int number, std::string_view name, std::initializer_list<Row> rows = {}, size_t first_row = 0);
  // Adds to the last table.
  void row(const Row& row);
  void rows(std::initializer_list<Row> rows);
  // The keys in the last few tables, and the counters that formulas use.
  [[nodiscard]] std::vector<std::string> last_keys(size_t tables) const;
  [[nodiscard]] std::vector<std::string> counters(const std::vector<std::string>& formulas) const;
  Catalogue finish();

 private:
  std::string architecture_;
  Catalogue catalogue_;
  Definitions names_;
  size_t next_row_ = 0;
};

void define_amd_terms(Builder& builder);
void add_amd_speed_of_light(Builder& builder);
void add_amd_chart(Builder& builder);
void add_amd_l1(Builder& builder);
void add_amd_l2(Builder& builder);
void add_amd_bandwidth_analysis(Builder& builder);
void add_nvidia_blocks(Builder& builder);

// The rows of table 3.2 that are the same for both vendors, given the totals that they are made of.
void add_shared_totals(Builder& builder);

}  // namespace strait::counters
