#include "settings/render.h"

#include <fmt/core.h>

#include "base/text.h"

namespace strait::settings {
namespace {

std::string replace_all(std::string text, char special, std::string_view with) {
  for (size_t at = 0; (at = text.find(special, at)) != std::string::npos; at += with.size()) {
    text.replace(at, 1, with);
  }
  return text;
}

// A spreadsheet would run a cell that starts like a formula.
std::string csv_cell(const std::string& text) {
  const bool formula = text.find_first_of("=+-@\t\r") == 0 && !parse_number(text);
  return fmt::format("\"{}{}\"", formula ? "'" : "", replace_all(text, '"', "\"\""));
}

std::string config_value(const std::string& text) {
  if (text.find_first_of("#\"'") == std::string::npos && trim(text) == text) return text;
  return fmt::format("{0}{1}{0}", text.find('"') == std::string::npos ? '"' : '\'', text);
}

struct Described {
  Described(const Settings& settings, const Row& row)
      : name(fmt::format("{}{}", prefix_of(settings.flavour()), row.name)),
        value(settings.text(row.key)),
        fallback(row.default_for(settings.flavour())),
        type(type_name(row.type)),
        source(std::array{"default", "config file", "environment",
                          "flag"}[static_cast<size_t>(settings.source(row.key))]),
        flag(row.flag.empty() ? "" : fmt::format("--{}", row.flag)),
        help(row.help) {
    if (row.letter != '\0') flag = fmt::format("-{}, {}", row.letter, flag);
    if (!row.choices.empty()) help += fmt::format(" Choices: {}.", join(split(row.choices, " "), ", "));
  }

  std::string name, value, fallback, type, source, flag, help;
};

std::string render_one(const Described& d, Form form) {
  const auto code = [](const std::string& text) { return text.empty() ? "" : "`" + text + "`"; };
  switch (form) {
    case Form::kText:
      return fmt::format("{} = {}\n    {}{}{}\n    {}\n", d.name, printable(d.value), d.type,
                         d.flag.empty() ? "" : "; " + d.flag,
                         d.source == "default" ? "" : "; set by the " + d.source, d.help);
    case Form::kBrief: return fmt::format("{} = {}\n", d.name, printable(d.value));
    case Form::kMarkdown:
      return fmt::format("| `{}` | {} | {} | {} |\n", d.name, code(d.flag), code(d.fallback),
                         replace_all(d.help, '*', "\\*"));
    case Form::kCsv: return fmt::format("{},{},{},{}\n", d.name, csv_cell(d.value), d.type, csv_cell(d.help));
    // A default is left as a comment, because some depend on other settings for as long as they are not set.
    case Form::kConfig:
      return fmt::format("# {}\n{}{} = {}\n\n", d.help, d.source == "default" ? "# " : "", d.name,
                         config_value(d.value));
    default: break;
  }
  return fmt::format("  <{0}><value>{1}</value></{0}>\n", d.name,
                     replace_all(replace_all(d.value, '&', "&amp;"), '<', "&lt;"));
}

std::string list_json(const Settings& settings, std::span<const Row> rows) {
  const auto write = [&](json::Writer& out, const Row& row) {
    const Described d(settings, row);
    out.item({{"name", d.name},
              {"value", d.value},
              {"default", d.fallback},
              {"source", d.source},
              {"type", d.type},
              {"flag", d.flag},
              {"help", d.help}});
  };
  return json::text({{"settings", json::lines(rows, write)}}) + "\n";
}

auto config_object(const Settings& settings, std::span<const Row> rows) {
  return json::object([&settings, rows](json::Writer& out) {
    for (const Row& row : rows) {
      const Described d(settings, row);
      out.member_lines({{d.name, {{"value", d.value}}}});
    }
  });
}

std::string config_json(json::Members members) {
  return json::text({{"rocprofiler-systems", members}}) + "\n";
}

}  // namespace

std::string render(const Settings& settings, std::span<const Row> rows, Form form) {
  if (form == Form::kJson) return list_json(settings, rows);
  if (form == Form::kConfigJson) return config_json({{"settings", config_object(settings, rows)}});
  std::string items;
  for (const Row& row : rows) items += render_one(Described(settings, row), form);
  switch (form) {
    case Form::kConfigXml: return "<settings>\n" + items + "</settings>\n";
    case Form::kMarkdown: return "| Setting | Flag | Default | Meaning |\n|---|---|---|---|\n" + items;
    case Form::kCsv: return "name,value,type,description\n" + items;
    default: return items;
  }
}

std::string render_with_metadata(const Settings& settings, const json::Value& metadata) {
  return config_json({{"metadata", metadata}, {"settings", config_object(settings, table())}});
}

}  // namespace strait::settings
