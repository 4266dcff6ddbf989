#include <fmt/core.h>

#include "base/console.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "settings/render.h"

namespace strait::cli {

using settings::Row;
using settings::Settings;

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
  settings::Form form = settings::Form::kText;
  if (arguments.has("markdown")) form = settings::Form::kMarkdown;
  if (arguments.has("json")) form = settings::Form::kJson;
  print(settings::render(settings, rows, form));
  return 0;
}

}  // namespace strait::cli
