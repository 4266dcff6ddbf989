#include "settings/settings.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "settings/config_file.h"
#include "settings/rank_filter.h"
#include "settings/unsupported.h"

namespace strait::settings {
namespace {

template <class Range>
bool contains(const Range& range, std::string_view word) {
  return std::find(range.begin(), range.end(), word) != range.end();
}

void check_choice(const Row& row, const std::string& word) {
  const std::vector<std::string> choices = split(row.choices, " ");
  if (contains(choices, word)) return;
  throw Error(fmt::format("'{}' is not one of {}.{}", word, join(choices, ", "), suggestion(word, choices)));
}

// No shell does this for a config file, or after `--output=`.
std::string expand_home(std::string_view path) {
  const bool in_home = (path == "~" || path.starts_with("~/")) && !environment("HOME").empty();
  return in_home ? environment("HOME").append(path.substr(1)) : std::string(path);
}

// Of rocprof-sys's LOG_LEVEL.
const char* verbosity_of(const std::string& level) {
  if (level.empty()) return "";
  if (is_listed("error critical off", level)) return "-1";
  return level == "trace" ? "2" : level == "debug" ? "1" : "0";
}

// Returns the value in the one spelling that the getters read.
std::string normalise(const Row& row, std::string_view value) {
  const auto require = [&](bool valid, std::string_view expected) {
    if (!valid) throw Error(fmt::format("'{}' is not {}.", value, expected));
  };
  switch (row.type) {
    case Type::kBool:
      if (const std::optional<int64_t> number = parse_integer(value)) return *number != 0 ? "true" : "false";
      require(parse_bool(value).has_value(), "ON or OFF");
      return parse_bool(value).value_or(false) ? "true" : "false";
    case Type::kInteger: require(parse_integer(value).has_value(), "a whole number"); break;
    case Type::kSeconds:
      if (row.fallback == "0") {
        require(parse_number(value).has_value(), "a number of seconds");
        // rocprof-sys writes a delay or a duration that is not set as a negative one.
        if (parse_number(value).value_or(0) <= 0) return "0";
      }
      require(parse_number(value).value_or(0) > 0, "a number of seconds above 0");
      break;
    case Type::kHertz:
      if (value.starts_with('+')) value.remove_prefix(1);
      require(parse_number(value).has_value(), "a number of samples in a second");
      break;
    case Type::kSize: require(parse_size(value).has_value(), "a size such as 500M or 2G"); break;
    case Type::kRanks: RankList::parse(value); break;
    case Type::kChoice: check_choice(row, to_lower(trim(value))); return to_lower(trim(value));
    case Type::kList:
      if (row.choices.empty()) break;
      for (const std::string& word : split_list(to_lower(value))) check_choice(row, word);
      return to_lower(trim(value));
    case Type::kText: return std::string(value);
    case Type::kPath: return expand_home(value);
  }
  return std::string(trim(value));
}

}  // namespace

std::optional<bool> parse_bool(std::string_view text) {
  const std::string word = to_lower(trim(text));
  if (contains(std::array{"on", "true", "yes", "y", "t", "1"}, word)) return true;
  if (contains(std::array{"off", "false", "no", "n", "f", "0"}, word)) return false;
  return std::nullopt;
}

std::vector<std::string> split_list(std::string_view text) { return split(text, ",; \t"); }

std::optional<std::string> strip_prefix(std::string_view name) {
  const std::string upper = to_upper(name);
  for (const Flavour flavour : {Flavour::kStrait, Flavour::kRocm}) {
    if (upper.starts_with(prefix_of(flavour))) return upper.substr(prefix_of(flavour).size());
  }
  return std::nullopt;
}

Settings::Settings(Flavour flavour) : flavour_(flavour) {
  for (const Row& row : table()) values_[static_cast<size_t>(row.key)].text = row.default_for(flavour);
}

void Settings::set(Key key, std::string_view value, Source source, std::string_view origin) {
  const Row& row = row_of(key);
  // `export X=` is how scripts unset things. Only where the default is empty is empty a value of its own.
  // An empty flag is a mistake, except that rocprof-sys allows it for what concerns GPUs.
  const bool may_be_empty = source != Source::kFlag || row.category == "gpu" || row.category == "storage";
  if (trim(value).empty() && !row.fallback.empty() && may_be_empty) return;
  try {
    if (trim(value).empty() && !row.fallback.empty()) throw Error("the value is empty.");
    Value checked{normalise(row, value), source};
    if (source >= this->source(key)) values_[static_cast<size_t>(key)] = std::move(checked);
  } catch (const Error& error) {
    throw UsageError(fmt::format("{}: {}", origin, error.what()));
  }
}

void Settings::set_by_name(std::string_view name, std::string_view value, Source source,
                           std::string_view origin) {
  const std::string bare = strip_prefix(name).value_or(to_upper(name));
  if (const Row* row = find_row(bare)) {
    set(row->key, value, source, origin);
    return;
  }
  if (bare == "LOG_LEVEL") return set(Key::kVerbose, verbosity_of(to_lower(trim(value))), source, origin);
  const std::string prefix = to_upper(name.substr(0, name.size() - bare.size()));
  std::vector<std::string> names(unsupported_settings().begin(), unsupported_settings().end());
  const bool known_to_rocm = contains(names, bare);
  for (const Row& row : table()) names.emplace(names.begin(), row.name);
  const std::optional<std::string> meant = known_to_rocm ? std::nullopt : closest(bare, names);
  if (known_to_rocm || (!meant && prefix == prefix_of(Flavour::kRocm))) {
    note_unsupported(prefix + bare);
  } else {
    add_warning(
        fmt::format("{} is not a setting, and is ignored. {}", origin,
                    meant ? "Did you mean " + prefix + *meant + "?" : "`strait settings` lists them."));
  }
}

void Settings::note_unsupported(const std::string& name) {
  if (!contains(unsupported_, name)) unsupported_.push_back(name);
}

void Settings::read_environment() {
  // STRAIT_ comes last, so that it wins.
  for (const Flavour flavour : {Flavour::kRocm, Flavour::kStrait}) {
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view variable = *entry;
      const size_t equals = variable.find('=');
      if (!variable.starts_with(prefix_of(flavour)) || equals == std::string_view::npos) continue;
      const std::string_view name = variable.substr(0, equals);
      // Environment modules set such a variable to say where a package is installed.
      if (name.substr(prefix_of(flavour).size()) == "ROOT") continue;
      set_by_name(name, variable.substr(equals + 1), Source::kEnvironment, name);
    }
  }
}

