// The command line of every command but `strait run`, whose flags settings/flags reads. CLI11 parses it, and
// is slow to compile, so only arguments.cpp includes it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.h"

namespace strait::cli {

struct Option {
  std::string_view name;
  char letter;
  // Empty for a switch. "X..." takes one or more values, "X+" may be repeated, "[X]" may be left out, and
  // "[=X]" has to be attached.
  std::string_view value_name;
  std::string_view help;
  std::string_view letters = {};  // a short form of more than one letter, with its dash
};

// What becomes of the words that are none of a command's options. With the last two they are for another
// reader, which has flags of its own.
enum class Others : uint8_t { kOperands, kKeep, kEndAtOperand };

class Arguments {
 public:
  // Prints the help and exits if it is asked for. Throws UsageError.
  Arguments(Words words, std::string_view usage, std::vector<Option> options);
  // For words that hold no `--`. Throws UsageError.
  Arguments(Words words, std::vector<Option> options, Others others);

  // A switch that was given as off, as in --json=no, is absent.
  [[nodiscard]] bool has(std::string_view name) const { return values_.contains(name); }
  [[nodiscard]] bool is_switched_off(std::string_view name) const { return switched_off_.contains(name); }
  // Empty when the option is absent. Several values are joined by commas.
  [[nodiscard]] std::string value(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> given(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> values(std::string_view name) const;
  // Throws UsageError unless there are from `least` to `most`.
  [[nodiscard]] const std::vector<std::string>& operands(size_t least, size_t most) const;
  [[nodiscard]] const std::vector<std::string>& others() const { return operands_; }
  // The flag as the user wrote it, for a message.
  [[nodiscard]] std::string spelling(std::string_view name) const;

 private:
  void keep(const Option& option, std::vector<std::string> values, Others others);

  Words words_;
  std::string_view usage_;
  std::vector<Option> options_;
  std::map<std::string_view, std::vector<std::string>> values_;
  std::set<std::string_view> switched_off_;
  std::vector<std::string> operands_;
};

bool is_flag(std::string_view word);
// As a table for --help. Options without help are left out.
std::string describe_options(std::span<const Option> options);

// The position of `value` among the words of `names`, in any letter case. Throws UsageError.
size_t choose(const std::string& value, std::string_view flag, std::string_view names);
// The same for the value of an option, or `absent`.
size_t choice(const Arguments& arguments, std::string_view name, std::string_view names, size_t absent = 0);

// The value of --jobs, or else the number of cores.
size_t jobs_at_once(const Arguments& arguments);

struct Subcommand {
  std::string_view name;
  int (*function)(Words);
  std::string_view job;  // empty for a command that only Strait calls
};

// Runs the one that the first word names, or lists them. `group` is such as "strait cache".
int run_subcommand(std::string_view group, std::span<const Subcommand> commands, std::string_view example,
                   Words words, std::string_view heading = {});

}  // namespace strait::cli
