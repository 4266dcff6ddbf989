#include "reading/trace/process_reader.h"

#include <algorithm>
#include <cstring>

namespace strait::trace {
namespace {

constexpr auto kIsLater = [](const auto& a, const auto& b) { return a.time_ns > b.time_ns; };

}  // namespace

ProcessReader::ProcessReader(const Process& process, Progress* progress, NoCoreSpans spans)
    : state_(process, progress, spans) {
  for (uint32_t thread = 0; thread < process.threads.size(); ++thread) {
    const uint64_t first_ticks = process.threads[thread].chunks.front().header().first_ticks;
    waiting_.push_back({process.timebase.time_ns(first_ticks), thread});
  }
  std::make_heap(waiting_.begin(), waiting_.end(), kIsLater);
}

const Call* ProcessReader::take_earliest() {
  while (true) {
    if (current_.call != nullptr) {
      waiting_.push_back(std::move(current_));
      std::push_heap(waiting_.begin(), waiting_.end(), kIsLater);
    }
    current_ = {};
    if (waiting_.empty()) return nullptr;
    std::pop_heap(waiting_.begin(), waiting_.end(), kIsLater);
    current_ = std::move(waiting_.back());
    waiting_.pop_back();
    if (current_.call != nullptr) return current_.call;
    current_.reader = std::make_unique<ThreadReader>(state_, current_.thread);
    current_.call = current_.reader->next();
    if (current_.call == nullptr) continue;
    current_.time_ns = current_.call->end_ns;
    if (waiting_.empty() || !kIsLater(current_, waiting_.front())) return current_.call;
  }
}

std::vector<format::TotalsCell> read_totals(ReadState& state) {
  std::vector<format::TotalsCell> cells;
  std::vector<uint8_t> payload;
  for (const Chunk& chunk : state.process.totals) {
    const format::ChunkHeader* header = state.loader.load(chunk, payload);
    if (header == nullptr) ++state.damaged_chunks;
    for (size_t at = 0; header != nullptr && at + sizeof(format::TotalsCell) <= header->length;
         at += sizeof(format::TotalsCell)) {
      std::memcpy(&cells.emplace_back(), payload.data() + at, sizeof(format::TotalsCell));
    }
  }
  return cells;
}

}  // namespace strait::trace
