#include "recording/launch/process_status.h"

#include "base/text.h"

namespace strait::launch {

ProcessStatus::ProcessStatus(const fs::path& folder) {
  const std::string text = read_file(folder / "stat").value_or("");
  // The name may hold spaces and brackets.
  const size_t name_start = text.find('(') + 1;
  const size_t name_end = text.rfind(')');
  if (name_end == std::string::npos) return;
  name_ = text.substr(name_start, name_end - name_start);
  fields_ = split(text.substr(name_end + 1), " ");
}

int64_t ProcessStatus::number(size_t index) const { return parse_integer(field(index)).value_or(0); }

}  // namespace strait::launch
