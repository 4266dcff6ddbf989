// The metrics of an architecture. A quantity has one key on every architecture and with both vendors, and the
// end of the key is its unit. Tables 3.1 and 3.2 have the chart's values and the totals behind them.
//
// Every architecture has the abbreviations CU (compute units or SMs), G (cycles of the GPU) and WAVES.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/formula.h"

namespace strait::counters {

inline constexpr std::string_view kAmdArchitectures = "gfx908 gfx90a gfx942 gfx950";

enum class Unit : uint8_t {
  kPercent,
  kBytesPerSecond,
  kBytes,
  kNanoseconds,
  kCycles,
  kPerSecond,
  kPerCycle,
  kCount
};

struct Metric {
  std::string id;   // "3.1.28"
  std::string key;  // "l2_hit_pct"; one key may be in several tables
  std::string name;
  Unit unit;
  bool is_normalised;  // for each kernel, wave, cycle or second, as the request says
  std::string formula;
};

struct MetricTable {
  std::string id;  // "3.1"
  std::string name;
  std::vector<Metric> metrics;
};

// Blocks 0 and 1 have no tables. They show Measurements::kernels and Workload::system.
struct Block {
  std::string id;  // "3"
  std::string name;
  std::vector<MetricTable> tables;
};

struct Catalogue {
  std::vector<Block> blocks;
  Definitions definitions;  // the formula of every key and abbreviation
};

// Throws Error for an unknown architecture.
Catalogue catalogue(std::string_view architecture);

// Those of all tables, in order. They point into `blocks`.
std::vector<const Metric*> metrics_of(const std::vector<Block>& blocks);

// The first metric with this key or id, or null.
const Metric* find_metric(const Catalogue& catalogue, std::string_view key_or_id);

}  // namespace strait::counters
