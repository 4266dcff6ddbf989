// Turns the text of formulas into a Program.
#include <algorithm>
#include <bit>
#include <cctype>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "kernels/formula.h"

namespace strait::counters {
namespace {

using Op = Program::Op;

constexpr int kMostNesting = 100;

bool is_name_character(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_' || character == '.';
}

std::string counter_name(std::string_view name) {
  const std::string head(name.substr(0, name.find('_')));
  if (head != "RD" && head != "WR") return std::string(name);
  return "TCC_EA0_" + head + "REQ" + std::string(name.substr(head.size()));
}

class Compiler {
 public:
  Compiler(const Definitions& definitions, const Facts& facts) : definitions_(definitions), facts_(facts) {}

  Program compile(std::span<const std::string> formulas) {
    for (const std::string& formula : formulas) program_.results.push_back(whole(formula).step);
    return std::move(program_);
  }

 private:
  // `text` is what a message calls the term.
  struct Term {
    size_t step;
    std::string text;
  };

  Term whole(std::string_view formula) {
    const auto outer = std::pair(formula_, rest_);
    formula_ = rest_ = formula;
    Term term = expression();
    if (!trim(rest_).empty()) fail("an operator");
    std::tie(formula_, rest_) = outer;
    return term;
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw Error("the formula \"" + std::string(formula_) + "\" needs " + std::string(expected) +
                " before \"" + std::string(rest_) + "\"");
  }

  bool accept(char character) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(character)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char character) {
    if (!accept(character)) fail(std::string{'"', character, '"'});
  }

  std::string_view take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view word() {
    rest_ = trim(rest_);
    const std::string_view taken = take(std::ranges::find_if_not(rest_, is_name_character) - rest_.begin());
    if (taken.empty()) fail("a name or a number");
    return taken;
  }

  size_t add(Program::Step step) {
    const auto [place, is_new] = known_steps_.try_emplace(
        {step.op, step.left, step.right, std::bit_cast<uint64_t>(step.number), step.reason},
        program_.steps.size());
    if (is_new) program_.steps.push_back(std::move(step));
    return place->second;
  }

  size_t add(Op op, size_t left, size_t right) { return add({.op = op, .left = left, .right = right}); }
  size_t number(double value) { return add({.op = Op::kNumber, .number = value}); }
  size_t missing(std::string why) {
    return add({.op = Op::kNumber, .number = kUnknown, .reason = std::move(why)});
  }
  size_t sum(size_t step) { return add(Op::kSum, step, step); }
  size_t divide(size_t left, const Term& right) {
    return add({.op = Op::kDivide, .left = left, .right = right.step, .reason = right.text + " is 0"});
  }

  size_t input(const std::string& name, std::string why) {
    const size_t index = std::ranges::find(program_.inputs, name) - program_.inputs.begin();
    if (index == program_.inputs.size()) program_.inputs.push_back(name);
    return sum(add({.op = Op::kInput, .left = index, .reason = std::move(why)}));
  }

  Term expression() {
    if (++nesting_ > kMostNesting) fail("less nesting, or no reference to itself,");
    Term left = product();
    for (bool adds = false; (adds = accept('+')) || accept('-');) {
      const Term right = product();
      left = {add(adds ? Op::kAdd : Op::kSubtract, left.step, right.step),
              left.text + (adds ? " + " : " - ") + right.text};
    }
    --nesting_;
    return left;
  }

  Term product() {
    Term left = atom();
    for (bool multiplies = false; (multiplies = accept('*')) || accept('/');) {
      const Term right = atom();
      left.step = multiplies ? add(Op::kMultiply, left.step, right.step) : divide(left.step, right);
      if (multiplies) left.text += " * " + right.text;
    }
    return left;
  }

  Term atom() {
    if (accept('(')) {
      Term inner = expression();
      expect(')');
      return inner;
    }
    const std::string_view name = word();
    if (const std::optional<double> value = parse_number(name)) return {number(*value), std::string(name)};
    if (!accept('(')) return named(name);
    Term result = call(name);
    expect(')');
    return result;
  }

  Term named(std::string_view name) {
    const std::string text(name);
    if (name == "N") return {sum(number(1)), "the number of dispatches"};
    if (name == "T") return {input(std::string(kDuration), "the duration is 0 or unknown"), "the duration"};
    if (const auto known = known_names_.find(text); known != known_names_.end()) return known->second;
    const bool is_key =
        std::islower(static_cast<unsigned char>(name[0])) != 0 && text.find("__") == text.npos;
    if (const auto definition = definitions_.find(name); definition != definitions_.end()) {
      Term term = whole(definition->second);
      if (is_key) term.text = text;
      return known_names_[text] = term;
    }
    if (is_key) return {missing("this GPU has no counter for " + text), text};
    const std::string counter = counter_name(name);
    return {input(counter, counter + " was not recorded"), counter};
  }

  Term call(std::string_view function) {
    if (function == "missing") {
      expect('\'');
      const std::string why(take(rest_.find('\'')));
      expect('\'');
      return {missing(why), why};
    }
    if (function == "system") {
      const std::string name(word());
      const auto fact = facts_.find(name);
      return {
          fact != facts_.end() ? number(fact->second) : missing("the GPU's " + name + " was not recorded"),
          name};
    }
    Term left = expression();
    if (function == "sum") return {sum(left.step), left.text};
    if (function == "floor") return {add(Op::kFloor, left.step, left.step), left.text};
    if (function == "mean") return {divide(sum(left.step), named("N")), left.text};
    if (function == "timed") {
      const Term duration = named("T");
      return {divide(sum(add(Op::kMultiply, left.step, duration.step)), duration), left.text};
    }
    if (function == "clamp") return {clamp(left), left.text};
    if (function == "first") {
      while (accept(',')) left.step = add(Op::kFirst, left.step, expression().step);
      return left;
    }
    if (!is_listed("pct min max", function)) fail("a known function");
    expect(',');
    const Term right = expression();
    if (function == "pct") return {add(Op::kMultiply, number(100), divide(left.step, right)), left.text};
    return {add(function == "min" ? Op::kMin : Op::kMax, left.step, right.step), left.text};
  }

  size_t clamp(const Term& difference) {
    const Program::Step subtraction = program_.steps[difference.step];
    if (subtraction.op != Op::kSubtract) fail("a difference in clamp()");
    const size_t clamped = add(Op::kMax, difference.step, number(0));
    const size_t excess = sum(add(Op::kSubtract, clamped, difference.step));
    if (std::ranges::find(program_.clamps, excess, &Program::Clamp::excess) == program_.clamps.end()) {
      program_.clamps.push_back({excess, subtraction.left, difference.text});
    }
    // When the counters take turns, no dispatch has both, and only their totals can be compared.
    return add(Op::kFirst, sum(clamped), clamped);
  }

  const Definitions& definitions_;
  const Facts& facts_;
  Program program_;
  std::map<std::tuple<Op, size_t, size_t, uint64_t, std::string>, size_t> known_steps_;
  std::map<std::string, Term> known_names_;
  std::string_view formula_;
  std::string_view rest_;
  int nesting_ = 0;
};

}  // namespace

Program compile(std::span<const std::string> formulas, const Definitions& definitions, const Facts& facts) {
  return Compiler(definitions, facts).compile(formulas);
}

}  // namespace strait::counters
