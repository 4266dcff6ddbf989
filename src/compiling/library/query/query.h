// Answers a user's questions about a library that has been built, Strait's or Tensile's. It reads the library
// through runtime/, as a program would, and prints text or JSON. A question is one file here.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace strait::query {

// False if a catalog cannot be read or a code object is missing.
bool inspect(const std::string& path, bool wants_json);

// What is given of a problem and its GPU, by the names of the flags. A switch is "true".
using Fields = std::map<std::string_view, std::string>;

struct Selection {
  std::string library;
  Fields fields;
  std::optional<std::string> problems;    // a CSV file with one in each row
  std::vector<std::string_view> columns;  // the fields that it may have
  bool wants_json = false;
};

// Throws Error if there is one problem, and no solution serves it.
void select(const Selection& selection);

}  // namespace strait::query
