// Numbers as profilers and spreadsheets write them.
#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "kernels/formula.h"
#include "kernels/read/csv.h"

namespace strait::counters {
namespace {

constexpr size_t kMostIntegerDigits = 18;
constexpr double kLargestInteger = 9e18;

// Whether `mark` splits the digits before `decimal_mark` into thousands.
bool is_grouped(std::string_view text, char mark, char decimal_mark) {
  text = text.substr(0, text.find(decimal_mark));
  if (text.size() < 5 || text.size() % 4 == 0 || text[0] == '0') return false;
  for (size_t index = 0; index < text.size(); ++index) {
    if (((text.size() - index) % 4 == 0) != (text[index] == mark)) return false;
  }
  return true;
}

// The decimal mark that a number shows its writer to use, or 0. "1,024" and "1.024" show none.
char shown_decimal_mark(std::string_view cell) {
  if (cell.find_first_not_of("0123456789.,eE+-") != std::string_view::npos) return 0;
  const auto fits = [&](char decimal, char thousands) {
    const size_t last = cell.rfind(thousands);
    return std::ranges::count(cell, decimal) <= 1 &&
           (last == std::string_view::npos ||
            (last < cell.find(decimal) && is_grouped(cell, thousands, decimal)));
  };
  const bool point = fits('.', ',');
  if (point == fits(',', '.')) return 0;
  return point ? '.' : ',';
}

}  // namespace

// A spreadsheet that does not separate fields by commas may use either mark for decimals, and the other for
// thousands. Where the cell does not show which, the rest of the row may.
char Csv::decimal_mark(size_t column) {
  if (separator_ == ',' || field(column).find_first_of(".,") == std::string_view::npos) return '.';
  if (const char own = shown_decimal_mark(field(column))) return own;
  if (decimal_mark_ != 0) return decimal_mark_;
  std::set<char> shown;
  for (size_t other = 0; other < fields_; ++other) shown.insert(shown_decimal_mark(field(other)));
  shown.erase(0);
  if (shown.size() != 1) {
    fail_at(column, "which is ambiguous: is that mark for thousands or decimals? Use the original file.");
  }
  decimal_mark_ = *shown.begin();
  return decimal_mark_;
}

double Csv::number(size_t column) {
  std::string_view cell = field(column);
  if (cell.ends_with(".0")) cell.remove_suffix(2);
  if (cell.empty() || cell.size() > kMostIntegerDigits) return unusual_number(column);
  int64_t value = 0;
  for (const char digit : cell) {
    if (digit < '0' || digit > '9') return unusual_number(column);
    value = 10 * value + (digit - '0');
  }
  return static_cast<double>(value);
}

double Csv::unusual_number(size_t column) {
  std::string cell = to_lower(field(column));
  if (cell.empty() || cell == "no data" || is_listed("nan -nan n/a na none null #n/a", cell)) return kUnknown;
  const char decimal = decimal_mark(column);
  const char thousands = decimal == '.' ? ',' : '.';
  if (is_grouped(cell, thousands, decimal)) std::erase(cell, thousands);
  std::ranges::replace(cell, decimal, '.');
  const std::optional<double> value = parse_number(cell);
  if (!value) fail_at(column, "which is not a number");
  if (*value < 0) fail_at(column, "which is negative");
  return *value;
}

int64_t Csv::integer(size_t column) {
  const double value = number(column);
  if (value != std::floor(value) || value > kLargestInteger) fail_at(column, "which is not a whole number");
  return static_cast<int64_t>(value);
}

}  // namespace strait::counters
