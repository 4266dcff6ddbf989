#include "reading/export/volume_counters.h"

#include <fmt/core.h>

#include "base/text.h"

namespace strait::exports {

size_t VolumeCounters::add_pair(trace::StringId layer, int64_t gpu) {
  for (const char* direction : {"Send", "Recv"}) {
    counters_.push_back({layer, gpu,
                         fmt::format("{} Comm {}{}", to_upper(recording_.strings[layer]), direction,
                                     gpu >= 0 ? fmt::format(" GPU {}", gpu) : "")});
  }
  return counters_.size() - 2;
}

}  // namespace strait::exports
