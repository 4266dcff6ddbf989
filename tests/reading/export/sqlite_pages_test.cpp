#include "reading/export/sqlite_pages.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sqlite3.h>

#include <functional>

#include "../../support/scratch_folder.h"

namespace strait::exports {
namespace {

// Fills a table directly, and then asks SQLite about it.
class SqlitePagesTest : public testing::Test {
 protected:
  void fill(int64_t rows, const std::function<void(int64_t, SqliteRow&)>& columns) {
    fs::remove(path_);
    ask(fmt::format("PRAGMA page_size = {}; CREATE TABLE t (id INTEGER PRIMARY KEY, v)", kSqlitePageBytes));
    const File file(path_, O_RDWR);
    SqlitePages pages(file);
    SqliteTable table(pages, 2);
    for (int64_t id = 1; id <= rows; ++id) {
      columns(id, table.row());
      ASSERT_EQ(table.insert(), id);
    }
    table.finish();
    pages.finish();
    EXPECT_EQ(ask("PRAGMA integrity_check"), "ok");
  }

  std::string ask(const std::string& sql) {
    sqlite3* database = nullptr;
    sqlite3_open(path_.c_str(), &database);
    std::string answer;
    const auto keep = [](void* into, int /*count*/, char** values, char** /*names*/) {
      *static_cast<std::string*>(into) += values[0] != nullptr ? values[0] : "null";
      return 0;
    };
    EXPECT_EQ(sqlite3_exec(database, sql.c_str(), keep, &answer, nullptr), SQLITE_OK)
        << sqlite3_errmsg(database);
    sqlite3_close(database);
    return answer;
  }

  ScratchFolder folder_;
  fs::path path_ = folder_.path / "test.db";
};

TEST_F(SqlitePagesTest, KeepsIntegersOfEveryWidth) {
  std::vector<int64_t> values{0, INT64_MIN, INT64_MAX};
  for (int bit = 0; bit < 63; ++bit) {
    for (const int64_t near : {-1, 0, 1}) {
      values.push_back((int64_t{1} << bit) + near);
      values.push_back(-values.back());
    }
  }
  fill(std::ssize(values), [&](int64_t id, SqliteRow& row) { row.integer(values[id - 1]); });
  std::string expected;
  for (const int64_t value : values) expected += fmt::format("{} ", value);
  EXPECT_EQ(ask("SELECT v || ' ' FROM t"), expected);
}

TEST_F(SqlitePagesTest, KeepsRealsAndCutsLongTextBetweenCharacters) {
  std::string euros;
  while (euros.size() < 2 * SqliteRow::kMaxTextBytes) euros += "\u20ac";
  fill(2, [&](int64_t id, SqliteRow& row) { id == 1 ? row.real(-2.5) : row.text(euros); });
  EXPECT_EQ(ask("SELECT v FROM t WHERE id = 1"), "-2.5");
  EXPECT_EQ(ask("SELECT v FROM t WHERE id = 2"), euros.substr(0, SqliteRow::kMaxTextBytes / 3 * 3));
}

// Four such rows fill a leaf, so these are trees of one, two and three levels, around each boundary. The last
// one also passes the page at 1 GiB that SQLite reserves.
TEST_F(SqlitePagesTest, BuildsTreesOfAnyHeight) {
  for (const int64_t rows : {0, 4, 5, 4 * 1169, 4 * 1169 + 1, 4 * 66'000}) {
    fill(rows, [](int64_t id, SqliteRow& row) { row.text(fmt::format("{:<4000}", id)); });
    EXPECT_EQ(ask("SELECT count(*) FROM t WHERE v + 0 = id"), std::to_string(rows));
    EXPECT_EQ(ask(fmt::format("SELECT count(*) FROM t WHERE id IN (1, {})", rows)), rows == 0 ? "0" : "2");
  }
}

}  // namespace
}  // namespace strait::exports
