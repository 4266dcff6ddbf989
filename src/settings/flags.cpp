#include "settings/flags.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "settings/outputs.h"
#include "settings/presets.h"
#include "settings/rank_filter.h"
#include "settings/sampling.h"
#include "settings/unsupported.h"

namespace strait::settings {
namespace {

bool is_flag(std::string_view word) { return word.size() > 1 && word[0] == '-' && !parse_integer(word); }

const Row* row_for_flag(std::string_view flag) {
  for (const Row& row : table()) {
    if (flag.starts_with("--") ? flag.substr(2) == row.flag : flag.size() == 2 && flag[1] == row.letter) {
      return &row;
    }
  }
  return nullptr;
}

class FlagReader {
 public:
  FlagReader(std::span<const std::string> arguments, Settings& settings)
      : rest_(arguments), settings_(settings) {}

  CommandLine read() {
    CommandLine line;
    while (!rest_.empty() && is_flag(rest_[0]) && rest_[0] != "--") {
      const std::string word = take();
      if (word == "-h" || word == "--help" || word.starts_with("--help=")) {
        line.wants_help = true;
      } else {
        read_flag(word);
      }
    }
    for (int i = 0; i < 2 && !rest_.empty() && rest_[0] == "--"; ++i) take();
    line.command.assign(rest_.begin(), rest_.end());
    return line;
  }

 private:
  std::string take() {
    const std::string& word = rest_[0];
    rest_ = rest_.subspan(1);
    return word;
  }

  // An optional value is never the last word, which has to be the program.
  [[nodiscard]] bool value_may_follow() const { return rest_.size() > 1 && !is_flag(rest_[0]); }

  [[nodiscard]] bool separator_follows() const {
    return std::find(rest_.begin(), rest_.end(), "--") != rest_.end();
  }

  std::string take_required(const std::string& flag) {
    if (rest_.empty() || is_flag(rest_[0])) throw UsageError(flag + " needs a value.");
    return take();
  }

  [[nodiscard]] bool choices_follow(const Row& row) const {
    const std::vector<std::string> words = split_list(to_lower(rest_[0]));
    return !words.empty() && std::all_of(words.begin(), words.end(), [&](const std::string& word) {
      return is_listed(row.choices, word);
    });
  }

  // Without a separator, any other word is the program.
  [[nodiscard]] bool gpus_follow() const {
    return value_may_follow() && (separator_follows() || is_listed("all none", to_lower(rest_[0])) ||
                                  rest_[0].find_first_not_of("0123456789,-") == std::string::npos);
  }

  std::string take_value(const Row& row, const std::string& flag) {
    if (row.type == Type::kBool) return value_may_follow() && parse_bool(rest_[0]) ? take() : "true";
    if (row.key == Key::kVerbose) return !rest_.empty() && parse_integer(rest_[0]) ? take() : "1";
    if (row.key == Key::kSampledGpus && !gpus_follow()) return "all";
    std::string value = take_required(flag);
    while (row.type == Type::kList && value_may_follow() && choices_follow(row)) value += "," + take();
    while (row.key == Key::kSampledGpus && gpus_follow()) value += "," + take();
    // rocprof-sys-run -o PATH PREFIX -- ...
    if (row.key == Key::kOutputPath && settings_.flavour() == Flavour::kRocm && value_may_follow() &&
        is_flag(rest_[1]) && separator_follows()) {
      settings_.set(Key::kOutputPrefix, take(), Source::kFlag, flag);
    }
    return value;
  }

  void skip_unsupported(const std::string& flag, bool has_value) {
    const FlagValues values = unsupported_flag(flag);
    if (values == FlagValues::kUnknownFlag) {
      std::vector<std::string> flags;
      for (const Row& row : table()) {
        if (!row.flag.empty()) flags.push_back(fmt::format("--{}", row.flag));
      }
      throw UsageError(fmt::format("{} is not a flag.{} --help lists them.", flag, suggestion(flag, flags)));
    }
    settings_.note_unsupported(flag);
    if (has_value) return;
    if (values == FlagValues::kOne) take_required(flag);
    if (values == FlagValues::kNone && value_may_follow() && parse_bool(rest_[0])) take();
    while (values == FlagValues::kAny && value_may_follow() && separator_follows()) take();
  }

  // The words after a flag that takes any number of them. Without a separator, they would be the program.
  std::vector<std::string> take_words(const std::optional<std::string>& attached) {
    std::vector<std::string> words = split_list(attached.value_or(""));
    while (!attached && value_may_follow() && separator_follows()) {
      for (std::string& word : split_list(take())) words.push_back(std::move(word));
    }
    return words;
  }

  // False for any flag but those of rocprof-sys that stand for several settings.
  bool read_sampling_flag(const std::string& flag, const std::optional<std::string>& attached) {
    const auto set = [&](Key key, std::string_view value) { settings_.set(key, value, Source::kFlag, flag); };
    if (is_listed("-w --wait -d --duration --freq", flag)) {
      const std::string value = attached ? *attached : take_required(flag);
      if (flag == "--freq") set(Key::kStackFrequency, value);
      if (is_listed("-w --wait", flag)) {
        for (const Key key : {Key::kTraceDelay, Key::kSamplingDelay}) set(key, value);
      } else if (flag != "--freq") {
        for (const Key key : {Key::kTraceDuration, Key::kSamplingDuration}) set(key, value);
      }
      return true;
    }
    const bool names_clock = is_listed("--cputime --realtime --sampling-cputime --sampling-realtime", flag);
    if (!names_clock && !is_listed("-S --sample --cpu", flag)) return false;
    std::vector<std::string> words = take_words(attached);
    if (words.empty() && flag == "--cpu" && value_may_follow() && parse_bool(rest_[0])) words = {take()};
    apply_sampling_flag(flag, words, settings_);
    return true;
  }

