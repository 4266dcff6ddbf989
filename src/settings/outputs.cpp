#include "settings/outputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "settings/sampling.h"

namespace strait::settings {
namespace {

const std::array<std::string, 3> kComponents{"wall_clock", "cpu_clock", "peak_rss"};

bool is_component(const std::string& name) {
  return std::find(kComponents.begin(), kComponents.end(), name) != kComponents.end();
}

// Whether each choice of OUTPUT_FORMAT is wanted.
using Wanted = std::map<std::string, bool>;

// Applies the switches that were set at `weakest` or above.
void apply_switches(const Settings& settings, Source weakest, Wanted& wanted) {
  const auto counts = [&](Key key) { return settings.source(key) >= weakest; };
  if (counts(Key::kTrace)) wanted["perfetto"] = settings.is_on(Key::kTrace);
  if (counts(Key::kUseRocpd)) wanted["rocpd"] = settings.is_on(Key::kUseRocpd);
  const bool flat_flag =
      settings.source(Key::kFlatProfile) == Source::kFlag && settings.is_on(Key::kFlatProfile);
  if (counts(Key::kProfile) || flat_flag) {
    const bool unset = settings.source(Key::kProfile) == Source::kDefault;
    const bool instead_of_trace = unset && !settings.is_on(Key::kTrace);
    const bool profile = flat_flag || instead_of_trace || settings.is_on(Key::kProfile);
    wanted["text"] = profile && settings.is_on(Key::kTextOutput);
    wanted["json"] = profile && settings.is_on(Key::kJsonOutput);
  }
  const std::vector<std::string> forms = settings.list(Key::kProfileFormat);
  if (counts(Key::kProfileFormat) && !forms.empty()) {
    wanted["text"] = std::find(forms.begin(), forms.end(), "text") != forms.end();
    wanted["json"] = std::find(forms.begin(), forms.end(), "json") != forms.end();
  }
}

}  // namespace

std::string format_name(const std::string& word) {
  if (word == "pftrace" || word == "proto") return "perfetto";
  return word == "txt" ? "text" : word;
}

Outputs chosen_outputs(const Settings& settings) {
  Outputs outputs{.summary = false};
  for (const std::string& name : settings.list(Key::kOutputFormat)) {
    outputs.summary |= name != "raw";
    if (name != "raw" && name != "summary") outputs.formats.push_back(format_name(name));
  }
  return outputs;
}

void settle_outputs(Settings& settings) {
  const bool listed = !settings.list(Key::kOutputFormat).empty();
  const Source list_source = listed ? settings.source(Key::kOutputFormat) : Source::kDefault;
  const Outputs named = listed ? chosen_outputs(settings) : Outputs{};
  Wanted wanted{{"folded", !listed && asks_for_samples(settings)}};
  for (const std::string& name : named.formats) wanted[name] = true;
  if (list_source == Source::kFlag) {
    for (const Key key : {Key::kTrace, Key::kProfile, Key::kFlatProfile, Key::kProfileFormat}) {
      if (settings.source(key) != Source::kFlag) continue;
      throw UsageError(fmt::format(
          "--output-format cannot be used with {}. List every output in --output-format{}.",
          settings.name(key), key == Key::kFlatProfile ? ", and set STRAIT_FLAT_PROFILE=ON" : ""));
    }
    wanted["rocpd"] |= settings.source(Key::kUseRocpd) == Source::kFlag && settings.is_on(Key::kUseRocpd);
  } else {
    apply_switches(settings, listed ? static_cast<Source>(static_cast<int>(list_source) + 1) : list_source,
                   wanted);
  }
#if STRAIT_HIPFILE_SUPPORT
  // The users of rocprof-sys look for hipFile's counters in its database.
  if (!listed && settings.flavour() == Flavour::kRocm && settings.is_on(Key::kUseStorage) &&
      settings.source(Key::kUseRocpd) == Source::kDefault) {
    wanted["rocpd"] = true;
  }
#endif

  std::string formats = named.summary ? "summary" : "raw";
  for (const std::string& name : split(row_of(Key::kOutputFormat).choices, " ")) {
    if (wanted[name]) formats += "," + name;
  }
  settings.derive(Key::kOutputFormat, formats);

  for (const std::string& name : settings.list(Key::kComponents)) {
    // Sampling adds these by itself.
    if (is_component(to_lower(name)) || is_listed("sampling_wall_clock sampling_cpu_clock", to_lower(name))) {
      continue;
    }
    if (const std::optional<std::string> meant = closest(name, kComponents)) {
      throw UsageError(fmt::format("{}: '{}' is not a component. Did you mean {}?",
                                   settings.name(Key::kComponents), name, *meant));
    }
    settings.note_unsupported("the component " + name);
  }
}

std::vector<std::string> chosen_components(const Settings& settings) {
  std::vector<std::string> chosen;
  for (const std::string& name : split_list(to_lower(settings.text(Key::kComponents)))) {
    if (is_component(name) && std::find(chosen.begin(), chosen.end(), name) == chosen.end()) {
      chosen.push_back(name);
    }
  }
  if (chosen.empty()) chosen.push_back(kComponents[0]);
  return chosen;
}

}  // namespace strait::settings
