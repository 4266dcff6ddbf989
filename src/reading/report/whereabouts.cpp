// What each thread of an unfinished job was doing.
#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "base/units.h"
#include "reading/analysis/problems.h"
#include "reading/report/findings.h"
#include "reading/report/sections.h"
#include "reading/report/stacks.h"
#include "reading/trace/arguments.h"

namespace strait::report {
namespace {

using analysis::RankProfile;
using analysis::Whereabouts;

constexpr size_t kMostLines = 24;
constexpr size_t kMostOpenRequests = 4;

std::string verb_of(const Whereabouts& where, std::string_view traced) {
  if (where.kind == Whereabouts::Kind::kInside) return "inside";
  return where.kind == Whereabouts::Kind::kPolling ? "polling" : fmt::format("outside {}, after", traced);
}

std::string at_site(const Subject& subject, uint32_t site) {
  return site != 0 ? " at " + site_label(subject, site) : "";
}

std::string signature(const Subject& subject, const trace::Function& function, const trace::Process& process,
                      const trace::Event& event, uint32_t site) {
  const std::vector<std::string>& names = subject.recording.strings;
  if (function.is(format::Operation::kFunction)) return "the function " + shortened(names[function.name], 60);
  if (function.is_region) return fmt::format("the range \"{}\"", shortened(names[function.name], 60));
  std::vector<std::string> arguments;
  trace::for_each_argument(process, event, [&](const trace::Argument& a) {
    if (a.is_detail) return;
    arguments.push_back(names[a.name] + "=" +
                        (a.text != trace::kEmptyWord ? names[a.text] : std::to_string(a.number)));
  });
  return fmt::format("{}({}){}", names[function.name], join(arguments, ", "), at_site(subject, site));
}

std::string describe(const Subject& subject, const RankProfile& rank, const Whereabouts& where,
                     std::string_view traced) {
  const auto& [kind, process, call] = where;
  const std::string thread =
      rank.threads > 1 ? fmt::format(" thread {}", process->threads[call.thread].tid) : "";
  std::string text = fmt::format("rank {}{}: {} {}", rank.rank, thread, verb_of(where, traced),
                                 signature(subject, *call.function, *process, call, call.site));
  if (kind == Whereabouts::Kind::kPolling && call.count > 1) {
    text += fmt::format(", {} in vain", format_count(call.count, "time"));
  }
  if (kind == Whereabouts::Kind::kInside) text += " for " + format_duration(call.time_ns());
  return text;
}

// A stack shows neither ranges nor what a call was given.
bool adds_to_stack(const RankProfile& rank, const Whereabouts& where) {
  bool has_arguments = false;
  trace::for_each_argument(*where.process, where.call,
                           [&](const trace::Argument& a) { has_arguments |= !a.is_detail; });
  return !rank.open_requests.empty() ||
         (where.kind != Whereabouts::Kind::kAfter && (has_arguments || where.call.function->is_region));
}

std::vector<std::string> lines_by_rank(const Subject& subject, std::string_view traced, bool is_brief) {
  std::vector<std::string> lines;
  for (const RankProfile& rank : subject.profile.ranks) {
    for (const Whereabouts& where : rank.whereabouts) {
      if (!is_brief || adds_to_stack(rank, where)) lines.push_back(describe(subject, rank, where, traced));
    }
    for (size_t i = 0; i < std::min(rank.open_requests.size(), kMostOpenRequests); ++i) {
      const analysis::OpenRequest& open = rank.open_requests[i];
      lines.push_back("  not completed: " +
                      signature(subject, *open.started_by, *open.process, open.event, open.site));
    }
  }
  return lines;
}

// Smallest group first, because the rank that is somewhere else is usually why the others wait.
std::vector<std::string> lines_by_place(const Subject& subject, std::string_view traced) {
  std::map<std::string, std::set<int64_t>> groups;
  for (const RankProfile& rank : subject.profile.ranks) {
    for (const Whereabouts& where : rank.whereabouts) {
      const std::string name = shortened(subject.recording.strings[where.call.function->name], 60);
      groups[fmt::format("{} {}{}", verb_of(where, traced), name, at_site(subject, where.call.site))].insert(
          rank.rank);
    }
  }
  std::multimap<size_t, std::string> by_size;
  for (const auto& [place, ranks] : groups) {
    by_size.emplace(ranks.size(),
                    fmt::format("{}: {}", shortened(analysis::describe_ranks(ranks), 40), place));
  }
  std::vector<std::string> lines;
  lines.reserve(by_size.size());
  for (const auto& [size, text] : by_size) lines.push_back(text);
  return lines;
}

}  // namespace

std::string render_whereabouts(const Subject& subject, std::string_view traced) {
  constexpr const char* kTitle = "Where the ranks were";
  const bool shows_stacks = has_stacks(subject);
  std::vector<std::string> lines = lines_by_rank(subject, traced, shows_stacks && ends_in_hang(subject));
  std::string text = shows_stacks ? section_title(kTitle) + render_stacks(subject) : "";
  if (lines.empty() || (shows_stacks && lines.size() > kMostLines)) return text;
  if (lines.size() > kMostLines) lines = lines_by_place(subject, traced);
  text += section_title(shows_stacks ? "Their last calls" : kTitle);
  for (size_t i = 0; i < std::min(lines.size(), kMostLines); ++i) text += "  " + printable(lines[i]) + '\n';
  return lines.size() > kMostLines ? text + "  and more; --json lists them all\n" : text;
}

}  // namespace strait::report
