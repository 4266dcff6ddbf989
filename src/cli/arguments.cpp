#include "cli/arguments.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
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

// A recording may be called 1, or n.
bool is_switch_value(const std::string& word) {
  return settings::parse_bool(word).has_value() && !path_exists(word);
}

std::string short_form(const Option& option) {
  return option.letter != '\0' ? std::string{'-', option.letter} : std::string(option.letters);
}

std::string flag_of(const std::string& word) { return word.substr(0, word.find('=')); }

const Option* find_option(std::span<const Option> options, const std::string& flag) {
  const auto found = std::ranges::find_if(options, [&](const Option& option) {
    return is_flag(flag) &&
           (flag.starts_with("--") ? flag.substr(2) == option.name : flag == short_form(option));
  });
  return found != options.end() ? &*found : nullptr;
}

[[noreturn]] void refuse_unknown(const std::string& word, std::span<const Option> options) {
  std::vector<std::string> known;
  for (const Option& option : options) known.push_back(fmt::format("--{}", option.name));
  throw UsageError(
      fmt::format("{} is not a flag.{} --help lists them.", flag_of(word), suggestion(flag_of(word), known)));
}

struct Respelt {
  std::vector<std::string> words;
  std::vector<size_t> origins;  // the index of each among the user's words
};

// CLI11 does not know -MI, -o=FILE or `--json off`, and would give --define= the next word. So each flag gets
// its long form, and an attached value ends in a null character, which no word of a command line holds.
Respelt respell(Words words, std::span<const Option> options) {
  Respelt respelt;
  for (size_t i = 0; i < words.size(); ++i) {
    respelt.origins.push_back(i);
    std::string& word = respelt.words.emplace_back(words[i]);
    const std::string flag = flag_of(word);
    const Option* option = find_option(options, flag);
    if (option == nullptr) continue;
    if (flag != word) {
      word = fmt::format("--{}{}", option->name, word.substr(flag.size())) + '\0';
    } else if (option->value_name.empty() && i + 1 < words.size() && is_switch_value(words[i + 1])) {
      word = fmt::format("--{}={}", option->name, words[++i]);
    } else {
      word = fmt::format("--{}", option->name);
    }
  }
  return respelt;
}

// A list has a limit, because CLI11 would split a value in brackets, such as [a-z], if it had none.
CLI::Option* declare(CLI::App& parser, const Option& option, int most_values) {
  const std::string names =
      fmt::format("{}--{}", option.letter != '\0' ? short_form(option) + "," : "", option.name);
  CLI::Option* declared = parser.add_option(names, CLI::callback_t())->take_all();
  const std::string_view value = option.value_name;
  if (value.empty()) return declared->expected(0);
  if (value.starts_with("[=")) return declared->expected(0, 0);
  return declared->expected(value.starts_with('[') ? 0 : 1,
                            value.find("...") != std::string_view::npos ? most_values : 1);
}

}  // namespace

bool is_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9');
}

Arguments::Arguments(Words words, std::vector<Option> options, Others others)
    : words_(words), options_(std::move(options)) {
  CLI::App parser;
  parser.set_help_flag();
  parser.allow_extras()->prefix_command(others == Others::kEndAtOperand);
  std::vector<const CLI::Option*> declared;
  declared.reserve(options_.size());
  for (const Option& option : options_) {
    declared.push_back(declare(parser, option, static_cast<int>(words.size()) + 1));
  }
  const Respelt respelt = respell(words, options_);
  try {
    parser.parse(std::vector(respelt.words.rbegin(), respelt.words.rend()));
  } catch (const CLI::ArgumentMismatch&) {
    throw UsageError(words.back() + " needs a value.");
  }
  operands_ = parser.remaining();
  if (const auto first = std::ranges::find_if_not(operands_, is_flag);
      others == Others::kEndAtOperand && first != operands_.end()) {
    // These words are a program's, which must get them as they were written.
    const Words rest = words.subspan(*(respelt.origins.end() - (operands_.end() - first)));
    operands_.erase(first, operands_.end());
    operands_.insert(operands_.end(), rest.begin(), rest.end());
  }
  for (size_t i = 0; i < options_.size(); ++i) {
    if (declared[i]->count() != 0) keep(options_[i], declared[i]->results(), others);
  }
}

