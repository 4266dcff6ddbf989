#include "reading/trace/clipper.h"

#include <cmath>

namespace strait::trace {

const Call* Clipper::clip(const Call& call) {
  const int64_t end_ns = std::max(call.end_ns, call.start_ns + call.span_ns);
  const bool starts_earlier = call.start_ns < window_.start_ns;
  if (call.start_ns >= window_.end_ns || (starts_earlier && end_ns <= window_.start_ns)) return nullptr;
  const Call* outermost = &call - call.depth;
  if (outermost->start_ns >= window_.start_ns && end_ns <= window_.end_ns) return &call;

  copies_.assign(outermost, &call + 1);
  for (Call& copy : copies_) copy.start_ns = window_.clamp(copy.start_ns);
  Call& part = copies_.back();
  part.end_ns = window_.clamp(end_ns);
  const double share = end_ns > call.start_ns
                           ? static_cast<double>(part.time_ns()) / static_cast<double>(end_ns - call.start_ns)
                           : 1;
  const auto part_of = [&](auto amount) { return std::llround(share * static_cast<double>(amount)); };
  if (call.empty_polls) {
    part.span_ns = part.time_ns();
    part.end_ns = part.start_ns + part_of(call.time_ns());
    part.count = part_of(call.count);
  } else if (call.function->is_span) {
    for (size_t i = 0; i < call.function->fields.size(); ++i) {
      using enum format::FieldKind;
      const format::FieldKind kind = call.function->fields[i].kind;
      const bool is_time = kind == kCpuNs || kind == kNoCoreNs || (kind == kSample && call.has(kStack));
      if (is_time) part.values[i] = part_of(call.values[i]);
    }
  } else if (starts_earlier) {
    // Like a call that never returned, it has a time and nothing else.
    if (call.returned()) part.state = CallState::kOpen;
    part.notes = {};
  }
  return &part;
}

}  // namespace strait::trace
