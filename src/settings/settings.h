// This folder turns flags, the environment and config files into checked values. To add a setting, give it a
// Key in table.h and a row in table.cpp, in the same order, and renew docs/settings.md.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "settings/table.h"

namespace strait::settings {

// A later source beats an earlier one.
enum class Source : uint8_t { kDefault, kConfigFile, kEnvironment, kFlag };

// The values in force. Each was checked when it was set, so reading one cannot fail.
class Settings {
 public:
  explicit Settings(Flavour flavour);

  // Throws UsageError for a bad value. `origin` says where the user wrote it.
  void set(Key key, std::string_view value, Source source, std::string_view origin);
  // `name` has either prefix, or none. A name that is not a setting adds a warning.
  void set_by_name(std::string_view name, std::string_view value, Source source, std::string_view origin);
  // Replaces a value with one worked out from other settings, and keeps its source.
  void derive(Key key, std::string value) { values_[static_cast<size_t>(key)].text = std::move(value); }
  void note_unsupported(const std::string& name);
  void add_warning(std::string text) { warnings_.push_back(std::move(text)); }

  void read_environment();
  // The files of CONFIG_FILE, or else those in the home folder.
  void read_config_files();

  [[nodiscard]] Flavour flavour() const { return flavour_; }
  [[nodiscard]] Source source(Key key) const { return values_[static_cast<size_t>(key)].source; }
  [[nodiscard]] const std::string& text(Key key) const { return values_[static_cast<size_t>(key)].text; }
  [[nodiscard]] bool is_on(Key key) const { return text(key) == "true"; }
  [[nodiscard]] double number(Key key) const;
  [[nodiscard]] uint64_t size_bytes(Key key) const;
  [[nodiscard]] std::vector<std::string> list(Key key) const;
  // The name under which the user is likeliest to know the setting.
  [[nodiscard]] std::string name(Key key) const;

  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  struct Value {
    std::string text;
    Source source = Source::kDefault;
  };

  Flavour flavour_;
  std::array<Value, kKeyCount> values_;
  std::vector<std::string> warnings_;
  std::vector<std::string> unsupported_;
};

std::optional<bool> parse_bool(std::string_view text);
std::vector<std::string> split_list(std::string_view text);
// "STRAIT_TRACE" and "rocprofsys_trace" give "TRACE"; a name with neither prefix gives nothing.
std::optional<std::string> strip_prefix(std::string_view name);

}  // namespace strait::settings
