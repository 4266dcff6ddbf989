#include "target.h"

#include <fcntl.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "../support/scratch_folder.h"
#include "base/json.h"
#include "base/text.h"

namespace strait::fuzz {

std::span<const Target* const> targets() {
  static constexpr std::array kAll{&kRecording, &kConfig, &kRanks, &kCsv,
                                   &kCounters,  &kCache,  &kLogic, &kCatalog};
  return kAll;
}

void require(bool holds, std::string_view property) {
  if (holds) return;
  std::fprintf(stderr, "does not hold: %s\n", std::string(property).c_str());
  std::abort();
}

void require_plain_text(std::string_view text) {
  for (const std::string_view line : cut_at(text, "\n")) {
    if (printable(line) != line) require(false, "this line is plain text: " + json::text(line));
  }
}

void require_json(std::string_view text) {
  require(valid_utf8(text) == text, "the JSON is UTF-8");
  require(ask_sqlite(":memory:", "select json_valid(?)", text) == "1", "the JSON is well formed");
}

std::string ask_sqlite(const fs::path& database, const char* query, std::string_view argument) {
  sqlite3* opened = nullptr;
  sqlite3_stmt* statement = nullptr;
  sqlite3_open(database.c_str(), &opened);
  sqlite3_prepare_v2(opened, query, -1, &statement, nullptr);
  sqlite3_bind_text(statement, 1, argument.data(), static_cast<int>(argument.size()), SQLITE_STATIC);
  std::string answer = sqlite3_step(statement) == SQLITE_ROW
                           ? reinterpret_cast<const char*>(sqlite3_column_text(statement, 0))
                           : sqlite3_errmsg(opened);
  sqlite3_finalize(statement);
  sqlite3_close(opened);
  return answer;
}

const fs::path& empty_folder() {
  static const ScratchFolder folder;
  for (const fs::path& entry : list_folder(folder.path)) fs::remove_all(entry);
  return folder.path;
}

fs::path fixture(std::string_view name) { return fs::path(FIXTURES) / name; }

std::string contents_of(const fs::path& file) {
  std::optional<std::string> bytes = read_file(file);
  if (!bytes) throw_errno("read", file);
  return std::move(*bytes);
}

std::vector<std::string_view> cut_at(std::string_view text, std::string_view mark) {
  std::vector<std::string_view> pieces;
  for (size_t at = 0; (at = text.find(mark)) != std::string_view::npos;
       text.remove_prefix(at + mark.size())) {
    pieces.push_back(text.substr(0, at));
  }
  pieces.push_back(text);
  return pieces;
}

std::string bundle(std::string_view name, std::string_view bytes) {
  return std::string(kMemberMark).append(name).append("\n").append(bytes);
}

std::vector<Member> unbundle(std::string_view input) {
  constexpr size_t kLongestName = 200;
  std::vector<Member> members;
  for (const std::string_view piece : cut_at(input, kMemberMark)) {
    const std::string_view name = piece.substr(0, piece.find('\n'));
    const bool stays_below = !name.empty() && name[0] != '/' && name.find("..") == std::string_view::npos;
    if (!stays_below || name.size() > kLongestName || name == piece || printable(name) != name) continue;
    members.push_back({std::string(name), piece.substr(name.size() + 1)});
  }
  return members;
}

void write_member(const fs::path& folder, std::string_view name, std::string_view bytes) {
  const fs::path path = folder / name;
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  if (const File file = File::try_open(path, O_WRONLY | O_CREAT | O_TRUNC)) file.write(bytes);
}

}  // namespace strait::fuzz
