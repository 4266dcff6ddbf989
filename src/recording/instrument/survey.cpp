#include "recording/instrument/survey.h"

#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <regex>

#include "base/error.h"
#include "base/text.h"
#include "recording/instrument/code_map.h"
#include "recording/instrument/libraries.h"

namespace strait::instrument {
namespace {

// Remembers which of its patterns have matched, since one that never does is usually a mistake.
class Matcher {
 public:
  explicit Matcher(const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      try {
        patterns_.push_back({text, std::regex(text)});
      } catch (const std::regex_error& error) {
        throw UsageError(fmt::format("'{}' is not a regular expression: {}", text, error.what()));
      }
    }
  }

  [[nodiscard]] bool empty() const { return patterns_.empty(); }

  bool matches(const std::string& name, const std::string& other_name) {
    bool any = false;
    for (Pattern& pattern : patterns_) {
      if (!pattern.is_in(name) && !pattern.is_in(other_name)) continue;
      any = pattern.matched = true;
    }
    return any;
  }

  void warn_of_idle(const char* what, std::vector<std::string>& warnings) const {
    for (const Pattern& pattern : patterns_) {
      if (!pattern.matched) {
        warnings.push_back(fmt::format("the pattern '{}' matches no {}", pattern.text, what));
      }
    }
  }

 private:
  struct Pattern {
    std::string text;
    std::regex regex;
    bool matched = false;

    // std::regex recurses for each character, and templates make names that would overflow the stack.
    [[nodiscard]] bool is_in(std::string_view name) const {
      constexpr size_t kMostBytes = 4096;
      const std::string_view start = name.substr(0, kMostBytes);
      const auto flags = start.size() < name.size() ? std::regex_constants::match_not_eol
                                                    : std::regex_constants::match_default;
      return std::regex_search(start.begin(), start.end(), regex, flags);
    }
  };
  std::vector<Pattern> patterns_;
};

struct Filter {
  Matcher include;
  Matcher exclude;
  Matcher restrict_to;

  explicit Filter(const Patterns& patterns)
      : include(patterns.include), exclude(patterns.exclude), restrict_to(patterns.restrict_to) {}

  [[nodiscard]] bool empty() const { return include.empty() && exclude.empty() && restrict_to.empty(); }

  // kSmall where the patterns leave it open.
  Verdict judge(const std::string& name, const std::string& other_name) {
    const bool included = include.matches(name, other_name);
    const bool inside = restrict_to.matches(name, other_name);
    if (exclude.matches(name, other_name)) return Verdict::kExcluded;
    if (included || inside) return Verdict::kPatched;
    return restrict_to.empty() ? Verdict::kSmall : Verdict::kNotAskedFor;
  }

  void warn_of_idle(const char* what, std::vector<std::string>& warnings) const {
    for (const Matcher* matcher : {&include, &exclude, &restrict_to}) matcher->warn_of_idle(what, warnings);
  }
};

// In C or in Fortran.
bool is_mpi_function(std::string_view symbol) {
  return symbol.starts_with("MPI_") || (symbol.starts_with("mpi_") && symbol.ends_with('_'));
}

void check_program(const Binary& program) {
  if (!program.interpreter.empty()) return;
  if (!program.soname.empty() || !program.needed.empty()) {
    throw Error(fmt::format("{} is a library. Name a program that loads it, and the library with -MI",
                            program.path.string()));
  }
  throw Error(fmt::format("{} is linked statically, so Strait cannot be loaded into it. Link it dynamically",
                          program.path.string()));
}

class Surveyor {
 public:
  explicit Surveyor(const Selection& selection)
      : selection_(selection),
        functions_(selection.functions),
        modules_(selection.modules),
        callees_(selection.callers_of) {}

  Survey run(const fs::path& path) {
    const Binary program(path);
    check_program(program);
    add(program, is_wanted(path, true));
    if (!selection_.program_only) {
      for (const Library& library : find_libraries(program)) add_library(library);
    }
    modules_.warn_of_idle("program or library that can be instrumented", survey_.warnings);
    functions_.warn_of_idle("function", survey_.warnings);
    callees_.warn_of_idle("function that is called", survey_.warnings);
    return std::move(survey_);
  }

