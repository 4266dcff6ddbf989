#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/console.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/kernel.h"
#include "kernels/views/output.h"

namespace strait::cli {
namespace {

using views::KernelFormat;

constexpr std::string_view kUsage =
    "strait kernel analyze -p PATH [FLAGS]\n"
    "       rocprof-compute analyze -p PATH [FLAGS]\n\n"
    "Charts the memory traffic of GPU kernels and names their bottlenecks. PATH is a folder that\n"
    "`profile` has written, one of rocprof-compute, or the output of `ncu --page raw --csv`.";

Arguments read_arguments(Words words) {
  return {words,
          kUsage,
          {{"path", 'p', "PATH", "the recording; further ones are compared with the first"},
           {"block", 'b', "ID...", "blocks, tables, metrics or 'all'; 3 is the chart, 30 the diagnosis"},
           {"kernel", 'k', "KERNEL...", "kernels, by number or name"},
           {"dispatch", 'd', "ID...", "dispatches"},
           {"gpu-id", '\0', "ID...", "GPUs"},
           {"list-stats", '\0', "", "list the kernels and dispatches with their numbers"},
           {"list-metrics", '\0', "ARCH", "list the metrics of an architecture, such as gfx942 or sm_90"},
           {"rules", '\0', "SET", "strait, or reference for AMD's tree (the default of rocprof-compute)"},
           {"normal-unit", 'n', "UNIT", "per_kernel (default), per_wave, per_cycle or per_second"},
           {"time-unit", 't', "UNIT", "of the tables of kernels: ns (default), us, ms or s"},
           {"decimal", '\0', "N", "digits after the point in tables (2)"},
           {"max-stat-num", '\0', "N", "how many of the longest kernels to show (10)"},
           {"output-format", '\0', "FORMAT", "txt (default; also stdout), csv or json"},
           {"json", '\0', "", "the same as --output-format json"},
           {"output", 'o', "FILE", "write to a file"},
           {"output-name", '\0', "NAME", "write to NAME.txt, NAME.csv or NAME.json"},
           {"html", '\0', "FILE", "also write the chart and the diagnosis as one offline page"},
           {"force", '\0', "", "replace files that are no earlier analysis in the same format"},
           {"columns", '\0', "N", "the width to draw in, instead of COLUMNS or the terminal's"},
           {"ascii", '\0', "", "draw in ASCII, as is done when the locale is not UTF-8"},
           {"color", '\0', "WHEN", "auto (default: on a terminal, without NO_COLOR), always or never"}}};
}

// Takes out the flags of rocprof-compute that have no meaning here.
std::vector<std::string> without_upstream_flags(Words words) {
  constexpr std::string_view kNeedless = "--experimental --membw-analysis -q --quiet -V --verbose";
  constexpr std::array<Refusal, 6> kRefused{
      {{"--gui --tui --random-port", "Strait has no interactive view"},
       {"-R --roofline-data-type --pc-sampling-sorting-type", "Strait has no roofline and no PC sampling"},
       {"--cols --include-cols", "each metric has one value, over all the selected dispatches"},
       {"--save-dfs", "use --output-format csv -o FILE"},
       {"--config-dir --list-blocks", "the metrics are built in; --list-metrics ARCH shows them"},
       {"--specs-correction", "correct the value in the workload's sysinfo.csv"}}};
  std::vector<std::string> kept;
  for (const std::string& word : words) {
    refuse_flag(word, kRefused);
    if (is_listed(kNeedless, word)) {
      Console().warning(word + " has no effect on the analysis.");
    } else {
      kept.push_back(word);
    }
  }
  return kept;
}

int whole_number(const Arguments& arguments, std::string_view flag, int least, int most, int absent) {
  if (!arguments.has(flag)) return absent;
  const std::optional<int64_t> number = parse_integer(arguments.value(flag));
  if (number && *number >= least && *number <= most) return static_cast<int>(*number);
  throw UsageError(
      fmt::format("--{} takes a number from {} to {}; not '{}'.", flag, least, most, arguments.value(flag)));
}

std::vector<int64_t> ids(const std::vector<std::string>& words, std::string_view flag) {
  std::vector<int64_t> result;
  for (const std::string& word : words) {
    const std::optional<int64_t> id = parse_integer(word);
    if (!id) throw UsageError(fmt::format("--{} takes numbers from --list-stats; not '{}'.", flag, word));
    result.push_back(*id);
  }
  return result;
}

// One part for each -p, with the flags that follow it. Those before the first -p go with it.
std::vector<Arguments> split_at_paths(Words words) {
  std::vector<Arguments> parts;
  size_t start = 0;
  bool has_path = false;
  for (size_t i = 0; i < words.size(); ++i) {
    if (!words[i].starts_with("-p") && words[i].substr(0, words[i].find('=')) != "--path") continue;
    if (std::exchange(has_path, true)) {
      parts.push_back(read_arguments(words.subspan(start, i - start)));
      start = i;
    }
  }
  if (has_path) parts.push_back(read_arguments(words.subspan(start)));
  return parts;
}

// A filter that is given once is meant for every workload, as it is upstream.
std::vector<std::string> filter(const std::vector<Arguments>& parts, const Arguments& own,
                                std::string_view flag) {
  const auto has_flag = [&](const Arguments& part) { return part.has(flag); };
  return (std::ranges::count_if(parts, has_flag) == 1 ? *std::ranges::find_if(parts, has_flag) : own)
      .values(flag);
}

int terminal_columns() {
  const int64_t columns = parse_integer(environment("COLUMNS")).value_or(0);
  if (columns > 0) return static_cast<int>(std::min<int64_t>(columns, 1000));
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 120;
}

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = to_lower(environment(name));
    if (!locale.empty()) {
      return locale.find("utf-8") != std::string::npos || locale.find("utf8") != std::string::npos;
    }
  }
  return false;
}