void Settings::read_config_files() {
  std::vector<std::string> files = split(text(Key::kConfigFile), ":");
  if (source(Key::kConfigFile) == Source::kDefault && !environment("HOME").empty()) {
    for (const char* name : {".rocprof-sys.cfg", ".rocprof-sys.json", ".strait.cfg"}) {
      const fs::path path = fs::path(environment("HOME")) / name;
      if (path_exists(path)) files.push_back(path);
    }
  }
  for (const std::string& file : files) {
    for (const ConfigEntry& entry : read_config_file(file)) {
      set_by_name(entry.name, entry.value, Source::kConfigFile,
                  fmt::format("{}: {}", entry.place, entry.name));
    }
  }
}

double Settings::number(Key key) const { return parse_number(text(key)).value_or(0); }

uint64_t Settings::size_bytes(Key key) const { return parse_size(text(key)).value_or(0); }

std::vector<std::string> Settings::list(Key key) const { return split_list(text(key)); }

std::string Settings::name(Key key) const {
  const Row& row = row_of(key);
  if (source(key) == Source::kFlag && !row.flag.empty()) return fmt::format("--{}", row.flag);
  return fmt::format("{}{}", prefix_of(flavour_), row.name);
}

std::vector<std::string> Settings::warnings() const {
  std::vector<std::string> all = warnings_;
  if (!unsupported_.empty()) {
    all.push_back(fmt::format("not supported by Strait, and ignored: {}", join(unsupported_, ", ")));
  }
  return all;
}

}  // namespace strait::settings
