#include "reading/analysis/requests.h"

#include <map>

#include "reading/trace/process_reader.h"

namespace strait::analysis {

std::vector<OpenRequest> find_open_requests(const trace::Process& process) {
  using format::FieldKind;
  std::map<int64_t, OpenRequest> open;
  trace::ProcessReader reader(process);
  while (const trace::Call* call = reader.next()) {
    if (call->end_ns >= reader.state().gap_ns) break;
    call->for_each_transfer([&](const trace::Event& event) {
      if (const int64_t id = event.get(FieldKind::kRequest)) {
        open.insert({id, {&process, call->function, call->site, event}});
      }
      if (const int64_t id = event.get(FieldKind::kEndedRequest)) open.erase(id);
    });
  }
  std::vector<OpenRequest> oldest_first;
  oldest_first.reserve(open.size());
  for (const auto& [id, request] : open) oldest_first.push_back(request);
  return oldest_first;
}

}  // namespace strait::analysis
