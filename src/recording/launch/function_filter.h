// The two settings that permit and reject the functions of a layer.
#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "base/text.h"
#include "settings/settings.h"

namespace strait::launch {

struct FunctionFilter {
  settings::Key permitted;
  settings::Key rejected;
  bool (*matches)(const std::string& lower_case_word, size_t function);
  // These three serve the warning about a word that matches nothing.
  const char* noun;
  const char* prefix;                   // that a word may leave out
  std::vector<std::string> (*names)();  // of the functions and their categories

  // `skipped` has a 1 for each function that is not traced by default, and a 0 for each other. So has the
  // result.
  std::string apply(std::string skipped, const settings::Settings& settings,
                    std::vector<std::string>& warnings) const {
    if (!settings.list(permitted).empty()) skipped.assign(skipped.size(), '1');
    for (const settings::Key list : {permitted, rejected}) {
      for (const std::string& word : settings.list(list)) {
        const std::string lower = to_lower(word);
        bool is_known = false;
        for (size_t function = 0; function < skipped.size(); ++function) {
          if (!matches(lower, function)) continue;
          skipped[function] = list == permitted ? '0' : '1';
          is_known = true;
        }
        if (is_known) continue;
        const std::string hint = suggestion(word, names());
        warnings.push_back(fmt::format("{}: '{}' names no traced {}.{}", settings.name(list), word, noun,
                                       hint.empty() ? suggestion(prefix + word, names()) : hint));
      }
    }
    return skipped;
  }
};

}  // namespace strait::launch
