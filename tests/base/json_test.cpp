#include "base/json.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <vector>

namespace strait::json {
namespace {

TEST(Json, WritesEachKindOfValue) {
  const std::vector<std::string> words{"a", ""};
  EXPECT_EQ(text({{"none", nullptr},
                  {"unset", std::optional<int>()},
                  {"unknown", value_or_null(false, 1)},
                  {"known", value_or_null(true, {{"yes", true}})},
                  {"words", words}}),
            R"({"none": null, "unset": null, "unknown": null, "known": {"yes": true}, "words": ["a", ""]})");
  EXPECT_EQ(text({{"least", INT64_MIN}, {"most", UINT64_MAX}}),
            R"({"least": -9223372036854775808, "most": 18446744073709551615})");
  EXPECT_EQ(text(std::vector{2.0, 0.1, std::nan(""), -HUGE_VAL}), "[2, 0.1, null, null]");
  EXPECT_EQ(text(std::vector{Real{2}, Real{HUGE_VAL}}), "[2.0, null]");
}

TEST(Json, KeepsAnyBytesText) {
  using namespace std::string_view_literals;
  EXPECT_EQ(text({{"\xff", "a\"b\\c\n\0\033\u00e9\xc3"sv}}),
            "{\"\ufffd\": \"a\\\"b\\\\c\\n\\u0000\\u001B\u00e9\ufffd\"}");
}

TEST(Json, StartsLinesWhereAsked) {
  const std::vector numbers{1, 2};
  const auto row = [&](Writer& out, int number) { out.item({{"n", number}, {"all", numbers}}); };
  const auto document = object([&](Writer& out) {
    out.members({{"first", 0}});
    out.member_lines({{"rows", lines(numbers, row)}, {"none", lines(std::vector<int>())}});
  });
  EXPECT_EQ(text(document), R"({"first": 0,
 "rows": [
  {"n": 1, "all": [1, 2]},
  {"n": 2, "all": [1, 2]}],
 "none": []})");
  std::string compact;
  const auto append = [&](std::string_view block) { compact += block; };
  stream(document, append, Spacing::kCompact);
  EXPECT_EQ(compact, R"({"first":0,
"rows":[
{"n":1,"all":[1,2]},
{"n":2,"all":[1,2]}],
"none":[]}
)");
}

TEST(Json, HoldsOneBlockOfALongList) {
  std::vector<int> numbers(300'000);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::string expected = "[0";
  for (size_t i = 1; i < numbers.size(); ++i) expected += ", " + std::to_string(i);
  std::string whole;
  stream(numbers, [&](std::string_view block) {
    EXPECT_LT(block.size(), expected.size() / 4);
    whole += block;
  });
  EXPECT_TRUE(whole == expected + "]\n");
}

}  // namespace
}  // namespace strait::json
