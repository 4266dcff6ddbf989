#include "kernels/profile/rocprofv3.h"

#include <fmt/core.h>

#include <cctype>
#include <utility>

#include "base/error.h"
#include "base/rocm.h"
#include "base/shell.h"
#include "base/text.h"
#include "recording/launch/process.h"

namespace strait::counters {
namespace {

// X_ACCUM is the sum of the level X over all cycles.
constexpr std::string_view kAccumulated = "_ACCUM";

std::string find_program() {
  if (launch::check_runnable("rocprofv3") == 0) return "rocprofv3";
  for (const std::string& program : rocm_paths("bin/rocprofv3")) {
    if (launch::check_runnable(program) == 0) return program;
  }
  throw Error(
      "rocprofv3, which collects AMD's counters, was not found. Install ROCm's rocprofiler-sdk, and put it "
      "on PATH or set ROCM_PATH.");
}

// The layouts of its list and its help change between versions, so every word is taken. One that is not a
// counter's name costs a slot, and a warning from rocprofv3.
std::set<std::string> words_of(const std::string& program, const char* flag) {
  std::set<std::string> words;
  std::string word;
  for (const char next : output_of(fmt::format("{} {} </dev/null", shell_word(program), flag)) + '\n') {
    if (std::isalnum(static_cast<unsigned char>(next)) != 0 || next == '_') {
      word += next;
    } else {
      words.insert(std::exchange(word, ""));
    }
  }
  return words;
}

}  // namespace

Rocprofv3 find_rocprofv3() {
  Rocprofv3 rocprof{.program = find_program()};
  rocprof.offered = words_of(rocprof.program, "--list-avail");
  if (!rocprof.offered.contains("SQ_WAVES")) rocprof.offered.clear();
  const std::set<std::string> help = words_of(rocprof.program, "--help");
  rocprof.has_rocpd = help.contains("rocpd");
  rocprof.has_csv = help.contains("csv") || !rocprof.has_rocpd;
  if (!help.contains("EXTRA_COUNTERS")) return rocprof;
  for (const char* level : {"SQ_LEVEL_WAVES", "SQ_IFETCH_LEVEL"}) {
    const std::string name = level + std::string(kAccumulated);
    if (rocprof.offered.empty() || (rocprof.offered.contains(level) && rocprof.offered.insert(name).second)) {
      rocprof.defined.insert(name);
    }
  }
  return rocprof;
}

std::string counter_definitions(const Rocprofv3& rocprof, std::span<const std::string> counters,
                                const std::string& architecture) {
  std::string text;
  for (const std::string& name : counters) {
    if (!rocprof.defined.contains(name)) continue;
    const std::string expression =
        fmt::format("accumulate({}, HIGH_RES)", name.substr(0, name.size() - kAccumulated.size()));
    if (rocprof.has_rocpd) {
      if (text.empty()) text = "rocprofiler-sdk:\n  counters-schema-version: 1\n  counters:\n";
      text += fmt::format(
          "  - name: {0}\n    description: {0}\n    properties: []\n    definitions:\n"
          "    - architectures: [{1}]\n      expression: {2}\n",
          name, architecture, expression);
    } else {
      text += fmt::format("{0}:\n  description: {0}\n  architectures:\n    {1}:\n      expression: {2}\n",
                          name, architecture, expression);
    }
  }
  return text;
}

}  // namespace strait::counters
