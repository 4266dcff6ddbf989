// A target gives any bytes to one of Strait's parsers, and checks what must hold of the result. libFuzzer
// drives them in fuzzer.cpp, and seeded mutations do in properties.cpp.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace strait::fuzz {

struct Target {
  std::string_view name;
  // Whether the input was accepted. A refusal that is no strait::Error escapes, and ends the program.
  bool (*run)(std::string_view input);
  // Each is accepted.
  std::vector<std::string> (*seeds)();
  std::string_view words;  // of its language, between spaces
  int mutations;           // in CI
  // A change that follows the input's structure, where blind ones would mostly break it.
  void (*mutate)(std::string& input, uint64_t seed) = nullptr;
};

extern const Target kRecording, kConfig, kRanks, kCsv, kCounters, kCache, kLogic, kCatalog;
std::span<const Target* const> targets();

// Changes a few numbers in one chunk of a recording, and leaves the others readable.
void mutate_chunk(std::string& input, uint64_t seed);

// Aborts unless the property holds.
void require(bool holds, std::string_view property);
// Valid UTF-8, with no control character but the ends of lines.
void require_plain_text(std::string_view text);
void require_json(std::string_view text);
// The first value that an SQL query gives. `argument` is its "?".
std::string ask_sqlite(const fs::path& database, const char* query, std::string_view argument = {});

// The same folder every time, emptied.
const fs::path& empty_folder();
// `name` is below tests/fixtures/.
fs::path fixture(std::string_view name);
std::string contents_of(const fs::path& file);

// The pieces between the marks, empty ones too.
std::vector<std::string_view> cut_at(std::string_view text, std::string_view mark);

// Several files as one input. Each starts with this and a line that names it.
inline constexpr std::string_view kMemberMark = "\n==> ";
struct Member {
  std::string name;  // always a path below the folder
  std::string_view bytes;
};
std::string bundle(std::string_view name, std::string_view bytes);
std::vector<Member> unbundle(std::string_view input);
// Does nothing where the name is taken by a folder, or the reverse.
void write_member(const fs::path& folder, std::string_view name, std::string_view bytes);

}  // namespace strait::fuzz
