#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace strait::report {

class Table {
 public:
  // One character for each column: '<' or '>'. Further columns align like the last.
  explicit Table(std::string_view alignment) : alignment_(alignment) {}

  void add(std::vector<std::string> cells);
  [[nodiscard]] std::string render(std::string_view indent = "  ") const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace strait::report
