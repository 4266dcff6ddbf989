#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "reading/analysis/problems.h"
#include "reading/report/findings.h"
#include "reading/report/sections.h"
#include "reading/report/steps.h"
#include "reading/report/table.h"
#include "reading/trace/stored_locations.h"

namespace strait::report {
namespace {

using analysis::FunctionKind;
using analysis::RankProfile;
using analysis::Totals;

constexpr size_t kMostFunctions = 10;
constexpr size_t kMostSites = 5;
constexpr size_t kMostRanks = 8;
constexpr size_t kMostRanges = 6;
constexpr size_t kMostLines = 12;

std::string render_regions(const Subject& subject, bool functions, const char* what) {
  const trace::StringId function_layer = subject.recording.layer_of(format::Operation::kFunction);
  auto regions = functions_of(subject.profile, FunctionKind::kRegion);
  std::erase_if(regions,
                [&](const auto& region) { return (region.first.layer == function_layer) != functions; });
  auto sorted = costliest_first(regions);
  if (sorted.empty()) return "";
  const std::string title = sorted.size() > kMostRanges
                                ? fmt::format("{} (the longest of {})", what, format_count(sorted.size()))
                                : what;
  sorted.resize(std::min(sorted.size(), kMostRanges));
  Table table(">><");
  for (const auto& [key, totals] : sorted) {
    table.add({format_duration(totals.time_ns), format_count(totals.count, functions ? "call" : "time"),
               shortened(subject.recording.strings[key.name], kLongestName)});
  }
  return section_title(title) + table.render();
}

class Renderer {
 public:
  explicit Renderer(const Subject& subject)
      : subject_(subject), profile_(subject.profile), total_ns_(time_of_all_ranks_ns(subject)) {
    std::set<format::Paradigm> called;
    for (const RankProfile& rank : profile_.ranks) {
      traced_ns_ += rank.traced_ns;
      if (standard_.empty()) standard_ = rank.process->standard;
      for (const auto& [key, totals] : rank.functions) {
        const format::Meaning layer{subject.recording.paradigm_of(key.layer)};
        has_other_layers_ |= !layer.is_between_ranks();
        if (key.kind == FunctionKind::kCall) called.insert(layer.paradigm);
      }
    }
    calls_only_standard_ =
        !standard_.empty() && called.size() == 1 && format::Meaning{*called.begin()}.is_between_ranks();
  }

  std::string render() {
    heading();
    text_ += render_findings(subject_);
    list("The recording is incomplete", analysis::describe_problems(profile_), 300);
    list("Warnings during the run", analysis::describe_notices(subject_.recording), 400);
    list("Lines are missing", trace::describe_lost_locations(subject_.recording, subject_.locations), 400);
    text_ += render_whereabouts(subject_, traced());
    if (profile_.calls != 0 || traced_ns_ != 0) {
      functions();
      sites();
      ranks();
      traffic();
    }
    text_ += render_transport(subject_) + render_samples(subject_);
    text_ += render_regions(subject_, true, "Functions, with what they call");
    text_ += render_regions(subject_, false, "Named ranges");
    text_ += render_gpus(subject_) + render_collectives(subject_) + render_storage(subject_);
    return text_;
  }

 private:
  [[nodiscard]] const std::string& name(trace::StringId id) const { return subject_.recording.strings[id]; }
  void line(std::string_view text) { text_ += printable(text) + '\n'; }
  void section(std::string_view title) { text_ += section_title(title); }
  [[nodiscard]] std::string_view traced() const { return calls_only_standard_ ? standard_ : "traced calls"; }

  void heading() {
    std::set<std::string> hosts;
    int64_t start_ns = profile_.end_ns;
    for (const RankProfile& rank : profile_.ranks) {
      hosts.insert(rank.process->host);
      start_ns = std::min(start_ns, rank.start_ns);
    }
    line("Strait: " + shortened(shell_command(subject_.recording.job.command), 100));
    if (profile_.ranks.empty()) {
      if (!profile_.complete()) return;
      line(
          "No MPI call was recorded, and nothing on a GPU. If the program does use MPI, check that USE_MPIP "
          "is on, that MPI is linked dynamically, and that LD_PRELOAD reaches it.");
      return;
    }
    const auto world = static_cast<uint64_t>(profile_.world_size);
    const std::string recorded =
        profile_.ranks.size() < world ? fmt::format("{} of ", profile_.ranks.size()) : "";
    line(fmt::format("{}{} on {}, {}, {}", recorded, format_count(world, "rank"),
                     format_count(hosts.size(), "host"), format_duration(profile_.end_ns - start_ns),
                     format_count(profile_.calls, "call")));
    if (!profile_.window.is_whole()) line(describe_window(subject_));
    uint32_t jobs = 0;
    for (const trace::Process& process : subject_.recording.processes) {
      jobs = std::max(jobs, process.launch + 1);
    }
    if (jobs > 1) {
      line(fmt::format("The command ran {} {}{}jobs, which are added up by rank.", jobs, standard_,
                       standard_.empty() ? "" : " "));
    }
    if (profile_.totalled != 0) {
      line(fmt::format(
          "Room ran out (--max-size, or a full disk): {} are in the totals but not on the timeline.",
          format_count(profile_.totalled, has_other_layers_ ? "event" : "call")));
      if (has_other_layers_) {
        line(
            "Sampled counters, NCCL and RCCL traffic, and the tables of collectives and storage stop there.");
      }
    }
  }

