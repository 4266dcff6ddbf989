#include "reading/analysis/waits/wait_history.h"

#include <algorithm>
#include <utility>

namespace strait::analysis::waits {

// The last time that all were in step ends most searches, so that is kept too.
void condense(WaitHistory& history) {
  constexpr ptrdiff_t kLatestPastWaits = 16;
  constexpr ptrdiff_t kLongestPastWaits = 4;
  const auto old_end = history.end() - kLatestPastWaits;
  std::array<int64_t, kMostPastWaits - kLatestPastWaits> lengths{};
  std::transform(history.begin(), old_end, lengths.begin(), [](const PastWait& m) { return m.time_ns; });
  std::nth_element(lengths.begin(), lengths.begin() + kLongestPastWaits, lengths.end(), std::greater());
  auto anchor = old_end - 1;
  while (anchor != history.begin() && !anchor->with_everyone) --anchor;
  auto kept = history.begin();
  Majority<uint32_t> origin;
  bool in_run = false;
  for (auto past = history.begin(); past != old_end; ++past) {
    if (past->time_ns > lengths[kLongestPastWaits] || past == anchor) {
      *kept++ = *past;
      in_run = false;
      continue;
    }
    const int64_t before_ns = in_run ? (--kept)->time_ns : 0;
    if (!std::exchange(in_run, true)) origin = {};
    origin.add(past->origins[0], past->time_ns);
    *kept++ = {past->until_ns, before_ns + past->time_ns, 0, {origin.value}, -1, past->path};
  }
  history.erase(kept, old_end);
}

}  // namespace strait::analysis::waits
