#include <fmt/core.h>

#include "base/units.h"
#include "reading/report/sections.h"
#include "reading/report/table.h"
#include "recording/format/sampling.h"

namespace strait::report {
namespace {

constexpr size_t kMostFunctions = 12;

// Such a function is named after its module.
bool lacks_symbol(const analysis::SampledFunction& function) {
  return function.name.find("+0x") != std::string::npos ||
         (function.name.starts_with('[') && function.name != trace::kOwnCode &&
          function.name != format::sampling::kNotSampled && function.name.find("vdso") == std::string::npos);
}

}  // namespace

std::string render_samples(const Subject& subject) {
  analysis::Samples samples;
  for (const analysis::RankProfile& rank : subject.profile.ranks) samples += rank.samples;
  const auto functions = analysis::sampled_functions(subject.recording, subject.locations, samples);
  analysis::SampleWeight all;
  int64_t nameless_ns = 0;
  for (const analysis::SampledFunction& function : functions) {
    all += function.self;
    nameless_ns += lacks_symbol(function) ? function.self.time_ns : 0;
  }
  if (all.time_ns <= 0) return "";

  Table table(">>><");
  table.add({"own time", "share", "with calls"});
  for (const auto& function : std::span(functions).first(std::min(functions.size(), kMostFunctions))) {
    if (function.self.time_ns == 0) break;
    const std::string file = shortened(fs::path(function.file).filename().string(), 32);
    table.add({format_duration(function.self.time_ns), percent(function.self.time_ns, all.time_ns),
               percent(function.total.time_ns, all.time_ns), shortened(function.name, 56),
               file.empty() ? "" : fmt::format("{}:{}", file, function.line)});
  }
  std::string text =
      section_title(fmt::format("Sampled functions ({}, {} of {} time over all threads)",
                                format_count(all.count, "sample"), format_duration(all.time_ns),
                                samples.real_time ? "real" : "CPU")) +
      table.render();
  if (nameless_ns > all.time_ns / 10) {
    text += fmt::format("  {} is in functions without a symbol: their files are stripped, rebuilt or gone.\n",
                        percent(nameless_ns, all.time_ns));
  }
  return text;
}

void list_samples(json::Writer& out, const Subject& subject, const analysis::RankProfile& rank) {
  for (const auto& function :
       analysis::sampled_functions(subject.recording, subject.locations, rank.samples)) {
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
