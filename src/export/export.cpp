#include "export/export.h"

#include <algorithm>

#include "base/text.h"

namespace strait::exports {

VolumeCounters::VolumeCounters(const trace::Recording& recording) {
  std::vector<trace::StringId> layers;
  for (const trace::Function& function : recording.functions) {
    const auto layer =
        static_cast<size_t>(std::find(layers.begin(), layers.end(), function.layer) - layers.begin());
    if (layer == layers.size()) {
      layers.push_back(function.layer);
      for (const char* direction : {" Comm Send", " Comm Recv"}) {
        counters_.push_back({to_upper(recording.strings[function.layer]) + direction});
      }
    }
    first_counter_.push_back(2 * layer);
  }
}

}  // namespace strait::exports
