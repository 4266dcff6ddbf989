// The command line of a command that takes a few options of its own and no program.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.h"

namespace strait::cli {

struct Option {
  std::string_view name;
  char letter;
  std::string_view
      value_name;  // empty for a switch; "X..." takes one or more values, and "X+" may be repeated
  std::string_view help;
};

class Arguments {
 public:
  // Prints the help and exits if it is asked for. Throws UsageError.
  Arguments(Words words, std::string_view usage, std::vector<Option> options);

  // A switch that was given as off, as in --json=no, is absent.
  [[nodiscard]] bool has(std::string_view name) const { return values_.contains(name); }
  [[nodiscard]] bool is_switched_off(std::string_view name) const { return switched_off_.contains(name); }
  // Empty when the option is absent. Several values are joined by commas.
  [[nodiscard]] std::string value(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> values(std::string_view name) const;
  // Throws UsageError unless there are from `least` to `most`.
  [[nodiscard]] const std::vector<std::string>& operands(size_t least, size_t most) const;

 private:
  [[nodiscard]] const Option& find(const std::string& flag) const;
  void set_switch(const Option& option, const std::string& value);
  [[noreturn]] void show_help() const;

  std::string_view usage_;
  std::vector<Option> options_;
  std::map<std::string_view, std::vector<std::string>> values_;
  std::set<std::string_view> switched_off_;
  std::vector<std::string> operands_;
};

// The position of `value` among the words of `names`, in any letter case. Throws UsageError.
size_t choose(const std::string& value, std::string_view flag, std::string_view names);
// The same for the value of an option, or `absent`.
size_t choice(const Arguments& arguments, std::string_view name, std::string_view names, size_t absent = 0);

// The value of --jobs, or else the number of cores.
size_t jobs_at_once(const Arguments& arguments);

struct Subcommand {
  std::string_view name;
  int (*function)(Words);
  std::string_view job;
};

// Runs the one that the first word names, or lists them. `group` is such as "strait cache".
int run_subcommand(std::string_view group, std::span<const Subcommand> commands, std::string_view example,
                   Words words);

}  // namespace strait::cli
