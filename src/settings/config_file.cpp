#include "settings/config_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "base/bounded_file.h"
#include "base/error.h"
#include "base/text.h"
#include "settings/settings.h"

namespace strait::settings {
namespace {

// docs/limits.md states these.
constexpr int kMaxNesting = 32;
constexpr size_t kMaxMebibytes = 4;  // of the file, and of all that its $NAMEs stand for
constexpr size_t kMaxEntries = 10'000;

// Windows editors offer UTF-16, and PowerShell's redirection writes it.
std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::wstring wide;
  for (size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto high = static_cast<unsigned char>(bytes[big_endian ? i : i + 1]);
    const auto low = static_cast<unsigned char>(bytes[big_endian ? i + 1 : i]);
    const auto unit = static_cast<wchar_t>(high << 8U | low);
    const bool follows_high_half = !wide.empty() && wide.back() >= 0xd800 && wide.back() < 0xdc00;
    if (unit >= 0xdc00 && unit < 0xe000 && follows_high_half) {
      wide.back() = 0x10000 + (wide.back() - 0xd800) * 0x400 + (unit - 0xdc00);
    } else {
      wide += unit;
    }
  }
  return pugi::as_utf8(wide);
}

std::string decode(std::string text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    text = from_utf16(std::string_view(text).substr(2), text[0] == '\xfe');
  }
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_unbreakable_space = text[i] == '\xc2' && text[i + 1] == '\xa0';
    const bool is_bare_return = text[i] == '\r' && text[i + 1] != '\n';
    plain += is_unbreakable_space ? ' ' : is_bare_return ? '\n' : text[i];
    if (is_unbreakable_space) ++i;
  }
  return plain;
}

bool is_setting_name(std::string_view name) {
  return strip_prefix(name).has_value() || find_row(to_upper(name)) != nullptr;
}

void add_entry(std::vector<ConfigEntry>& entries, ConfigEntry entry) {
  if (entries.size() == kMaxEntries) {
    throw UsageError(fmt::format("{}: more than {} settings.", entry.place, kMaxEntries));
  }
  // A path would end there, and so name another file.
  if (entry.value.find('\0') != std::string::npos) {
    throw UsageError(fmt::format("{}: the value of {} has a NUL byte.", entry.place, entry.name));
  }
  entries.push_back(std::move(entry));
}

class TextParser {
 public:
  explicit TextParser(std::string path) : path_(std::move(path)) {}

  std::vector<ConfigEntry> parse(std::string_view text) {
    for (int number = 1; !text.empty(); ++number) {
      const size_t end = std::min(text.find('\n'), text.size());
      place_ = fmt::format("{}:{}", path_, number);
      parse_line(trim(text.substr(0, end)));
      text.remove_prefix(std::min(end + 1, text.size()));
    }
    return std::move(entries_);
  }