Arguments::Arguments(Words words, std::string_view usage, std::vector<Option> options)
    : Arguments({words.begin(), std::ranges::find(words, "--")}, std::move(options), Others::kOperands) {
  usage_ = usage;
  for (const std::string& word : words_) {
    // CLI11 would read -output as -o utput.
    if (flag_of(word).size() > 2 && find_option(options_, "-" + flag_of(word)) != nullptr) {
      refuse_unknown(word, options_);
    }
  }
  for (const std::string& word : operands_) {
    if (!is_flag(word)) continue;
    if (word != "-h" && word != "--help") refuse_unknown(word, options_);
    print(fmt::format("usage: {}\n\n{}", usage_, describe_options(options_)));
    std::exit(0);
  }
  std::ranges::copy(words.subspan(std::min(words_.size() + 1, words.size())), std::back_inserter(operands_));
}

void Arguments::keep(const Option& option, std::vector<std::string> values, Others others) {
  const std::string_view form = option.value_name;
  for (std::string& value : values) {
    const bool may_be_others_flag = others != Others::kOperands && is_flag(value) && !value.ends_with('\0');
    // As when a script's variable is not set.
    if (may_be_others_flag || find_option(options_, flag_of(value)) != nullptr) {
      throw UsageError(spelling(option.name) + " needs a value.");
    }
    std::erase(value, '\0');
    if (form.empty() && !settings::parse_bool(value)) {
      throw UsageError(fmt::format("--{}: '{}' is neither true nor false.", option.name, value));
    }
  }
  if (!form.empty()) {
    const bool takes_several = form.ends_with('+') || form.ends_with("...");
    values_[option.name] = takes_several ? values : std::vector{values.back()};
  } else if (settings::parse_bool(values.back()).value_or(false)) {
    values_.try_emplace(option.name);
  } else {
    switched_off_.insert(option.name);
  }
}

std::string Arguments::spelling(std::string_view name) const {
  for (const std::string& word : words_) {
    const Option* option = find_option(options_, flag_of(word));
    if (option != nullptr && option->name == name) return flag_of(word);
  }
  return fmt::format("--{}", name);
}

std::optional<std::string> Arguments::given(std::string_view name) const {
  return has(name) ? std::optional(value(name)) : std::nullopt;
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

std::string describe_options(std::span<const Option> options) {
  report::Table table("<");
  for (const Option& option : options) {
    if (option.help.empty()) continue;
    const std::string letter = short_form(option).empty() ? "" : short_form(option) + ", ";
    const std::string_view value_name = option.value_name.substr(0, option.value_name.rfind('+'));
    table.add({fmt::format("{}--{} {}", letter, option.name, value_name), std::string(option.help)});
  }
  return table.render();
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
                   Words words, std::string_view heading) {
  report::Table table("<");
  std::vector<std::string> names;
  for (const Subcommand& command : commands) {
    if (!words.empty() && words[0] == command.name) return command.function(words.subspan(1));
    if (!command.job.empty()) table.add({names.emplace_back(command.name), std::string(command.job)});
  }
  const std::string usage = fmt::format("{}usage: {} COMMAND [--help]\n\n{}\nexample: {}\n", heading, group,
                                        table.render(), example);
  if (words.empty()) {
    write_to_stderr(usage);
    return 2;
  }
  if (!is_listed("-h --help help", words[0])) {
    throw UsageError(fmt::format("'{}' is not a command of `{}`.{} --help lists them.", words[0], group,
                                 suggestion(words[0], names)));
  }
  print(usage);
  return 0;
}

}  // namespace strait::cli
