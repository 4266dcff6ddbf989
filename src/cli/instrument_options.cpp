#include "cli/instrument_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "reading/report/table.h"

namespace strait::cli {
namespace {

using Options = InstrumentOptions;
using Value = const std::string&;

enum class Takes : uint8_t { kNothing, kOne, kAtMostOne, kSeveral, kAnyNumber };

struct Flag {
  std::string_view name;
  std::string_view short_name;
  Takes takes;
  std::string_view value_name;
  std::string_view help;
  void (*apply)(Options&, Value);  // for each value, or for an empty one; null for a flag that is ignored
};

uint64_t whole_number(Value text) {
  const std::optional<int64_t> number = parse_integer(text);
  if (!number || *number < 0) throw Error(fmt::format("'{}' is not a whole number.", text));
  return static_cast<uint64_t>(*number);
}

void set_mode(Options& options, Value mode) {
  if (to_lower(mode) == "trace") return;
  if (to_lower(mode) != "sampling") throw Error(fmt::format("'{}' is neither trace nor sampling.", mode));
  options.selection.functions.restrict_to.emplace_back("^main$");
  options.selection.program_only = true;
  options.environment.emplace_back("ROCPROFSYS_USE_SAMPLING=ON");
}

void add_variable(Options& options, Value assignment) {
  if (assignment.find('=') == std::string::npos || assignment[0] == '=') {
    throw Error(fmt::format("'{}' is not NAME=VALUE.", assignment));
  }
  options.environment.push_back(assignment);
}

template <Listing kListing>
void add_listing(Options& options, Value form) {
  if (!form.empty() && !is_listed("modules functions functions+ pair pair+", form)) {
    throw Error(fmt::format("'{}' is none of modules, functions and pair.", form));
  }
  options.listings.insert(kListing);
  options.lists_modules = form == "modules";
}

using enum Takes;

// clang-format off
constexpr auto kFlags = std::to_array<Flag>({
  {"--output", "-o", kAtMostOne, "FILE", "write an instrumented copy, by default PROGRAM.inst, and do not run",
   [](Options& o, Value v) { o.copy = v; }},
  {"--force", "", kNothing, "", "let the copy replace a file that is no earlier copy",
   [](Options& o, Value) { o.forces = true; }},
  {"--output-path", "", kOne, "DIR", "the folder of the recording",
   [](Options& o, Value v) { o.run_words.push_back("--output=" + v); }},
  {"--function-include", "-I", kSeveral, "REGEX...", "also these functions, whatever their size",
   [](Options& o, Value v) { o.selection.functions.include.push_back(v); }},
  {"--function-exclude", "-E", kSeveral, "REGEX...", "never these",
   [](Options& o, Value v) { o.selection.functions.exclude.push_back(v); }},
  {"--function-restrict", "-R", kSeveral, "REGEX...", "only these, whatever their size",
   [](Options& o, Value v) { o.selection.functions.restrict_to.push_back(v); }},
  {"--caller-include", "", kSeveral, "REGEX...", "also the functions that call these",
   [](Options& o, Value v) { o.selection.callers_of.push_back(v); }},
  {"--module-include", "-MI", kSeveral, "REGEX...", "also these libraries",
   [](Options& o, Value v) { o.selection.modules.include.push_back(v); }},
  {"--module-exclude", "-ME", kSeveral, "REGEX...", "never these libraries, or this program",
   [](Options& o, Value v) { o.selection.modules.exclude.push_back(v); }},
  {"--module-restrict", "-MR", kSeveral, "REGEX...", "only these",
   [](Options& o, Value v) { o.selection.modules.restrict_to.push_back(v); }},
  {"--exe-only", "", kNothing, "", "no library",
   [](Options& o, Value) { o.selection.program_only = true; }},
  {"--max-library-functions", "", kOne, "N", "no library with more functions than this",
   [](Options& o, Value v) { o.selection.most_library_functions = whole_number(v); }},
  {"--min-instructions", "-i", kOne, "N", "no function with fewer instructions",
   [](Options& o, Value v) { o.selection.least_instructions = whole_number(v); }},
  {"--min-address-range", "-r", kOne, "BYTES", "no function that is shorter",
   [](Options& o, Value v) { o.selection.least_bytes = whole_number(v); }},
  {"--list", "", kNothing, "", "say of every function whether it is patched, and why not; do not run",
   [](Options& o, Value) { o.listings.insert(Listing::kAvailable); o.simulates = true; }},
  {"--simulate", "", kNothing, "", "neither run nor write a copy",
   [](Options& o, Value) { o.simulates = true; }},
  {"--dump-info", "", kNothing, "", "the same as --print-available", add_listing<Listing::kAvailable>},
  {"--print-available", "", kAtMostOne, "[modules]", "list every function", add_listing<Listing::kAvailable>},
  {"--print-instrumented", "", kAtMostOne, "[modules]", "list those that are patched",
   add_listing<Listing::kInstrumented>},
  {"--print-excluded", "", kAtMostOne, "[modules]", "list those that are not", add_listing<Listing::kExcluded>},
  {"--print-overlapping", "", kAtMostOne, "[modules]", "list those with a second way in",
   add_listing<Listing::kOverlapping>},
  {"--mode", "-M", kOne, "MODE", "trace, or sampling: patch main alone, and sample call stacks", set_mode},
  {"--env", "", kSeveral, "NAME=VALUE...", "defaults for the environment, which a copy keeps", add_variable},
  {"--mpi", "", kNothing, "", "the same as --env ROCPROFSYS_USE_MPIP=ON",
   [](Options& o, Value) { o.environment.emplace_back("ROCPROFSYS_USE_MPIP=ON"); }},
  {"--instrument-loops", "-l", kNothing, "", "", nullptr},
  {"--coverage", "", kAtMostOne, "", "", nullptr},
  {"--label", "", kAnyNumber, "", "", nullptr},
});
// clang-format on

bool is_flag(const std::string& word) { return word.size() > 1 && word[0] == '-' && !parse_integer(word); }

class Reader {
 public:
  explicit Reader(Words words)
      : rest_(words), has_separator_(std::find(words.begin(), words.end(), "--") != words.end()) {}

