#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace strait {

std::string format_bytes(uint64_t bytes);                         // "1.50 MiB"
std::string format_duration(int64_t duration_ns);                 // "12.3 ms"
std::string format_count(uint64_t count);                         // "1,234,567"
std::string format_count(uint64_t count, std::string_view noun);  // "1 rank", "4 ranks"

// A number of bytes with an optional K, M, G or T. These are powers of 1024, with or without "B" or "iB".
std::optional<uint64_t> parse_size(std::string_view text);
// A number of seconds, 0 or more, or one of ns, us, ms, s, m or min, h, d or w.
std::optional<double> parse_duration_ns(std::string_view text);

int64_t unix_time_ns();

}  // namespace strait