 private:
  bool is_wanted(const fs::path& path, bool by_default) {
    const Verdict verdict = modules_.judge(path.filename(), path);
    return verdict == Verdict::kPatched || (verdict == Verdict::kSmall && by_default);
  }

  void add_library(const Library& library) {
    if (library.path.empty()) {
      survey_.warnings.push_back(fmt::format("the loader does not find {} here", library.name));
    } else if (is_wanted(library.path, library.is_programs)) {
      try {
        add_unless_large(Binary(library.path));
      } catch (const Error& error) {
        survey_.warnings.emplace_back(error.what());
      }
    }
  }

  void add_unless_large(const Binary& library) {
    const uint64_t most = selection_.most_library_functions;
    if (most == 0 || library.extents().size() <= most) return add(library, true);
    survey_.warnings.push_back(
        fmt::format("{} is left out, because it has more than {} functions", library.path.string(), most));
  }

  void add(const Binary& binary, bool wanted) {
    SurveyedModule& module = survey_.modules.emplace_back(SurveyedModule{binary.path, binary.build_id});
    if (binary.build_id.empty()) module.code_checksum = binary.code_checksum();
    for (const auto& [slot, symbol] : binary.imports) survey_.uses_mpi |= is_mpi_function(symbol);
    if (!wanted) return;
    module.is_stripped = !binary.has_all_symbols();
    CodeMap map(binary);
    for (const Routine& routine : map.routines()) {
      Candidate function{routine.address, routine.bytes, routine.instructions, routine.symbol};
      if (function.symbol.empty()) {
        function.symbol = fmt::format("{}+{:#x}", binary.path.filename().string(), routine.address);
      }
      function.verdict = choose(function.symbol, routine, map);
      if (function.verdict == Verdict::kPatched) function.verdict = map.try_patch(routine, function.patch);
      module.functions.push_back(std::move(function));
    }
  }

  Verdict choose(const std::string& symbol, const Routine& routine, const CodeMap& map) {
    const Verdict asked =
        functions_.empty() ? Verdict::kSmall : functions_.judge(readable_name(symbol), symbol);
    if (asked == Verdict::kExcluded) return asked;
    const auto is_named = [&](std::string_view callee) { return is_named_callee(std::string(callee)); };
    if (!callees_.empty() && calls_any(routine, map, is_named)) return Verdict::kPatched;
    if (asked != Verdict::kSmall) return asked;
    const bool is_large =
        routine.instructions >= selection_.least_instructions && routine.bytes >= selection_.least_bytes;
    if (is_large || symbol == "main" || symbol == "MAIN__") return Verdict::kPatched;
    const bool matters =
        selection_.loops_and_mpi && (routine.has_loop || calls_any(routine, map, is_mpi_function));
    return matters ? Verdict::kPatched : Verdict::kSmall;
  }

  bool is_named_callee(const std::string& symbol) {
    const auto [known, is_new] = named_callees_.try_emplace(symbol);
    if (is_new) known->second = !symbol.empty() && callees_.matches(readable_name(symbol), symbol);
    return known->second;
  }

  template <class Test>
  static bool calls_any(const Routine& routine, const CodeMap& map, Test test) {
    const auto reaches = [&](uint64_t target) { return test(map.symbol_at(target)); };
    return std::any_of(routine.calls.begin(), routine.calls.end(), reaches) ||
           std::any_of(routine.jumps_out.begin(), routine.jumps_out.end(), reaches);
  }

  const Selection& selection_;
  Filter functions_;
  Filter modules_;
  Matcher callees_;
  std::unordered_map<std::string, bool> named_callees_;
  Survey survey_;
};

}  // namespace

void check_patterns(const Selection& selection) { const Surveyor compiles_them(selection); }

Survey survey(const fs::path& program, const Selection& selection) {
  return Surveyor(selection).run(program);
}

std::string readable_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

}  // namespace strait::instrument
