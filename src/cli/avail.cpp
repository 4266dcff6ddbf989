// rocprof-sys-avail: the settings table, asked for the way rocprofiler-systems users know.
#include <fmt/core.h>
#include <regex.h>

#include <set>

#include "base/console.h"
#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "settings/render.h"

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

constexpr std::string_view kPathTokens =
    "%tag% %argv% %argt% %args% %argN% %tag_hash% %argv_hash% %argt_hash% %args_hash% %argN_hash% "
    "%pid% %ppid% %pgid% %psid% %psize% %job% %rank% %size% %nid% %launch_time% %env{NAME}% "
    "%cfg{NAME}% $env{NAME} $cfg{NAME} %m %p %j %r %s";

settings::Form config_form(const std::string& name) {
  if (name == "txt") return settings::Form::kConfig;
  if (name == "json") return settings::Form::kConfigJson;
  if (name == "xml") return settings::Form::kConfigXml;
  throw UsageError(fmt::format("--config-format: '{}' is not one of txt, json, xml.", name));
}

settings::Form listing_form(const Arguments& arguments) {
  if (arguments.has("markdown")) return settings::Form::kMarkdown;
  if (arguments.has("csv")) return settings::Form::kCsv;
  return arguments.has("all") || arguments.has("description") ? settings::Form::kText
                                                              : settings::Form::kBrief;
}

void list(const Arguments& arguments, const settings::Settings& settings,
          std::span<const settings::Row> rows) {
  const bool all = arguments.has("all");
  const bool asked_for_others = arguments.has("components") || arguments.has("hw-counters");
  if (all || arguments.has("components")) print("wall_clock\ncpu_clock\npeak_rss\n");
  if (arguments.has("hw-counters")) Console().info(0, "no hardware counters are available");
  if (all || arguments.has("settings") || !asked_for_others) {
    print(settings::render(settings, rows, listing_form(arguments)));
  }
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
  if (forms.empty()) {
    const bool named_by_form = path.extension() == ".json" || path.extension() == ".xml";
    forms = {named_by_form ? path.extension().string().substr(1) : "txt"};
  }
  for (const std::string& form : forms) {
    const std::string text = settings::render(settings, rows, config_form(form));
    if (!named_in_full) path.replace_extension(form == "txt" ? "cfg" : form);
    // A config file is made to be edited, so not even one of Strait's is replaced unasked.
    if (fs::is_regular_file(path) && !arguments.has("force")) {
      throw Error(path.string() + " exists. Add --force to replace it.");
    }
    write_output(path, text);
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
        matches(arguments.value("filter"), fmt::format("ROCPROFSYS_{}", row.name))) {
      rows.push_back(row);
    }
  }

  if (arguments.has("generate-config")) {
    generate_configs(arguments, settings, rows);
  } else if (arguments.has("list-categories")) {
    for (const std::string& category : categories) print(category + "\n");
  } else if (arguments.has("list-keys")) {
    print(join(split(kPathTokens, " "), "\n") + "\n");
  } else {
    list(arguments, settings, rows);
  }
  return 0;
}

}  // namespace strait::cli
