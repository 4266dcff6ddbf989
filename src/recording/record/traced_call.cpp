#include "recording/record/traced_call.h"

#include <algorithm>

#include "recording/record/definitions.h"

namespace strait::record {
namespace {

using Values = std::array<int64_t, format::kMaxFields>;

Values padded(std::initializer_list<int64_t> values) {
  Values all{};
  std::copy_n(values.begin(), std::min(values.size(), all.size()), all.begin());
  return all;
}

bool is_end_of_message(const format::EventType& event_type) {
  using enum format::FieldKind;
  return std::any_of(event_type.fields.begin(), event_type.fields.end(), [](const format::Field& field) {
    return field.kind == kDestination || field.kind == kSource || field.kind == kWantedSource;
  });
}

}  // namespace

TracedCall::TracedCall(const format::EventType& event_type, uintptr_t site,
                       std::initializer_list<int64_t> values)
    : log_(usable_log()) {
  if (log_ == nullptr) {
    if (is_end_of_message(event_type)) note_gap(event_type.name.data());
    return;
  }
  log_->enter(event_type, is_return_address(site) ? log_->contexts().site(site) : site,
              padded(values).data());
  depth_ = log_->depth();
}

void TracedCall::stop_clock() { end_ticks_ = now_ticks(); }

void TracedCall::note(const format::EventType& event_type, std::initializer_list<int64_t> values) {
  if (end_ticks_ == 0) stop_clock();
  if (log_ != nullptr && log_->unwind_to(depth_, end_ticks_)) {
    log_->note(event_type, kNoSite, padded(values).data());
  }
}

void TracedCall::leave(int error) {
  if (end_ticks_ == 0) stop_clock();
  if (log_ != nullptr) log_->leave_at(depth_, end_ticks_, error);
  log_ = nullptr;
}

void record_span(const format::EventType& event_type, uintptr_t site, uint64_t start_ticks,
                 uint64_t end_ticks, std::initializer_list<int64_t> values) {
  ThreadLog* log = Locked::any_by_this_thread() ? nullptr : ThreadLog::current();
  if (log != nullptr) log->span(event_type, site, start_ticks, end_ticks, padded(values).data());
}

}  // namespace strait::record
