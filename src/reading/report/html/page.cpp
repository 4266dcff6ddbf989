#include "reading/report/html/page.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/text.h"
#include "reading/report/html/style.h"

namespace strait::report::html {
namespace {

constexpr size_t kMostCardLines = 16;
constexpr size_t kMostTextLines = 300;

const char* class_of(Tone tone) {
  constexpr std::array kClasses{"good", "neutral", "bad"};
  return kClasses.at(static_cast<size_t>(tone));
}

std::string elements(std::string_view tag, std::span<const std::string> texts, size_t most_bytes) {
  std::string markup;
  for (const std::string& text : texts) {
    markup += fmt::format("<{0}>{1}</{0}>", tag, escape(text, most_bytes));
  }
  return markup;
}

// The column is narrow, so the name is also the tooltip.
std::string name_cell(std::string_view name) {
  return fmt::format(R"(<td title="{0}">{0}</td>)", escape(name));
}

double length_of(const Bar& bar) { return std::accumulate(bar.parts.begin(), bar.parts.end(), 0.0); }

}  // namespace

std::string escape(std::string_view text, size_t most_bytes) {
  std::string markup;
  for (const char c : printable(text.substr(0, most_bytes + 4))) {
    const bool starts_character = (static_cast<unsigned char>(c) & 0xc0U) != 0x80;
    if (starts_character && markup.size() >= most_bytes) return markup + "…";
    switch (c) {
      case '&': markup += "&amp;"; break;
      case '<': markup += "&lt;"; break;
      case '>': markup += "&gt;"; break;
      case '"': markup += "&quot;"; break;
      default: markup += c;
    }
  }
  return markup;
}

std::string legend(std::span<const Colour> colours) {
  std::string markup;
  for (const Colour& colour : colours) {
    markup += fmt::format(R"(<span><i class="{}"></i>{}</span>)", colour.name, escape(colour.meaning));
  }
  return fmt::format(R"(<p class="legend">{}</p>)", markup);
}

std::string page(const Heading& heading, std::string_view markup) {
  std::string figures;
  for (const Figure& figure : heading.figures) {
    figures += fmt::format("<div><b>{}</b>{}</div>", escape(figure.value), escape(figure.label));
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Strait: {0}</title><style>{1}</style></head>
<body><header><div><p><b>Strait</b> {2}</p><h1>{0}</h1></div><div class="figures">{3}</div></header>
<main>
{4}</main></body></html>
)",
                     escape(heading.title), kStyle, escape(heading.kind), figures, markup);
}

std::string section(std::string_view title, std::string_view note, std::string_view markup) {
  if (markup.empty()) return "";
  return fmt::format("<section><h2>{}</h2>{}{}</section>\n", escape(title), remark(note), markup);
}

std::string side_by_side(std::string_view left_markup, std::string_view right_markup) {
  if (left_markup.empty() || right_markup.empty()) return std::string(left_markup).append(right_markup);
  return fmt::format(R"(<div class="pair">{}{}</div>)", left_markup, right_markup);
}

std::string subheading(std::string_view title) { return fmt::format("<h3>{}</h3>", escape(title)); }

std::string remark(std::string_view text) {
  return text.empty() ? "" : fmt::format(R"(<p class="remark">{}</p>)", escape(text, kSentenceBytes));
}

std::string preformatted(std::string_view text) {
  std::string markup;
  size_t start = 0;
  for (size_t line = 0; line < kMostTextLines && start < text.size(); ++line) {
    const size_t end = std::min(text.find('\n', start), text.size());
    markup += escape(text.substr(start, end - start), 2 * kNameBytes) + '\n';
    start = end + 1;
  }
  return "<pre>" + markup + "</pre>";
}

std::string folded(std::string_view title, std::string_view markup) {
  return fmt::format("<details><summary>{}</summary>{}</details>\n", escape(title), markup);
}

std::string verdict(std::string_view sentence, Tone tone) {
  if (sentence.empty()) return "";
  return fmt::format(R"(<p class="verdict {}">{}</p>)", class_of(tone), escape(sentence, kSentenceBytes));
}

std::string card(const Card& card) {
  std::string markup = fmt::format(R"(<article class="{}">)", class_of(card.tone));
  if (!card.amount.empty()) {
    markup += fmt::format("<aside><b>{}</b>{}</aside>", escape(card.amount), escape(card.amount_label));
  }
  markup += fmt::format("<div><h3>{}</h3>{}<ul>", escape(card.title, kSentenceBytes),
                        elements("code", card.tags, kNameBytes));
  const size_t shown = std::min(card.lines.size(), kMostCardLines);
  markup += elements("li", std::span(card.lines).first(shown), kSentenceBytes);
  if (shown < card.lines.size()) markup += fmt::format("<li>and {} more</li>", card.lines.size() - shown);
  markup += "</ul>";
  if (!card.advice.empty()) {
    markup += fmt::format("<p><b>Try</b> {}</p>", escape(card.advice, kSentenceBytes));
  }
  return markup + card.markup + "</div></article>\n";
}

std::string bars(const Cells& headings, std::span<const Bar> rows, std::span<const Colour> colours,
                 double whole) {
  if (rows.empty()) return "";
  for (const Bar& bar : rows) whole = std::max(whole, length_of(bar));
  std::vector<Colour> used;
  for (size_t i = 0; i < colours.size(); ++i) {
    if (std::ranges::any_of(rows, [&](const Bar& bar) { return bar.parts[i] > 0; })) {
      used.push_back(colours[i]);
    }
  }
  std::string markup = fmt::format("<table class=\"bars\"><tr><th>{}</th><th>{}</th>{}</tr>\n",
                                   escape(headings.front()), colours.size() > 1 ? legend(used) : "",
                                   elements("th", std::span(headings).subspan(1), kNameBytes));
  for (const Bar& bar : rows) {
    markup += "<tr>" + name_cell(bar.label) + "<td><div>";
    for (size_t i = 0; i < colours.size(); ++i) {
      if (bar.parts[i] <= 0) continue;
      markup += fmt::format(R"(<i class="{}" style="width:{:.2f}%" title="{}"></i>)", colours[i].name,
                            100 * bar.parts[i] / whole, escape(colours[i].meaning));
    }
    markup += "</div></td>" + elements("td", bar.figures, kNameBytes) + "</tr>\n";
  }
  return markup + "</table>";
}

}  // namespace strait::report::html
