// Reads a process's definitions into the recording's shared tables.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "reading/trace/definition_entry.h"
#include "reading/trace/members.h"
#include "reading/trace/recording.h"
#include "reading/trace/stacks.h"

namespace strait::trace {

// What is known of a process's clock before its host is calibrated.
struct ClockReadings {
  format::ClockKind kind = format::ClockKind::kSystem;
  format::ClockPair start{};
  int64_t unix_minus_boot_ns = 0;
  std::vector<format::ClockPair> pairs;
  uint64_t gap_ticks = UINT64_MAX;
};

class DefinitionReader {
 public:
  explicit DefinitionReader(Recording& recording);

  // `payload` is padded as read_payload leaves it. False if it is malformed; what came before still counts.
  bool read(std::span<const uint8_t> payload, Process& process, ClockReadings& clock);
  // Names the threads, and forgets the ids of the process that was read.
  void finish(Process& process);
  // Once all the processes have their launches. A member that never got to use an implicit communicator has
  // not defined it, and it is the one that the others waited for.
  void complete_communicators();

 private:
  using Entry = DefinitionEntry;

  void apply(const Entry& entry, Process& process, ClockReadings& clock);
  const Function* intern_function(const Entry& entry);
  const Function* intern_named(const Entry& entry, const Function& event_type);
  const Function*& known_function(const Entry& entry, std::vector<int64_t> key, size_t meaning_at);
  void add_communicator(const Entry& entry, Process& process);
  template <class Value>
  void store(std::vector<Value>& table, int64_t id, Value value) const;
  StringId intern(std::string_view text);

  Recording& recording_;
  std::unordered_map<std::string, StringId> strings_;
  std::map<std::vector<int64_t>, const Function*> functions_;
  StackTable stacks_;
  std::set<const Function*> mangled_;
  std::set<const Function*> known_by_name_;  // event types whose log does not say what they mean
  std::map<uint64_t, RankRun> implicit_;     // the members of such communicators, by identity
  size_t own_entries_ = 0;
  std::unordered_map<int64_t, uint32_t> own_modules_;
  std::unordered_map<int64_t, uint32_t> own_script_functions_;
  std::vector<ScriptFrame> own_script_frames_;
  Interpreter own_interpreter_;
  std::unordered_map<int64_t, std::string> own_thread_names_;
};

}  // namespace strait::trace
