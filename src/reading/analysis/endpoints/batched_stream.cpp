#include "reading/analysis/endpoints/batched_stream.h"

namespace strait::analysis::endpoints {

void BatchedStream::add(const trace::Call& call, int64_t gap_ns) {
  if (!call.function->meaning.is_between_ranks() || stream_.has_gap()) return;
  if (call.end_ns >= gap_ns) {
    stream_.note_gap();
    return release(false);
  }
  stream_.add(call, {.end_ns = call.end_ns}, kAnyRank);
  events_left_ -= 1 + std::ssize(call.notes);
  if (events_left_ <= 0) release(false);
}

void BatchedStream::release(bool is_last) {
  constexpr size_t kFewestEvents = 1024;
  stream_.release(is_last, [&](const Post& post) {
    if (take_ && post.kind <= Post::Kind::kReceive && !post.announced) take_(post);
  });
  stream_.shrink(kFewestEvents);
  // So that going over what is still open never costs more than the reading does.
  events_left_ = static_cast<int64_t>(std::max(kFewestEvents, stream_.unreleased()));
}

}  // namespace strait::analysis::endpoints
