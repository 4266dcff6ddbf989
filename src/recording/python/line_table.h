// Decodes a code object's table of lines, which has had three formats.
#pragma once

#include <cstdint>
#include <span>

namespace strait::python {

// The line of the instruction at that offset, or 0 if it has none. Any bytes are safe as a table.
uint32_t line_at(std::span<const uint8_t> table, int minor, int64_t first_line, int64_t offset_bytes);

}  // namespace strait::python
