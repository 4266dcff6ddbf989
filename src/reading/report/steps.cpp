#include "reading/report/steps.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "reading/report/findings.h"
#include "reading/report/sections.h"

namespace strait::report {
namespace {

using analysis::Steps;

constexpr size_t kMostSlowSteps = 3;
constexpr int64_t kMostStretches = 200;

const Steps* steps_of(const Subject& subject) {
  return subject.diagnosis != nullptr && subject.diagnosis->steps ? &*subject.diagnosis->steps : nullptr;
}

// As much of the window as the run fills.
trace::Window described_time(const analysis::Profile& profile) {
  trace::Window time{profile.end_ns, profile.end_ns};
  for (const analysis::RankProfile& rank : profile.ranks) {
    time.start_ns = std::min(time.start_ns, rank.start_ns);
  }
  return time;
}

struct Phases {
  int64_t start_up_ns;
  int64_t warm_up_ns;
  int64_t steady_ns;
  int64_t shutdown_ns;
};

Phases phases_of(const Subject& subject, const Steps& steps) {
  const trace::Window run = described_time(subject.profile);
  const trace::Window loop = steps.loop();
  const trace::Window steady = steps.steady();
  return {std::max<int64_t>(loop.start_ns - run.start_ns, 0), steady.start_ns - loop.start_ns,
          steady.end_ns - steady.start_ns, std::max<int64_t>(run.end_ns - loop.end_ns, 0)};
}

std::string name_steps(int64_t first, int64_t last) {
  return first == last ? fmt::format("step {}", first) : fmt::format("steps {}-{}", first, last);
}

std::string describe_phases(const Subject& subject, const Steps& steps) {
  const Phases phases = phases_of(subject, steps);
  const std::string warm_up = steps.warm_up != 0
                                  ? fmt::format("warm-up ({}) {}, ", name_steps(0, steps.warm_up - 1),
                                                format_duration(phases.warm_up_ns))
                                  : "";
  return fmt::format("Start-up {}, {}steady steps {}, {} {}.", format_duration(phases.start_up_ns), warm_up,
                     format_duration(phases.steady_ns), ends_in_hang(subject) ? "hang" : "shutdown",
                     format_duration(phases.shutdown_ns));
}

std::string describe_slow_steps(const Subject& subject, const Steps& steps) {
  std::vector<std::string> parts;
  for (const Steps::Slow& slow : std::span(steps.slow).first(std::min(steps.slow.size(), kMostSlowSteps))) {
    const bool names_rank = slow.rank >= 0 && subject.profile.ranks.size() > 1;
    parts.push_back(fmt::format("step {} took {}{}", slow.step, format_duration(slow.duration_ns),
                                names_rank ? fmt::format(" (rank {})", slow.rank) : ""));
  }
  return fmt::format("{}: {}. See {} with `{}`.", steps.slow.size() > kMostSlowSteps ? "Slowest" : "Slow",
                     join(parts, ", "), parts.size() == 1 ? "it" : "the first",
                     analysis::export_command(subject.recording, steps.slow.front().step));
}

void write_loop(json::Writer& out, const Subject& subject, const Steps& steps) {
  const auto write_slow = [](json::Writer& list, const Steps::Slow& slow) {
    list.item({{"step", slow.step}, {"duration_ns", slow.duration_ns}, {"rank", slow.rank}});
  };
  const auto write_stretch = [](json::Writer& list, const Steps::Stretch& s) {
    list.item({{"first", s.first}, {"count", s.count}, {"mean_ns", s.mean_ns}, {"longest_ns", s.longest_ns}});
  };
  const Phases phases = phases_of(subject, steps);
  const std::vector<Steps::Stretch> series = steps.series(kMostStretches);
  out.members({{"count", steps.count()},
               {"median_ns", steps.median_ns},
               {"first_start_ns", steps.loop().start_ns},
               {"last_end_ns", steps.loop().end_ns},
               {"first", steps.first()},
               {"warm_up", steps.warm_up},
               {"name", subject.recording.strings[steps.function]},
               {"location", subject.locations[steps.site].label},
               {"start_up_ns", phases.start_up_ns},
               {"warm_up_ns", phases.warm_up_ns},
               {"steady_ns", phases.steady_ns},
               {"shutdown_ns", phases.shutdown_ns},
               {"slow", json::lines(steps.slow, write_slow)},
               {"series", json::lines(series, write_stretch)}});
}

}  // namespace

std::string describe_window(const Subject& subject) {
  if (subject.profile.window.is_whole()) return "";
  const trace::Window time = described_time(subject.profile);
  const Steps* steps = steps_of(subject);
  return fmt::format("This report covers only the time from {} to {}{}.", format_duration(time.start_ns),
                     format_duration(time.end_ns),
                     steps != nullptr ? ", with " + name_steps(steps->first(), steps->last()) : "");
}

std::vector<std::string> describe_steps(const Subject& subject) {
  const Steps* steps = steps_of(subject);
  if (steps == nullptr) return {};
  std::vector<std::string> lines{
      fmt::format("{} {}of {}, counted by {}{}.", format_count(steps->count(), "step"),
                  steps->count() > 1 ? "with a median " : "", format_duration(steps->median_ns),
                  subject.recording.strings[steps->function],
                  steps->site != 0 ? " at " + site_label(subject, steps->site) : "")};
  if (subject.profile.window.is_whole()) lines.push_back(describe_phases(subject, *steps));
  if (!steps->slow.empty()) lines.push_back(describe_slow_steps(subject, *steps));
  return lines;
}

void write_steps(json::Writer& out, const Subject& subject) {
  const trace::Window time = described_time(subject.profile);
  const Steps* steps = steps_of(subject);
  out.member_lines({{"window", json::value_or_null(!subject.profile.window.is_whole(),
                                                   {{"start_ns", time.start_ns}, {"end_ns", time.end_ns}})},
                    {"steps", json::value_or_null(steps != nullptr, json::object([&](json::Writer& loop) {
                                                    write_loop(loop, subject, *steps);
                                                  }))}});
}

}  // namespace strait::report
