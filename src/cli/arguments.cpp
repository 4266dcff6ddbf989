#include "cli/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/console.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "reading/parallel/for_each.h"
#include "reading/report/table.h"

namespace strait::cli {
namespace {

bool is_flag(const std::string& word) { return word.size() > 1 && word[0] == '-'; }

// A recording may be called 1, or n.
bool is_switch_value(const std::string& word) {
  return settings::parse_bool(word).has_value() && !path_exists(word);
}

}  // namespace

Arguments::Arguments(Words words, std::string_view usage, std::vector<Option> options)
    : usage_(usage), options_(std::move(options)) {
  bool only_operands = false;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (only_operands || !is_flag(word)) {
      operands_.push_back(word);
      continue;
    }
    only_operands = word == "--";
    if (only_operands) continue;
    if (word == "-h" || word == "--help") show_help();
    // As in -j4 and -DSIZE=8.
    const bool is_joined =
        word.size() > 2 && word[2] != '=' && std::ranges::any_of(options_, [&](const Option& known) {
          return known.letter == word[1] && (known.value_name.ends_with('+') || known.value_name == "COUNT");
        });
    const size_t equals = is_joined ? 1 : word.find('=');
    const Option& option = find(word.substr(0, is_joined ? 2 : equals));
    if (option.value_name.empty()) {
      const bool value_follows = i + 1 < words.size() && is_switch_value(words[i + 1]);
      set_switch(option, equals != std::string::npos ? word.substr(equals + 1)
                         : value_follows             ? words[++i]
                                                     : "on");
      continue;
    }
    std::vector<std::string>& values = values_[option.name];
    if (equals == std::string::npos && i + 1 == words.size()) throw UsageError(word + " needs a value.");
    if (!option.value_name.ends_with("...") && !option.value_name.ends_with('+')) values.clear();
    values.push_back(equals != std::string::npos ? word.substr(equals + 1) : words[++i]);
    while (option.value_name.ends_with("...") && i + 1 < words.size() && !is_flag(words[i + 1])) {
      values.push_back(words[++i]);
    }
  }
}

const Option& Arguments::find(const std::string& flag) const {
  std::vector<std::string> known;
  for (const Option& option : options_) {
    known.push_back(fmt::format("--{}", option.name));
    if (flag == known.back() || (flag.size() == 2 && flag[1] == option.letter)) return option;
  }
  throw UsageError(fmt::format("{} is not a flag.{} --help lists them.", flag, suggestion(flag, known)));
}

void Arguments::set_switch(const Option& option, const std::string& value) {
  const std::optional<bool> is_on = settings::parse_bool(value);
  if (!is_on) throw UsageError(fmt::format("--{}: '{}' is neither true nor false.", option.name, value));
  if (*is_on) {
    values_.try_emplace(option.name);
    switched_off_.erase(option.name);
  } else {
    values_.erase(option.name);
    switched_off_.insert(option.name);
  }
}

void Arguments::show_help() const {
  report::Table table("<");
  for (const Option& option : options_) {
    const std::string letter = option.letter != '\0' ? fmt::format("-{}, ", option.letter) : "";
    const std::string_view value_name = option.value_name.substr(0, option.value_name.rfind('+'));
    table.add({fmt::format("{}--{} {}", letter, option.name, value_name), std::string(option.help)});
  }
  print(fmt::format("usage: {}\n\n{}", usage_, table.render()));
  std::exit(0);
}

std::string Arguments::value(std::string_view name) const { return join(values(name), ","); }

std::vector<std::string> Arguments::values(std::string_view name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>();
}

const std::vector<std::string>& Arguments::operands(size_t least, size_t most) const {
  const std::string_view synopsis = usage_.substr(0, usage_.find('\n'));
  if (operands_.size() < least) throw UsageError(fmt::format("an argument is missing. Usage: {}", synopsis));
  if (operands_.size() > most) {
    throw UsageError(fmt::format("'{}' was not expected. Usage: {}", operands_[most], synopsis));
  }
  return operands_;
}

size_t choose(const std::string& value, std::string_view flag, std::string_view names) {
  const std::vector<std::string> list = split(names, " ");
  const auto found = std::ranges::find(list, to_lower(value));
  if (found != list.end()) return static_cast<size_t>(found - list.begin());
  throw UsageError(fmt::format("{} takes one of {}; not '{}'.", flag, join(list, ", "), value));
}

size_t choice(const Arguments& arguments, std::string_view name, std::string_view names, size_t absent) {
  return arguments.has(name) ? choose(arguments.value(name), fmt::format("--{}", name), names) : absent;
}

size_t jobs_at_once(const Arguments& arguments) {
  if (!arguments.has("jobs")) return parallel::usable_cores();
  const int64_t count = parse_integer(arguments.value("jobs")).value_or(0);
  if (count < 1) {
    throw UsageError(fmt::format("--jobs: '{}' is not a number above 0.", arguments.value("jobs")));
  }
  return count;
}

int run_subcommand(std::string_view group, std::span<const Subcommand> commands, std::string_view example,
                   Words words) {
  report::Table table("<");
  std::vector<std::string> names;
  for (const Subcommand& command : commands) {
    if (!words.empty() && words[0] == command.name) return command.function(words.subspan(1));
    table.add({names.emplace_back(command.name), std::string(command.job)});
  }
  const std::string usage =
      fmt::format("usage: {} COMMAND [--help]\n\n{}\nexample: {}\n", group, table.render(), example);
  if (words.empty()) {
    write_to_stderr(usage);
    return 2;
  }
  if (words[0] != "-h" && words[0] != "--help") {
    throw UsageError(fmt::format("'{}' is not a command of `{}`.{} --help lists them.", words[0], group,
                                 suggestion(words[0], names)));
  }
  print(usage);
  return 0;
}

}  // namespace strait::cli
