#include "reading/analysis/cancelled_sends.h"

#include <algorithm>

#include "reading/trace/process_reader.h"

namespace strait::analysis {

CancelledSends::CancelledSends(const trace::Recording& recording, const trace::Process& process) {
  using enum format::FieldKind;
  const auto cancel = std::ranges::find_if(process.functions, [&](const trace::Function* function) {
    return function != nullptr && recording.strings[function->name] == "MPI_Cancel";
  });
  if (cancel == process.functions.end()) return;
  std::set<int64_t> open;
  trace::ProcessReader reader(process);
  while (const trace::Call* call = reader.next()) {
    if (call->function == *cancel && open.contains(call->values[0])) requests_.insert(call->values[0]);
    call->for_each_transfer([&](const trace::Event& event) {
      if (event.has(kDestination) && event.get(kRequest) != 0) open.insert(event.get(kRequest));
      if (event.has(kEndedRequest)) open.erase(event.get(kEndedRequest));
    });
  }
}

bool CancelledSends::puts_in_doubt(uint64_t channel, int64_t request) {
  if (requests_.contains(request)) channels_.insert(channel);
  return channels_.contains(channel);
}

}  // namespace strait::analysis