  void list(std::string_view title, const std::vector<std::string>& lines, int width) {
    if (lines.empty()) return;
    section(title);
    for (size_t i = 0; i < std::min(lines.size(), kMostLines); ++i) line("  " + shortened(lines[i], width));
    text_ += and_more(lines.size(), kMostLines);
  }

  void functions() {
    section(fmt::format("Where the time went ({} over all ranks)", format_duration(total_ns_)));
    Table table("<>");
    table.add({"", "time", "share", "calls", "sent", "received"});
    table.add({fmt::format("outside {}", traced()), format_duration(total_ns_ - traced_ns_),
               percent(total_ns_ - traced_ns_, total_ns_)});
    const auto add_row = [&](const std::string& label, const Totals& t) {
      table.add({label, format_duration(t.time_ns), percent(t.time_ns, total_ns_), format_count(t.count),
                 bytes_or_blank(t.bytes_sent), bytes_or_blank(t.bytes_received)});
    };
    add_rows_and_rest(
        costliest_first(functions_of(profile_, FunctionKind::kCall)), kMostFunctions,
        [&](const analysis::FunctionKey& key, const Totals& t) { add_row(name(key.name), t); },
        [&](size_t count, const Totals& t) { add_row(fmt::format("{} others", count), t); });
    text_ += table.render();
  }

  void sites() {
    // By label, since the compiler may have made several calls of one line.
    std::map<std::pair<trace::StringId, std::string>, Totals> all;
    for (const RankProfile& rank : profile_.ranks) {
      for (const auto& [key, totals] : rank.sites) {
        all[{key.first, site_label(subject_, key.second)}] += totals;
      }
    }
    if (all.empty()) return;
    section("Costliest call sites");
    Table table("<>>><");
    auto sorted = costliest_first(all);
    sorted.resize(std::min(sorted.size(), kMostSites));
    for (const auto& [key, totals] : sorted) {
      table.add({name(key.first), format_duration(totals.time_ns), percent(totals.time_ns, total_ns_),
                 format_count(totals.count), key.second});
    }
    text_ += table.render();
  }

  void ranks() {
    if (profile_.ranks.size() < 2) return;
    using Row = std::pair<const RankProfile*, int64_t>;
    std::vector<Row> shown;
    shown.reserve(profile_.ranks.size());
    for (const RankProfile& rank : profile_.ranks) {
      shown.emplace_back(&rank, rank.traced_ns);
    }
    const bool all = !keep_extremes(shown, kMostRanks, &Row::second);
    section(
        fmt::format("Time in {}{}", traced(), all ? " by rank" : ": the ranks with the least and the most"));
    Table table("<>><");
    for (const auto& [rank, in_calls_ns] : shown) {
      constexpr int64_t kBarWidth = 40;
      const int64_t whole_ns = std::max({rank->wall_ns(), in_calls_ns, int64_t{1}});
      const auto filled = static_cast<size_t>(
          std::clamp<int64_t>(in_calls_ns / std::max<int64_t>(whole_ns / kBarWidth, 1), 0, kBarWidth));
      table.add({fmt::format("rank {}", rank->rank), format_duration(in_calls_ns),
                 percent(in_calls_ns, whole_ns),
                 std::string(filled, '#') + std::string(kBarWidth - filled, '.')});
    }
    text_ += table.render();
  }

  void traffic() {
    if (profile_.traffic.empty() && profile_.world_size > 1 && calls_only_standard_) {
      section("Who talked to whom: no send or one-sided access was recorded");
    }
    text_ += render_traffic(subject_);
  }

  const Subject& subject_;
  const analysis::Profile& profile_;
  int64_t total_ns_;
  int64_t traced_ns_ = 0;
  std::string_view standard_;  // that the job's ranks use, such as "MPI"
  bool calls_only_standard_ = false;
  bool has_other_layers_ = false;
  std::string text_;
};

}  // namespace

std::string render_terminal(const Subject& subject) { return Renderer(subject).render(); }

}  // namespace strait::report
