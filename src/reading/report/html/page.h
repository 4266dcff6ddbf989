// The parts that the HTML pages are made of. A page has no script and loads nothing.
//
// Every string is plain text and is escaped here, unless its name says `markup`. Texts are also cut to a
// length, so a page with a bounded number of parts has a bounded size.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace strait::report::html {

inline constexpr size_t kNameBytes = 200;
inline constexpr size_t kSentenceBytes = 1500;

// Safe in an element and in a quoted attribute. The limit is on the result.
std::string escape(std::string_view text, size_t most_bytes = kNameBytes);

// A class of style.h, with what it stands for.
struct Colour {
  std::string_view name;
  std::string_view meaning;
};
std::string legend(std::span<const Colour> colours);

struct Figure {
  std::string value;
  std::string label;
};

struct Heading {
  std::string_view kind;  // "MPI and GPU report"
  std::string title;
  std::vector<Figure> figures;
};
std::string page(const Heading& heading, std::string_view markup);

// These two give nothing for no markup.
std::string section(std::string_view title, std::string_view note, std::string_view markup);
std::string side_by_side(std::string_view left_markup, std::string_view right_markup);

std::string subheading(std::string_view title);
std::string remark(std::string_view text);
std::string preformatted(std::string_view text);
std::string folded(std::string_view title, std::string_view markup);

enum class Tone : uint8_t { kGood, kNeutral, kBad };
std::string verdict(std::string_view sentence, Tone tone);

// A finding, or a list of what is wrong.
struct Card {
  std::string amount{};
  std::string amount_label{};
  std::vector<std::string> tags{};
  std::string title{};
  std::vector<std::string> lines{};
  std::string advice{};
  Tone tone = Tone::kBad;
  std::string markup{};
};
std::string card(const Card& card);

using Cells = std::vector<std::string>;

struct Bar {
  std::string label;
  std::vector<double> parts;  // one for each colour
  Cells figures;
};
// A table with a stacked bar in each row. A full bar is `whole`, or else the longest.
std::string bars(const Cells& headings, std::span<const Bar> rows, std::span<const Colour> colours,
                 double whole = 0);

}  // namespace strait::report::html
