#include "reading/report/gpu_causes.h"

#include <fmt/core.h>

#include "base/units.h"
#include "reading/analysis/findings/idle_causes.h"
#include "reading/report/findings.h"
#include "reading/report/sections.h"
#include "reading/report/table.h"
#include "reading/trace/contexts.h"

namespace strait::report {
namespace {

using analysis::GpuTime;
using analysis::IdleCause;
using analysis::Phase;
using analysis::RankProfile;

const analysis::Steps* steps_of(const Subject& subject) {
  return subject.diagnosis != nullptr && subject.diagnosis->steps ? &*subject.diagnosis->steps : nullptr;
}

template <class Visit>
void for_each_cause(const Subject& subject, Visit visit) {
  const analysis::Evidence evidence{subject.recording, subject.profile, subject.locations, steps_of(subject)};
  analysis::IdleJudge judge(evidence);
  for (const RankProfile& rank : subject.profile.ranks) {
    for (const Phase& phase : analysis::list_phases(evidence.steps)) {
      for (const IdleCause& cause : judge.find_causes(rank, phase.window)) visit(rank, phase, cause);
    }
  }
}

std::string place_label(const analysis::IdlePlace& place) {
  if (place.frame == nullptr) return "";
  return (place.relation == analysis::IdlePlace::Relation::kAfter ? "after " : "") +
         shortened(trace::label_of(*place.frame), 60);
}

std::string render_times(std::string_view title, const analysis::GpuTimes::Rows& rows, const GpuTime& whole,
                         bool shows_backward, size_t most_rows) {
  if (rows.empty()) return "";
  Table table(shows_backward ? ">>>><" : ">>><");
  const auto add = [&](std::vector<std::string> cells) {
    if (!shows_backward) cells.erase(cells.begin() + 2);
    table.add(cells);
  };
  const auto add_row = [&](const std::string& name, const GpuTime& t) {
    add({format_duration(t.time_ns), percent(t.time_ns, whole.time_ns),
         t.backward_ns != 0 ? format_duration(t.backward_ns) : "", format_count(t.count),
         shortened(name, 80)});
  };
  add({"time", "share", "backward", "runs"});
  add_rows_and_rest(rows, most_rows, add_row,
                    [&](size_t count, const GpuTime& t) { add_row(fmt::format("{} others", count), t); });
  return section_title(title) + table.render();
}

}  // namespace

IdleTable tabulate_idleness(const Subject& subject) {
  struct Sums {
    std::array<int64_t, 2> time_ns{};  // both by Phase::is_main
    std::array<analysis::IdlePlace, 2> places;
  };
  std::map<analysis::Cause::Kind, Sums> kinds;
  for_each_cause(subject, [&](const RankProfile& /*rank*/, const Phase& phase, const IdleCause& cause) {
    Sums& sums = kinds[cause.kind];
    sums.time_ns[phase.is_main ? 1 : 0] += cause.cost_ns;
    analysis::IdlePlace& place = sums.places[phase.is_main ? 1 : 0];
    if (cause.places.front().time_ns > place.time_ns) place = cause.places.front();
  });
  const Phase main = analysis::list_phases(steps_of(subject)).front();
  int64_t main_ns = 0;
  int64_t run_ns = 0;
  for (const RankProfile& rank : subject.profile.ranks) {
    main_ns += rank.gpu.idleness.empty() ? 0 : analysis::time_in(rank, main.window);
    run_ns += analysis::time_in(rank, {});
  }
  const bool has_steps = steps_of(subject) != nullptr;
  IdleTable table{{"", "time", "share", ""}};
  if (has_steps) table.headings = {"", "steady steps", "share", "outside them", ""};
  for (const auto& [kind, sums] : kinds) {
    const auto [outside_ns, steady_ns] = sums.time_ns;
    const bool matters = steady_ns > main_ns / 100;
    if (!matters && outside_ns <= run_ns / 100) continue;
    IdleTable::Row& row =
        table.rows.emplace_back(IdleTable::Row{analysis::name_of(kind), steady_ns, outside_ns});
    row.figures = {steady_ns != 0 ? format_duration(steady_ns) : "",
                   steady_ns != 0 ? percent(steady_ns, main_ns) : ""};
    if (has_steps) row.figures.push_back(outside_ns != 0 ? format_duration(outside_ns) : "");
    row.figures.push_back(place_label(sums.places[matters ? 1 : 0]));
  }
  std::ranges::stable_sort(table.rows, std::greater(), [&](const IdleTable::Row& row) {
    return std::pair(row.steady_ns > main_ns / 100 ? row.steady_ns : 0, row.outside_ns);
  });
  return table;
}

std::string render_idleness(const Subject& subject) {
  const IdleTable idle = tabulate_idleness(subject);
  if (idle.rows.empty()) return "";
  Table table("<" + std::string(idle.headings.size() - 2, '>') + "<");
  table.add(idle.headings);
  for (const IdleTable::Row& row : idle.rows) {
    std::vector<std::string> cells = row.figures;
    cells.insert(cells.begin(), row.cause);
    table.add(cells);
  }
  return section_title("Why the GPUs are idle") + table.render();
}

std::string render_gpu_lines(const analysis::GpuTimes& times, size_t most_rows) {
  return render_times("GPU time by line", times.by_line, times.whole, times.whole.backward_ns != 0,
                      most_rows);
}

std::string render_gpu_operators(const analysis::GpuTimes& times, size_t most_rows) {
  return render_times("GPU time by operator", times.by_operator, times.whole, false, most_rows);
}

void list_gpu_idle(json::Writer& out, const Subject& subject) {
  for_each_cause(subject, [&](const RankProfile& rank, const Phase& phase, const IdleCause& cause) {
    const analysis::IdlePlace& place = cause.places.front();
    const bool has_code = place.frame != nullptr && place.relation == analysis::IdlePlace::Relation::kIn;
    out.item(json::object([&](json::Writer& item) {
      item.members({{"rank", rank.rank},
                    {"phase", phase.name},
                    {"kind", key_of(cause.kind)},
                    {"time_ns", cause.cost_ns}});
      write_frame(item, has_code ? *place.frame : trace::Frame{});
    }));
  });
}

void list_gpu_lines(json::Writer& out, const Subject& subject, const RankProfile& rank) {
  std::map<std::tuple<std::string, std::string, bool>, std::pair<analysis::GpuOrigin, analysis::Launched>>
      lines;
  for (const auto& [site, work] : rank.gpu.launched) {
    const analysis::GpuOrigin origin = analysis::find_origin(subject.recording, subject.locations, site);
    const std::string file = origin.frame != nullptr ? origin.frame->file : "";
    lines
        .try_emplace({origin.line() + file, origin.operation, origin.is_backward}, origin,
                     analysis::Launched{})
        .first->second.second += work;
  }
  for (const auto& [key, line] : lines) {
    const analysis::GpuOrigin& origin = line.first;
    const analysis::Launched& work = line.second;
    out.item(json::object([&](json::Writer& item) {
      item.members({{"rank", rank.rank}});
      write_frame(item, origin.frame != nullptr ? *origin.frame : trace::Frame{});
      item.members(
          {{"inner", json::value_or_null(origin.inner != nullptr, json::object([&](json::Writer& inner) {
                                           write_frame(inner, *origin.inner);
                                         }))},
           {"operator", origin.operation},
           {"backward", origin.is_backward},
           {"count", work.count},
           {"time_ns", work.time_ns}});
    }));
  }
}

}  // namespace strait::report
