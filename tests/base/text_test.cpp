#include "base/text.h"

#include <gtest/gtest.h>

#include "base/units.h"

namespace strait {
namespace {

TEST(Text, RepairsMalformedUtf8) {
  EXPECT_EQ(valid_utf8("d\u00e9j\u00e0 \U0001f600"), "d\u00e9j\u00e0 \U0001f600");
  EXPECT_EQ(valid_utf8("a\xff"
                       "b"),
            "a\ufffd"
            "b");
  EXPECT_EQ(valid_utf8("\xc0\xaf"), "\ufffd\ufffd");
  EXPECT_EQ(valid_utf8("\xed\xa0\x80"), "\ufffd\ufffd\ufffd");
  EXPECT_EQ(valid_utf8("\xe2\x82"), "\ufffd\ufffd");
}

TEST(Text, StaysTextInTerminalsAndShells) {
  EXPECT_EQ(printable("\033[2Jx\u009by\n"), "?[2Jx?y?");
  EXPECT_EQ(shell_word("out/run-2"), "out/run-2");
  EXPECT_EQ(shell_word("it's $(x)"), R"x('it'\''s $(x)')x");
  EXPECT_EQ(shell_word(""), "''");
}

TEST(Text, SuggestsOnlyWhatIsClose) {
  const std::vector<std::string> names{"report", "export", "run"};
  EXPECT_EQ(closest("REPROT", names), "report");
  EXPECT_EQ(closest("rn", names), "run");
  EXPECT_EQ(closest("settings", names), std::nullopt);
}

TEST(Units, FormatWithThreeDigits) {
  EXPECT_EQ(format_bytes(999), "999 B");
  EXPECT_EQ(format_bytes(1536), "1.50 KiB");
  EXPECT_EQ(format_duration(999'600), "1.00 ms");
  EXPECT_EQ(format_duration(12'340'000'000), "12.3 s");
  EXPECT_EQ(format_count(1'234'567, "call"), "1,234,567 calls");
  EXPECT_EQ(format_count(1, "rank"), "1 rank");
}

TEST(Units, ParseSizes) {
  EXPECT_EQ(parse_size("4096"), 4096U);
  EXPECT_EQ(parse_size("1.5 GiB"), 1'610'612'736U);
  EXPECT_EQ(parse_size("2mb"), 2'097'152U);
  for (const char* bad : {"", "-1M", "M", "1X", "1,5G", "99999999999T"}) {
    EXPECT_EQ(parse_size(bad), std::nullopt) << bad;
  }
}

}  // namespace
}  // namespace strait
