#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/focus.h"
#include "reading/outputs/outputs.h"
#include "settings/outputs.h"

namespace strait::cli {
namespace {

using settings::Key;

const outputs::Format* read_format(const Arguments& arguments) {
  const std::string word = to_lower(arguments.given("format").value_or("perfetto"));
  if (const outputs::Format* format = outputs::find_format(word)) return format;
  std::vector<std::string> names;
  for (const outputs::Format& format : outputs::formats()) names.emplace_back(format.name);
  throw UsageError(
      fmt::format("--format: '{}' is not one of {}.{}", word, join(names, ", "), suggestion(word, names)));
}

settings::Settings read_choices(const Arguments& arguments) {
  settings::Settings chosen(settings::Flavour::kStrait);
  chosen.read_environment();
  chosen.read_config_files();
  if (arguments.has("components")) {
    chosen.set(Key::kComponents, arguments.value("components"), settings::Source::kFlag, "--components");
  }
  settings::settle_outputs(chosen);
  return chosen;
}

settings::RankList read_ranks(const Arguments& arguments) {
  if (arguments.has("ranks") && trim(arguments.value("ranks")).empty()) {
    throw UsageError("--ranks needs a list, such as 0-3,8.");
  }
  try {
    return settings::RankList::parse(arguments.value("ranks"));
  } catch (const Error& error) {
    throw UsageError(fmt::format("--ranks: {}", error.what()));
  }
}

}  // namespace

int export_recording(Words words) {
  const Arguments arguments(
      words,
      "strait export DIR --format FORMAT [-o PATH]\n\nWrites the ranks of a recording into one file, or one "
      "OTF2 archive.",
      {{"format", 'f', "FORMAT",
        "perfetto (the default), rocpd, otf2, folded stacks, or a timemory profile as text or json"},
       {"output", 'o', "PATH", "the file, or a folder for it; the default is DIR"},
       {"force", '\0', "", "replace a file that is no earlier export in this format"},
       {"ranks", '\0', "LIST", "only these ranks, such as 0-3,8"},
       kFromOption,
       kToOption,
       kStepsOption,
       {"flat", '\0', "", "a profile by function instead of a call tree"},
       {"components", '\0', "LIST", "of wall_clock, cpu_clock and peak_rss; the default is those measured"}});
  const settings::Settings chosen = read_choices(arguments);
  outputs::export_recording({.format = read_format(arguments),
                             .focus = read_focus(arguments),
                             .ranks = read_ranks(arguments),
                             .recording = arguments.operands(1, 1)[0],
                             .output = arguments.value("output"),
                             .options = {.is_flat = arguments.has("flat") || chosen.is_on(Key::kFlatProfile),
                                         .forces = arguments.has("force")}},
                            chosen);
  return 0;
}

}  // namespace strait::cli
