#include "cli/output_kinds.h"

#include <regex.h>

#include "recording/instrument/plan_file.h"

namespace strait::cli {
namespace {

// `pattern` is an extended regular expression.
bool starts_like(const fs::path& file, const std::string& pattern) {
  regex_t compiled;
  if (regcomp(&compiled, ("^" + pattern).c_str(), REG_EXTENDED | REG_NOSUB) != 0) return false;
  const bool matches = regexec(&compiled, read_start(file).c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return matches;
}

// The first packet has only the number of its sequence and one flag.
bool is_perfetto_trace(const fs::path& file) {
  return starts_like(file, "\n(\x04P[\x01-\x7f]|\x05P..|\x06P...)h\x01");
}

// ROCm's own tools spell the table differently.
bool is_rocpd_database(const fs::path& file) {
  const std::string start = read_start(file);
  return start.starts_with("SQLite format 3") &&
         start.find(R"(("id" INTEGER PRIMARY KEY, "tag" TEXT NOT NULL, "value" TEXT NOT NULL))") !=
             std::string::npos;
}

// The format has no room for a mark. But perf and the like begin a stack with the name of the process, and
// Strait where the thread began, which in code without symbols is an address or the file's name.
bool are_folded_stacks(const fs::path& file) {
  return starts_like(file,
                     "([^\n]* [0-9]+\n)*"
                     "(_start|[A-Z_]*clone3?|[^;\n]*\\+0x[0-9a-f]+|\\[[^;\n]*])(;[^\n]*)? [0-9]+\n");
}

bool is_text_profile(const fs::path& file) {
  return starts_like(file,
                     "\\|-+\\|\n\\| *(ELAPSED REAL TIME|CPU TIME, USER AND SYSTEM|SAMPLED (CPU )?TIME|"
                     "GROWTH OF THE PEAK RESIDENT SET SIZE) *\\|\n");
}

bool is_json_profile(const fs::path& file) {
  return starts_like(file, "\\{\"timemory\":\\{\n\"[a-z_]+\":\\{\"properties\":");
}

bool is_run_metadata(const fs::path& file) {
  return starts_like(file, R"(\{"rocprofiler-systems": \{"metadata": \{"command": )");
}

bool is_instrumented_copy(const fs::path& file) {
  return instrument::read_instrumented_copy(file).has_value();
}

bool is_page(const fs::path& file, const std::string& heading) {
  return starts_like(file, "<!DOCTYPE html>.*<body><header><div><p><b>Strait</b> " + heading + "</p>");
}

bool is_run_page(const fs::path& file) { return is_page(file, "report"); }
bool is_kernel_page(const fs::path& file) { return is_page(file, "kernel memory analysis"); }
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

}  // namespace

constexpr OutputKind kPerfettoTrace{"a Perfetto trace", is_perfetto_trace};
constexpr OutputKind kRocpdDatabase{"a rocpd database", is_rocpd_database};
constexpr OutputKind kFoldedStacks{"a file of folded stacks", are_folded_stacks};
constexpr OutputKind kTextProfile{"a text profile", is_text_profile};
constexpr OutputKind kJsonProfile{"a JSON profile", is_json_profile};
constexpr OutputKind kRunMetadata{"the metadata of a run", is_run_metadata};
constexpr OutputKind kRunPage{"a report", is_run_page};
constexpr OutputKind kInstrumentedCopy{"an instrumented copy", is_instrumented_copy};
constexpr OutputKind kKernelPage{"a kernel analysis in HTML", is_kernel_page};
constexpr OutputKind kKernelText{"a kernel analysis in text", is_kernel_text};
constexpr OutputKind kKernelCsv{"a kernel analysis in CSV", is_kernel_csv};
constexpr OutputKind kKernelJson{"a kernel analysis in JSON", is_kernel_json};

}  // namespace strait::cli
