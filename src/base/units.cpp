#include "base/units.h"

#include <fmt/core.h>

#include <array>
#include <chrono>
#include <cmath>
#include <span>

#include "base/text.h"

namespace strait {
namespace {

std::string scaled(double value, double step, std::span<const char* const> units) {
  size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= step;
  int decimals = value >= 9.995 ? 1 : 2;
  if (unit == 0 || value >= 99.95) decimals = 0;
  return fmt::format("{:.{}f} {}", value, decimals, units[unit]);
}

}  // namespace

std::string format_bytes(uint64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  return scaled(static_cast<double>(bytes), 1024, kUnits);
}

std::string format_duration(int64_t duration_ns) {
  constexpr std::array kUnits{"ns", "us", "ms", "s"};
  return scaled(static_cast<double>(duration_ns), 1000, kUnits);
}

std::string format_count(uint64_t count) {
  std::string digits = std::to_string(count);
  for (size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, 1, ',');
  return digits;
}

std::string format_count(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::optional<uint64_t> parse_size(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  const size_t unit_at = std::min(lower.find_first_not_of("0123456789. "), lower.size());
  const std::optional<double> number = parse_number(lower.substr(0, unit_at));
  std::string_view unit = std::string_view(lower).substr(unit_at);
  const size_t prefix = unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit[0]);
  int power = 0;
  if (prefix != std::string_view::npos) {
    power = static_cast<int>(prefix) + 1;
    unit.remove_prefix(unit.substr(1).starts_with('i') ? 2 : 1);
  }
  if (!number || (!unit.empty() && unit != "b")) return std::nullopt;
  const double bytes = std::ldexp(*number, 10 * power);
  return bytes < 0x1p62 ? std::optional(static_cast<uint64_t>(bytes)) : std::nullopt;
}

std::optional<double> parse_duration_ns(std::string_view text) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>({{"ns", 1},
                                                                              {"us", 1e3},
                                                                              {"ms", 1e6},
                                                                              {"s", 1e9},
                                                                              {"", 1e9},
                                                                              {"m", 60e9},
                                                                              {"min", 60e9},
                                                                              {"h", 3600e9},
                                                                              {"d", 86400e9},
                                                                              {"w", 604800e9}});
  const std::string lower = to_lower(trim(text));
  for (const auto& [unit, unit_ns] : kUnits) {
    if (!lower.ends_with(unit)) continue;
    const std::optional<double> number = parse_number(lower.substr(0, lower.size() - unit.size()));
    if (number && *number >= 0) return *number * unit_ns;
  }
  return std::nullopt;
}

int64_t unix_time_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace strait
