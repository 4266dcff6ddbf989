#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "reading/analysis/sampled_work.h"
#include "reading/report/sections.h"
#include "reading/report/table.h"
#include "recording/format/sampling.h"
#include "recording/format/script.h"

namespace strait::report {
namespace {

using State = analysis::WorkFunction::State;

constexpr size_t kMostFunctions = 5;
// Traced calls have a table of their own.
constexpr size_t kMostCalls = 2;
constexpr size_t kMostLibraries = 4;
constexpr int64_t kSmallestShareDivisor = 100;

// Such a function is named after its module.
bool lacks_symbol(const analysis::WorkFunction& function) {
  return function.name.find("+0x") != std::string::npos ||
         (function.name.starts_with('[') && function.name != trace::kOwnCode &&
          function.name != format::sampling::kNotSampled && function.name.find("vdso") == std::string::npos &&
          function.name != format::kGarbageCollection);
}

std::string render_functions(const analysis::SampledWork& work, Length length) {
  Table table(">><");
  size_t rows = 0;
  size_t calls = 0;
  for (const analysis::WorkFunction& function : work.functions) {
    if (function.state == State::kInCall && ++calls > kMostCalls) continue;
    const bool is_small = length.top == 0 && function.time_ns < work.whole.time_ns / kSmallestShareDivisor;
    if (++rows > length.rows_or(kMostFunctions) || is_small) break;
    const std::string file = shortened(fs::path(function.file).filename().string(), 32);
    table.add({format_duration(function.time_ns), percent(function.time_ns, work.whole.time_ns),
               shortened(function.name, 56) + (function.state == State::kAsleep ? ", asleep" : ""),
               file.empty() ? "" : fmt::format("{}:{}", file, function.line)});
  }
  return table.render();
}

std::string render_libraries(const analysis::SampledWork& work) {
  std::vector<std::string> shares;
  for (const analysis::WorkLibrary& library : work.libraries) {
    if (shares.size() == kMostLibraries || library.time_ns() < work.whole.time_ns / kSmallestShareDivisor) {
      break;
    }
    shares.push_back(
        fmt::format("{} {}", shortened(library.name, 28), percent(library.time_ns(), work.whole.time_ns)));
  }
  return shares.empty() ? "" : printable("  By library: " + join(shares, ", ")) + '\n';
}

}  // namespace

std::string render_samples(const Subject& subject, Length length) {
  const std::vector<analysis::RankProfile>& ranks = subject.profile.ranks;
  const bool is_real_time =
      std::ranges::any_of(ranks, [](const auto& rank) { return rank.samples.real_time; });
  const analysis::SampledWork work = analysis::sum_sampled_work(subject.recording, subject.locations, ranks);
  const int64_t whole_ns = work.whole.time_ns;
  if (whole_ns <= 0) return "";

  std::string text = section_title(fmt::format(
                         "Sampled functions ({}, {} of {})", format_count(work.whole.count, "sample"),
                         format_duration(whole_ns),
                         is_real_time ? "real time in working threads" : "CPU time over all threads")) +
                     render_functions(work, length) + render_libraries(work);
  int64_t nameless_ns = 0;
  for (const analysis::WorkFunction& function : work.functions) {
    nameless_ns += lacks_symbol(function) ? function.time_ns : 0;
  }
  if (nameless_ns > whole_ns / 10) {
    text += fmt::format("  {} is in functions without a symbol: their files are stripped, rebuilt or gone.\n",
                        percent(nameless_ns, whole_ns));
  }
  return text;
}

void list_libraries(json::Writer& out, const Subject& subject, const analysis::RankProfile& rank) {
  const analysis::SampledWork work =
      analysis::sum_sampled_work(subject.recording, subject.locations, {&rank, 1});
  for (const analysis::WorkLibrary& library : work.libraries) {
    out.item({{"rank", rank.rank},
              {"library", library.name},
              {"time_ns", library.time_ns()},
              {"asleep_ns", library.asleep_ns},
              {"in_calls_ns", library.in_calls_ns}});
  }
}

void list_samples(json::Writer& out, const Subject& subject, const analysis::RankProfile& rank) {
  analysis::Samples all = rank.samples;
  all += {.stacks = rank.samples.idle};
  for (const auto& function : analysis::sampled_functions(subject.recording, subject.locations, all)) {
    out.item({{"rank", rank.rank},
              {"clock", rank.samples.real_time ? "realtime" : "cputime"},
              {"function", function.name},
              {"file", function.file},
              {"line", function.line},
              {"self_samples", function.self.count},
              {"self_ns", function.self.time_ns},
              {"total_samples", function.total.count},
              {"total_ns", function.total.time_ns}});
  }
}

}  // namespace strait::report
