#include "reading/analysis/storage.h"

#include <unordered_map>

#include "reading/analysis/rate.h"
#include "reading/trace/each_call.h"

namespace strait::analysis {
namespace {

namespace event_types = format::storage;

struct Role {
  event_types::Library library;
  event_types::Event event;
};

class StorageSums {
 public:
  StorageSums(const trace::Recording& recording, const trace::Process& process)
      : recording_(recording), process_(process) {
    for (const event_types::Library library : event_types::kLibraries) {
      for (uint8_t event = 0; event < event_types::kEventCount; ++event) {
        const trace::Function* function = process.function(event_type_of(library, event).id);
        if (function != nullptr) roles_[function] = {library, event_types::Event{event}};
      }
    }
  }

  Storage read() && {
    if (roles_.empty()) return {};
    trace::for_each_call(process_, nullptr, [&](const trace::Call& call) { add(call); });
    for (const auto& [counter, last] : last_samples_) {
      const std::string& key = recording_.strings[counter->counter.value_or(trace::Counter{}).key];
      if (key.starts_with("device_storage_fastpath")) storage_.counted_direct += last.second;
      if (key.starts_with("device_storage_fallback")) storage_.counted_fallbacks += last.second;
    }
    return std::move(storage_);
  }

 private:
  void add(const trace::Call& call) {
    if (call.function->counter) {
      auto& last = last_samples_.try_emplace(call.function, INT64_MIN, 0).first->second;
      last = std::max(last, {call.end_ns, call.get(format::FieldKind::kSample)});
    }
    const auto role = roles_.find(call.function);
    if (role == roles_.end() || !call.returned()) return;
    const auto [library, event] = role->second;
    if (event > event_types::kWriteAsync) {
      for (const trace::Event& note : call.notes) add_note(note);
    } else if (call.state == trace::CallState::kFailed) {
      ++use_of(library, call).errors;
    } else if (event <= event_types::kWrite) {
      const format::Volume volume = call.notes.empty() ? format::Volume{} : call.notes[0].volume();
      const uint64_t bytes = volume.sent + volume.received;
      add_transfer(role->second, call,
                   {.count = 1, .bytes = bytes, .timed_bytes = bytes, .time_ns = call.time_ns()});
    } else {
      add_queued(role->second, call);
    }
  }

  void add_note(const trace::Event& note) {
    const auto role = roles_.find(note.function);
    if (role == roles_.end()) return;
    const auto text = [&](size_t position) { return process_.text(note.values[position]); };
    switch (role->second.event) {
      case event_types::kFileNote:
        storage_.places[text(event_types::kPathAt)] = {
            text(event_types::kFilesystemAt), text(event_types::kOptionsAt), text(event_types::kDeviceAt),
            note.values[event_types::kAlignmentAt]};
        break;
      case event_types::kBatchReadNote:
      case event_types::kBatchWriteNote:
        if (note.values[event_types::kErrorAt] != 0) {
          ++use_of(role->second.library, note).errors;
        } else {
          add_transfer(role->second, note,
                       {.count = 1, .bytes = static_cast<uint64_t>(note.values[event_types::kBytesAt])});
        }
        break;
      case event_types::kQueuedReadNote:
      case event_types::kQueuedWriteNote: add_queued(role->second, note); break;
      default: break;
    }
  }

  FileUse& use_of(event_types::Library library, const trace::Event& event) {
    return storage_.files[{library, event.values[event_types::kGpuAt],
                           process_.text(event.values[event_types::kFileAt])}];
  }

  void add_queued(Role role, const trace::Event& event) {
    add_transfer(
        role, event,
        {.count = 1, .queued = 1, .queued_bytes = static_cast<uint64_t>(event.values[event_types::kSizeAt])});
  }

  void add_transfer(Role role, const trace::Event& event, const Transfers& transfer) {
    FileUse& use = use_of(role.library, event);
    (is_write(role.event) ? use.writes : use.reads) += transfer;
    const int64_t reasons = event.values[event_types::kReasonsAt];
    const int64_t certain = event.values[event_types::kCertainAt];
    if (reasons == 0) return;
    ++(certain != 0 ? use.fallbacks : use.possible_fallbacks);
    uint32_t phrase = 0;
    for (uint8_t number = 0; number < event_types::kReasonCount; ++number) {
      const event_types::Reason reason{number};
      if ((reasons & bit(reason)) == 0) continue;
      use.reasons[reason] +=
          {1, (certain & bit(reason)) != 0, process_.text(event.values[event_types::kWhyAt]), phrase++};
    }
  }

  const trace::Recording& recording_;
  const trace::Process& process_;
  std::unordered_map<const trace::Function*, Role> roles_;
  std::unordered_map<const trace::Function*, std::pair<int64_t, int64_t>> last_samples_;  // time and value
  Storage storage_;
};

}  // namespace

Transfers& Transfers::operator+=(const Transfers& other) {
  count += other.count;
  bytes += other.bytes;
  timed_bytes += other.timed_bytes;
  time_ns += other.time_ns;
  queued += other.queued;
  queued_bytes += other.queued_bytes;
  return *this;
}

std::optional<double> Transfers::bytes_per_second() const {
  return per_second(static_cast<double>(timed_bytes), time_ns);
}

ReasonUse& ReasonUse::operator+=(const ReasonUse& other) {
  if (count == 0) return *this = other;
  count += other.count;
  certain &= other.certain;
  return *this;
}

FileUse& FileUse::operator+=(const FileUse& other) {
  reads += other.reads;
  writes += other.writes;
  errors += other.errors;
  fallbacks += other.fallbacks;
  possible_fallbacks += other.possible_fallbacks;
  for (const auto& [reason, use] : other.reasons) reasons[reason] += use;
  return *this;
}

Storage& Storage::operator+=(const Storage& other) {
  for (const auto& [key, use] : other.files) files[key] += use;
  places.insert(other.places.begin(), other.places.end());
  counted_direct += other.counted_direct;
  counted_fallbacks += other.counted_fallbacks;
  return *this;
}

Storage find_storage(const trace::Recording& recording, const trace::Process& process) {
  return StorageSums(recording, process).read();
}

}  // namespace strait::analysis
