// What a finding's card shows of the code: its lines, who ran it for how long, and the call's stack.
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>

#include "base/text.h"
#include "base/units.h"
#include "reading/report/html/parts.h"
#include "reading/report/sections.h"
#include "reading/trace/contexts.h"

namespace strait::report::html {
namespace {

constexpr int kLinesAround = 3;
constexpr size_t kMostRanks = 8;
constexpr size_t kMostFrames = 24;
constexpr off_t kLargestSourceBytes = off_t{16} << 20U;

// A recording may come from anyone, and the page is made to be sent on. So it cannot name just any file.
bool is_source(const fs::path& file) {
  static const std::vector<std::string> kEndings = split(
      ".c .cc .cpp .cxx .h .hh .hpp .hxx .cu .cuh .hip .f .for .f77 .f90 .f95 .f03 .f08 .py .pyx .rs", " ");
  return std::ranges::count(kEndings, to_lower(file.extension().string())) != 0;
}

std::string draw_lines(const Run& run, const trace::Frame& frame, std::string_view title) {
  std::error_code ignored;
  const fs::path file = fs::canonical(frame.file, ignored);
  struct stat status {};
  if (frame.line <= 0 || !is_source(file) || stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size > kLargestSourceBytes) {
    return "";
  }
  const std::string heading = subheading(fmt::format("{}: {}", title, trace::label_of(frame)));
  if (format::as_ns(status.st_mtim) > run.recording.origin_unix_ns) {
    return heading + remark("The file has changed since the run, so its lines are not shown.");
  }
  std::ifstream in(file);
  std::string markup;
  std::string line;
  for (int number = 1; number - kLinesAround <= frame.line && std::getline(in, line); ++number) {
    if (number + kLinesAround < frame.line) continue;
    std::ranges::replace_if(
        line, [](char c) { return c == '\t' || c == '\r'; }, ' ');
    const std::string shown = fmt::format("{:5}  {}", number, escape(valid_utf8(line)));
    markup += number == frame.line ? "<mark>" + shown + "</mark>\n" : shown + '\n';
  }
  return markup.empty() ? "" : heading + R"(<pre class="source">)" + markup + "</pre>";
}

std::string draw_ranks(const analysis::Finding& finding, const analysis::Cause& cause) {
  using Time = std::pair<int64_t, int64_t>;
  std::vector<Time> times(cause.time_by_rank_ns.begin(), cause.time_by_rank_ns.end());
  if (times.size() < 2) return "";
  keep_extremes(times, kMostRanks, &Time::second);
  std::vector<Bar> rows;
  for (const auto& [rank, time_ns] : times) {
    const auto length = static_cast<double>(time_ns);
    const bool is_late = rank == finding.rank;
    rows.push_back(
        {name_ranks(rank, rank), {is_late ? length : 0, is_late ? 0 : length}, {format_duration(time_ns)}});
  }
  constexpr std::array<Colour, 2> kColours{{{"red", "the late rank"}, {"grey", "other ranks"}}};
  return subheading("Time in " + cause.frame.function) + bars({"", "time"}, rows, kColours);
}

std::string draw_stack(const Run& run, uint32_t site) {
  const std::vector<const trace::Frame*> frames = trace::context_of(run.recording, run.locations, site);
  if (frames.size() < 2) return "";
  // A deep stack gives its room to the user's frames.
  const bool shows_all = frames.size() <= kMostFrames;
  std::string markup;
  size_t shown = 0;
  for (size_t left = frames.size(); left > 0 && shown < kMostFrames; --left) {
    const trace::Frame& frame = *frames[left - 1];
    const bool is_users = frame.owner == trace::Owner::kUser;
    if (!shows_all && !is_users && !frame.is_script) continue;
    ++shown;
    const std::string label = escape(trace::label_of(frame));
    markup += is_users ? "<b>" + label + "</b>\n" : label + '\n';
  }
  return markup.empty() ? "" : folded("The call's stack, innermost first", "<pre>" + markup + "</pre>");
}

}  // namespace

std::string draw_code(const Run& run, const analysis::Finding& finding) {
  const trace::Frame& call = run.locations[finding.site].frames.back();
  std::string markup;
  if (const std::optional<analysis::Cause>& cause = finding.cause) {
    markup = draw_lines(run, cause->frame, "The cause") + draw_ranks(finding, *cause);
    if (cause->frame.file == call.file && cause->frame.line == call.line) {
      return markup + draw_stack(run, finding.site);
    }
  }
  return markup + draw_lines(run, call, "The call") + draw_stack(run, finding.site);
}

}  // namespace strait::report::html