 private:
  static size_t name_length(std::string_view text) {
    const auto* end = std::find_if(text.begin(), text.end(),
                                   [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    return static_cast<size_t>(end - text.begin());
  }

  // A # starts a comment only after a space, so that it can be part of a path.
  [[nodiscard]] std::string_view bare_value(std::string_view text) const {
    if (text.starts_with('"') || text.starts_with('\'')) {
      const size_t close = text.find(text[0], 1);
      const std::string_view rest = close != std::string_view::npos ? trim(text.substr(close + 1)) : "?";
      if (!rest.empty() && rest[0] != '#') {
        throw UsageError(fmt::format("{}: a quoted value must end with its closing quote.", place_));
      }
      return text.substr(1, close - 1);
    }
    if (text.starts_with('#')) return {};
    return trim(text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
  }

  std::string substitute(std::string_view text) {
    std::string result;
    for (size_t dollar = 0; (dollar = text.find('$')) != std::string_view::npos;) {
      result += text.substr(0, dollar);
      text.remove_prefix(dollar + 1);
      // Left as it is, the shell's spelling would end up in a folder's name.
      if (text.starts_with('{')) {
        throw UsageError(fmt::format(
            "{}: ${{NAME}} is not understood. Write $NAME, or $env:NAME for the environment.", place_));
      }
      const bool from_environment = to_lower(text.substr(0, 4)) == "env:";
      if (from_environment) text.remove_prefix(4);
      const std::string name(text.substr(0, name_length(text)));
      // $env{X} and $cfg{X} are path tokens, expanded later.
      if (name.empty() || text.substr(name.size()).starts_with('{')) {
        result += '$';
        continue;
      }
      text.remove_prefix(name.size());
      const auto variable = variables_.find(to_upper(name));
      if (!from_environment && variable == variables_.end()) {
        throw UsageError(
            fmt::format("{0}: ${1} is not defined. For the environment, write $env:{1}.", place_, name));
      }
      const std::string value = from_environment ? environment(name) : variable->second;
      substituted_bytes_ += value.size();
      if (substituted_bytes_ > kMaxMebibytes << 20U) {
        throw UsageError(fmt::format("{}: the variables expand to more than {} MiB.", place_, kMaxMebibytes));
      }
      result += value;
    }
    return result.append(text);
  }

  void parse_line(std::string_view line) {
    if (line.empty() || line[0] == '#') return;
    if (line.starts_with("export ")) line = trim(line.substr(7));
    const size_t equals = line.find('=');
    const std::string name(trim(line.substr(0, equals)));
    if (equals == std::string_view::npos || name.empty() || name.find_first_of(" \t") != std::string::npos) {
      throw UsageError(fmt::format("{}: expected NAME = VALUE, but found '{}'.", place_, line.substr(0, 80)));
    }
    const std::string value = substitute(bare_value(trim(line.substr(equals + 1))));
    if (to_lower(name).starts_with("$env:")) {
      if (++exported_ > kMaxEntries) {
        throw UsageError(fmt::format("{}: more than {} environment variables.", place_, kMaxEntries));
      }
      setenv(name.c_str() + 5, value.c_str(), 1);
      if (strip_prefix(name.substr(5))) add_entry(entries_, {name.substr(5), value, place_});
    } else if (name[0] == '$') {
      variables_[to_upper(name.substr(1))] = value;
    } else {
      variables_[to_upper(name)] = value;
      add_entry(entries_, {name, value, place_});
    }
  }

  std::string path_;
  std::string place_;
  std::map<std::string, std::string> variables_;
  std::vector<ConfigEntry> entries_;
  size_t substituted_bytes_ = 0;
  size_t exported_ = 0;
};

std::string json_text(const nlohmann::json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_array()) return value.is_null() ? "" : value.dump();
  std::vector<std::string> items;
  for (const nlohmann::json& item : value) {
    items.push_back(item.is_string() ? item.get<std::string>() : item.dump());
  }
  return join(items, ",");
}

// Settings are found at any depth, as `"NAME": value` or `"NAME": {"value": value}`.
void collect(const nlohmann::json& node, const std::string& path, std::vector<ConfigEntry>& entries) {
  for (const auto& item : node.items()) {
    const nlohmann::json& value = item.value();
    if (value.is_object() && value.contains("value")) {
      add_entry(entries, {item.key(), json_text(value["value"]), path});
    } else if (value.is_object()) {
      if (item.key() != "metadata") collect(value, path, entries);
    } else if (node.is_object() && is_setting_name(item.key())) {
      add_entry(entries, {item.key(), json_text(value), path});
    }
  }
}

// After parsing, which does not recurse. With a callback, the parser takes the square of a list's length.
void check_nesting(const nlohmann::json& node, int depth, const std::string& path) {
  if (depth > kMaxNesting) throw UsageError(fmt::format("{}: nested more than {} deep.", path, kMaxNesting));
  if (!node.is_structured()) return;
  for (const nlohmann::json& child : node) check_nesting(child, depth + 1, path);
}

std::vector<ConfigEntry> parse_json(const std::string& text, const std::string& path) {
  std::vector<ConfigEntry> entries;
  try {
    const nlohmann::json root = nlohmann::json::parse(text, nullptr, true, true);
    check_nesting(root, 0, path);
    collect(root, path, entries);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    throw UsageError(fmt::format("{}: {}", path, cause.substr(cause.find("] ") + 2)));
  }
  return entries;
}

std::vector<ConfigEntry> parse_xml(const std::string& text, const std::string& path) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) throw UsageError(fmt::format("{}: {} at byte {}.", path, parsed.description(), parsed.offset));
  std::vector<ConfigEntry> entries;
  document.find_node([&](pugi::xml_node node) {
    if (is_setting_name(node.name())) {
      const pugi::xml_node value = node.child("value").empty() ? node : node.child("value");
      add_entry(entries, {node.name(), std::string(trim(value.child_value())), path});
    }
    return false;
  });
  return entries;
}

}  // namespace

std::vector<ConfigEntry> read_config_file(const std::string& path) {
  const std::optional<std::string> bytes = read_bounded_file(path, kMaxMebibytes << 20U);
  if (!bytes && errno == EFBIG) {
    throw UsageError(fmt::format("{}: a config file can have at most {} MiB.", path, kMaxMebibytes));
  }
  if (!bytes) throw UsageError(fmt::format("cannot read the config file {}: {}", path, std::strerror(errno)));
  const std::string text = decode(*bytes);
  if (trim(text).starts_with('{')) return parse_json(text, path);
  if (trim(text).starts_with('<')) return parse_xml(text, path);
  return TextParser(path).parse(text);
}

}  // namespace strait::settings
