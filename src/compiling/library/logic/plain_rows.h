// A table has a dozen of libyaml's events in every 70 bytes, which makes it the slowest part of a file. So
// rows in the very form that Tensile writes are read here, and libyaml gets one row that stands in for them.
// It is still libyaml that decides whether they are in the table.
#pragma once

#include "compiling/library/logic/logic.h"
#include "compiling/library/logic/yaml_reader.h"

namespace strait::logic {

struct PlainRows {
  uint64_t begin_bytes = 0;
  uint64_t end_bytes = 0;
  std::vector<Row> rows;
};

// The first run of them, which may be empty.
PlainRows find_plain_rows(const ReadAt& read_at);
// The text with the stand-in. Its lines are not the file's, so its errors are of no use.
ReadAt without_rows(const ReadAt& read_at, const PlainRows& plain);
// Replaces the stand-in. False if the table has none.
bool put_back(std::vector<Row> rows, std::vector<Row>& table);

}  // namespace strait::logic
