// Tensile's predicates, as comparisons of facts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiling/library/runtime/facts.h"

namespace strait::runtime {

class Value;

enum class Test : uint8_t {
  kEqual,
  kAtLeast,
  kLess,
  kGreater,
  kMultiple,
  kWithinOffset,  // fact * value + addend < limit
  kAll,
  kAny,
  kNone,
  kUnknown
};

struct Predicate {
  Test test = Test::kAll;
  Fact fact = kZero;
  Fact limit = kZero;
  uint64_t value = 0;
  uint64_t addend = 0;
  std::vector<Predicate> parts = {};
  std::string message = {};  // of an unknown one
};

// What a catalog has that Strait does not know. Each is an error only once a selection depends on it.
struct Unknowns {
  std::vector<std::string> names;  // such as "the predicate X", each once

  // Returns the message of that error.
  std::string add(const Value& where, const std::string& name);
};

// `workspace_per_element` is the solution's, for a predicate that belongs to one.
Predicate read_predicate(const Value& value, Unknowns& unknowns,
                         std::optional<uint64_t> workspace_per_element = {});
// Unknown parts go last, and those that always hold are dropped.
Predicate all_of(std::vector<Predicate> parts);
// The fact behind a property of a table, if Strait knows it.
std::optional<Fact> read_property(const Value& value);
// Of four names of types. No problem has that of a name which Strait does not know.
uint64_t read_types_fact(const std::vector<Value>& names);

// Throws Failure if the answer depends on an unknown predicate.
bool holds(const Predicate& predicate, const Facts& facts);

}  // namespace strait::runtime
