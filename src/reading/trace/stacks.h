// Builds the recording's tables of sites and stacks, in which all processes share what they have alike.
#pragma once

#include <map>
#include <set>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "reading/trace/recording.h"

namespace strait::trace {

// Where a process evaluates interpreted code. The addresses are those of the module's file.
struct Interpreter {
  static constexpr size_t kMostParts = 8;

  uint32_t module = 0;
  std::set<std::pair<uint64_t, uint64_t>> parts;  // starts and ends, since a compiler may split the function
};

// The innermost frame of an interpreted stack.
struct ScriptFrame {
  uint32_t caller = 0;  // in the same process's table, and before this one
  uint32_t site = 0;
  bool is_entry = false;  // native code called it
};

// Every number is an index into the recording's table of that kind.
class StackTable {
 public:
  explicit StackTable(Recording& recording) : recording_(recording) {}

  uint32_t module(const Module& module);
  uint32_t site(const Site& site);
  uint32_t stack(uint32_t caller, uint32_t site);
  // The site of a call that has this whole stack.
  uint32_t context(uint32_t stack);
  // Puts the frames from `innermost` outwards in the place of the interpreter's own.
  uint32_t splice(uint32_t native, const Interpreter& interpreter, const std::vector<ScriptFrame>& frames,
                  uint32_t innermost);

 private:
  Recording& recording_;
  std::map<Module, uint32_t> modules_;
  std::map<std::tuple<uint32_t, uint64_t, uint32_t>, uint32_t> sites_;
  std::unordered_map<uint64_t, uint32_t> stacks_;  // by caller and site
  std::vector<uint32_t> depths_{0};                // by stack
};

// Adds the value to `table` unless `known` has its key.
template <class Known, class Table>
uint32_t intern_in(Known& known, const typename Known::key_type& key, Table& table,
                   typename Table::value_type value) {
  const auto [entry, is_new] = known.try_emplace(key, static_cast<uint32_t>(table.size()));
  if (is_new) table.push_back(std::move(value));
  return entry->second;
}

}  // namespace strait::trace
