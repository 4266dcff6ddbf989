#include "reading/trace/definitions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "reading/trace/names.h"
#include "reading/trace/old_meanings.h"
#include "recording/format/masked_command.h"
#include "recording/format/stored_meaning.h"

namespace strait::trace {
namespace {

using format::Definition;

// AMD's kernel descriptors are named after their kernels, and nvcc puts a file's name before its static
// kernels.
std::string demangle_kernel(std::string symbol) {
  if (symbol.ends_with(".kd")) symbol.resize(symbol.size() - 3);
  if (const size_t at = symbol.find("__Z"); symbol.starts_with("__nv_static_") && at != std::string::npos) {
    symbol.erase(0, at + 1);
  }
  return valid_utf8(demangle(symbol));
}

std::string communicator_label(std::string_view name, uint64_t identity, const format::Meaning& meaning) {
  if (meaning.is(format::kPredefined)) return std::string(name);
  return fmt::format("{}#{:08x}", name, identity >> 32U);
}

// See Communicator::side. One without runs of ranks has its parent's members.
int32_t side_of(const DefinitionEntry& entry, const Process& process) {
  constexpr size_t kFirstRun = 4;
  if (entry.numbers.size() <= kFirstRun) return process.communicator(entry.number(2)).side;
  int64_t side = format::kNoPeer;
  for (size_t at = kFirstRun + 3 * static_cast<size_t>(entry.number(3)); at < entry.numbers.size(); at += 3) {
    if (entry.number(at) < 0) return format::kUnknownPeer;
    side = entry.number(kFirstRun);
  }
  return static_cast<int32_t>(side);
}

}  // namespace

DefinitionReader::DefinitionReader(Recording& recording) : recording_(recording), stacks_(recording) {
  for (const std::string& word : recording.strings) {
    strings_.emplace(word, static_cast<StringId>(strings_.size()));
  }
}

StringId DefinitionReader::intern(std::string_view text) {
  const std::string valid = valid_utf8(text);
  return intern_in(strings_, valid, recording_.strings, valid);
}

// Ids are handed out in order, so one far ahead of the others is damage and must not size a table.
template <class Value>
void DefinitionReader::store(std::vector<Value>& table, int64_t id, Value value) const {
  constexpr size_t kLargestStep = size_t{1} << 16U;
  constexpr size_t kMostUnusedIds = size_t{1} << 20U;
  const auto index = static_cast<size_t>(id);
  if (index >= std::max(table.size(), own_entries_) + kLargestStep) return;
  if (index >= own_entries_ + kMostUnusedIds) return;
  if (index >= table.size()) table.resize(index + 1);
  table[index] = std::move(value);
}

// A meaning is bytes, and so stays out of the recording's strings.
const Function*& DefinitionReader::known_function(const Entry& entry, std::vector<int64_t> key,
                                                  size_t meaning_at) {
  key.push_back(static_cast<int64_t>(entry.kind));
  for (size_t i = 0; i < meaning_at; ++i) key.push_back(intern(entry.text(i)));
  key.insert(key.end(), entry.text(meaning_at).begin(), entry.text(meaning_at).end());
  return functions_[std::move(key)];
}

const Function* DefinitionReader::intern_function(const Entry& entry) {
  if (entry.numbers.size() < 2 || entry.numbers.size() > 2 + format::kMaxFields) return nullptr;
  const size_t meaning_at = entry.numbers.size() + 1;
  const Function*& known =
      known_function(entry, {entry.numbers.begin() + 1, entry.numbers.end()}, meaning_at);
  if (known != nullptr) return known;
  const std::optional<format::Meaning> stated = format::parse_meaning(entry.text(meaning_at));
  const auto has_flag = [&](uint8_t flag) { return (entry.number(1) & flag) != 0; };
  const std::string_view category = entry.text(entry.numbers.size());
  Function function{.index = static_cast<uint32_t>(recording_.functions.size()),
                    .name = intern(entry.text(0)),
                    .layer = intern(entry.text(1)),
                    .category = intern(category.empty() ? entry.text(1) : category),
                    .symbol = intern(entry.text(0)),
                    .hidden = has_flag(format::kHiddenEventType),
                    .is_region = has_flag(format::kRegionEventType),
                    .is_span = has_flag(format::kSpanEventType),
                    .has_own_track = has_flag(format::kOwnTrackEventType),
                    .meaning = stated ? *stated : old_meanings::of_function(entry.text(1), entry.text(0))};
  for (size_t i = 2; i < entry.numbers.size(); ++i) {
    const auto kind = static_cast<format::FieldKind>(entry.numbers[i]);
    const format::FieldRole role = stated ? format::parse_role(entry.text(meaning_at), i - 2)
                                          : old_meanings::of_field(function.meaning, entry.text(i), kind);
    function.at.add(kind, function.fields.size());
    function.at.add(role, function.fields.size());
    function.fields.push_back({intern(entry.text(i)), kind, role});
  }
  recording_.paradigms.try_emplace(function.layer, function.meaning.paradigm);
  recording_.layers.try_emplace(function.meaning.operation, function.layer);
  function.has_volume = format::has_volume(function.at);
  known = &recording_.functions.emplace_back(std::move(function));
  if (has_flag(format::kMangledEventType)) mangled_.insert(known);
  if (!stated && !known->is_region) known_by_name_.insert(known);
  return known;
}

const Function* DefinitionReader::intern_named(const Entry& entry, const Function& event_type) {
  const size_t meaning_at = entry.kind == Definition::kCounter ? 4 : 1;
  const Function*& known =
      known_function(entry, {event_type.index, entry.number(2), entry.number(3)}, meaning_at);
  if (known != nullptr) return known;
  Function function = event_type;
  function.index = static_cast<uint32_t>(recording_.functions.size());
  if (!entry.text(0).empty()) function.name = function.symbol = intern(entry.text(0));
  if (mangled_.contains(&event_type)) {
    function.name = intern(demangle_kernel(recording_.strings[function.symbol]));
  }
  if (entry.kind == Definition::kCounter) {
    function.symbol = intern(entry.text(1));
    function.counter = {intern(entry.text(2)), intern(entry.text(3)), entry.number(2),
                        std::max<int64_t>(entry.number(3), 1)};
  } else if (const std::optional<format::Meaning> stated = format::parse_meaning(entry.text(meaning_at))) {
    function.meaning = *stated;
  } else if (known_by_name_.contains(&event_type)) {
    function.meaning =
        old_meanings::of_function(recording_.strings[function.layer], recording_.strings[function.name]);
  }
  known = &recording_.functions.emplace_back(std::move(function));
  return known;
}

void DefinitionReader::add_communicator(const Entry& entry, Process& process) {
  const auto identity = static_cast<uint64_t>(entry.number(1));
  const format::Meaning meaning =
      format::parse_meaning(entry.text(1)).value_or(old_meanings::of_communicator(entry.text(0)));
  const Communicator communicator{identity, intern(communicator_label(entry.text(0), identity, meaning)),
                                  meaning, side_of(entry, process)};
  store(process.communicators, entry.number(0), communicator);
  if (meaning.is(format::kImplicit)) {
    implicit_[identity] = {entry.number(4), entry.number(5), entry.number(6)};
  }
}

void DefinitionReader::apply(const Entry& entry, Process& process, ClockReadings& clock) {
  const int64_t id = entry.number(0);
  const auto word = [&](size_t index) { return static_cast<uint64_t>(entry.number(index)); };
  switch (entry.kind) {
    case Definition::kProcess:
      process.pid = static_cast<uint32_t>(id);
      process.parent_pid = static_cast<uint32_t>(entry.number(1));
      clock.kind = static_cast<format::ClockKind>(entry.number(3));
      clock.start = {word(4), word(5)};
      clock.unix_minus_boot_ns = entry.number(6);
      process.measured_usage = entry.number(7) != 0;
      process.host = valid_utf8(entry.text(0));
      process.boot_id = valid_utf8(trim(entry.text(1)));
      process.command = split(valid_utf8(format::masked_command(entry.text(2))), std::string_view("\0", 1));
      process.kernel = valid_utf8(entry.text(3));
      process.machine = valid_utf8(entry.text(4));
      break;
    case Definition::kEventType:
      if (word(0) < format::kMaxEventTypes) store(process.functions, id, intern_function(entry));
      break;
    case Definition::kText: store(process.texts, id, intern(entry.text(0))); break;
    case Definition::kModule:
      own_modules_[id] = stacks_.module(
          {std::string(entry.text(0)), std::string(entry.text(1)), {entry.number(2), entry.number(3)}});
      break;
    case Definition::kSite:
      store(process.sites, id, stacks_.site({own_modules_[entry.number(1)], word(2)}));
      break;
    case Definition::kThread: own_thread_names_[id] = valid_utf8(entry.text(0)); break;
    case Definition::kCommunicator: add_communicator(entry, process); break;
    case Definition::kRank:
      if (id < 0 || id >= entry.number(1) || entry.number(1) > kMaxRanks) break;
      process.rank = id;
      process.world_size = entry.number(1);
      process.must_finish = entry.number(2) == 0;
      process.finished = false;
      process.library = join(split(valid_utf8(entry.text(0)), " \t"), " ");
      process.standard = entry.text(2).empty() ? std::string(old_meanings::standard_of(process.library))
                                               : valid_utf8(entry.text(2));
      break;
    case Definition::kAncestors: process.ancestors.assign(entry.numbers.begin(), entry.numbers.end()); break;
    case Definition::kRankClaim:
      if (id < 0 || id >= entry.number(1) || entry.number(1) > kMaxRanks) break;
      process.claims.push_back({id, entry.number(1), format::RankSource(entry.number(2)), word(3), word(4)});
      break;
    case Definition::kFinished: process.finished = true; break;
    case Definition::kClock:
      clock.pairs.push_back({word(0), word(1)});
      process.exited |= word(2) == 1;
      break;
    case Definition::kGap: clock.gap_ticks = std::min(clock.gap_ticks, word(0)); break;
    case Definition::kName:
    case Definition::kCounter:
      if (const Function* event_type = process.function(word(1))) {
        store(process.named, id, intern_named(entry, *event_type));
      }
      break;
    case Definition::kGpu:
      process.gpus[id] = {valid_utf8(entry.text(0)), valid_utf8(entry.text(1)), valid_utf8(entry.text(2))};
      break;
    case Definition::kDropped: process.dropped[valid_utf8(entry.text(0))] += word(0); break;
    case Definition::kNotice: process.notices.push_back(valid_utf8(entry.text(0))); break;
    case Definition::kStack:
      store(process.stacks, id,
            stacks_.stack(process.stack(word(1)), stacks_.site({own_modules_[entry.number(2)], word(3)})));
      break;
    case Definition::kScriptFunction:
      own_script_functions_[id] =
          stacks_.module({.path = std::string(entry.text(0)),
                          .function = valid_utf8(entry.text(1).empty() ? "?" : entry.text(1))});
      break;
    case Definition::kScriptFrame:
      store(own_script_frames_, id,
            ScriptFrame{word(1) < word(0) ? static_cast<uint32_t>(word(1)) : 0,
                        stacks_.site({own_script_functions_[entry.number(2)], word(3) % INT32_MAX}),
                        entry.number(4) != 0});
      break;
    case Definition::kInterpreter:
      own_interpreter_.module = own_modules_[id];
      if (own_interpreter_.parts.size() < Interpreter::kMostParts) {
        own_interpreter_.parts.emplace(word(1), word(2));
      }
      break;
    case Definition::kMixedStack:
      store(process.stacks, id,
            stacks_.splice(process.stack(word(1)), own_interpreter_, own_script_frames_,
                           static_cast<uint32_t>(word(2))));
      break;
    case Definition::kContext:
      store(process.sites, id, stacks_.context(process.stack(word(1))));
      if (const Function* named = process.function(0, word(2))) store(process.named, id, named);
      break;
    case Definition::kSampledThread:
      store(process.sampled_threads, id,
            SampledThread{static_cast<uint32_t>(word(1)), valid_utf8(entry.text(0))});
      break;
  }
}

bool DefinitionReader::read(std::span<const uint8_t> payload, Process& process, ClockReadings& clock) {
  return for_each_definition(payload, [&](const Entry& entry) {
    ++own_entries_;
    apply(entry, process, clock);
  });
}

void DefinitionReader::finish(Process& process) {
  for (Thread& thread : process.threads) {
    thread.name = own_thread_names_[thread.chunks.front().header().thread];
  }
  own_thread_names_.clear();
  own_modules_.clear();
  own_script_functions_.clear();
  own_script_frames_.clear();
  own_interpreter_ = {};
  own_entries_ = 0;
}

void DefinitionReader::complete_communicators() {
  if (implicit_.empty()) return;
  struct Used {
    Communicator communicator;
    std::set<int64_t> ranks;
  };
  std::map<std::pair<uint32_t, uint64_t>, Used> used;      // by launch and identity
  std::map<std::pair<uint32_t, int64_t>, Process*> ranks;  // by launch and rank
  for (Process& process : recording_.processes) {
    if (!process.must_finish) continue;
    ranks[{process.launch, process.rank}] = &process;
    for (const Communicator& communicator : process.communicators) {
      if (!communicator.meaning.is(format::kImplicit)) continue;
      used.try_emplace({process.launch, communicator.identity}, Used{communicator})
          .first->second.ranks.insert(process.rank);
    }
  }
  for (const auto& [key, use] : used) {
    RankRun run = implicit_[key.second];
    run.count = std::min(run.count, ranks[{key.first, *use.ranks.begin()}]->world_size);
    for (const int64_t rank : world_ranks({run})) {
      const auto member = ranks.find({key.first, rank});
      if (member == ranks.end() || use.ranks.contains(rank)) continue;
      // Id 0 stands for no communicator.
      std::vector<Communicator>& own = member->second->communicators;
      own.resize(std::max<size_t>(own.size(), 1));
      own.push_back(use.communicator);
    }
  }
}

}  // namespace strait::trace
