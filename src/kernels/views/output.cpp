#include "kernels/views/output.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/console.h"
#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "kernels/views/views.h"

namespace strait::views {
namespace {

bool is_kernel_page(const fs::path& file) {
  return starts_like(file, "<!DOCTYPE html>.*<body><header><div><p><b>Strait</b> kernel memory analysis</p>");
}

bool is_kernel_csv(const fs::path& file) {
  return starts_like(file, "path,kind,id,key,name,value,unit,note");
}

bool is_kernel_json(const fs::path& file) {
  return starts_like(file, R"(\{"status": "[^"]+", "rules": "[a-z]+", "path": )");
}

// An analysis, with the path of its recording if several are compared, or the list of metrics.
bool is_kernel_text(const fs::path& file) {
  return starts_like(file,
                     "((\\[1] [^\n]*\n)?[^\n]* \\([^\n]*\\), [0-9,]+ dispatch(es)?\n|0 +Top kernels *\n)");
}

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

void check_outputs(const KernelRequest& request) {
  constexpr auto kKinds = std::to_array<OutputKind>({{"a kernel analysis in text", is_kernel_text},
                                                     {"a kernel analysis in CSV", is_kernel_csv},
                                                     {"a kernel analysis in JSON", is_kernel_json}});
  check_replaceable(request.output, kKinds.at(static_cast<size_t>(request.format)), request.force);
  check_replaceable(request.html, {"a kernel analysis in HTML", is_kernel_page}, request.force);
}

std::string render(const KernelRequest& request) {
  if (!request.list_metrics_of.empty()) {
    check_outputs(request);
    return render_catalogue(request.list_metrics_of);
  }
  std::vector<counters::Analysis> analyses;
  std::vector<std::string> architectures;
  for (const counters::Question& question : request.questions) {
    if (request.questions.size() > 1) {
      architectures.push_back(counters::open_workload(question.path).architecture);
    }
  }
  for (counters::Question question : request.questions) {
    question.architectures = architectures;
    analyses.push_back(counters::analyse(question));
    warn_of_other_kernels(analyses.front(), analyses.back());
    for (const std::string& warning : analyses.back().warnings) Console().warning(warning);
    for (const std::string& output : {request.output, request.html}) {
      if (!analyses.back().workload.has_file(output)) continue;
      throw Error(display_path(output) + " belongs to the recording. Write to another file.");
    }
  }
  check_outputs(request);
  if (!request.html.empty()) write_output(request.html, render_kernel_html(analyses));
  if (request.format == KernelFormat::kJson) return render_kernel_json(analyses);
  if (request.format == KernelFormat::kCsv) return render_kernel_csv(analyses);
  return render_kernel_text(analyses, request.view);
}

}  // namespace

void write_kernel_analysis(const KernelRequest& request) {
  const std::string text = render(request);
  if (request.output.empty()) {
    print(text);
  } else {
    write_output(request.output, text);
  }
}

}  // namespace strait::views
