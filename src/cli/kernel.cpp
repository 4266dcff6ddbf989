#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/console.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/kernel_options.h"
#include "cli/kernel_profile.h"
#include "cli/output_kinds.h"
#include "kernels/views/html.h"

namespace strait::cli {
namespace {

// Kernels are numbered by their time, so tuning one can give its number to another.
void warn_of_other_kernels(const counters::Analysis& baseline, counters::Analysis& compared) {
  const std::vector<std::string>& words = baseline.question.selection.kernels;
  if (words != compared.question.selection.kernels) return;
  for (const counters::Kernel& before : baseline.measurements.kernels) {
    const std::vector<counters::Kernel>& kernels = compared.measurements.kernels;
    if (std::ranges::count(words, std::to_string(before.number)) == 0 ||
        std::ranges::count(kernels, before.name, &counters::Kernel::name) > 0) {
      continue;
    }
    compared.warnings.push_back(fmt::format("-k {} is another kernel in {} than in {}. Select it by name.",
                                            before.number, display_path(compared.question.path),
                                            display_path(baseline.question.path)));
  }
}

void check_outputs(const KernelOptions& options) {
  constexpr std::array kKinds{&kKernelText, &kKernelCsv, &kKernelJson};
  check_replaceable(options.output, *kKinds.at(static_cast<size_t>(options.format)), options.force);
  check_replaceable(options.html, kKernelPage, options.force);
}

std::string render(const KernelOptions& options) {
  if (!options.list_metrics_of.empty()) {
    check_outputs(options);
    return report::render_catalogue(options.list_metrics_of);
  }
  std::vector<counters::Analysis> analyses;
  std::vector<std::string> architectures;
  for (const counters::Question& question : options.questions) {
    if (options.questions.size() > 1) {
      architectures.push_back(counters::open_workload(question.path).architecture);
    }
  }
  for (counters::Question question : options.questions) {
    question.architectures = architectures;
    analyses.push_back(counters::analyse(question));
    warn_of_other_kernels(analyses.front(), analyses.back());
    for (const std::string& warning : analyses.back().warnings) Console().warning(warning);
    for (const std::string& output : {options.output, options.html}) {
      if (!analyses.back().workload.has_file(output)) continue;
      throw Error(display_path(output) + " belongs to the recording. Write to another file.");
    }
  }
  check_outputs(options);
  if (!options.html.empty()) write_output(options.html, report::render_kernel_html(analyses));
  if (options.format == KernelFormat::kJson) return report::render_kernel_json(analyses);
  if (options.format == KernelFormat::kCsv) return report::render_kernel_csv(analyses);
  return report::render_kernel_text(analyses, options.view);
}

int analyze(Words words, settings::Flavour flavour) {
  const KernelOptions options = parse_kernel_options(words, flavour);
  const std::string text = render(options);
  if (options.output.empty()) {
    print(text);
  } else {
    write_output(options.output, text);
  }
  return 0;
}

}  // namespace

int kernel(Words words, settings::Flavour flavour) {
  const std::string_view name = flavour == settings::Flavour::kRocm ? "rocprof-compute" : "strait kernel";
  const std::string usage = fmt::format(
      "usage: {} COMMAND [--help]\n\n"
      "  profile  collect the memory counters of a program's kernels\n"
      "  analyze  chart the memory traffic of recorded kernels, and name their bottlenecks\n",
      name);
  if (words.empty()) {
    write_to_stderr(usage);
    return 2;
  }
  if (is_listed("-h --help help", words[0])) {
    print(usage);
    return 0;
  }
  const std::array<std::string, 2> commands{"analyze", "profile"};
  if (words[0] == commands[0]) return analyze(words.subspan(1), flavour);
  if (words[0] == commands[1]) return profile_kernels(words.subspan(1), flavour);
  if (words[0] == kInsertedCommand) return profile_inserted(words.subspan(1));
  throw UsageError(fmt::format("'{}' is not a command.{} `{} --help` lists them.", words[0],
                               suggestion(words[0], commands), name));
}

}  // namespace strait::cli
