#include "reading/analysis/causes/words.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/units.h"
#include "reading/trace/contexts.h"

namespace strait::analysis::causes {
namespace {

struct Words {
  Cause::Kind kind;
  const char* doing;   // what most of the excess is, unless that is plain work
  const char* advice;  // {0} is who is late
};

// By Manner.
constexpr std::array<Words, 11> kWords{{
    {Cause::Kind::kHostCode, nullptr, "Move some of this work from {0} to the others, or make it faster."},
    {Cause::Kind::kHostCode, "sleeping",
     "Remove the sleep, or shorten it. If it waits for something, let {0} do that after the call."},
    {Cause::Kind::kFileIo, "reading or writing files",
     "Let all ranks share this I/O, or give it to a thread so that {0} goes on. Fewer and larger "
     "accesses are faster."},
    {Cause::Kind::kGarbageCollection, "collecting garbage",
     "Let all ranks collect together: call gc.disable(), and gc.collect() in the same steps on each. "
     "gc.freeze() after start-up makes collections shorter."},
    {Cause::Kind::kDataLoading, "loading data",
     "Give the data loader of {0} more workers (num_workers), and give the ranks samples of equal size."},
    {Cause::Kind::kCompiling, "compiling",
     "Let all ranks compile before the loop, or keep the results between runs with `strait cache run`."},
    {Cause::Kind::kHostCode, "importing modules",
     "Import these modules at the top of the script, so that all ranks load them at the same time."},
    {Cause::Kind::kSynchronisation, "waiting for its other threads",
     "Find what the other threads of {0} do meanwhile, in the samples. Share their work evenly, and hold "
     "locks for less time."},
    {Cause::Kind::kSynchronisation, "waiting for its GPU",
     "Move GPU work from {0} to the others. If it has no more than they have, check whether its GPU is "
     "shared or throttled."},
    {Cause::Kind::kHostCode, "blocked, without using its core",
     "Find what this code waits for, and let {0} wait for that in a thread or after the call."},
    {Cause::Kind::kHostCode, nullptr, "Move some of this work from {0} to the others, or make it faster."},
}};

const Words& words_of(const Culprit& culprit) {
  return kWords.at(static_cast<size_t>(culprit.suspect.manner));
}

std::string with_line(const trace::Frame& frame) {
  return frame.file.empty() ? frame.function : fmt::format("{} ({})", frame.function, trace::place_of(frame));
}

// "dgemm_ (70%), memcpy (12%)"
std::string list_large(std::span<const Suspect::Part> parts, int64_t whole_ns) {
  constexpr size_t kMostListed = 3;
  std::vector<std::string> listed;
  for (const auto& [frame, excess_ns] : parts.first(std::min(parts.size(), kMostListed))) {
    if (excess_ns < whole_ns / 10) break;
    listed.push_back(
        fmt::format("{} ({}%)", frame->function, scaled(100, std::min(excess_ns, whole_ns), whole_ns)));
  }
  return join(listed, ", ");
}

int64_t mean_of_others_ns(const Culprit& culprit, int64_t rank) {
  int64_t others_ns = 0;
  for (const auto& [each, time_ns] : culprit.time_by_rank_ns) others_ns += each != rank ? time_ns : 0;
  return scaled(others_ns, 1, std::ssize(culprit.time_by_rank_ns) - 1);
}

std::string compare_ranks(const Culprit& culprit, int64_t rank) {
  const int64_t others_ns = mean_of_others_ns(culprit, rank);
  const int64_t others = std::ssize(culprit.time_by_rank_ns) - 1;
  return fmt::format("Over the whole run, rank {} spends {} in this {}, and the other {} {}{}.", rank,
                     format_duration(culprit.time_by_rank_ns.at(rank)),
                     culprit.source == kRanges ? "range" : "function", others > 1 ? "ranks" : "rank",
                     others_ns == 0 ? "none" : format_duration(others_ns) + (others > 1 ? " on average" : ""),
                     culprit.source == kRanges ? "" : ", by the samples");
}

}  // namespace

Cause cause_of(const Culprit& culprit, int64_t excess_ns) {
  return {words_of(culprit).kind, *culprit.suspect.frame, excess_ns, culprit.time_by_rank_ns};
}

std::string name_of(const Culprit& culprit) {
  const Suspect& suspect = culprit.suspect;
  return fmt::format("{}{}{}", suspect.is_rest ? "the rest of " : "", with_line(*suspect.frame),
                     suspect.caller != nullptr ? " under " + with_line(*suspect.caller) : "");
}

std::vector<std::string> describe(const Culprit& culprit, int64_t rank) {
  const Suspect& suspect = culprit.suspect;
  std::vector<std::string> lines;
  if (const char* doing = words_of(culprit).doing) {
    const bool has_callee = !suspect.callees.empty() && suspect.manner != Manner::kGarbageCollection &&
                            suspect.manner != Manner::kImporting;
    lines.push_back(fmt::format("It is mostly {}{}.", doing,
                                has_callee ? ", in " + suspect.callees.front().frame->function : ""));
  } else if (const std::string callees = list_large(suspect.callees, suspect.sums.excess_ns());
             !callees.empty()) {
    lines.push_back(fmt::format("Libraries take part of that time: {}.", callees));
  }

  if (const std::string parts = list_large(suspect.parts, suspect.sums.excess_ns()); !parts.empty()) {
    lines.push_back(fmt::format("Functions that it calls take part of that time: {}.", parts));
  }
  if (culprit.waiting_in != nullptr) {
    lines.push_back(
        fmt::format("Other threads of the rank run it, and the one that communicates waits for them in {}.",
                    with_line(*culprit.waiting_in)));
  }
  if (culprit.range != nullptr && culprit.range->function != suspect.frame->function) {
    lines.push_back(
        fmt::format("The range or function \"{}\" has about the same excess.", culprit.range->function));
  }
  lines.push_back(compare_ranks(culprit, rank));
  if (!has_name(*suspect.frame)) {
    lines.push_back(fmt::format("{} has no symbol for this function. Its debug symbols would give the name.",
                                suspect.frame->module));
  }
  return lines;
}

bool is_staggered(const Culprit& culprit, int64_t rank, int64_t excess_ns) {
  return words_of(culprit).doing == nullptr &&
         culprit.time_by_rank_ns.at(rank) - mean_of_others_ns(culprit, rank) < excess_ns / 3;
}

std::string advice_for(const Culprit& culprit, const std::string& who) {
  return fmt::format(fmt::runtime(words_of(culprit).advice), who);
}

}  // namespace strait::analysis::causes
