#include "reading/analysis/storage.h"

#include <unordered_map>

#include "reading/analysis/consumer.h"
#include "reading/analysis/rate.h"

namespace strait::analysis {
namespace {

using enum format::FieldRole;
using format::Operation;

bool is_transfer(const trace::Event& event) {
  return event.function->is(Operation::kRead) || event.function->is(Operation::kWrite);
}

uint64_t bytes_of(const trace::Event& event) { return event.volume().sent + event.volume().received; }

class StorageSums final : public Consumer {
 public:
  using Consumer::Consumer;

  [[nodiscard]] bool wants(const trace::Function& function) const override {
    return function.is(format::Paradigm::kStorage);
  }

  void add(const trace::Call& call) override {
    if (call.function->counter) {
      auto& last = last_samples_.try_emplace(call.function, INT64_MIN, 0).first->second;
      last = std::max(last, {call.end_ns, call.get(format::FieldKind::kSample)});
    }
    if (!call.returned()) return;
    if (!is_transfer(call)) {
      for (const trace::Event& note : call.notes) add_note(note);
    } else if (call.state == trace::CallState::kFailed) {
      ++use_of(call).errors;
    } else if (call.function->is(format::kEnqueued)) {
      add_queued(call);
    } else {
      const uint64_t bytes = call.notes.empty() ? 0 : bytes_of(call.notes[0]);
      add_transfer(call, {.count = 1, .bytes = bytes, .timed_bytes = bytes, .time_ns = call.time_ns()});
    }
  }

  void merge(const Results& results) override {
    for (const auto& [function, last] : last_samples_) {
      const std::string& key = pass_.recording.strings[function->counter.value_or(trace::Counter{}).key];
      if (key.starts_with("device_storage_fastpath")) storage_.counted_direct += last.second;
      if (key.starts_with("device_storage_fallback")) storage_.counted_fallbacks += last.second;
    }
    results.rank.storage += storage_;
  }

 private:
  void add_note(const trace::Event& note) {
    const auto text = [&](format::FieldRole role) { return process_.text(note.get(role)); };
    if (note.has(kAlignment)) {
      storage_.places[text(kPath)] = {text(kFilesystem), text(kMountOptions), text(kDevice),
                                      note.get(kAlignment)};
    } else if (note.get(kError) != 0) {
      ++use_of(note).errors;
    } else if (note.has(kError)) {
      add_transfer(note, {.count = 1, .bytes = bytes_of(note)});
    } else if (is_transfer(note)) {
      add_queued(note);
    }
  }

  FileUse& use_of(const trace::Event& event) {
    return storage_.files[{library_of(event.function->meaning), event.get(format::FieldKind::kGpu),
                           process_.text(event.get(kPath))}];
  }

  void add_queued(const trace::Event& event) {
    add_transfer(event,
                 {.count = 1, .queued = 1, .queued_bytes = static_cast<uint64_t>(event.get(kWantedBytes))});
  }

  void add_transfer(const trace::Event& event, const Transfers& transfer) {
    FileUse& use = use_of(event);
    (event.function->is(Operation::kWrite) ? use.writes : use.reads) += transfer;
    const int64_t reasons = event.get(kFallbackReasons);
    const int64_t certain = event.get(kCertainReasons);
    if (reasons == 0) return;
    ++(certain != 0 ? use.fallbacks : use.possible_fallbacks);
    uint32_t phrase = 0;
    for (uint8_t number = 0; number < format::storage::kReasonCount; ++number) {
      const format::storage::Reason reason{number};
      if ((reasons & bit(reason)) == 0) continue;
      use.reasons[reason] +=
          {1, (certain & bit(reason)) != 0, process_.text(event.get(kFallbackText)), phrase++};
    }
  }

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

std::unique_ptr<Consumer> sum_storage(Pass& pass) { return std::make_unique<StorageSums>(pass); }

}  // namespace strait::analysis
