#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "reading/analysis/problems.h"
#include "reading/report/findings.h"
#include "reading/report/gpu_causes.h"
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
constexpr size_t kFewFunctions = 4;
constexpr size_t kFewSites = 3;
constexpr std::ptrdiff_t kScreenLines = 40;
constexpr size_t kMostLines = 12;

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

  std::string render(Length length) {
    heading();
    text_ += render_findings(subject_);
    list("The recording is incomplete", analysis::describe_problems(profile_), 300);
    list("Warnings during the run", analysis::describe_notices(subject_.recording), 400);
    list("Lines are missing", trace::describe_lost_locations(subject_.recording, subject_.locations), 400);
    text_ += render_whereabouts(subject_, traced());
    std::vector<Section> tables =
        render_tables(length, length.rows_or(kMostFunctions), length.rows_or(kMostSites));
    const auto whole = [&] {
      std::string text = text_;
      for (const Section& table : tables) text += table.text;
      return text;
    };
    const bool is_healthy = subject_.diagnosis != nullptr && subject_.diagnosis->healthy;
    if (length.is_whole || std::ranges::count(whole(), '\n') <= kScreenLines) return whole();
    if (!is_healthy) return whole() + render_reminder(subject_);

    tables = render_tables(length, kFewFunctions, kFewSites);
    tables.push_back({fmt::format("\nEvery table, and more rows: strait report {} --top 10\n",
                                  printable(shell_word(display_path(subject_.recording.folder))))});
    for (int level = std::ranges::max(tables, {}, &Section::dispensability).dispensability;
         level > 0 && std::ranges::count(whole(), '\n') > kScreenLines; --level) {
      std::erase_if(tables, [&](const Section& table) { return table.dispensability == level; });
    }
    return whole();
  }

 private:
  struct Section {
    std::string text;
    int dispensability = 0;  // the highest gives up its room first, and 0 never does
  };

  [[nodiscard]] std::vector<Section> render_tables(Length length, size_t most_functions,
                                                   size_t most_sites) const {
    std::vector<Section> tables;
    if (profile_.calls != 0 || traced_ns_ != 0) {
      tables = {{functions(most_functions), 2}, {sites(most_sites), 5}, {ranks(), 7}, {traffic(), 6}};
    }
    const analysis::GpuTimes gpu_times =
        analysis::sum_gpu_times(subject_.recording, subject_.locations, profile_);
    tables.insert(tables.end(), {{render_transport(subject_)},
                                 {render_samples(subject_, length), 3},
                                 {render_regions(subject_, length), 1},
                                 {render_gpus(subject_)},
                                 {render_idleness(subject_)},
                                 {render_gpu_lines(gpu_times, most_sites)},
                                 {render_gpu_operators(gpu_times, most_sites), 1},
                                 {render_kernels(subject_), gpu_times.by_operator.empty() ? 0 : 4},
                                 {render_collectives(subject_), 1},
                                 {render_storage(subject_)}});
    return tables;
  }

  [[nodiscard]] const std::string& name(trace::StringId id) const { return subject_.recording.strings[id]; }
  void line(std::string_view text) { text_ += printable(text) + '\n'; }
  [[nodiscard]] std::string_view traced() const { return calls_only_standard_ ? standard_ : "traced calls"; }

  void heading() {
    std::set<std::string> hosts;
    int64_t start_ns = profile_.end_ns;
    for (const RankProfile& rank : profile_.ranks) {
      hosts.insert(rank.process->host);
      start_ns = std::min(start_ns, rank.start_ns);
    }
    line("Strait: " + shortened(shell_command(subject_.recording.job.command), 100));
    const bool has_traces =
        std::ranges::any_of(profile_.ranks, [](const RankProfile& rank) { return !rank.functions.empty(); });
    const bool asked_for_samples =
        std::ranges::any_of(subject_.recording.functions, [](const trace::Function& function) {
          return function.at.has(format::FieldKind::kStack) && !function.hidden;
        });
    if (!has_traces && !asked_for_samples && profile_.complete() && profile_.window.is_whole()) {
      line(
          "No MPI call was recorded, and nothing on a GPU. If the program does use MPI, check that USE_MPIP "
          "is on, that MPI is linked dynamically, and that LD_PRELOAD reaches it.");
    }
    if (profile_.ranks.empty()) return;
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
    text_ += section_title(title);
    for (size_t i = 0; i < std::min(lines.size(), kMostLines); ++i) line("  " + shortened(lines[i], width));
    text_ += and_more(lines.size(), kMostLines);
  }

  [[nodiscard]] std::string functions(size_t most) const {
    Table table("<>");
    table.add({"", "time", "share", "calls", "sent", "received"});
    table.add({fmt::format("outside {}", traced()), format_duration(total_ns_ - traced_ns_),
               percent(total_ns_ - traced_ns_, total_ns_)});
    const auto add_row = [&](const std::string& label, const Totals& t) {
      table.add({label, format_duration(t.time_ns), percent(t.time_ns, total_ns_), format_count(t.count),
                 bytes_or_blank(t.bytes_sent), bytes_or_blank(t.bytes_received)});
    };
    add_rows_and_rest(
        costliest_first(functions_of(profile_, FunctionKind::kCall)), most,
        [&](const analysis::FunctionKey& key, const Totals& t) { add_row(name(key.name), t); },
        [&](size_t count, const Totals& t) { add_row(fmt::format("{} others", count), t); });
    return section_title(fmt::format("Where the time went ({} over all ranks)", format_duration(total_ns_))) +
           table.render();
  }

  [[nodiscard]] std::string sites(size_t most) const {
    // By label, since the compiler may have made several calls of one line.
    std::map<std::pair<trace::StringId, std::string>, Totals> all;
    for (const RankProfile& rank : profile_.ranks) {
      for (const auto& [key, totals] : rank.sites) {
        all[{key.first, site_label(subject_, key.second)}] += totals;
      }
    }
    if (all.empty()) return "";
    Table table("<>>><");
    auto sorted = costliest_first(all);
    sorted.resize(std::min(sorted.size(), most));
    for (const auto& [key, totals] : sorted) {
      table.add({name(key.first), format_duration(totals.time_ns), percent(totals.time_ns, total_ns_),
                 format_count(totals.count), key.second});
    }
    return section_title("Costliest call sites") + table.render();
  }

  [[nodiscard]] std::string ranks() const {
    if (profile_.ranks.size() < 2) return "";
    using Row = std::pair<const RankProfile*, int64_t>;
    std::vector<Row> shown;
    shown.reserve(profile_.ranks.size());
    for (const RankProfile& rank : profile_.ranks) {
      shown.emplace_back(&rank, rank.traced_ns);
    }
    const bool all = !keep_extremes(shown, kMostRanks, &Row::second);
    const std::string title = section_title(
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
    return title + table.render();
  }

  [[nodiscard]] std::string traffic() const {
    if (profile_.traffic.empty() && profile_.world_size > 1 && calls_only_standard_) {
      return section_title("Who talked to whom: no send or one-sided access was recorded");
    }
    return render_traffic(subject_);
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

std::string render_terminal(const Subject& subject, Length length) {
  return Renderer(subject).render(length);
}

}  // namespace strait::report
