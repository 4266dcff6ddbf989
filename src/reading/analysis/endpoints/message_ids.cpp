#include "reading/analysis/endpoints/message_ids.h"

#include <algorithm>

#include "reading/analysis/endpoints/gpu_stream.h"
#include "reading/trace/process_reader.h"

namespace strait::analysis::endpoints {
namespace {

// Positive, so that it survives SQLite's signed integers, and never 0.
uint64_t message_id(uint64_t channel, uint64_t number) { return mix(channel, number) >> 1U | 1U; }

size_t direction_of(const Post& post) { return static_cast<size_t>(post.kind); }

// A blocking send may end long after those that other threads began later, so sends go by their start, and
// by their position among those of one call.
uint64_t order_of(const Post& post, size_t position) {
  return post.kind == Post::Kind::kSend ? static_cast<uint64_t>(post.end.posted_ns) + position : post.order;
}

}  // namespace

void Numbering::meet(uint64_t channel, uint64_t order) {
  uint64_t& latest = table_[channel];
  if (order < latest) add_late(channel, order);
  latest = std::max(latest, order);
}

void Numbering::start_numbering() {
  table_ = {};
  for (auto& [channel, late] : late_) {
    std::sort(late.operations.begin(), late.operations.end(),
              [](const auto& a, const auto& b) { return a.order < b.order; });
  }
}

// A late operation gets its number when the first one that comes after it in the order ends.
uint64_t Numbering::number(uint64_t channel, uint64_t order) {
  uint64_t& count = table_[channel];
  const auto entry = late_.empty() ? late_.end() : late_.find(channel);
  if (entry == late_.end()) return count++;
  auto& [operations, numbered] = entry->second;
  const auto end = operations.begin() + static_cast<ptrdiff_t>(numbered);
  const auto found =
      std::partition_point(operations.begin(), end, [&](const auto& late) { return late.order < order; });
  if (found != end && found->order == order) return found->number;
  while (numbered < operations.size() && operations[numbered].order < order) {
    operations[numbered++].number = count++;
  }
  return count++;
}

uint64_t MessageIds::channel(const Post& post) const {
  const Endpoint& end = post.end;
  const auto self = static_cast<int32_t>(process_.rank);
  const auto [from, to] =
      post.kind == Post::Kind::kSend ? std::pair(self, end.peer) : std::pair(end.peer, self);
  const uint64_t ends = mix(end.communicator, static_cast<uint64_t>(from) << 32U | static_cast<uint32_t>(to));
  return mix(ends, uint64_t{process_.launch} << 32U | static_cast<uint32_t>(end.tag));
}

MessageIds::MessageIds(const trace::Process& process)
    : process_(process), stream_(process, [this](const Post& post) { add_id(post); }, {}) {
  if (process.uses(format::FieldKind::kDestination) || process.uses(format::FieldKind::kSource)) read_ahead();
  const auto is_gpu_message = [](const trace::Function* function) {
    return function != nullptr && function->is(format::Paradigm::kGpuCollectives) &&
           function->is(format::Topic::kMessage);
  };
  if (std::ranges::any_of(process.functions, is_gpu_message)) read_gpu_messages();
}

void MessageIds::read_gpu_messages() {
  GpuStream stream(process_, [&](const GpuOperation& operation) {
    const GpuChannel& channel = operation.channel;
    if (channel.is_collective() || operation.number == 0 || operation.state != GpuOperation::State::kRan) {
      return;
    }
    gpu_ids_[channel.receives ? 1 : 0].push_back(
        {{operation.batch, channel.receives ? operation.end_ns : operation.start_ns},
         message_id(mix(channel.identity(), process_.launch), operation.number)});
  });
  trace::ProcessReader reader(process_);
  while (const trace::Call* call = reader.next()) stream.add(*call, reader.state().gap_ns);
  stream.finish();
  for (auto& ids : gpu_ids_) std::ranges::sort(ids);
}

void MessageIds::identify_kernel(const trace::Call& kernel) {
  const auto add = [&](const auto& known, int64_t time_ns, std::vector<uint64_t>& ids) {
    const std::pair key{kernel.get(format::FieldKind::kBatch), time_ns};
    for (auto at = std::ranges::lower_bound(known, std::pair(key, uint64_t{0}));
         at != known.end() && at->first == key; ++at) {
      ids.push_back(at->second);
    }
  };
  add(gpu_ids_[0], kernel.start_ns, sent_);
  add(gpu_ids_[1], kernel.end_ns, received_);
}

void MessageIds::read_ahead() {
  // One thread's sends end in the order in which they start.
  const bool sends_overlap = process_.threads.size() > 1;
  const auto meet = [&](const Post& post) {
    const uint64_t order = order_of(post, position_++);
    if (sends_overlap || post.kind == Post::Kind::kReceive) {
      numberings_[direction_of(post)].meet(channel(post), order);
    }
  };
  BatchedStream stream(process_, meet, [&](const Post& post) {
    if (post.end.is(Endpoint::kInDoubt)) {
      first_doubts_[direction_of(post)].try_emplace(channel(post), order_of(post, 0));
    }
    // A receive that was open at a kill or a gap may have taken its message.
    if (post.kind == Post::Kind::kReceive && !post.done) {
      numberings_[direction_of(post)].add_late(channel(post), post.order);
    }
  });
  trace::ProcessReader reader(process_);
  while (const trace::Call* call = reader.next()) {
    position_ = 0;
    stream.add(*call, reader.state().gap_ns);
  }
  stream.finish();
  gap_ns_ = reader.state().gap_ns;
  for (Numbering& numbering : numberings_) numbering.start_numbering();
}

void MessageIds::add_id(const Post& post) {
  const uint64_t order = order_of(post, position_++);
  if (post.end.peer < 0) return;
  const uint64_t key = channel(post);
  const uint64_t number = numberings_[direction_of(post)].number(key, order);
  const auto& doubts = first_doubts_[direction_of(post)];
  if (const auto doubt = doubts.find(key); doubt != doubts.end() && doubt->second <= order) return;
  (post.kind == Post::Kind::kSend ? sent_ : received_).push_back(message_id(key, number));
}

void MessageIds::identify(const trace::Call& call) {
  sent_.clear();
  received_.clear();
  position_ = 0;
  if (call.function->is_kernel()) return identify_kernel(call);
  if (call.end_ns < gap_ns_) stream_.add(call, gap_ns_);
}

}  // namespace strait::analysis::endpoints
