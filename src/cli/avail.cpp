// rocprof-sys-avail: the settings table, asked for the way rocprofiler-systems users know.
#include <fmt/core.h>
#include <regex.h>

#include <set>

#include "base/console.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/arguments.h"

namespace strait::cli {
namespace {

bool matches(const std::string& pattern, const std::string& text) {
  regex_t compiled;
  if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) {
    throw UsageError(fmt::format("--filter: '{}' is not a regular expression.", pattern));
  }
  const bool found = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return found;
}

void generate_configs(const Arguments& arguments, const settings::Settings& settings,
                      std::vector<settings::Row> rows) {
  // A file that named these would fix what otherwise follows from other settings, or include itself.
  std::erase_if(rows, [&](const settings::Row& row) {
    return row.key == settings::Key::kConfigFile ||
           (row.key == settings::Key::kProfile && settings.source(row.key) == settings::Source::kDefault);
  });
  fs::path path = arguments.value("generate-config");
  std::vector<std::string> forms = settings::split_list(to_lower(arguments.value("config-format")));
  const bool named_in_full = forms.size() <= 1 && path.has_extension();
  if (forms.empty())
    forms = {path.extension() == ".json" ? "json" : path.extension() == ".xml" ? "xml" : "txt"};
  for (const std::string& form : forms) {
    if (form != "txt" && form != "json" && form != "xml")
      throw UsageError(fmt::format("--config-format: '{}' is not one of txt, json, xml.", form));
    if (!named_in_full) path.replace_extension(form == "txt" ? "cfg" : form);
    if (path_exists(path) && !arguments.has("force"))
      throw Error(path.string() + " exists. Add --force to replace it.");
    write_file(path, render_settings(settings, rows,
                                     form == "txt"    ? SettingsForm::kConfig
                                     : form == "json" ? SettingsForm::kConfigJson
                                                      : SettingsForm::kConfigXml));
    Console().info(0, "wrote " + path.string());
  }
}

}  // namespace

int avail(Words words) {
  const Arguments arguments(
      words, "rocprof-sys-avail [options]\n\nLists Strait's settings under their ROCPROFSYS_ names.",
      {{"settings", 'S', "", "list the settings (the default)"},
       {"components", 'C', "", "list the profile components"},
       {"hw-counters", 'H', "", "list the hardware counters"},
       {"all", 'a', "", "all of these, with descriptions"},
       {"description", 'd', "", "add descriptions"},
       {"brief", 'b', "", "names and values only (the default)"},
       {"filter", 'r', "REGEX", "only the settings that match"},
       {"generate-config", 'G', "FILE", "write a config file"},
       {"config-format", 'F', "FORMAT...", "txt, json or xml"},
       {"force", '\0', "", "replace an existing config file"},
       {"list-keys", '\0', "", "list the path tokens"},
       {"list-categories", '\0', "", "list the categories of settings"},
       {"markdown", '\0', "", "as a Markdown table"},
       {"csv", '\0', "", "as CSV"}});
  static_cast<void>(arguments.operands(0, 0));
  settings::Settings settings(settings::Flavour::kRocm);
  settings.read_environment();
  settings.read_config_files();
  std::vector<settings::Row> rows;
  std::set<std::string> categories;
  for (const settings::Row& row : settings::table()) {
    categories.emplace(row.category);
    if (!arguments.has("filter") ||
        matches(arguments.value("filter"), fmt::format("ROCPROFSYS_{}", row.name)))
      rows.push_back(row);
  }

  const bool all = arguments.has("all");
  if (arguments.has("generate-config")) {
    generate_configs(arguments, settings, rows);
  } else if (arguments.has("list-categories")) {
    for (const std::string& category : categories) print(category + "\n");
  } else if (arguments.has("list-keys")) {
    print(
        "%tag%\n%argv%\n%argt%\n%args%\n%argN%\n%tag_hash%\n%argv_hash%\n%argt_hash%\n%args_hash%\n%argN_"
        "hash%\n%pid%\n%ppid%\n"
        "%pgid%\n%psid%\n%psize%\n%job%\n%rank%\n%size%\n%nid%\n%launch_time%\n%env{NAME}%\n%cfg{NAME}%\n$"
        "env{NAME}\n"
        "$cfg{NAME}\n%m\n%p\n%j\n%r\n%s\n");
  } else {
    if (all || arguments.has("components")) print("wall_clock\ncpu_clock\npeak_rss\n");
    if (arguments.has("hw-counters")) Console().info(0, "no hardware counters are available");
    if (all || arguments.has("settings") || !(arguments.has("components") || arguments.has("hw-counters"))) {
      const bool described = all || arguments.has("description");
      print(render_settings(settings, rows,
                            arguments.has("markdown") ? SettingsForm::kMarkdown
                            : arguments.has("csv")    ? SettingsForm::kCsv
                            : described               ? SettingsForm::kText
                                                      : SettingsForm::kBrief));
    }
  }
  return 0;
}

}  // namespace strait::cli