  void read_flag(const std::string& word) {
    const size_t equals = word.find('=');
    const bool has_value = equals != std::string::npos;
    const std::string flag = word.substr(0, equals);
    const std::optional<std::string> attached =
        has_value ? std::optional(word.substr(equals + 1)) : std::nullopt;
    if (read_sampling_flag(flag, attached) || apply_domain_flag(flag, attached, settings_)) return;
    // Each preset is also a flag.
    if (word.starts_with("--") && apply_preset(word.substr(2), settings_)) return;
    if (flag == "--preset") {
      const std::string name = attached ? *attached : take_required(flag);
      if (!apply_preset(name, settings_)) settings_.note_unsupported("the preset " + name);
    } else if (flag == "--set") {
      const std::string assignment = has_value ? word.substr(equals + 1) : take_required(flag);
      const size_t middle = assignment.find('=');
      if (middle == std::string::npos) throw UsageError("--set takes NAME=VALUE.");
      const std::string name = assignment.substr(0, middle);
      settings_.set_by_name(name, assignment.substr(middle + 1), Source::kFlag, name);
    } else if (flag == "--gpu" && has_value && !parse_bool(word.substr(equals + 1))) {
      // rocprof-sys-run --gpu=temp,power
      settings_.set(Key::kDeviceMetrics, word.substr(equals + 1), Source::kFlag, flag);
    } else if (const Row* row = row_for_flag(flag)) {
      settings_.set(row->key, has_value ? word.substr(equals + 1) : take_value(*row, flag), Source::kFlag,
                    flag);
    } else if (const std::string letter = word.substr(0, 2);
               word[1] != '-' && row_for_flag(letter) != nullptr) {
      // -oDIR, or -PT
      const Row& first = *row_for_flag(letter);
      settings_.set(first.key, first.type == Type::kBool ? "true" : word.substr(2), Source::kFlag, letter);
      if (first.type == Type::kBool) read_flag("-" + word.substr(2));
    } else {
      skip_unsupported(flag, has_value);
    }
  }

  std::span<const std::string> rest_;
  Settings& settings_;
};

std::string wrap(std::string_view text, size_t indent) {
  constexpr size_t kWidth = 100;
  std::string wrapped;
  size_t column = kWidth;
  for (const std::string& word : split(text, " ")) {
    if (column + 1 + word.size() > kWidth) {
      wrapped += '\n' + std::string(indent - 1, ' ');
      column = indent - 1;
    }
    wrapped += ' ' + word;
    column += 1 + word.size();
  }
  return wrapped + '\n';
}

}  // namespace

CommandLine read_flags(std::span<const std::string> arguments, Settings& settings) {
  return FlagReader(arguments, settings).read();
}

CommandLine read_all_sources(std::span<const std::string> arguments, Settings& settings) {
  CommandLine line = read_flags(arguments, settings);
  if (line.wants_help) return line;
  settings.read_environment();
  settings.read_config_files();
  settle_sampling(settings);
  settle_outputs(settings);
  check_rank_filter(settings);
  return line;
}

std::vector<std::string> as_flags(const Settings& settings) {
  std::vector<std::string> flags;
  for (const Row& row : table()) {
    // Asking for the default can mean more than leaving it, as with USE_HIPFILE.
    const bool untouched = settings.source(row.key) == Source::kDefault &&
                           settings.text(row.key) == row.default_for(settings.flavour());
    if (untouched || row.key == Key::kConfigFile) continue;
    flags.push_back(fmt::format("--set={}={}", row.name, settings.text(row.key)));
  }
  return flags;
}

std::string describe_flags(Flavour flavour) {
  std::string text;
  for (const Row& row : table()) {
    if (row.flag.empty()) continue;
    text += row.letter != '\0' ? fmt::format("  -{}, --{}", row.letter, row.flag)
                               : fmt::format("  --{}", row.flag);
    if (row.type != Type::kBool) text += " " + to_upper(type_name(row.type));
    std::string help(row.help);
    if (!row.choices.empty()) help += fmt::format(" Choices: {}.", join(split(row.choices, " "), ", "));
    if (!row.default_for(flavour).empty()) help += fmt::format(" Default: {}", row.default_for(flavour));
    text += wrap(help, 8);
  }
  text += "  --cputime" + wrap("Sample by CPU time. A frequency and a delay may follow.", 8);
  text += "  --realtime" + wrap("Sample by real time. A frequency and a delay may follow.", 8);
  text += "  -w, --wait SECONDS" + wrap("Both --trace-wait and --sampling-wait.", 8);
  text += "  -d, --duration SECONDS" + wrap("Both --trace-duration and --sampling-duration.", 8);
  return text + "  --set NAME=VALUE" + wrap("Any setting by its name. `strait settings` lists them all.", 8);
}

}  // namespace strait::settings
