#include <fmt/core.h>

#include <algorithm>

#include "base/console.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/arguments.h"

namespace strait::cli {
namespace {

using settings::Row;
using settings::Settings;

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
      : name(fmt::format("{}{}", settings::prefix_of(settings.flavour()), row.name)),
        value(settings.text(row.key)),
        fallback(row.default_for(settings.flavour())),
        type(settings::type_name(row.type)),
        source(std::array{"default", "config file", "environment",
                          "flag"}[static_cast<size_t>(settings.source(row.key))]),
        flag(row.flag.empty() ? "" : fmt::format("--{}", row.flag)),
        help(row.help) {
    if (row.letter != '\0') flag = fmt::format("-{}, {}", row.letter, flag);
    if (!row.choices.empty()) help += fmt::format(" Choices: {}.", join(split(row.choices, " "), ", "));
  }

  std::string name, value, fallback, type, source, flag, help;
};

std::string render_one(const Described& d, SettingsForm form) {
  const auto code = [](const std::string& text) { return text.empty() ? "" : "`" + text + "`"; };
  switch (form) {
    case SettingsForm::kText:
      return fmt::format("{} = {}\n    {}{}{}\n    {}\n", d.name, printable(d.value), d.type,
                         d.flag.empty() ? "" : "; " + d.flag,
                         d.source == "default" ? "" : "; set by the " + d.source, d.help);
    case SettingsForm::kBrief: return fmt::format("{} = {}\n", d.name, printable(d.value));
    case SettingsForm::kJson:
      return fmt::format(
          R"(  {{"name": "{}", "value": {}, "default": {}, "source": "{}", "type": "{}", "flag": "{}", "help": {}}})",
          d.name, json_string(d.value), json_string(d.fallback), d.source, d.type, d.flag,
          json_string(d.help));
    case SettingsForm::kMarkdown:
      return fmt::format("| `{}` | {} | {} | {} |\n", d.name, code(d.flag), code(d.fallback),
                         replace_all(d.help, '*', "\\*"));
    case SettingsForm::kCsv:
      return fmt::format("{},{},{},{}\n", d.name, csv_cell(d.value), d.type, csv_cell(d.help));
    // A default is left as a comment, because some depend on other settings for as long as they are not set.
    case SettingsForm::kConfig:
      return fmt::format("# {}\n{}{} = {}\n\n", d.help, d.source == "default" ? "# " : "", d.name,
                         config_value(d.value));
    case SettingsForm::kConfigJson:
      return fmt::format(R"(  "{}": {{"value": {}}})", d.name, json_string(d.value));
    case SettingsForm::kConfigXml: break;
  }
  return fmt::format("  <{0}><value>{1}</value></{0}>\n", d.name,
                     replace_all(replace_all(d.value, '&', "&amp;"), '<', "&lt;"));
}

}  // namespace

std::string render_settings(const Settings& settings, std::span<const Row> rows, SettingsForm form) {
  std::vector<std::string> items;
  for (const Row& row : rows) items.push_back(render_one(Described(settings, row), form));
  switch (form) {
    case SettingsForm::kJson: return "{\"settings\": [\n" + join(items, ",\n") + "\n]}\n";
    case SettingsForm::kConfigJson:
      return "{\"rocprofiler-systems\": {\"settings\": {\n" + join(items, ",\n") + "\n}}}\n";
    case SettingsForm::kConfigXml: return "<settings>\n" + join(items, "") + "</settings>\n";
    case SettingsForm::kMarkdown:
      return "| Setting | Flag | Default | Meaning |\n|---|---|---|---|\n" + join(items, "");
    case SettingsForm::kCsv: return "name,value,type,description\n" + join(items, "");
    default: return join(items, "");
  }
}

int list_settings(Words words) {
  const Arguments arguments(
      words,
      "strait settings [WORD] [--json]\n\n"
      "Lists the settings, or those with WORD in their name, and the values now in force.",
      {{"json", '\0', "", "as JSON"},
       {"markdown", '\0', "", "as the table of the reference page"},
       {"config", 'c', "FILES", "read these config files"}});
  Settings settings(settings::Flavour::kStrait);
  if (arguments.has("config")) {
    settings.set(settings::Key::kConfigFile, arguments.value("config"), settings::Source::kFlag, "--config");
  }
  settings.read_environment();
  settings.read_config_files();
  for (const std::string& warning : settings.warnings()) Console().warning(warning);

  const std::string word = join(arguments.operands(0, 1), "");
  const std::string wanted = settings::strip_prefix(word).value_or(to_upper(word));
  std::vector<Row> rows;
  std::vector<std::string> names;
  for (const Row& row : settings::table()) {
    names.emplace_back(row.name);
    if (row.name.find(wanted) != std::string_view::npos) rows.push_back(row);
  }
  if (rows.empty()) {
    throw UsageError(fmt::format("no setting has '{}' in its name.{}", word, suggestion(wanted, names)));
  }
  SettingsForm form = SettingsForm::kText;
  if (arguments.has("markdown")) form = SettingsForm::kMarkdown;
  if (arguments.has("json")) form = SettingsForm::kJson;
  print(render_settings(settings, rows, form));
  return 0;
}

}  // namespace strait::cli
