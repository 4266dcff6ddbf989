// The finding storage_fallback: blocking reads and writes that left the direct path. Direct ones are tallied
// too, to compare them with. A tally's subject says why they fell back. Its other time is summed over
// threads, where its time counts overlap once.
#include <fmt/core.h>

#include <bit>

#include "base/text.h"
#include "base/units.h"
#include "reading/analysis/findings/activity.h"
#include "reading/analysis/findings/places.h"
#include "reading/analysis/storage_reasons.h"

namespace strait::analysis {
namespace {

using format::FieldRole;

enum Detail : uint8_t { kSizeBits, kReasons, kCertainReasons };

class TransferFinder final : public Consumer {
 public:
  using Consumer::Consumer;

  [[nodiscard]] bool wants(const trace::Function& function) const override {
    return activity_of(function) == Activity::kDirectIo;
  }

  void add(const trace::Call& call) override {
    if (!call.returned() || !is_outermost(call) || call.notes.empty()) return;
    const format::Volume volume = call.notes[0].volume();
    const uint64_t bytes = volume.sent + volume.received;
    if (bytes == 0) return;
    const Tally tally{
        .site = call.site,
        .function = call.function->name,
        .subject = process_.text(call.get(FieldRole::kFallbackText)),
        .details = {static_cast<int64_t>(std::bit_width(bytes)), call.get(FieldRole::kFallbackReasons),
                    call.get(FieldRole::kCertainReasons)},
        .other_ns = call.time_ns(),
        .count = 1,
        .bytes = bytes};
    add_to(tallies_, {call.point, tally.details}, tally);
    summed_ns_ += call.time_ns();
    covered_.add(call.start_ns, call.end_ns);
    if (tally.details[kReasons] != 0) pass_.call_is_charged = true;
  }

  void merge(const Results& results) override {
    if (summed_ns_ == 0) return;
    const double alone = static_cast<double>(covered_.total_ns()) / static_cast<double>(summed_ns_);
    for (auto& [key, tally] : tallies_) {
      tally.time_ns = static_cast<int64_t>(static_cast<double>(tally.other_ns) * alone);
      results.tallies.push_back(tally);
    }
  }

  [[nodiscard]] size_t entries() const override { return covered_.size() / 6; }

 private:
  std::map<std::pair<uint32_t, decltype(Tally::details)>, Tally> tallies_;
  int64_t summed_ns_ = 0;
  Coverage covered_;
};

using Directs = std::map<std::pair<trace::StringId, int64_t>, Tally>;  // by function and size

const Tally* like(const Directs& directs, const Tally& slow) {
  for (const int step : {0, -1, 1}) {
    const auto found = directs.find({slow.function, slow.details[kSizeBits] + step});
    if (found != directs.end()) return &found->second;
  }
  return nullptr;
}

std::string rate(const Tally& transfers) {
  const int64_t bytes = scaled(static_cast<int64_t>(transfers.bytes), 1'000'000'000, transfers.other_ns);
  return format_bytes(static_cast<uint64_t>(bytes)) + "/s";
}

void describe(const Evidence& evidence, const Place& place, const Tally* direct, Finding& finding) {
  const Tally& worst = place.worst();
  const bool is_certain = worst.details[kCertainReasons] != 0;
  finding.summary = fmt::format(
      "{} {} the direct path in {}; {} about {} longer for it.", place.who(finding),
      is_certain ? "leaves" : "seems to leave", call_at(evidence, worst),
      place.sum().count == 1 ? "1 transfer takes" : format_count(place.sum().count) + " transfers take",
      format_duration(finding.cost_ns));
  const std::string& why = evidence.recording.strings[worst.subject];
  if (!why.empty()) finding.evidence.push_back("Why: " + why + ".");
  finding.evidence.push_back(
      fmt::format("They move {} at {}. ", format_bytes(place.sum().bytes), rate(place.sum())) +
      (direct != nullptr ? fmt::format("Direct ones of that size reach {}.", rate(*direct))
                         : "None of that size goes directly, so the cost is a guess: half of their time."));
  finding.evidence.push_back(place.share());
  const format::storage::Library library = library_of(evidence.recording.meaning_of(worst.function));
  std::vector<std::string> cures;
  for (uint8_t number = 0; number < format::storage::kReasonCount; ++number) {
    const format::storage::Reason reason{number};
    if ((worst.details[is_certain ? kCertainReasons : kReasons] & bit(reason)) != 0) {
      cures.emplace_back(cure_of(library, reason));
    }
  }
  finding.advice = join(cures, " ");
}

std::vector<Finding> explain(const Evidence& evidence, const Clues& clues) {
  Directs directs;
  for (const Tally& tally : clues.tallies) {
    if (tally.details[kReasons] == 0) directs[{tally.function, tally.details[kSizeBits]}] += tally;
  }
  Places places;
  for (const Tally& slow : clues.tallies) {
    if (slow.details[kReasons] == 0) continue;
    // With nothing to compare, the data moves twice where it could move once.
    const int64_t guess_ns = slow.details[kCertainReasons] != 0 ? slow.other_ns / 2 : slow.other_ns;
    const Tally* direct = like(directs, slow);
    const int64_t direct_ns = direct == nullptr ? guess_ns
                                                : scaled(direct->other_ns, static_cast<int64_t>(slow.bytes),
                                                         static_cast<int64_t>(direct->bytes));
    places.add(slow, scaled(slow.time_ns, excess(slow.other_ns, direct_ns), slow.other_ns));
  }
  return places.explain(evidence, "storage_fallback", [&](const Place& place, Finding& finding) {
    describe(evidence, place, like(directs, place.worst()), finding);
  });
}

}  // namespace

const Detector kStorageFallback{make_consumer<TransferFinder>, explain};

}  // namespace strait::analysis