views::KernelView read_view(const Arguments& arguments, bool to_file) {
  views::KernelView view;
  view.style.columns = whole_number(arguments, "columns", 1, 1000, terminal_columns());
  view.style.ascii = arguments.has("ascii") || !locale_is_utf8();
  const bool suits_colour = !to_file && isatty(STDOUT_FILENO) == 1 && environment("NO_COLOR").empty() &&
                            environment("TERM") != "dumb";
  view.style.colour =
      std::array{suits_colour, true, false}.at(choice(arguments, "color", "auto always never"));
  view.time_unit = static_cast<views::TimeUnit>(choice(arguments, "time-unit", "ns us ms s"));
  view.decimals = whole_number(arguments, "decimal", 0, 15, view.decimals);
  view.most_kernels = static_cast<size_t>(whole_number(arguments, "max-stat-num", 1, 1'000'000'000, 10));
  return view;
}

views::KernelRequest read_request(Words all_words, settings::Flavour flavour) {
  const std::vector<std::string> words = without_upstream_flags(all_words);
  const Arguments arguments = read_arguments(words);
  std::ignore = arguments.operands(0, 0);
  // A script's unset variable would otherwise select everything.
  if (std::ranges::count(words, "") > 0) throw UsageError("the value of a flag is empty.");

  views::KernelRequest options;
  const size_t format = choice(arguments, "output-format", "txt csv json stdout") % 3;
  options.format = arguments.has("json") ? KernelFormat::kJson : static_cast<KernelFormat>(format);
  if (arguments.has("output-format") && options.format != static_cast<KernelFormat>(format)) {
    throw UsageError("give either --json or --output-format.");
  }
  options.output = arguments.value("output");
  if (arguments.has("output-name")) {
    if (arguments.has("output")) throw UsageError("give either --output or --output-name.");
    constexpr std::array kSuffixes{".txt", ".csv", ".json"};
    options.output = arguments.value("output-name") + kSuffixes.at(static_cast<size_t>(options.format));
  }
  options.view = read_view(arguments, !options.output.empty());
  options.html = arguments.value("html");
  options.force = arguments.has("force");
  if (arguments.has("html") && (arguments.has("list-metrics") || arguments.has("list-stats"))) {
    throw UsageError("--html shows an analysis, not the lists of --list-metrics or --list-stats.");
  }
  if (arguments.has("html") && !options.output.empty() &&
      fs::weakly_canonical(fs::absolute(options.html)) ==
          fs::weakly_canonical(fs::absolute(options.output))) {
    throw UsageError("--html needs a file of its own.");
  }
  options.list_metrics_of = to_lower(arguments.value("list-metrics"));
  if (!options.list_metrics_of.empty()) {
    if (options.format != KernelFormat::kText) throw UsageError("--list-metrics writes only text.");
    return options;
  }

  counters::Question question;
  question.blocks = read_blocks(arguments);
  if (std::erase(question.blocks, "all") > 0) question.blocks.clear();
  options.view.is_brief = !arguments.has("block") && flavour == settings::Flavour::kStrait;
  question.only_lists = arguments.has("list-stats");
  question.rules = static_cast<counters::RuleSet>(
      choice(arguments, "rules", "strait reference", flavour == settings::Flavour::kRocm ? 1 : 0));
  question.normalisation = static_cast<counters::Normalisation>(
      choice(arguments, "normal-unit", "per_kernel per_wave per_cycle per_second"));
  const std::vector<Arguments> parts = split_at_paths(words);
  if (parts.empty()) throw UsageError("name the recording with -p PATH. --help lists the flags.");
  for (const Arguments& part : parts) {
    question.path = part.value("path");
    question.selection = {filter(parts, part, "kernel"), ids(filter(parts, part, "dispatch"), "dispatch"),
                          ids(filter(parts, part, "gpu-id"), "gpu-id")};
    options.questions.push_back(question);
  }
  return options;
}

}  // namespace

int kernel_analyze(Words words, settings::Flavour flavour) {
  views::write_kernel_analysis(read_request(words, flavour));
  return 0;
}

}  // namespace strait::cli
