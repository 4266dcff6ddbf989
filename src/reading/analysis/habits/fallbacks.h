// Sums a process's blocking reads and writes of hipFile and cuFile, by the path that they took.
#pragma once

#include <bit>
#include <map>
#include <vector>

#include "reading/analysis/gpu.h"
#include "reading/analysis/habits/habits.h"
#include "recording/format/storage_event_types.h"

namespace strait::analysis {

class Fallbacks {
 public:
  explicit Fallbacks(const trace::Process& process) : process_(process) {}

  // For Activity::kDirectIo. Returns whether the transfer has a reason to fall back.
  bool add(const trace::Call& call) {
    if (call.notes.empty()) return false;
    const format::Volume volume = call.notes[0].volume();
    const uint64_t bytes = volume.sent + volume.received;
    if (bytes == 0) return false;
    const auto reasons = static_cast<uint16_t>(call.values[format::storage::kReasonsAt]);
    const Habit habit{.kind = reasons != 0 ? Habit::Kind::kFallbacks : Habit::Kind::kDirectIo,
                      .size_bits = static_cast<uint8_t>(std::bit_width(bytes)),
                      .reasons = reasons,
                      .certain_reasons = static_cast<uint16_t>(call.values[format::storage::kCertainAt]),
                      .site = call.site,
                      .function = call.function->name,
                      .subject = process_.text(call.values[format::storage::kWhyAt]),
                      .other_ns = call.time_ns(),
                      .count = 1,
                      .bytes = bytes};
    const auto [entry, is_new] =
        habits_.try_emplace({call.point, habit.size_bits, reasons, habit.certain_reasons}, habit);
    if (!is_new) entry->second += habit;
    summed_ns_ += call.time_ns();
    covered_.add(call.start_ns, call.end_ns);
    return reasons != 0;
  }

  void finish(std::vector<Habit>& habits) {
    if (summed_ns_ == 0) return;
    const double alone = static_cast<double>(covered_.total_ns()) / static_cast<double>(summed_ns_);
    for (auto& [key, habit] : habits_) {
      habit.time_ns = static_cast<int64_t>(static_cast<double>(habit.other_ns) * alone);
      habits.push_back(habit);
    }
  }

 private:
  const trace::Process& process_;
  std::map<std::tuple<uint32_t, uint8_t, uint16_t, uint16_t>, Habit> habits_;
  int64_t summed_ns_ = 0;
  Coverage covered_;
};

}  // namespace strait::analysis
