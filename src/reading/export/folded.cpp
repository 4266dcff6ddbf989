#include "reading/export/folded.h"

#include <algorithm>

#include "base/output_file.h"
#include "base/text.h"
#include "reading/analysis/samples.h"

namespace strait::exports {

void write_folded(const Source& source, const fs::path& path) {
  analysis::Samples samples;
  for (const trace::Process& process : source.processes) {
    samples += analysis::find_samples(process, source.window);
  }
  std::string text;
  for (analysis::NamedStack& stack : analysis::name_stacks(source.recording, source.locations, samples)) {
    for (std::string& name : stack.functions) std::replace(name.begin(), name.end(), ';', ':');
    const int64_t microseconds = std::max<int64_t>(stack.weight.time_ns / 1000, 1);
    text += printable(join(stack.functions, ";")) + ' ' + std::to_string(microseconds) + '\n';
  }
  write_output(path, text);
}

}  // namespace strait::exports
