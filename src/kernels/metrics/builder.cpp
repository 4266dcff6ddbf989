#include "kernels/metrics/builder.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/error.h"
#include "base/text.h"

namespace strait::counters {
namespace {

Unit unit_of(std::string_view key) {
  constexpr std::array<std::pair<std::string_view, Unit>, 7> kEndings{
      {{"_pct", Unit::kPercent},
       {"_bytes_per_s", Unit::kBytesPerSecond},
       {"_bytes", Unit::kBytes},
       {"_ns", Unit::kNanoseconds},
       {"_cycles", Unit::kCycles},
       {"_per_s", Unit::kPerSecond},
       {"_per_cycle", Unit::kPerCycle}}};
  // A raw counter's key ends in the counter's own name.
  if (key.starts_with("raw_")) return Unit::kCount;
  for (const auto& [ending, unit] : kEndings) {
    if (key.ends_with(ending)) return unit;
  }
  return Unit::kCount;
}

}  // namespace

bool Builder::is(std::string_view architectures) const { return is_listed(architectures, architecture_); }

void Builder::define(std::string_view name, std::string_view formula) {
  const auto [place, is_new] = catalogue_.definitions.try_emplace(std::string(name), formula);
  if (!is_new && place->second != formula) throw std::logic_error(place->first + " has two formulas");
}

void Builder::block(std::string_view id, std::string_view name) {
  catalogue_.blocks.push_back({std::string(id), std::string(name)});
}

void Builder::table(int number, std::string_view name, std::initializer_list<Row> rows, size_t first_row) {
  Block& block = catalogue_.blocks.back();
  block.tables.push_back({block.id + "." + std::to_string(number), std::string(name)});
  next_row_ = first_row;
  this->rows(rows);
}

void Builder::row(const Row& row) {
  if (!row.formula.empty()) {
    define(row.key, row.formula);
    names_.try_emplace(std::string(row.key), row.name);
  }
  if (!row.only.empty() && !is(row.only)) return;
  MetricTable& table = catalogue_.blocks.back().tables.back();
  table.metrics.push_back({table.id + "." + std::to_string(next_row_++), std::string(row.key),
                           std::string(row.name), unit_of(row.key)});
}

void Builder::rows(std::initializer_list<Row> rows) {
  for (const Row& each : rows) row(each);
}

std::vector<std::string> Builder::last_keys(size_t tables) const {
  std::vector<std::string> keys;
  for (const MetricTable& table : std::span(catalogue_.blocks.back().tables).last(tables)) {
    for (const Metric& metric : table.metrics) keys.push_back(metric.key);
  }
  return keys;
}

std::vector<std::string> Builder::counters(const std::vector<std::string>& formulas) const {
  std::vector<std::string> inputs = compile(formulas, catalogue_.definitions, {}).inputs;
  std::erase_if(inputs, [](const std::string& input) { return input == "D" || input == kDuration; });
  return inputs;
}

Catalogue Builder::finish() {
  for (Block& block : catalogue_.blocks) {
    for (MetricTable& table : block.tables) {
      for (Metric& metric : table.metrics) {
        const auto formula = catalogue_.definitions.find(metric.key);
        if (formula == catalogue_.definitions.end()) throw std::logic_error(metric.key + " has no formula");
        metric.formula = formula->second;
        metric.is_normalised = metric.formula.ends_with("/ D");
        if (metric.name.empty()) metric.name = names_.at(metric.key);
      }
    }
  }
  return std::move(catalogue_);
}

void add_shared_totals(Builder& builder) {
  builder.rows({
      {"dispatches", "Dispatches", "N"},
      {"duration_ns", "Time of all dispatches", "T"},
      {"mean_duration_ns", "Time of a dispatch", "T / N"},
      {"compute_units", "Compute units", "CU"},
      {"l1_l2_read_bytes", "Read by L1 from L2, in all"},
      {"l1_l2_write_bytes", "Written by L1 to L2, in all"},
      {"hbm_read_bytes", "Read from HBM, in all"},
      {"hbm_write_bytes", "Written to HBM, in all"},
      {"hbm_bytes", "HBM traffic, in all"},
      {"hbm_bytes_per_s", "HBM bandwidth", "1e9 * hbm_bytes / T"},
      {"hbm_peak_bytes_per_s", "HBM peak"},
      {"hbm_peak_pct", "HBM share of peak", "pct(hbm_bytes_per_s, hbm_peak_bytes_per_s)"},
      {"remote_bytes", "Host and peer traffic, in all"},
      {"remote_bytes_per_s", "Host and peer bandwidth", "1e9 * remote_bytes / T"},
      {"l2_capacity_bytes", "L2 capacity"},
  });
}

Catalogue catalogue(std::string_view architecture) {
  Builder builder(architecture);
  builder.block("0", "Top kernels");
  builder.block("1", "System");
  if (builder.is(kAmdArchitectures)) {
    define_amd_terms(builder);
    add_amd_speed_of_light(builder);
    add_amd_chart(builder);
    add_amd_l1(builder);
    add_amd_l2(builder);
    add_amd_bandwidth_analysis(builder);
  } else if (architecture.starts_with("sm_") && parse_integer(architecture.substr(3)) >= 70) {
    add_nvidia_blocks(builder);
  } else {
    throw Error("unknown GPU architecture " + printable(architecture) + ". Strait knows " +
                join(split(kAmdArchitectures, " "), ", ") + " and NVIDIA's, such as sm_90.");
  }
  return builder.finish();
}

std::vector<const Metric*> metrics_of(const std::vector<Block>& blocks) {
  std::vector<const Metric*> metrics;
  for (const Block& block : blocks) {
    for (const MetricTable& table : block.tables) {
      for (const Metric& metric : table.metrics) metrics.push_back(&metric);
    }
  }
  return metrics;
}

const Metric* find_metric(const Catalogue& catalogue, std::string_view key_or_id) {
  for (const Metric* metric : metrics_of(catalogue.blocks)) {
    if (metric->key == key_or_id || metric->id == key_or_id) return metric;
  }
  return nullptr;
}

}  // namespace strait::counters