  Options read() {
    // Without a separator, only `strait run` can tell its flags' values from the program.
    for (bool after_run_flag = false; !rest_.empty() && rest_[0] != "--";) {
      const std::string name = rest_[0].substr(0, rest_[0].find('='));
      const auto* flag = std::find_if(kFlags.begin(), kFlags.end(), [&](const Flag& known) {
        return !name.empty() && (name == known.name || name == known.short_name);
      });
      if (flag != kFlags.end()) {
        read_flag(*flag);
        after_run_flag = false;
        continue;
      }
      options_.wants_help |= name == "-h" || name == "--help";
      if (!has_separator_ || !(is_flag(rest_[0]) || after_run_flag)) break;
      after_run_flag = true;
      options_.run_words.push_back(take());
    }
    options_.run_words.insert(options_.run_words.end(), rest_.begin(), rest_.end());
    return std::move(options_);
  }

  [[nodiscard]] bool gave_size() const { return gave_size_; }

 private:
  std::string take() {
    const std::string& word = rest_[0];
    rest_ = rest_.subspan(1);
    return word;
  }

  // The last word has to be the program.
  [[nodiscard]] bool value_follows() const { return rest_.size() > 1 && !is_flag(rest_[0]); }

  std::vector<std::string> take_values(const Flag& flag, const std::string& word) {
    if (const size_t equals = word.find('='); equals != std::string::npos) return {word.substr(equals + 1)};
    std::vector<std::string> values;
    const bool is_required = flag.takes == kOne || flag.takes == kSeveral;
    if (is_required && !value_follows()) throw Error("a value is missing.");
    const bool may_be_program = !has_separator_ && !is_required && flag.name != "--output";
    if (value_follows() &&
        (flag.takes == kNothing ? settings::parse_bool(rest_[0]).has_value() : !may_be_program)) {
      values.push_back(take());
    }
    while ((flag.takes == kSeveral || flag.takes == kAnyNumber) && has_separator_ && value_follows()) {
      values.push_back(take());
    }
    if (values.empty()) values.emplace_back();
    return values;
  }

  void read_flag(const Flag& flag) {
    const std::string word = take();
    gave_size_ |= flag.name.starts_with("--min-");
    try {
      for (const std::string& value : take_values(flag, word)) {
        if (flag.apply == nullptr) continue;
        // rocprof-sys lets a switch have a value.
        if (flag.takes == kNothing && !value.empty()) {
          const std::optional<bool> is_on = settings::parse_bool(value);
          if (!is_on) throw Error(fmt::format("'{}' is neither true nor false.", value));
          if (!*is_on) continue;
        }
        flag.apply(options_, flag.takes == kNothing ? "" : value);
        if (flag.name != "--output-path") {
          options_.own_words.push_back(fmt::format("{}={}", flag.name, value));
        }
      }
    } catch (const Error& error) {
      throw UsageError(fmt::format("{}: {}", word.substr(0, word.find('=')), error.what()));
    }
    if (flag.apply == nullptr) {
      options_.warnings.push_back(fmt::format("{} is not supported, and is ignored.", flag.name));
    }
  }

  Words rest_;
  bool has_separator_;
  bool gave_size_ = false;
  Options options_;
};

}  // namespace

InstrumentOptions read_instrument_options(Words words, settings::Flavour flavour) {
  Reader reader(words);
  Options options = reader.read();
  instrument::check_patterns(options.selection);
  if (reader.gave_size()) return options;
  if (flavour == settings::Flavour::kStrait) {
    options.selection.least_instructions = 128;
    options.selection.loops_and_mpi = true;
    return options;
  }
  std::vector<std::string> with_sizes{"--min-instructions=1024", "--min-address-range=4096"};
  with_sizes.insert(with_sizes.end(), words.begin(), words.end());
  return Reader(with_sizes).read();
}

std::string describe_instrument_flags() {
  report::Table table("<");
  for (const Flag& flag : kFlags) {
    if (flag.apply == nullptr) continue;
    const std::string short_name = flag.short_name.empty() ? "" : fmt::format("{}, ", flag.short_name);
    table.add({fmt::format("{}{} {}", short_name, flag.name, flag.value_name), std::string(flag.help)});
  }
  return table.render();
}

}  // namespace strait::cli
